/* Counts a kernel's steps against the GPU's rates. The largest bound dominates, but bounds overlap only in
 * part, and least when few blocks are resident. The constants are fitted to tuning runs on an H100. */
#include "model.h"

#include "lowering.h"

#include <math.h>

static const double FULL_BYTES = 512.0 * (1 << 20);
static const double L1_TABLE_BYTES = 48 << 10;

/* For each element of the tile. */
typedef struct tally {
    double issue;  /* thread instructions, weighted by the slots that they take */
    double shared; /* bytes through the shared memory and L1 pipeline */
    double dram, l2, cluster;
    double first_wait; /* what the first tile adds, which no prefetch has fetched */
    double waits;      /* seconds that a block waits for memory and barriers; for the whole tile */
} tally;

double cb_planned_batch(const cb_problem *problem)
{
    const double bytes = (double)cb_problem_length(problem) * cb_element_bytes(problem, problem->out.type);
    return cb_or((unsigned)fmin((double)cb_problem_transforms(problem), 1e9),
                 (unsigned)ceil(FULL_BYTES / bytes));
}

/* Issue slots of one addition, and of one product by a twiddle. */
static double addition(const cb_schedule *schedule)
{
    const cb_problem *problem = schedule->problem;
    const double words = schedule->value_bytes / 4.0,
                 fp64 = schedule->profile->rates.f32 / schedule->profile->rates.f64;
    if (problem->limbs)
        return words * (problem->op == CB_NTT && words < 8 ? 2.2 : 4);
    return problem->in.type == CB_F64 ? words / 2 * fp64 : words;
}

static double product(const cb_schedule *schedule, bool by_seed)
{
    const double words = schedule->value_bytes / 4.0;
    if (!schedule->problem->limbs)
        return 2 * addition(schedule);
    const unsigned reduction = schedule->mapping.passes[0].reduction;
    const double form = reduction == CB_REDUCE_BARRETT                         ? 2.5
                        : reduction != cb_reduction_default(schedule->problem) ? 1.4
                        : by_seed && reduction == CB_REDUCE_SHOUP              ? 1.35
                                                                               : 1;
    return 6.5 * words * words * form;
}

static void count_twiddles(const cb_schedule *schedule, const cb_operation *stage, double values, tally *t)
{
    const cb_space *space = &schedule->space;
    const cb_set held = cb_set_of(&stage->layout.reg), tile = schedule->phases[stage->pass].tile;
    const double others = (double)cb_size(space, cb_set_of(&stage->digits)) - 1;
    double distinct = 1, constants = 1;
    for (unsigned f = 0; f < stage->table_count; f++) {
        const cb_table *table = &CB_ITEMS(cb_table, schedule->tables)[stage->factors[f].table];
        const cb_set index = cb_set_of(&stage->factors[f].index);
        const double loads = table->row_count * (double)cb_size(space, index & held) / values;
        const double bytes = (double)table->limb_bytes / (double)(table->width * table->row_count);
        distinct *= (double)cb_size(space, index & held);
        t->issue += loads + 2 / values;
        t->shared += loads * (index & cb_lane_digits(space, &stage->layout, CB_WARP) ? bytes : 4);
        if ((double)table->limb_bytes > L1_TABLE_BYTES)
            t->l2 += bytes * table->row_count * (double)cb_size(space, index & tile) /
                     (double)cb_size(space, tile);
        t->issue +=
            (f ? distinct * table->row_count : others - table->row_count) * product(schedule, true) / values;
    }
    CB_EACH (d, stage->layout.reg)
        if (stage->exponent.of[d] &&
            (schedule->problem->limbs || stage->exponent.of[d] * 4 % stage->order != 0))
            constants *= space->size[d];
    if (stage->table_count)
        t->issue += (constants - 1) * distinct * others * product(schedule, true) / values;
}

