#include "tally.h"

#include "lower/lowering.h"

#include <math.h>

enum {
    PAGE_BYTES = 2 << 20,
    SPLIT_STORE_COST = 7, /* L2 takes this much longer over a sector that two stores share */
    LOW_ORDER = 64,
    ENCODING_INSTRUCTIONS = 9,
    SCALE_INSTRUCTIONS = 24,
    INDEX_INSTRUCTIONS = 24 /* to find a thread's place in a layout */
};

static double size_of(const cb_schedule *schedule, const cb_digits *digits)
{
    return (double)cb_size(&schedule->space, cb_set_of(digits));
}

static const cb_table *table_of(const cb_schedule *schedule, const cb_operation *operation, unsigned factor)
{
    return &CB_ITEMS(cb_table, schedule->tables)[operation->factors[factor].table];
}

/* Loads and derives a stage's twiddles. A thread has `constants` constant multiples of each. */
static void count_twiddles(const cb_schedule *schedule, const cb_operation *stage, double constants,
                           cb_tally *t)
{
    const cb_space *space = &schedule->space;
    const cb_set held = cb_set_of(&stage->layout.reg), tile = schedule->phases[stage->pass].tile;
    const cb_set lanes = cb_lane_digits(space, &stage->layout, CB_WARP);
    const double values = size_of(schedule, &stage->layout.reg),
                 others = size_of(schedule, &stage->digits) - 1;
    double distinct = 1, derived = 0;
    for (unsigned f = 0; f < stage->table_count; f++) {
        const cb_table *table = table_of(schedule, stage, f);
        const cb_set index = cb_set_of(&stage->factors[f].index);
        const double loads = table->row_count * (double)cb_size(space, index & held) / values;
        const double entry = (double)table->limb_bytes / (double)(table->width * table->row_count);
        const double fetched =
            entry * table->row_count * (double)cb_size(space, index & tile) / (double)cb_size(space, tile);
        distinct *= (double)cb_size(space, index & held);
        derived += f ? distinct * table->row_count : 0;
        t->moves += loads * ceil(entry / CB_WIDEST_ACCESS) + 2 / values;
        t->lines += loads * ceil(entry * (double)cb_size(space, index & lanes) / CB_BANK_ROW_BYTES) / CB_WARP;
        if (table->limb_bytes <= CB_L1_TABLE_BYTES)
            continue;
        t->table_bytes += fetched;
        t->table_span += (double)table->limb_bytes;
        t->lookups++;
    }
    derived += distinct * (others - table_of(schedule, stage, 0)->row_count + (constants - 1) * others);
    t->arithmetic[CB_DERIVATION] += derived / values;
}

static void count_stage(const cb_schedule *schedule, const cb_operation *stage, cb_tally *t)
{
    const cb_segment *segment = schedule->segment;
    const double radix = size_of(schedule, &stage->digits);
    if (segment->butterflies.indivisible) {
        t->arithmetic[CB_ADDITION] += segment->butterflies.sums * radix;
        return;
    }
    CB_EACH (d, stage->digits) {
        const double size = schedule->space.size[d];
        t->arithmetic[CB_ADDITION] += size == 2                  ? segment->butterflies.sums
                                      : cb_has_twiddles(segment) ? size / 2 + 1
                                                                 : size / 4 + 2;
    }
    if (!cb_has_twiddles(segment))
        return;
    /* A quarter turn is free for complex numbers. */
    const bool is_complex = schedule->chain->ring.kind == CB_RING_COMPLEX;
    double constants = 1;
    CB_EACH (d, stage->layout.reg)
        if (stage->exponent.of[d] && !(is_complex && stage->exponent.of[d] * 4 % stage->order == 0))
            constants *= schedule->space.size[d];
    const double inner = fmax(0, log2(radix) / 2 - 1 + 1 / radix - (is_complex ? 0.5 - 1 / radix : 0));
    /* A complex butterfly of radix 2 absorbs half of its product. */
    const double outer = (1 - 1 / radix) * (is_complex && radix > 2 ? 1.5 : 1);
    t->arithmetic[CB_BY_ROOT] += inner;
    if (!stage->table_count) {
        t->arithmetic[constants * radix <= LOW_ORDER ? CB_BY_ROOT : CB_BY_FACTOR] +=
            outer * (1 - 1 / constants);
        return;
    }
    t->arithmetic[table_of(schedule, stage, 0)->kind == CB_TABLE_SEEDS ? CB_BY_SEED : CB_BY_FACTOR] += outer;
    count_twiddles(schedule, stage, constants, t);
}

