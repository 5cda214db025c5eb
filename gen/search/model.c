/* Prices a kernel's tally at the GPU's rates. Each resource gives a bound, and so does the life of a block,
 * since only the resident ones overlap. The largest bound dominates, and those near it add a little.
 *
 * The constants, `k`, are data. */
#include "model.h"

#include <math.h>

enum { MOST_CLUSTERED_BLOCKS = 8 };

#define ONE(name, value) .name = (value),
#define LIST(name, ...) .name = {__VA_ARGS__},
const cb_constants cb_fitted_constants = {
#include "../../descriptors/model/constants.def"
};

static double moves_of(const cb_constants *k, const cb_tally *t)
{
    return t->moves + t->shuffles * k->shuffle_moves;
}

static double modular_slots(const cb_constants *k, const cb_schedule *schedule, const cb_tally *t)
{
    const unsigned reduction = schedule->mapping.passes[0].reduction, bytes = schedule->value_bytes;
    const double *slots = bytes == 4                       ? k->u32_slots
                          : reduction == CB_REDUCE_SOLINAS ? k->goldilocks_slots
                          : bytes == 8                     ? k->u64_slots
                                                           : k->u256_slots;
    const bool has_factors = reduction == CB_REDUCE_SHOUP || reduction == CB_REDUCE_SOLINAS;
    const bool tight = (bytes == 4 || (bytes == 8 && reduction != CB_REDUCE_SOLINAS)) &&
                       schedule->chain->ring.moduli.modulus[0].word[0] >> (8 * bytes - 2) != 0;
    double products = 0;
    for (cb_arithmetic kind = CB_BY_FACTOR; kind < CB_ARITHMETICS; kind++)
        products += t->arithmetic[kind] * slots[has_factors ? kind : CB_BY_SEED];
    return t->arithmetic[CB_ADDITION] * slots[CB_ADDITION] * (tight ? k->tight_addition : 1) +
           products * (reduction == CB_REDUCE_BARRETT ? k->barrett : 1) + moves_of(k, t) * k->integer_move;
}

/* An f64 instruction takes `weight` slots. */
static double float_slots(const cb_constants *k, const cb_schedule *schedule, const cb_tally *t,
                          double weight)
{
    const double words = cb_working_words(schedule);
    double slots = 0;
    for (cb_arithmetic kind = CB_ADDITION; kind < CB_ARITHMETICS; kind++)
        slots += t->arithmetic[kind] * k->float_slots[kind];
    return slots * (schedule->chain->ring.type == CB_F64 ? words / 2 * weight : words) +
           moves_of(k, t) * k->float_move;
}

/* Where f64 has less than half the rate of f32, it waits for a pipe of its own. That makes the code no
 * longer. */
static double f64_weight(const cb_rates *rates)
{
    return fmin(rates->f32 / rates->f64, 2);
}

/* Seconds for each element in that pipe. */
static double f64_seconds(const cb_constants *k, const cb_schedule *schedule, const cb_tally *t)
{
    const cb_rates *rates = &schedule->profile->rates;
    const double instructions = float_slots(k, schedule, t, 1) - float_slots(k, schedule, t, 0);
    return rates->f32 > 3 * rates->f64 ? instructions / t->busy / rates->f64 : 0;
}

/* A launch, as the formulas below see it. */
typedef struct launch {
    const cb_constants *k;
    const cb_schedule *schedule;
    const cb_kernel_plan *kernel;
    const cb_pass *pass; /* the first */
    const cb_tally *tally;
    double tile, elements;
    double blocks;   /* resident on a multiprocessor */
    double uncached; /* the share of the data that is not in L2 */
} launch;

/* Rises from zero to one around x = 1. */
static double step_up(double x, double sharpness)
{
    return 1 - 1 / (1 + pow(x, sharpness));
}

/* Neighbouring tiles hide short runs in part, but the chunks of an L2 join are too far apart in time. */
static double dram_side(const launch *l, const cb_traffic *side, double gap, double hidden)
{
    const double waste = (1 - hidden) * pow(gap / side->tile_run, l->k->run_power) +
                         hidden * pow(gap / side->chunk_run, l->k->run_power) +
                         (l->kernel->join == CB_RS_L2 ? pow(l->k->join_gap / side->chunk_run, 2) : 0);
    return side->bytes * (1 + waste + l->k->page_cost * side->pages / 1000);
}

