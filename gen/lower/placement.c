/* Where the data lies between passes, and which digits each block takes. */
#include "lowering.h"

#include <inttypes.h>

/* Once an axis has been reordered, its digits stay where the output wants them. */
static void order_boundaries(const cb_schedule *schedule, cb_form *positions)
{
    const cb_space *space = &schedule->space;
    cb_set done = 0;
    positions[0] = space->in_position;
    for (unsigned p = 0; p < schedule->mapping.pass_count; p++) {
        const cb_pass *pass = &schedule->mapping.passes[p];
        done |= space->of_pass[p];
        positions[p + 1] = positions[p];
        for (unsigned d = 0; pass->order != CB_ORDER_INPLACE && d < space->count; d++)
            if (done & space->of_axis[space->axis[d]])
                positions[p + 1].of[d] = space->out_position.of[d];
        if (pass->order == CB_ORDER_STOCKHAM)
            positions[p + 1] = cb_stockham_positions(space, done);
    }
}

static bool has_link(const cb_pass *pass)
{
    return pass->residence == CB_RS_CLUSTER || pass->order == CB_ORDER_RING;
}

static uint64_t side_run(const cb_schedule *schedule, cb_set tile, const cb_memory *side)
{
    return side ? cb_run(&schedule->space, tile, &side->nominal) * side->bytes : UINT64_MAX;
}

/* Adds columns to the pass's own digits, each time on the side whose runs are shorter. A side that the next
 * or the last pass shares on chip is NULL: its order is free. */
static cb_status choose_tile(cb_schedule *schedule, unsigned p, const cb_memory *source,
                             const cb_memory *target)
{
    const cb_space *space = &schedule->space;
    const cb_pass *pass = &schedule->mapping.passes[p];
    const unsigned given = cb_retraced(schedule, p) ? cb_retraced(schedule, p)->columns : pass->columns;
    const cb_set all =
        (space->count < CB_MAX_DIGITS ? CB_ONLY(space->count) - 1 : ~(cb_set)0) & ~space->whole;
    const uint64_t wanted = given ? given : pass->hint.tile * 5 / 4 / cb_size(space, space->of_pass[p]);
    cb_set tile = 0;
    if (p + 1 == schedule->mapping.pass_count)
        CB_TRY(cb_group_digits(schedule, &tile));
    uint64_t columns = cb_size(space, tile & ~space->of_pass[p]);
    tile |= space->of_pass[p];
    const cb_digits by_source = cb_sorted(source ? all & ~tile : 0, source ? &source->nominal : NULL);
    const cb_digits by_target = cb_sorted(target ? all & ~tile : 0, target ? &target->nominal : NULL);
    for (cb_set added = 1; added; tile |= added, columns *= cb_size(space, added)) {
        const cb_digits *others =
            side_run(schedule, tile, source) <= side_run(schedule, tile, target) ? &by_source : &by_target;
        added = 0;
        CB_EACH (d, *others) {
            const uint64_t grown = columns * space->size[d];
            if (!added && !CB_HAS(tile, d) && (given ? wanted % grown == 0 : grown <= wanted))
                added = CB_ONLY(d);
        }
    }
    if (given && columns != wanted)
        return cb_refuse("pass %u: Ub=%u does not divide the columns there are", p + 1, given);
    schedule->phases[p].columns = (unsigned)columns;
    schedule->phases[p].tile = tile;
    return pass->spread ? cb_spread_base(schedule) : CB_OK;
}

/* The order of a chunk between joined passes. Digits that both tiles hold outside their butterflies come
 * first, so that both sides can have them as lanes; a reader's tile is contiguous. */
static cb_memory link_memory(const cb_schedule *schedule, unsigned p, cb_set chunk)
{
    const cb_space *space = &schedule->space;
    const cb_phase *writer = &schedule->phases[p], *reader = writer + 1;
    const unsigned groups = schedule->mapping.passes[p].groups;
    const cb_digits all = cb_sorted(chunk, groups == 1 ? &writer->source.nominal : &reader->target.nominal);
    const cb_set busy = space->of_group[p][groups - 1] | space->of_group[p + 1][0];
    cb_digits order = {0};
    cb_extend(&order, &all, writer->tile & reader->tile & ~busy);
    cb_extend(&order, &all, writer->tile & reader->tile);
    cb_extend(&order, &all, reader->tile);
    cb_extend(&order, &all, chunk);
    const cb_form offset = cb_numbering(space, &order);
    return (cb_memory){.slot = CB_RING,
                       .view = {CB_ARRAY_RING, .type = writer->target.view.type},
                       .grain = {CB_WIDEST_ACCESS, CB_WIDEST_ACCESS, CB_WIDEST_ACCESS, CB_WIDEST_ACCESS},
                       .position = offset,
                       .bytes = writer->target.bytes,
                       .fill = writer->target.fill,
                       .offset = offset,
                       .nominal = offset};
}

