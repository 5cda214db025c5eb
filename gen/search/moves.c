/* The moves of a search. Each changes one thing in a complete mapping and omits the fields that depend on it.
 */
#include "climb.h"
#include "model.h"

/* Of the twiddles in one table, without their quotients. The limit keeps a plan's tables to tens of MiB. */
enum { LEAST_TABLE_BYTES = 32 << 10, MOST_TABLE_BYTES = 8 << 20 };

/* KiB. Beside an L2 join a prefetch competes for room. */
enum { JOINED_AHEAD = 1024, LAG_STEP = 2048 };

/* A cliff is near if another block would fit with a resource cut by this factor. */
static const double NEAR_CLIFF = 1.15;

typedef struct mover {
    cb_pool *pool;
    const cb_mapping *origin;
    double seconds;
    unsigned first, count; /* the passes of the kernel being changed */
    struct {
        unsigned threads, shared_bytes, registers; /* those needed */
    } kernels[CB_MAX_PASSES];                      /* by their first pass */
    cb_mapping tried;
} mover;

/* Declares `pass`. */
#define EACH_PASS(m)                                                                                         \
    for (cb_pass *pass = (m)->tried.passes + (m)->first; pass < (m)->tried.passes + (m)->first + (m)->count; \
         pass++)

static void offer(mover *m)
{
    cb_offer(m->pool, &m->tried);
    m->tried = *m->origin;
}

/* How many of a group's values take the room of one: two if they are real. */
static unsigned packing(const mover *m, const cb_pass *pass, unsigned g)
{
    const cb_segment *segment = m->pool->segment;
    const bool real = m->tried.passes[0].spectrum == CB_SPECTRUM_HALVED &&
                      pass == &m->tried.passes[cb_real_pass(segment, &m->tried)] &&
                      g == cb_real_group(segment, pass);
    return real ? 2 : 1;
}

/* Turns the shape of a pass's blocks back into a hint. */
static void loosen(const mover *m, cb_pass *pass)
{
    pass->hint.values = 1;
    pass->hint.tile = (unsigned)pass->hint.length * pass->columns;
    for (unsigned g = 0; g < pass->folds.count; g++) {
        const unsigned radix = pass->unit.at[g] == CB_UNIT_BASE ? 1 : pass->radix.at[g];
        const unsigned values = radix * pass->folds.at[g] / packing(m, pass, g);
        pass->hint.values = values > pass->hint.values ? values : pass->hint.values;
        pass->hint.tile /= packing(m, pass, g);
    }
    pass->folds = (cb_list){0};
    pass->width = pass->columns = pass->registers = pass->lag = 0;
}

static void regroup(cb_pass *pass)
{
    pass->radix = pass->handoff = (cb_list){0};
    pass->unit = (cb_list){1, {pass->unit.at[0]}};
    pass->groups = 0;
}

static unsigned scaled(unsigned value, int doublings)
{
    return cb_or(doublings < 0 ? value / 2 : value << doublings, 1);
}

static void move_shapes(mover *m)
{
    static const int CHANGES[][2] = {{0, 1}, {0, -1}, {1, 0}, {-1, 0}, {1, 1}, {-1, -1}};
    for (size_t c = 0; c < CB_COUNT(CHANGES); c++)
        for (int recut = CHANGES[c][0] < 0; recut <= (CHANGES[c][0] != 0); recut++) {
            EACH_PASS (m) {
                loosen(m, pass);
                pass->hint.values = scaled(pass->hint.values, CHANGES[c][0]);
                pass->hint.tile = scaled(pass->hint.tile, CHANGES[c][1]);
                if (recut)
                    regroup(pass);
            }
            offer(m);
        }
}

static void offer_cap(mover *m, unsigned cap)
{
    EACH_PASS (m)
        pass->registers = cap;
    offer(m);
}

/* One more resident block, by a tighter cap or by a tile without padding. */
static void move_over_cliff(mover *m)
{
    const cb_limits *limits = &m->pool->profile->limits;
    const unsigned threads = m->kernels[m->first].threads, shared = m->kernels[m->first].shared_bytes;
    const cb_residency now = cb_reside(limits, threads, m->origin->passes[m->first].registers, shared);
    const unsigned cap = cb_register_room(limits, threads, now.blocks + 1),
                   room = cb_shared_room(limits, now.blocks + 1);
    if (now.limit > CB_BY_SHARED || cap * NEAR_CLIFF < m->kernels[m->first].registers ||
        room * NEAR_CLIFF < shared)
        return;
    EACH_PASS (m)
        pass->banks = shared > room ? CB_BANKS_XOR : pass->banks;
    offer_cap(m, cap);
}

