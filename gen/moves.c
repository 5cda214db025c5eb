/* The moves of a search. Each changes one thing in a complete mapping and omits the fields that depend on it.
 */
#include "lowering.h"
#include "model.h"
#include "search.h"

typedef struct mover {
    cb_pool *pool;
    const cb_mapping *origin;
    double seconds;
    unsigned first, count; /* the passes of the kernel being changed */
    cb_mapping tried;
} mover;

#define EACH_PASS(pass, m)                                                                                   \
    for (cb_pass *pass = (m)->tried.passes + (m)->first; pass < (m)->tried.passes + (m)->first + (m)->count; \
         pass++)

static void offer(mover *m)
{
    cb_offer(m->pool, &m->tried);
    m->tried = *m->origin;
}

/* Turns the shape of a pass's blocks back into a wish. */
static void loosen(cb_pass *pass)
{
    pass->wish.values = 1;
    for (unsigned g = 0; g < pass->folds.count; g++)
        if (pass->radix.at[g] * pass->folds.at[g] > pass->wish.values)
            pass->wish.values = pass->radix.at[g] * pass->folds.at[g];
    pass->wish.tile = (unsigned)pass->wish.length * pass->columns;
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
            EACH_PASS(pass, m)
            {
                loosen(pass);
                pass->wish.values = scaled(pass->wish.values, CHANGES[c][0]);
                pass->wish.tile = scaled(pass->wish.tile, CHANGES[c][1]);
                if (recut)
                    regroup(pass);
            }
            offer(m);
        }
}

/* One resident block more, or fewer: the two sides of a register cliff. */
static void move_registers(mover *m, unsigned threads)
{
    const cb_limits *limits = &m->pool->profile->limits;
    const unsigned cap = m->origin->passes[m->first].registers,
                   blocks = cb_reside(limits, threads, cap, 0).blocks;
    const unsigned tried[] = {blocks + cb_or(blocks / 4, 1), blocks - cb_or(blocks / 4, 1)};
    for (size_t i = 0; i < CB_COUNT(tried) && tried[i]; i++) {
        EACH_PASS(pass, m)
        pass->registers = cb_register_room(limits, threads, tried[i]);
        offer(m);
    }
}

static void move_prefetch(mover *m)
{
    cb_pass *first = &m->tried.passes[m->first];
    for (unsigned prefetch = CB_RB_NONE; prefetch <= CB_RB_L2; prefetch++) {
        const bool same_registers = prefetch == CB_RB_L2 && first->turns == 1;
        EACH_PASS(pass, m)
        {
            pass->turns = 0;
            pass->registers *= same_registers;
        }
        first->ahead = 0;
        first->prefetch = prefetch;
        offer(m);
    }
    for (int doublings = -1; first->ahead && doublings <= 1; doublings += 2) {
        first->ahead = scaled(first->ahead, doublings);
        offer(m);
    }
    const unsigned turns =
        first->turns > 4 && first->prefetch != CB_RB_NONE && first->prefetch != CB_RB_L2 ? 4 : 1024;
    EACH_PASS(pass, m)
    pass->turns = turns;
    offer(m);
}

/* Tries each value of a choice, in all the kernel's passes that have it. */
static void move_choice(mover *m, size_t offset, unsigned last)
{
    for (unsigned value = 1; value <= last; value++) {
        EACH_PASS(pass, m)
        {
            unsigned *field = (unsigned *)(void *)((char *)pass + offset);
            *field = *field ? value : 0;
        }
        offer(m);
    }
}

static void move_arithmetic(mover *m)
{
    static const unsigned UNITS[] = {CB_UNIT_RADIX2, CB_UNIT_RADIX4, CB_UNIT_CODELET};
    for (size_t u = 0; u < CB_COUNT(UNITS) && cb_has_twiddles(m->pool->problem); u++) {
        EACH_PASS(pass, m)
        pass->unit = (cb_list){1, {UNITS[u]}};
        offer(m);
    }
    move_choice(m, offsetof(cb_pass, roots), CB_ROOTS_TREE);
    move_choice(m, offsetof(cb_pass, twist), CB_TWIST_MERGED);
    m->pool->pointless = m->seconds;
    for (int more = 0; more < 2 && m->pool->problem->limbs; more++) {
        EACH_PASS(pass, m)
        pass->entries = more ? pass->entries * 16 : pass->entries / 16;
        if (m->tried.passes[m->first].entries <= 1 << 24)
            cb_offer(m->pool, &m->tried);
        m->tried = *m->origin;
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
            loosen(pass);
            pass->columns = columns;
            pass->registers = m->origin->passes[p].registers;
            pass->radix.at[from] /= factor;
            pass->radix.at[to] *= factor;
            if (pass->radix.at[to] <= pass->wish.values)
                cb_offer(m->pool, &m->tried);
            m->tried = *m->origin;
        }
}

static void move_boundary(mover *m, unsigned p)
{
    cb_pass *pass = &m->tried.passes[p];
    for (unsigned from = 0; from < 2; from++) {
        const unsigned factor = cb_least_factor(pass[from].wish.length);
        for (unsigned side = 0; side < 2; side++) {
            loosen(&pass[side]);
            regroup(&pass[side]);
        }
        pass[from].wish.length /= factor;
        pass[1 - from].wish.length *= factor;
        offer(m);
    }
    for (unsigned residence = CB_RS_CLUSTER; residence <= CB_RS_GLOBAL; residence++) {
        for (unsigned side = 0; side < 2; side++) {
            pass[side].registers = pass[side].turns = pass[side].prefetch = pass[side].ahead = 0;
        }
        pass->order = pass->arrival = pass->lag = 0;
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
        pass->lag = longer ? pass->lag + 2048 : pass->lag > 3072 ? pass->lag - 2048 : pass->lag;
        offer(m);
    }
}

void cb_offer_moves(cb_pool *pool, const cb_mapping *origin)
{
    if (cb_lower(&pool->schedule, pool->problem, origin, pool->profile) != CB_OK)
        return;
    mover m = {
        .pool = pool, .origin = origin, .seconds = cb_estimate_seconds(&pool->schedule), .tried = *origin};
    unsigned threads[CB_MAX_PASSES] = {0};
    for (unsigned k = 0; k < pool->schedule.kernel_count; k++)
        threads[pool->schedule.kernels[k].first_pass] = pool->schedule.kernels[k].threads;
    for (; m.first < origin->pass_count; m.first += m.count) {
        for (m.count = 1; origin->passes[m.first + m.count - 1].residence != CB_RS_GLOBAL;)
            m.count++;
        move_shapes(&m);
        move_registers(&m, threads[m.first]);
        move_prefetch(&m);
        move_choice(&m, offsetof(cb_pass, caching), CB_CACHING_KEEP);
        move_choice(&m, offsetof(cb_pass, arrival), CB_ARRIVAL_BARRIER);
        move_arithmetic(&m);
    }
    for (unsigned p = 0; p < origin->pass_count; p++) {
        move_layout(&m, p);
        if (p + 1 < origin->pass_count)
            move_boundary(&m, p);
    }
    for (unsigned reduction = CB_REDUCE_SHOUP; pool->problem->op == CB_NTT && reduction <= CB_REDUCE_SOLINAS;
         reduction++) {
        for (unsigned p = 0; p < origin->pass_count; p++)
            m.tried.passes[p].reduction = reduction;
        offer(&m);
    }
}