/* Between two links a pass has no memory of its own to face, so it takes the order that the first one has.
 * Where a segment turns back, it faces the spectrum. All passes share one ring. */
static cb_status choose_tiles(cb_schedule *schedule, cb_kernel_plan *kernel)
{
    cb_phase *phases = schedule->phases;
    const unsigned first = kernel->first_pass, last = first + kernel->pass_count - 1;
    const bool linked = has_link(&schedule->mapping.passes[first]);
    for (unsigned p = first; p <= last; p++) {
        const cb_memory *source = !linked ? &phases[p].source : p < last ? &phases[first].source : NULL;
        const cb_memory *target = !linked || p == last ? &phases[p].target : NULL;
        cb_memory spectrum;
        if (p && p == schedule->middle_pass) {
            spectrum = cb_spectrum_memory(schedule);
            source = linked ? NULL : source;
            target = &spectrum;
        }
        CB_TRY(choose_tile(schedule, p, source, target));
        kernel->chunk |= phases[p].tile;
    }
    for (unsigned p = first; linked && p < last; p++)
        phases[p].target = phases[p + 1].source = p > first && kernel->join == CB_RS_L2
                                                      ? phases[p].source
                                                      : link_memory(schedule, p, kernel->chunk);
    return CB_OK;
}

static cb_status count_ranks(cb_schedule *schedule, cb_kernel_plan *kernel)
{
    const unsigned most = kernel->join == CB_RS_CLUSTER ? schedule->profile->limits.cluster_blocks : 1 << 16;
    for (unsigned i = 0, p = kernel->first_pass; i < kernel->pass_count; i++, p++) {
        cb_phase *phase = &schedule->phases[p];
        phase->rank =
            cb_sorted(kernel->chunk & ~phase->tile, i ? &phase->target.nominal : &phase->source.nominal);
        const uint64_t ranks = cb_size(&schedule->space, cb_set_of(&phase->rank));
        if (i && kernel->join == CB_RS_CLUSTER && ranks != kernel->ranks)
            return cb_refuse("pass %u: Ub: a cluster's passes need equal tiles, not %" PRIu64 " and %" PRIu64,
                             p + 1, cb_size(&schedule->space, phase[-1].tile),
                             cb_size(&schedule->space, phase->tile));
        if (ranks > most)
            return cb_refuse("pass %u: Rs and Ub join %" PRIu64 " blocks, and the limit is %u", p + 1, ranks,
                             most);
        kernel->ranks = ranks > kernel->ranks ? (unsigned)ranks : kernel->ranks;
    }
    if (kernel->pass_count > 1 && kernel->ranks < 2)
        return cb_refuse("pass %u: Rs and Ub leave one block with nothing to join", kernel->first_pass + 1);
    return CB_OK;
}

static cb_status make_kernel(cb_schedule *schedule, unsigned p)
{
    const cb_space *space = &schedule->space;
    const cb_pass *pass = &schedule->mapping.passes[p];
    const cb_phase *first = &schedule->phases[p];
    cb_kernel_plan *kernel = &schedule->kernels[schedule->kernel_count++];
    *kernel = (cb_kernel_plan){.first_pass = p, .pass_count = 1, .join = (cb_residence)pass->residence};
    while (pass[kernel->pass_count - 1].residence != CB_RS_GLOBAL)
        kernel->pass_count++;
    CB_TRY(choose_tiles(schedule, kernel));
    CB_TRY(count_ranks(schedule, kernel));

    const cb_set batch = space->of_axis[CB_BATCH_AXIS];
    kernel->transforms = (unsigned)cb_size(space, kernel->chunk & batch);
    const uint64_t halo = cb_overlap_of(schedule->segment) ? schedule->chain->halo : 0;
    if (cb_overlap_of(schedule->segment) && (!first->target.row || kernel->transforms <= halo))
        return cb_refuse("Us, Ts and Ub: one pass, with a free buffer, must hold more than %" PRIu64
                         " frames to add them up; or use chain:stored",
                         halo);
    kernel->advance = kernel->transforms - (unsigned)halo;
    kernel->outer = cb_sorted(cb_axes(space) & ~kernel->chunk, &first->source.nominal);
    /* Chunks that share sectors should meet in L2: neighbouring columns, and mirror images. */
    const cb_memory *source = &first->source, *target = &first[kernel->pass_count - 1].target;
    const int lowest = __builtin_ctzll(batch);
    kernel->batch_first = kernel->outer.count && (source->nominal.of[lowest] == 1 || target->view.ragged);
    kernel->zigzag = kernel->outer.count && space->halved && (source->folded || target->folded);
    return CB_OK;
}

/* Whether each part of the data that `digits` span is written where it was read. */
static bool stays_put(const cb_space *space, cb_set digits, const cb_form *from, const cb_form *to)
{
    for (unsigned d = 0; d < space->count; d++)
        if (!CB_HAS(digits, d) && from->of[d] != to->of[d])
            return false;
    return true;
}