static void move_registers(mover *m)
{
    const cb_limits *limits = &m->pool->profile->limits;
    const unsigned threads = m->kernels[m->first].threads;
    const unsigned blocks = cb_reside(limits, threads, m->origin->passes[m->first].registers, 0).blocks;
    move_over_cliff(m);
    if (blocks > 1)
        offer_cap(m, cb_register_room(limits, threads, blocks - cb_or(blocks / 4, 1)));
}

static void move_prefetch(mover *m)
{
    cb_pass *first = &m->tried.passes[m->first];
    for (unsigned prefetch = CB_RB_NONE; prefetch <= CB_RB_L2; prefetch++) {
        const bool same_registers = prefetch == CB_RB_L2 && first->turns == 1;
        EACH_PASS (m) {
            pass->turns = 0;
            pass->registers *= same_registers;
        }
        first->ahead = prefetch == CB_RB_L2 && first->residence == CB_RS_L2 ? JOINED_AHEAD : 0;
        first->prefetch = prefetch;
        offer(m);
    }
    for (int doublings = -1; first->ahead && doublings <= 1; doublings += 2) {
        first->ahead = scaled(first->ahead, doublings);
        offer(m);
    }
    const unsigned turns =
        first->turns > 4 && first->prefetch != CB_RB_NONE && first->prefetch != CB_RB_L2 ? 4 : 1024;
    if (first->prefetch == CB_RB_L2 && m->count == 1)
        return;
    EACH_PASS (m)
        pass->turns = turns;
    offer(m);
}

/* Tries each value of a choice, in all the kernel's passes that have it. */
static void move_choice(mover *m, size_t offset, unsigned last)
{
    for (unsigned value = 1; value <= last; value++) {
        EACH_PASS (m) {
            unsigned *field = (unsigned *)(void *)((char *)pass + offset);
            *field = *field ? value : 0;
        }
        offer(m);
    }
}

static void move_arithmetic(mover *m)
{
    static const unsigned UNITS[] = {CB_UNIT_RADIX2, CB_UNIT_RADIX4, CB_UNIT_CODELET};
    for (size_t u = 0; u < CB_COUNT(UNITS) && cb_has_twiddles(m->pool->segment); u++) {
        EACH_PASS (m)
            pass->unit = (cb_list){1, {UNITS[u]}};
        offer(m);
    }
    move_choice(m, offsetof(cb_pass, roots), CB_ROOTS_TREE);
    move_choice(m, offsetof(cb_pass, twist), CB_TWIST_MERGED);
    m->pool->pointless = m->seconds;
    for (unsigned bytes = LEAST_TABLE_BYTES; bytes <= MOST_TABLE_BYTES && m->pool->chain->ring.moduli.limbs;
         bytes *= 16) {
        EACH_PASS (m)
            pass->entries = pass->entries ? bytes / cb_value_bytes(&m->pool->chain->ring) : 0;
        offer(m);
    }
    m->pool->pointless = 0;
}

static void move_layout(mover *m, unsigned p)
{
    cb_pass *pass = &m->tried.passes[p];
    m->pool->pointless = m->seconds;
    for (unsigned run = 32; run <= 128; run *= 2) {
        pass->run = run;
        offer(m);
    }
    m->pool->pointless = 0;
    for (unsigned h = 0; h + 1 < pass->groups; h++) {
        pass->handoff.at[h] = pass->handoff.at[h] == CB_HS_SHARED ? CB_HS_SHUFFLE : CB_HS_SHARED;
        offer(m);
    }
    /* A factor goes to any other group. */
    for (unsigned from = 0; from < pass->groups; from++)
        for (unsigned to = 0; to < pass->groups; to++) {
            const unsigned factor = cb_least_factor(pass->radix.at[from]), columns = pass->columns;
            loosen(m, pass);
            pass->columns = columns;
            pass->registers = m->origin->passes[p].registers;
            pass->radix.at[from] /= factor;
            pass->radix.at[to] *= factor;
            if (pass->radix.at[to] <= pass->hint.values * packing(m, pass, to))
                cb_offer(m->pool, &m->tried);
            m->tried = *m->origin;
        }
}