static void count_stage(const cb_schedule *schedule, const cb_operation *stage, double values, tally *t)
{
    const cb_problem *problem = schedule->problem;
    const double radix = (double)cb_size(&schedule->space, cb_set_of(&stage->digits));
    CB_EACH (d, stage->digits) {
        const double size = schedule->space.size[d];
        const double additions = size > 2 ? (problem->op == CB_WHT ? size / 4 + 2 : size / 2 + 1)
                                 : problem->op == CB_ZETA   ? 0.5
                                 : problem->op == CB_MATRIX ? 2
                                                            : 1;
        t->issue += additions * addition(schedule);
    }
    if (!cb_has_twiddles(problem))
        return;
    /* Products inside a codelet, and before it. A complex butterfly absorbs half of one. */
    const bool by_seed = stage->table_count &&
                         CB_ITEMS(cb_table, schedule->tables)[stage->factors[0].table].kind == CB_TABLE_SEEDS;
    const double inner = fmax(0, log2(radix) / 2 - 1 + 1 / radix),
                 outer = stage->table_count ? 1 - 1 / radix : 0.2;
    const double absorbed = problem->op == CB_FFT ? 0.5 : 1;
    t->issue += inner * absorbed * absorbed * product(schedule, false);
    t->issue += outer * (radix == 2 ? absorbed : (1 + absorbed) / 2) * product(schedule, by_seed);
    count_twiddles(schedule, stage, values, t);
}

static void count_operation(const cb_schedule *schedule, const cb_operation *operation, tally *t)
{
    const double values = (double)cb_size(&schedule->space, cb_set_of(&operation->layout.reg));
    if (operation->kind == CB_STAGE) {
        count_stage(schedule, operation, values, t);
    } else if (operation->kind == CB_SHUFFLE) {
        t->issue += schedule->value_bytes / 2.0;
        t->shared +=
            schedule->value_bytes / 2.0 * schedule->profile->rates.shared / schedule->profile->rates.shuffle;
    } else if (operation->kind == CB_CROSS) {
        const double gathers = (operation->layout.reg.count + 1.0) * operation->table_count / values;
        t->issue += (2 + gathers / 2) * product(schedule, true) + 3 * gathers;
        t->shared += gathers * 48;
    } else {
        t->issue += operation->table_count ? product(schedule, false) : addition(schedule);
    }
}

/* How much longer than a copy's an access takes, by the bytes that the tile, and one warp, has in a row. */
static double dram_penalty(double tile_run)
{
    return tile_run >= 512   ? 1
           : tile_run >= 256 ? 1.01
           : tile_run >= 128 ? 1.03
           : tile_run >= 64  ? 1.12
                             : 48 / tile_run;
}

static double l2_penalty(double warp_run)
{
    return warp_run >= 128 ? 1 : warp_run >= 64 ? 1.15 : 52 / warp_run;
}

static void count_global(const cb_schedule *schedule, const cb_kernel_plan *kernel, const cb_step *step,
                         tally *t)
{
    const cb_problem *problem = schedule->problem;
    const cb_rates *rates = &schedule->profile->rates;
    const cb_pass *pass = &schedule->mapping.passes[step->pass];
    const double bytes = cb_element_bytes(problem, step->memory.type);
    const double warp_run = (double)cb_run_bytes(schedule, &step->layout, &step->memory, pass->vector);
    const double tile_run =
        (double)cb_run(&schedule->space, schedule->phases[step->pass].tile, &step->memory.nominal) * bytes;
    const bool inner =
        kernel->join == CB_RS_L2 && (step->kind == CB_STORE) == (step->pass == kernel->first_pass);
    t->issue += (step->memory.strided[problem->rank - 1] ? 3.0 : 1.0) / step->vector +
                (bytes < schedule->value_bytes ? bytes / 2 : 0);
    t->shared += bytes * fmax(1, CB_BANK_ROW_BYTES / 2.0 / warp_run) * fmax(1, 4 / bytes / step->vector);
    if (step->memory.array == CB_ARRAY_SIGNS)
        return;
    t->l2 += bytes * l2_penalty(warp_run);
    /* What waits too long in L2 is written back, and read again. */
    const double held = schedule->mapping.passes[kernel->first_pass].lag * 1024.0 * (kernel->slots ? 1.5 : 1);
    const double evicted = fmin(1, fmax(0, held / (double)schedule->profile->limits.l2_bytes * 3 - 0.75));
    t->dram += bytes * (inner ? evicted : dram_penalty(tile_run));
    if (step->kind == CB_LOAD)
        t->waits += inner || pass->prefetch == CB_RB_L2 ? 3 * rates->l2_latency
                    : pass->prefetch == CB_RB_NONE      ? 3 * rates->dram_latency
                    : pass->prefetch == CB_RB_LATE      ? rates->dram_latency
                                                        : 0;
    if (step->kind == CB_LOAD && pass->prefetch != CB_RB_NONE)
        t->first_wait += 3.5 * rates->dram_latency;
    if (step->kind == CB_LOAD && (pass->prefetch == CB_RB_SHARED || pass->prefetch == CB_RB_LATE))
        t->shared += 2 * bytes;
}