/* Works back from the output, and changes arrays only where a kernel cannot work in place. */
static cb_status choose_arrays(cb_schedule *schedule, const cb_form *positions, cb_slot *targets)
{
    bool in_place[CB_MAX_PASSES] = {false};
    unsigned moves = 0, spare = 0;
    for (unsigned k = 0; k < schedule->kernel_count; k++) {
        const cb_kernel_plan *kernel = &schedule->kernels[k];
        const unsigned p = kernel->first_pass;
        const bool through_target = kernel->join == CB_RS_L2 && !has_link(&schedule->mapping.passes[p]);
        for (unsigned q = p + 1; through_target && q < p + kernel->pass_count; q++)
            if (!stays_put(&schedule->space, schedule->phases[q].tile, &positions[q], &positions[q + 1]))
                return cb_refuse(
                    "pass %u: L: the next pass cannot work in place, so Rs=l2 needs reorder or ring", q);
        in_place[k] = through_target ? stays_put(&schedule->space, schedule->phases[p].tile, &positions[p],
                                                 &positions[p + 1])
                                     : stays_put(&schedule->space, kernel->chunk, &positions[p],
                                                 &positions[p + kernel->pass_count]);
        moves += !in_place[k];
        spare = k && in_place[k] && !spare ? k : spare;
    }
    if (schedule->segment->in_place && !in_place[0] && moves % 2) {
        if (!spare)
            return cb_refuse(
                "L: with place=in these boundaries would overwrite unread input; use ring or reorder");
        in_place[spare] = false;
    }
    cb_slot array = CB_TARGET;
    for (unsigned k = schedule->kernel_count; k--;) {
        targets[k] = array;
        if (!in_place[k])
            array = array == CB_TARGET ? CB_SPARE : CB_TARGET;
    }
    return CB_OK;
}

/* Where the output is narrow, all that lies between the first pass and the last stays in the workspace. */
static cb_status check_all_in_work(const cb_schedule *schedule, const cb_form *positions)
{
    for (const cb_kernel_plan *kernel = schedule->kernels;
         kernel < schedule->kernels + schedule->kernel_count; kernel++) {
        const unsigned step =
            has_link(&schedule->mapping.passes[kernel->first_pass]) ? kernel->pass_count : 1;
        for (unsigned p = kernel->first_pass; p < kernel->first_pass + kernel->pass_count; p += step)
            if (p && p + step < schedule->mapping.pass_count &&
                !stays_put(&schedule->space, step > 1 ? kernel->chunk : schedule->phases[p].tile,
                           &positions[p], &positions[p + step]))
                return cb_refuse(
                    "pass %u: L: the output is too small for this pass to move its data there; use reorder",
                    p + 1);
    }
    return CB_OK;
}

static cb_status move_into_work(cb_schedule *schedule, const cb_form *positions)
{
    cb_slot targets[CB_MAX_PASSES];
    CB_TRY(choose_arrays(schedule, positions, targets));
    for (unsigned k = 0; k < schedule->kernel_count; k++) {
        const cb_kernel_plan *kernel = &schedule->kernels[k];
        for (unsigned p = kernel->first_pass; p < kernel->first_pass + kernel->pass_count; p++)
            if (targets[k] == CB_SPARE && schedule->phases[p].target.slot != CB_RING)
                schedule->phases[p].target = schedule->phases[p + 1].source =
                    cb_memory_in(schedule, CB_SPARE, false, &positions[p + 1]);
    }
    return CB_OK;
}

cb_status cb_place(cb_schedule *schedule)
{
    const unsigned pass_count = schedule->mapping.pass_count;
    const bool narrow = cb_target_is_narrow(&schedule->chain->ring, schedule->segment);
    cb_phase *phases = schedule->phases;
    cb_form positions[CB_MAX_PASSES + 1];
    const cb_form input = cb_input_positions(schedule);
    order_boundaries(schedule, positions);
    /* The workspace has the nominal order of the output, so tiles can be chosen before the arrays. */
    for (unsigned p = 0; p < pass_count; p++) {
        phases[p].source = p ? phases[p - 1].target : cb_memory_in(schedule, CB_SOURCE, true, &input);
        phases[p].target = cb_memory_in(schedule, narrow && p + 1 < pass_count ? CB_SPARE : CB_TARGET,
                                        p + 1 == pass_count, &positions[p + 1]);
    }
    if ((phases[0].source.permuted || phases[pass_count - 1].target.permuted) && pass_count > 1)
        return cb_refuse("Us and Ts: this chain permutes its rows, so one pass must hold them");
    for (unsigned p = 0; p < pass_count; p += schedule->kernels[schedule->kernel_count - 1].pass_count)
        CB_TRY(make_kernel(schedule, p));
    CB_TRY(narrow ? check_all_in_work(schedule, positions) : move_into_work(schedule, positions));
    return cb_size_workspace(schedule);
}