/* A radix just over the values that a thread holds may save a handoff, as 18 does in 4608 = 18·16·16. */
static void move_group_away(mover *m, unsigned p)
{
    cb_pass *pass = &m->tried.passes[p];
    const unsigned groups = pass->groups;
    if (groups < 2)
        return;
    loosen(m, pass);
    regroup(pass);
    pass->groups = groups - 1;
    offer(m);
}

static void move_boundary(mover *m, unsigned p)
{
    cb_pass *pass = &m->tried.passes[p];
    for (unsigned from = 0; from < 2; from++) {
        const unsigned factor = cb_least_factor(pass[from].hint.length);
        for (unsigned side = 0; side < 2; side++) {
            loosen(m, &pass[side]);
            regroup(&pass[side]);
        }
        pass[from].hint.length /= factor;
        pass[1 - from].hint.length *= factor;
        offer(m);
    }
    /* A second join through L2 in one launch crowds out the first. */
    const bool beside_l2 = (p && pass[-1].residence == CB_RS_L2) || pass[1].residence == CB_RS_L2;
    for (unsigned residence = CB_RS_CLUSTER; residence <= CB_RS_GLOBAL; residence++) {
        if (residence == CB_RS_L2 && beside_l2)
            continue;
        for (unsigned side = 0; side < 2; side++) {
            pass[side].registers = pass[side].turns = pass[side].prefetch = pass[side].ahead = 0;
        }
        pass->order = pass->lag = 0;
        pass->residence = residence;
        offer(m);
    }
    for (unsigned order = CB_ORDER_INPLACE; order <= CB_ORDER_RING; order++) {
        m->pool->pointless = m->seconds;
        pass->order = order;
        offer(m);
    }
    m->pool->pointless = 0;
    for (unsigned longer = 0; pass->lag && longer < 2; longer++) {
        pass->lag = longer ? pass->lag + LAG_STEP : pass->lag > LAG_STEP ? pass->lag - LAG_STEP : pass->lag;
        offer(m);
    }
}

static void move_kernel(mover *m)
{
    move_shapes(m);
    move_registers(m);
    move_prefetch(m);
    move_choice(m, offsetof(cb_pass, caching), CB_CACHING_KEEP);
    move_arithmetic(m);
}

/* Makes `move` in each kernel. False if the origin cannot be built. */
static bool move_kernels(mover *m, void (*move)(mover *))
{
    const cb_schedule *schedule = &m->pool->schedule;
    if (cb_lower(&m->pool->schedule, m->pool->chain, m->pool->segment, m->origin, m->pool->profile) != CB_OK)
        return false;
    m->seconds = cb_estimate_seconds(schedule);
    for (const cb_kernel_plan *kernel = schedule->kernels;
         kernel < schedule->kernels + schedule->kernel_count; kernel++) {
        m->kernels[kernel->first_pass].threads = kernel->threads;
        m->kernels[kernel->first_pass].shared_bytes = kernel->shared_bytes;
        m->kernels[kernel->first_pass].registers = cb_needed_registers(schedule, kernel);
    }
    for (; m->first < m->origin->pass_count; m->first += m->count) {
        for (m->count = 1; m->origin->passes[m->first + m->count - 1].residence != CB_RS_GLOBAL;)
            m->count++;
        move(m);
    }
    return true;
}

void cb_offer_cliffs(cb_pool *pool, const cb_mapping *origin)
{
    move_kernels(&(mover){.pool = pool, .origin = origin, .tried = *origin}, move_over_cliff);
}

void cb_offer_moves(cb_pool *pool, const cb_mapping *origin)
{
    mover m = {.pool = pool, .origin = origin, .tried = *origin};
    if (!move_kernels(&m, move_kernel))
        return;
    for (unsigned p = 0; p < origin->pass_count; p++) {
        move_layout(&m, p);
        move_group_away(&m, p);
        if (p + 1 < origin->pass_count)
            move_boundary(&m, p);
    }
    for (unsigned reduction = CB_REDUCE_SHOUP;
         pool->chain->ring.moduli.order && reduction <= CB_REDUCE_SOLINAS; reduction++) {
        for (unsigned p = 0; p < origin->pass_count; p++)
            m.tried.passes[p].reduction = reduction;
        offer(&m);
    }
}