/* What waits too long in L2 for the next pass is written back, and read again. */
static double evicted_share(const launch *l)
{
    if (l->kernel->join != CB_RS_L2)
        return 0;
    const double warmed = l->kernel->ahead * l->tile * l->kernel->ranks * l->tally->in.bytes;
    const double held = fmin(l->kernel->lag_kib * 1024.0 * (l->kernel->pass_count - 1) +
                                 warmed * l->k->warm_hold + l->tally->table_span * l->k->table_hold,
                             l->elements * l->tally->out.bytes) *
                        (l->pass->caching == CB_CACHING_KEEP ? l->k->unmarked_hold : 1);
    return step_up(held / (l->k->held_share * (double)l->schedule->profile->limits.l2_bytes),
                   l->k->held_sharpness);
}

/* Seconds for each element, if the whole GPU worked at the rate of one resource. */
static void price_element(const launch *l, double slots, double *each)
{
    const cb_rates *rates = &l->schedule->profile->rates;
    const cb_tally *t = l->tally;
    const double burst = l->kernel->values * t->in.bytes * CB_WARP / 1024;
    const double joined = l->kernel->join == CB_RS_L2 ? 2 * t->out.bytes * (l->kernel->pass_count - 1) : 0;
    const double far = step_up((t->table_span + l->kernel->lag_kib * 1024.0 * l->k->lag_hold) /
                                   (l->k->table_share * (double)l->schedule->profile->limits.l2_bytes),
                               l->k->cached_sharpness);
    const double evicted = evicted_share(l), warmed = l->pass->prefetch == CB_RB_L2 ? 1 - evicted : 0;
    each[CB_DRAM] =
        ((dram_side(l, &t->in, l->k->read_gap, fmax(warmed, l->k->chunk_hides)) +
          dram_side(l, &t->out, l->k->write_gap, l->k->chunk_hides)) *
             (l->k->dram_cost + l->k->burst_cost * burst) +
         joined * evicted * (l->k->eviction_cost + (1 - l->k->eviction_cost) * pow(evicted, 4)) +
         t->in.bytes * t->in.split * l->k->split_read + t->out.bytes * t->out.split * l->k->split_write +
         t->table_bytes * far * l->k->far_table_cost) *
        l->uncached / rates->dram;
    each[CB_L2] = (t->sectors * l->k->l2_cost + joined * l->k->join_cost + t->table_bytes * l->k->table_cost +
                   t->lines * l->k->l2_line_bytes) /
                  rates->l2;
    each[CB_CLUSTER] = t->cluster > 0
                           ? t->cluster * (l->k->cluster_cost + l->k->send_gap / t->send_run) / rates->cluster
                           : 0;
    each[CB_SHARED] = (t->shared * l->k->shared_cost + t->lines * l->k->l1_line_bytes) / rates->shared +
                      4 * t->shuffles * l->k->shuffle_cost / rates->shuffle;
    each[CB_ISSUE] = slots * (1 + pow(slots * l->kernel->values / 1000 / l->k->cached_code, 2)) / rates->f32;
}

static double load_wait(const launch *l, cb_prefetch prefetch)
{
    const cb_rates *rates = &l->schedule->profile->rates;
    return l->uncached * l->k->load_wait[prefetch] * rates->dram_latency +
           (1 - l->uncached) * l->k->cached_wait * rates->l2_latency;
}