static void count_step(const cb_schedule *schedule, const cb_kernel_plan *kernel, const cb_step *step,
                       tally *t)
{
    const cb_rates *rates = &schedule->profile->rates;
    switch (step->kind) {
    case CB_LOAD:
    case CB_STORE:
        count_global(schedule, kernel, step, t);
        break;
    case CB_COMPUTE:
        for (unsigned i = 0; i < step->operation_count; i++)
            count_operation(schedule,
                            &CB_ITEMS(cb_operation, schedule->operations)[step->first_operation + i], t);
        t->issue += 24.0 / (double)cb_size(&schedule->space, cb_set_of(&step->layout.reg));
        break;
    case CB_SEND:
        t->cluster += schedule->value_bytes * step->exchange.write_conflicts;
        t->waits += 2 * rates->cluster_barrier;
        /* fall through */
    case CB_WRITE:
    case CB_READ:
        t->issue += (schedule->mapping.passes[step->pass].banks == CB_BANKS_XOR ? 1.5 : 1) / step->vector;
        t->shared += schedule->value_bytes *
                     (step->kind == CB_READ ? step->exchange.read_conflicts : step->exchange.write_conflicts);
        break;
    case CB_SYNC_BLOCK:
        t->waits += 2 * rates->barrier;
        break;
    case CB_WARM:
    case CB_FETCH:
        t->issue += 1;
        break;
    default:
        break;
    }
}

/* The share of the threads that have work, in the emptiest step. */
static double busy_share(const cb_schedule *schedule, const cb_kernel_plan *kernel)
{
    double sum = 0, count = 0;
    const cb_phase *first = &schedule->phases[kernel->first_pass], *last = first + kernel->pass_count - 1;
    for (unsigned s = first->first_step; s < last->first_step + last->step_count; s++) {
        const cb_step *step = &CB_ITEMS(cb_step, schedule->steps)[s];
        const uint64_t threads = cb_size(&schedule->space, cb_set_of(&step->layout.thread));
        sum += step->kind == CB_COMPUTE ? (double)threads / (double)cb_round_up(threads, CB_WARP) : 0;
        count += step->kind == CB_COMPUTE;
    }
    return sum / count;
}

static tally count_kernel(const cb_schedule *schedule, const cb_kernel_plan *kernel)
{
    tally t = {0};
    const cb_phase *first = &schedule->phases[kernel->first_pass], *last = first + kernel->pass_count - 1;
    for (unsigned s = first->first_step; s < last->first_step + last->step_count; s++)
        count_step(schedule, kernel, &CB_ITEMS(cb_step, schedule->steps)[s], &t);
    const unsigned needed = cb_needed_registers(schedule, kernel),
                   cap = schedule->mapping.passes[kernel->first_pass].registers;
    const double spilled = needed > cap ? (needed - cap + 8.0) * 2 / kernel->values : 0;
    t.issue = (t.issue + spilled * 8) / busy_share(schedule, kernel);
    t.l2 += spilled * 4;
    if (kernel->join == CB_RS_L2)
        t.waits += 6 * schedule->profile->rates.l2_latency;
    return t;
}