static void count_links(const cb_schedule *schedule, cb_stretch stretch, unsigned first, unsigned end,
                        cb_tally *t)
{
    for (unsigned i = first; i < end; i++) {
        const cb_link *link = &cb_links_of(schedule->segment, stretch)->at[i];
        const cb_link_plan *plan = &schedule->links[stretch][i];
        const double bytes = plan->bytes, run = plan->run_bytes;
        /* The real bins are few, and the remaps' cost is counted where the data moves. */
        if (link->kind == CB_POINTWISE && !link->numbers[0])
            t->arithmetic[link->multiplies && link->sequence.formula ? CB_BY_FACTOR : CB_ADDITION]++;
        t->moves += link->kind == CB_POWERS                       ? 2
                    : link->operand.role && stretch != CB_BETWEEN ? 1.0 / (1 << plan->vector.count)
                                                                  : 0;
        if (!link->operand.role || plan->cached)
            continue;
        t->lines += bytes / fmin(run, CB_BANK_ROW_BYTES);
        t->sectors += bytes * fmax(1, CB_SECTOR_BYTES / run);
    }
}

/* Each strip of a thread reads all rows of its columns. A tensor core's instruction takes about four slots.
 */
static void count_base(const cb_schedule *schedule, const cb_operation *product, cb_tally *t)
{
    const cb_staging *staging = &schedule->staging;
    const cb_set held = cb_set_of(&product->layout.reg);
    const double order = (double)product->order,
                 rows = (double)cb_size(&schedule->space, held & schedule->space.base),
                 columns = (double)cb_size(&schedule->space, held & ~schedule->space.base);
    const double spread = cb_or(schedule->mapping.passes->spread, 1),
                 again = (spread - 1) * staging->element_bytes;
    t->sectors += again;
    t->lines += again / CB_BANK_ROW_BYTES;
    t->moves += 2 * again / CB_WIDEST_ACCESS;
    if (staging->on_tensor_cores) {
        t->arithmetic[CB_ADDITION] += order / CB_STRIP * (1 + 4.5 / columns);
        t->moves += order / CB_STRIP / rows / 4;
        t->shared += 2 * spread + order / rows / 4;
    } else {
        t->arithmetic[CB_ADDITION] += order * (1 + 3 / columns);
        t->moves += order / rows / 2;
        t->shared += order / rows * schedule->value_bytes / 2;
    }
}

/* Each thread makes the scale of every group that it has a part of. */
static void count_quantization(const cb_schedule *schedule, const cb_action *store, cb_tally *t)
{
    const cb_grouping *grouping = &schedule->grouping;
    const double part = (double)cb_size(&schedule->space, cb_set_of(&store->layout.reg) & grouping->digits);
    const double bytes = (double)cb_quantizer(schedule->segment)->numbers[2] / 8;
    const double run =
        bytes * (double)cb_run(&schedule->space,
                               cb_lane_digits(&schedule->space, &store->layout, CB_WARP) |
                                   cb_take(&schedule->space, &store->layout.reg, store->vector),
                               &cb_memory_of(schedule, store)->nominal);
    t->arithmetic[CB_ADDITION] += ENCODING_INSTRUCTIONS + SCALE_INSTRUCTIONS / part;
    t->shuffles += __builtin_popcountll(grouping->shuffled) / part;
    t->barriers += grouping->met ? 2 : 0;
    t->moves += 2.0 / store->vector;
    t->lines += bytes / fmin(run, CB_BANK_ROW_BYTES);
    t->sectors += bytes * (run < CB_SECTOR_BYTES ? SPLIT_STORE_COST * CB_SECTOR_BYTES / run : 1);
    t->out.bytes = bytes * cb_memory_of(schedule, store)->fill;
}