/* Seconds from a block's start to its end, with the multiprocessor to itself. */
static double block_life(const launch *l, const double *each)
{
    const cb_rates *rates = &l->schedule->profile->rates;
    const double warps = ceil((double)l->kernel->threads / CB_WARP), joins = l->kernel->pass_count - 1;
    const bool clustered = l->kernel->join == CB_RS_CLUSTER;
    const double straggling =
        clustered && l->pass->prefetch == CB_RB_NONE ? 1 + l->k->straggler * log2(l->kernel->ranks) : 1;
    double life = load_wait(l, (cb_prefetch)l->pass->prefetch) * straggling +
                  l->tally->barriers * l->k->barrier_wait * rates->barrier +
                  l->tally->lookups * l->k->lookup_wait * rates->l2_latency;
    const double l1 = l->k->least_l1 * 1024 + l->schedule->profile->limits.sm_shared_bytes -
                      l->blocks * l->kernel->shared_bytes;
    life += l->uncached * l->k->cramped_wait * rates->dram_latency * l->tile * l->tally->in.bytes / l1;
    if (clustered)
        life += joins * (l->k->cluster_wait + l->k->rank_wait * l->kernel->ranks) * rates->cluster_barrier;
    if (l->kernel->join == CB_RS_L2)
        life += joins * l->k->join_wait * rates->l2_latency;
    for (cb_bound bound = CB_DRAM; bound < CB_LATENCY; bound++)
        life += each[bound] * l->tile * l->schedule->profile->limits.multiprocessors *
                l->k->life_share[bound] * (bound == CB_ISSUE ? hypot(1, l->k->filling_warps / warps) : 1);
    return life;
}

/* What the kernel's choices multiply its steady time by. */
static double overhead(const launch *l)
{
    const cb_pass *pass = l->pass;
    double factor = (pass->turns > 1 ? l->k->looping : 1) * (pass->prefetch == CB_RB_L2 ? l->k->warming : 1);
    if (l->kernel->join != CB_RS_L2)
        return factor * (pass->caching == CB_CACHING_STREAM ? l->k->streaming : 1);
    const double held = fmin(l->kernel->lag_kib * 1024.0, l->elements * l->tally->out.bytes) /
                        (double)l->schedule->profile->limits.l2_bytes;
    return factor * (l->kernel->slots ? l->k->ringing : 1) * (1 + l->k->overflowing * fmax(0, held - 0.5));
}

/* How often an L2 join comes to a halt: once in each lag, unless the second pass trails the end of a chunk,
 * and a ring's writers its readers, by more than the tiles in flight. */
static double stalls(const launch *l)
{
    const cb_kernel_plan *kernel = l->kernel;
    const double tiles = l->elements / l->tile, ranks = kernel->ranks, lag = kernel->lag;
    if (kernel->join != CB_RS_L2 || lag >= tiles)
        return 0;
    const double flying = l->k->flying_share * l->blocks * l->schedule->profile->limits.multiprocessors;
    const double reused = kernel->slots ? exp(-((kernel->slots - 1) * ranks - lag) / flying) : 0;
    return (tiles / lag - 1) * (exp(-(lag - ranks) / flying) + l->k->ring_stall * reused);
}

static double norm(double a, double b, double power)
{
    return pow(pow(a, power) + pow(b, power), 1 / power);
}

/* A multiprocessor's resources overlap with each other in part, and with the memories' deep queues well. */
static double combine(const cb_constants *k, const double *bound)
{
    double chip = 0;
    for (cb_bound each = CB_CLUSTER; each < CB_BOUNDS; each++)
        chip = norm(chip, bound[each], k->chip_overlap);
    return norm(norm(bound[CB_DRAM], bound[CB_L2], k->memory_overlap), chip, k->memory_overlap) +
           k->residue * chip;
}

static double elements_of(const cb_schedule *schedule, double batch)
{
    return batch * (double)cb_size(&schedule->space, cb_axes(&schedule->space));
}

/* All but the times. A compiler leaves unused what a loose cap allows beyond its needs. */
static cb_estimate describe(const cb_constants *k, const cb_schedule *schedule, const cb_kernel_plan *kernel,
                            const cb_tally *t, double batch)
{
    const unsigned cap = kernel->registers;
    const unsigned needed = cb_needed_registers(schedule, kernel), used = needed + needed / 8;
    const double elements = elements_of(schedule, batch);
    const double chunks =
        ceil(batch / kernel->transforms) * (double)cb_size(&schedule->space, cb_set_of(&kernel->outer));
    const double slots = cb_limbs(schedule)
                             ? modular_slots(k, schedule, t)
                             : float_slots(k, schedule, t, f64_weight(&schedule->profile->rates));
    const double spilling = needed > cap ? k->spill_slots * (needed - cap) / kernel->values : 0;
    return (cb_estimate){
        .residency = cb_reside(&schedule->profile->limits, kernel->threads, used < cap ? used : cap,
                               kernel->shared_bytes),
        .blocks = chunks * kernel->ranks,
        .dram_bytes = elements * (t->in.bytes + t->out.bytes),
        .l2_bytes = elements * (t->sectors + t->table_bytes),
        .slots = (slots + spilling) / t->busy,
        .may_spill = needed > cap,
    };
}