cb_estimate cb_estimate_kernel(const cb_schedule *schedule, const cb_kernel_plan *kernel)
{
    const cb_limits *limits = &schedule->profile->limits;
    const cb_rates *rates = &schedule->profile->rates;
    const tally t = count_kernel(schedule, kernel);
    const double batch = cb_planned_batch(schedule->problem), rounds = ceil(batch / schedule->round);
    const double chunks =
        ceil(batch / kernel->group) * (double)cb_size(&schedule->space, cb_set_of(&kernel->outer));
    const double elements = batch * (double)cb_problem_length(schedule->problem);
    const double tile = (double)cb_size(&schedule->space, kernel->chunk) / kernel->ranks;

    cb_estimate e = {.blocks = chunks * kernel->ranks, .instructions = t.issue};
    e.residency = cb_reside(limits, kernel->threads, schedule->mapping.passes[kernel->first_pass].registers,
                            kernel->shared_bytes);
    /* A cluster must fit in one group of multiprocessors, which leaves some unused. */
    const double spread = kernel->join == CB_RS_CLUSTER ? (double)kernel->ranks / e.residency.blocks : 0;
    const double multiprocessors = limits->multiprocessors * (spread > 8 ? 0.85 : spread > 2 ? 0.92 : 1);
    e.waves = e.blocks / (multiprocessors * e.residency.blocks);
    const double each =
        ceil(e.blocks / rounds / multiprocessors) * rounds; /* blocks of the busiest multiprocessor */
    const double turns = ceil(each / rounds / e.residency.blocks) * rounds;
    const double to_seconds = tile * limits->multiprocessors;
    const bool cached = elements * t.dram * 3 < (double)limits->l2_bytes;

    e.dram_bytes = elements * t.dram;
    e.l2_bytes = elements * t.l2;
    e.bound[CB_DRAM] = cached ? 0 : e.dram_bytes / rates->dram;
    e.bound[CB_L2] = each * to_seconds * t.l2 / rates->l2;
    e.bound[CB_CLUSTER] = each * to_seconds * t.cluster / rates->cluster;
    e.bound[CB_SHARED] = each * to_seconds * t.shared / rates->shared;
    e.bound[CB_ISSUE] = each * to_seconds * t.issue / rates->f32;
    /* A block alone overlaps nothing, and needs some eight warps to keep the schedulers busy. */
    const double alone = e.bound[CB_ISSUE] * fmax(1, 256.0 / kernel->threads) + e.bound[CB_SHARED] * 0.7 +
                         e.bound[CB_L2] * 0.4 + e.bound[CB_CLUSTER] * 0.5;
    e.bound[CB_LATENCY] = turns * (t.waits + alone / each) + rounds * t.first_wait;

    double sum = 0;
    for (cb_bound bound = CB_DRAM; bound < CB_BOUNDS; bound++)
        sum += pow(e.bound[bound], 6);
    const cb_pass *first = &schedule->mapping.passes[kernel->first_pass];
    const double overhead = 1 + (first->prefetch != CB_RB_NONE) * 0.01 + (first->turns > 1) * 0.02;
    e.seconds = pow(sum, 1.0 / 6) * overhead + 0.01 * (e.bound[CB_ISSUE] + e.bound[CB_SHARED]) +
                rounds * rates->launch * (kernel->join == CB_RS_L2 ? 2 : 1);
    return e;
}

double cb_estimate_seconds(const cb_schedule *schedule)
{
    double seconds = 0;
    for (unsigned k = 0; k < schedule->kernel_count; k++)
        seconds += cb_estimate_kernel(schedule, &schedule->kernels[k]).seconds;
    return seconds;
}