static void count_operation(const cb_schedule *schedule, const cb_operation *operation, cb_tally *t)
{
    if (operation->kind == CB_STAGE || operation->kind == CB_IMPORT || operation->kind == CB_HALVE) {
        count_stage(schedule, operation, t);
    } else if (operation->kind == CB_BASE) {
        count_base(schedule, operation, t);
    } else if (operation->kind == CB_SHUFFLE) {
        t->shuffles += schedule->value_bytes / 8.0;
    } else if (operation->kind == CB_CROSS) {
        const double gathers = (operation->layout.reg.count + 1.0) * operation->table_count /
                               size_of(schedule, &operation->layout.reg);
        t->arithmetic[CB_DERIVATION] += 2 + gathers / 2;
        t->moves += 3 * gathers;
        t->lines += gathers / 2;
    } else if (operation->kind == CB_LINKS) {
        count_links(schedule, operation->stretch, cb_outer_links(schedule, operation->stretch),
                    cb_links_of(schedule->segment, operation->stretch)->count, t);
    } else {
        t->arithmetic[operation->table_count ? CB_BY_FACTOR : CB_ADDITION]++;
    }
}

static bool has_columns(const cb_space *space, const cb_memory *memory)
{
    return memory->nominal.of[__builtin_ctzll(space->of_axis[CB_BATCH_AXIS])] == 1;
}

/* Scattered accesses meet each sector twice, unless they are of whole columns or wait in a row. */
static bool revisits(const cb_space *space, const cb_memory *memory)
{
    return memory->scattered && !memory->row && !has_columns(space, memory);
}

/* Whether a segment's loops leave the runs of its array between sectors. */
static bool is_ragged(const cb_schedule *schedule, const cb_memory *memory)
{
    const cb_space *space = &schedule->space;
    const uint64_t pitch = has_columns(space, memory)
                               ? memory->offset.of[63 - __builtin_clzll(space->transformed | 1)]
                               : memory->view.length[cb_or(memory->view.rank, 1) - 1];
    return schedule->segment->loops && memory->slot != CB_RING &&
           pitch * memory->bytes % CB_SECTOR_BYTES != 0;
}

static cb_traffic traffic_of(const cb_schedule *schedule, const cb_kernel_plan *kernel,
                             const cb_action *action)
{
    const cb_space *space = &schedule->space;
    const cb_memory *memory = cb_memory_of(schedule, action);
    const cb_form *nominal = &memory->nominal;
    const cb_set tile = schedule->phases[action->pass].tile;
    const double bytes = memory->bytes;
    cb_traffic traffic = {bytes * memory->fill, bytes * (double)cb_run(space, tile, nominal),
                          bytes * (double)cb_run(space, kernel->chunk, nominal), 1, 0};
    if (fmod(traffic.tile_run, CB_SECTOR_BYTES) > 0 || memory->folded || memory->view.ragged ||
        is_ragged(schedule, memory))
        traffic.split = fmin(1, CB_SECTOR_BYTES / traffic.tile_run);
    /* A sector may leave the cache between its two visits, above all if it is marked as streamed. */
    if (revisits(space, memory))
        traffic.bytes *= schedule->mapping.passes[action->pass].caching == CB_CACHING_STREAM ? 1.25 : 1.05;
    for (unsigned d = 0; d < space->count; d++)
        if (CB_HAS(tile, d) && bytes * (double)nominal->of[d] >= PAGE_BYTES)
            traffic.pages *= space->size[d];
    return traffic;
}

/* The L2 bytes that an element costs beyond its own, where runs begin or end within a sector. They do if they
 * are short, and mostly in half a spectrum, whose rows have an odd length. A halved last axis also cuts them.
 */
static double wasted_bytes(const cb_schedule *schedule, const cb_action *action, double run)
{
    const cb_segment *segment = schedule->segment;
    const cb_memory *memory = cb_memory_of(schedule, action);
    const cb_space *space = &schedule->space;
    const double bytes = memory->bytes;
    if (memory->row)
        return 0;
    if (revisits(space, memory) && action->kind == CB_STORE)
        return bytes * SPLIT_STORE_COST;
    const bool ragged = memory->folded || is_ragged(schedule, memory);
    if (memory->folded && space->halved & space->of_axis[segment->rank - 1])
        run = fmin(run, bytes * (double)cb_size(space, space->whole) / 2);
    const double waste = CB_SECTOR_BYTES - (ragged ? bytes : fmin(run, CB_SECTOR_BYTES));
    return bytes / run * waste * (action->kind == CB_STORE ? SPLIT_STORE_COST : 1);
}