/* What each round of launches adds to the steady time. */
static double start_seconds(const launch *l, double life, double slots)
{
    const cb_rates *rates = &l->schedule->profile->rates;
    const double unprefetched = load_wait(l, CB_RB_NONE) - load_wait(l, (cb_prefetch)l->pass->prefetch);
    return l->k->launch[l->kernel->join] * rates->launch + l->k->ramp * life + unprefetched +
           l->k->cold_code * slots * l->kernel->values / 1000 * rates->l2_latency;
}

cb_estimate cb_price(const cb_constants *k, const cb_schedule *schedule, const cb_kernel_plan *kernel,
                     const cb_tally *t)
{
    const double batch =
        schedule->chain->batch * (double)cb_members(schedule->segment) * kernel->transforms / kernel->advance;
    const cb_limits *limits = &schedule->profile->limits;
    const bool clustered = kernel->join == CB_RS_CLUSTER;
    cb_estimate e = describe(k, schedule, kernel, t, batch);
    const launch l = {
        .k = k,
        .schedule = schedule,
        .kernel = kernel,
        .pass = &schedule->mapping.passes[kernel->first_pass],
        .tally = t,
        .tile = (double)cb_size(&schedule->space, kernel->chunk) / kernel->ranks,
        .elements = elements_of(schedule, batch),
        .blocks = fmin(e.residency.blocks, clustered ? MOST_CLUSTERED_BLOCKS : limits->sm_blocks),
        .uncached = step_up(e.dram_bytes / (k->cached_share * (double)limits->l2_bytes), k->cached_sharpness),
    };
    const double rounds = ceil(schedule->chain->batch / schedule->round),
                 span = clustered ? kernel->ranks / l.blocks : 0;
    const double usable = limits->multiprocessors / (1 + k->cluster_loss * span);
    const double busiest = ceil(e.blocks / rounds / usable) * rounds; /* blocks of one multiprocessor */
    e.waves = e.blocks / (usable * e.residency.blocks);

    double each[CB_BOUNDS];
    price_element(&l, e.slots, each);
    for (cb_bound bound = CB_DRAM; bound < CB_LATENCY; bound++)
        e.bound[bound] =
            each[bound] * (bound <= CB_L2 ? l.elements : busiest * l.tile * limits->multiprocessors);
    const double life = block_life(&l, each),
                 lives = fmax(rounds, busiest / l.blocks * (1 + k->cluster_idling * span));
    e.bound[CB_LATENCY] = fmax(lives * life, busiest * k->block_start * schedule->profile->rates.l2_latency);
    const double piped = f64_seconds(k, schedule, t) * busiest * l.tile * limits->multiprocessors;
    e.seconds = norm(combine(k, e.bound), piped, k->chip_overlap) * overhead(&l) +
                rounds * start_seconds(&l, life, e.slots) + stalls(&l) * k->stall_lives * life;
    e.bound[CB_ISSUE] = fmax(e.bound[CB_ISSUE], piped);
    return e;
}

cb_estimate cb_estimate_kernel(const cb_schedule *schedule, const cb_kernel_plan *kernel)
{
    const cb_tally tally = cb_count_kernel(schedule, kernel);
    return cb_price(&cb_fitted_constants, schedule, kernel, &tally);
}

double cb_estimate_seconds(const cb_schedule *schedule)
{
    double seconds = 0;
    for (unsigned k = 0; k < schedule->kernel_count; k++)
        seconds += cb_estimate_kernel(schedule, &schedule->kernels[k]).seconds;
    return seconds;
}