static void count_global(const cb_schedule *schedule, const cb_kernel_plan *kernel, const cb_action *action,
                         cb_tally *t)
{
    const cb_segment *segment = schedule->segment;
    const cb_memory *memory = cb_memory_of(schedule, action);
    const cb_pass *pass = &schedule->mapping.passes[action->pass];
    if (action->kind == CB_STORE && memory->at_end && cb_quantizer(segment)) {
        t->out = traffic_of(schedule, kernel, action);
        count_quantization(schedule, action, t);
        return;
    }
    const double bytes = memory->bytes;
    const double lanes_run = (double)cb_run_bytes(schedule, &action->layout, memory, pass->vector);
    const double run = memory->row ? CB_WARP * bytes : lanes_run;
    /* Lanes that are not neighbours meet in the banks of a row. */
    const double conflicts = (1 + memory->scattered) * fmax(1, CB_SECTOR_BYTES / lanes_run);
    t->shared += memory->row ? (1 + conflicts) * bytes * fmax(1, memory->fill) : 0;
    t->moves += memory->row ? 3 * fmax(1, memory->fill) : 0;
    t->moves += (memory->strided[segment->rank - 1] ? 3.0 : 1.0) / action->vector +
                (bytes < schedule->value_bytes ? bytes / 2 : 0);
    t->lines += (1 + revisits(&schedule->space, memory)) * bytes / fmin(run, CB_BANK_ROW_BYTES);
    const cb_stretch stretch = action->kind == CB_STORE ? CB_AFTER : CB_BEFORE;
    if (memory->at_end)
        count_links(schedule, stretch, 0, cb_outer_links(schedule, stretch), t);
    t->sectors += memory->fill * (bytes + wasted_bytes(schedule, action, run));
    if (action->kind == CB_LOAD && action->pass == kernel->first_pass)
        t->in = traffic_of(schedule, kernel, action);
    if (action->kind == CB_STORE)
        t->out = traffic_of(schedule, kernel, action);
    if (action->kind == CB_LOAD && !cb_has_base_unit(pass) &&
        (pass->prefetch == CB_RB_SHARED || pass->prefetch == CB_RB_LATE))
        t->shared += 2 * bytes;
}

static void count_action(const cb_schedule *schedule, const cb_kernel_plan *kernel, const cb_action *action,
                         cb_tally *t)
{
    const double threads = size_of(schedule, &action->layout.thread);
    switch (action->kind) {
    case CB_LOAD:
    case CB_STORE:
        count_global(schedule, kernel, action, t);
        break;
    case CB_COMPUTE:
        for (unsigned i = 0; i < action->operation_count; i++)
            count_operation(schedule,
                            &CB_ITEMS(cb_operation, schedule->operations)[action->first_operation + i], t);
        t->moves += INDEX_INSTRUCTIONS / size_of(schedule, &action->layout.reg);
        t->busy = fmin(t->busy, threads / (double)cb_round_up((uint64_t)threads, CB_WARP));
        break;
    case CB_SEND:
        t->cluster += schedule->value_bytes * action->exchange.write_conflicts * (1 - 1.0 / kernel->ranks);
        t->send_run = schedule->value_bytes *
                      (double)cb_run(&schedule->space,
                                     cb_lane_digits(&schedule->space, &action->layout, CB_WARP) |
                                         cb_set_of(&action->exchange.write_vector),
                                     &action->exchange.offset);
        /* fall through */
    case CB_WRITE:
    case CB_READ:
        t->moves += (schedule->mapping.passes[action->pass].banks == CB_BANKS_XOR ? 1.5 : 1) / action->vector;
        t->shared += schedule->value_bytes * (action->kind == CB_READ ? action->exchange.read_conflicts
                                                                      : action->exchange.write_conflicts);
        break;
    case CB_SYNC_BLOCK:
        t->barriers++;
        break;
    case CB_WARM:
    case CB_FETCH:
        t->moves += (double)INDEX_INSTRUCTIONS / kernel->values;
        break;
    default:
        break;
    }
}

cb_tally cb_count_kernel(const cb_schedule *schedule, const cb_kernel_plan *kernel)
{
    /* A kernel that ends in `reduce` has no store to give its output's runs. */
    cb_tally t = {.out = {.tile_run = 1, .chunk_run = 1}, .send_run = 1, .busy = 1};
    const cb_phase *first = &schedule->phases[kernel->first_pass], *last = first + kernel->pass_count - 1;
    for (unsigned s = first->first_action; s < last->first_action + last->action_count; s++)
        count_action(schedule, kernel, &CB_ITEMS(cb_action, schedule->actions)[s], &t);
    return t;
}
