/* Where the data lies between passes, and which digits each block takes. */
#include "lowering.h"

#include <inttypes.h>

enum { LEAST_COUNTERS = 8192, COUNTER_BYTES = 4, TICKET_BYTES = 256, WORK_BYTES_WANTED = 128 << 20 };

/* Far beyond any real offset: for digits that should come last. */
static const uint64_t FAR = (uint64_t)1 << 62;

/* `position` places the digits within their axes. */
cb_memory cb_memory_of(const cb_schedule *schedule, cb_home array, const cb_form *position)
{
    const cb_problem *problem = schedule->problem;
    const cb_space *space = &schedule->space;
    const cb_side *side = array == CB_ARRAY_IN ? &problem->in : &problem->out;
    cb_access access = cb_problem_access(problem, side);
    if (array == CB_ARRAY_WORK) /* it has no gaps, and is columns where the output is */
        access =
            (cb_access){.dense = !access.columns, .unit_dist = access.columns, .columns = access.columns};

    cb_memory memory = {.array = array, .type = side->type};
    uint64_t stride[CB_MAX_RANK + 1] = {0}, extent = 1;
    for (unsigned axis = problem->rank; axis--;) {
        const bool last = axis + 1 == problem->rank;
        stride[axis] = extent;
        extent *= last && array == CB_ARRAY_IN ? problem->input_length : problem->n[axis];
        memory.strided[axis] = !access.dense && !(last && access.unit_stride);
    }
    stride[CB_BATCH_AXIS] = access.columns ? 1 : extent;
    memory.strided[CB_BATCH_AXIS] = !access.dense && !(access.unit_dist && problem->batch_rank == 1);
    memory.strided[CB_BATCH_AXIS] &= array != CB_ARRAY_WORK;
    memory.dist = access.dense ? extent : 1;
    for (unsigned d = 0; d < space->count; d++) {
        const unsigned axis = space->axis[d];
        const bool scaled = access.dense || (array == CB_ARRAY_WORK && axis != CB_BATCH_AXIS);
        memory.offset.of[d] = position->of[d] * (scaled ? stride[axis] : 1);
        memory.nominal.of[d] = position->of[d] * stride[axis]
                               << (access.columns && axis != CB_BATCH_AXIS ? CB_BATCH_DIGITS : 0);
        if (position->of[d] == 0)
            memory.nominal.of[d] = FAR;
    }
    return memory;
}

/* A short input in bit-reversed order lacks the digits that are always zero. */
static cb_memory input_memory(const cb_schedule *schedule)
{
    const cb_problem *problem = schedule->problem;
    const unsigned last = problem->rank - 1;
    cb_form position = schedule->space.in_position;
    for (unsigned d = 0; problem->in.bitrev && d < schedule->space.count; d++)
        if (schedule->space.axis[d] == last && CB_HAS(schedule->space.transformed, d))
            position.of[d] =
                (position.of[d] >> problem->skipped_stages) / (problem->n[last] / problem->input_length)
                << problem->skipped_stages;
    return cb_memory_of(schedule, CB_ARRAY_IN, &position);
}

cb_memory cb_signs_memory(const cb_schedule *schedule)
{
    const cb_space *space = &schedule->space;
    cb_memory memory = {.array = CB_ARRAY_SIGNS, .type = schedule->problem->in.type};
    for (unsigned d = 0; d < space->count; d++)
        if (space->axis[d] != CB_BATCH_AXIS)
            memory.offset.of[d] =
                (schedule->problem->inverse ? &space->out_position : &space->in_position)->of[d];
    memory.nominal = memory.offset;
    return memory;
}

cb_digits cb_vector_digits(const cb_schedule *schedule, const cb_memory *memory, cb_set among, unsigned bytes)
{
    const cb_problem *problem = schedule->problem;
    const cb_space *space = &schedule->space;
    const unsigned most = bytes / cb_element_bytes(problem, memory->type);
    cb_digits vector = {0};
    const cb_digits sorted = cb_sorted(among, &memory->offset);
    unsigned count = 1;
    CB_EACH (d, sorted) {
        if (memory->offset.of[d] != count || memory->strided[space->axis[d]] || space->size[d] != 2)
            continue;
        /* A vector may not straddle the end of a short input. */
        if (count * 2 > most ||
            (memory->array == CB_ARRAY_IN && problem->input_length < problem->n[problem->rank - 1] &&
             problem->input_length % (count * 2) != 0))
            break;
        vector.at[vector.count++] = (uint8_t)d;
        count *= 2;
    }
    return vector;
}

cb_form cb_stockham_positions(const cb_space *space, cb_set done)
{
    cb_form position = space->out_position;
    for (unsigned d = 0; d < space->count; d++)
        if (CB_HAS(space->transformed & ~done, d))
            position.of[d] = space->in_position.of[d] * cb_size(space, done & space->of_axis[space->axis[d]]);
    return position;
}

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
    return side ? cb_run(&schedule->space, tile, &side->nominal) *
                      cb_element_bytes(schedule->problem, side->type)
                : UINT64_MAX;
}

/* Adds columns to the pass's own digits, each time on the side whose runs are shorter. A side that the next
 * or the last pass shares on chip is NULL: its order is free. */
static cb_status choose_tile(cb_schedule *schedule, unsigned p, const cb_memory *source,
                             const cb_memory *target)
{
    const cb_space *space = &schedule->space;
    cb_pass *pass = &schedule->mapping.passes[p];
    const cb_set all = space->count < CB_MAX_DIGITS ? CB_ONLY(space->count) - 1 : ~(cb_set)0;
    const uint64_t wanted = pass->columns ? pass->columns : pass->wish.tile / pass->wish.length;
    cb_set tile = space->of_pass[p];
    uint64_t columns = 1;
    for (cb_set added = 1; added; tile |= added, columns *= cb_size(space, added)) {
        const cb_memory *side =
            side_run(schedule, tile, source) <= side_run(schedule, tile, target) ? source : target;
        const cb_digits others = cb_sorted(all & ~tile, &side->nominal);
        added = 0;
        CB_EACH (d, others) {
            const uint64_t grown = columns * space->size[d];
            if (!added && (pass->columns ? wanted % grown == 0 : grown <= wanted))
                added = CB_ONLY(d);
        }
    }
    if (pass->columns && columns != wanted)
        return cb_refuse("pass %u: Ub=%u does not divide the columns there are", p + 1, pass->columns);
    pass->columns = (unsigned)columns;
    schedule->phases[p].tile = tile;
    return CB_OK;
}

/* The order of a chunk between joined passes. Digits that both tiles hold outside their butterflies come
 * first, so that both sides can have them as lanes; a reader's tile is contiguous. */
static cb_memory link_memory(const cb_schedule *schedule, unsigned p)
{
    const cb_space *space = &schedule->space;
    const cb_phase *writer = &schedule->phases[p], *reader = writer + 1;
    const unsigned groups = schedule->mapping.passes[p].groups;
    const cb_digits all = cb_sorted(writer->tile | reader->tile,
                                    groups == 1 ? &writer->source.nominal : &reader->target.nominal);
    const cb_set busy = space->of_group[p][groups - 1] | space->of_group[p + 1][0];
    cb_digits order = {0};
    cb_extend(&order, &all, writer->tile & reader->tile & ~busy);
    cb_extend(&order, &all, writer->tile & reader->tile);
    cb_extend(&order, &all, reader->tile);
    cb_extend(&order, &all, writer->tile);
    const cb_form offset = cb_numbering(space, &order);
    return (cb_memory){
        .array = CB_ARRAY_RING, .type = schedule->problem->out.type, .offset = offset, .nominal = offset};
}

/* Between two links a pass has no memory of its own to face, so it takes the order that the first one has. */
static cb_status choose_tiles(cb_schedule *schedule, cb_kernel_plan *kernel)
{
    cb_phase *phases = schedule->phases;
    const unsigned first = kernel->first_pass, last = first + kernel->pass_count - 1;
    const bool linked = has_link(&schedule->mapping.passes[first]);
    for (unsigned p = first; p <= last; p++) {
        CB_TRY(choose_tile(schedule, p,
                           !linked    ? &phases[p].source
                           : p < last ? &phases[first].source
                                      : NULL,
                           !linked || p == last ? &phases[p].target : NULL));
        kernel->chunk |= phases[p].tile;
    }
    for (unsigned p = first; linked && p < last; p++)
        phases[p].target = phases[p + 1].source = link_memory(schedule, p);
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
    const cb_set axes = space->of_axis[0] | space->of_axis[1] | space->of_axis[2];
    kernel->group = (unsigned)cb_size(space, kernel->chunk & batch);
    kernel->outer = cb_sorted(axes & ~kernel->chunk, &first->source.nominal);
    kernel->batch_first = kernel->outer.count && first->source.nominal.of[__builtin_ctzll(batch)] == 1;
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
static cb_status choose_arrays(cb_schedule *schedule, const cb_form *positions, cb_home *targets)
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
    if (schedule->problem->in_place && !in_place[0] && moves % 2) {
        if (!spare)
            return cb_refuse(
                "L: with place=in these boundaries would overwrite unread input; use ring or reorder");
        in_place[spare] = false;
    }
    cb_home array = CB_ARRAY_OUT;
    for (unsigned k = schedule->kernel_count; k--;) {
        targets[k] = array;
        if (!in_place[k])
            array = array == CB_ARRAY_OUT ? CB_ARRAY_WORK : CB_ARRAY_OUT;
    }
    return CB_OK;
}

/* The second pass trails by at least a chunk, so that a block waits only for tickets drawn before its own.
 * For the same reason a ring holds the lag and at least a chunk more. */
static cb_status size_lag(cb_schedule *schedule, cb_kernel_plan *kernel)
{
    cb_pass *pass = &schedule->mapping.passes[kernel->first_pass];
    const uint64_t chunk_bytes = cb_size(&schedule->space, kernel->chunk) *
                                 cb_element_bytes(schedule->problem, schedule->problem->out.type);
    const unsigned least = (unsigned)((chunk_bytes + 1023) / 1024);
    if (chunk_bytes > 48 << 20)
        return cb_refuse("pass %u: Rs=l2 would hold %u MiB at once; the limit is 48", kernel->first_pass + 1,
                         least >> 10);
    pass->lag = cb_or(pass->lag, least + (unsigned)(schedule->profile->limits.l2_bytes / 6 >> 20 << 10));
    if (pass->lag < least)
        return cb_refuse("pass %u: L: lag must be at least the %u KiB that the passes share",
                         kernel->first_pass + 1, least);
    for (cb_pass *middle = pass + 1; middle < pass + kernel->pass_count - 1; middle++) {
        if (middle->lag && middle->lag != pass->lag)
            return cb_refuse("pass %u: L: the passes of one launch have one lag", kernel->first_pass + 1);
        middle->lag = pass->lag;
    }
    kernel->lag = (unsigned)(((uint64_t)pass->lag * 1024 * kernel->ranks + chunk_bytes - 1) / chunk_bytes);
    if (pass->order == CB_ORDER_RING) {
        kernel->slots = (kernel->lag + kernel->lag / 4 + kernel->ranks - 1) / kernel->ranks;
        kernel->slots += kernel->slots * kernel->ranks < kernel->lag + kernel->ranks;
        if (kernel->slots * chunk_bytes > schedule->work_bytes)
            schedule->work_bytes = cb_round_up(kernel->slots * chunk_bytes, 256);
    }
    return CB_OK;
}

/* The workspace holds the counters, the ring, and then the transforms of one round. */
static cb_status size_workspace(cb_schedule *schedule, bool has_work)
{
    const cb_problem *problem = schedule->problem;
    uint64_t round = (uint64_t)1 << 31, group = 1;
    if (has_work) {
        schedule->work_bytes_each = cb_problem_length(problem) * cb_element_bytes(problem, problem->out.type);
        round = WORK_BYTES_WANTED / schedule->work_bytes_each;
    }
    for (cb_kernel_plan *kernel = schedule->kernels; kernel < schedule->kernels + schedule->kernel_count;
         kernel++) {
        group = kernel->group > group ? kernel->group : group;
        if (kernel->join != CB_RS_L2)
            continue;
        CB_TRY(size_lag(schedule, kernel));
        const uint64_t chunks = cb_size(&schedule->space, cb_set_of(&kernel->outer));
        const uint64_t groups = chunks < LEAST_COUNTERS ? LEAST_COUNTERS / chunks : 1;
        round = groups * kernel->group < round ? groups * kernel->group : round;
    }
    schedule->round = (uint32_t)(round < group ? group : round / group * group);
    for (cb_kernel_plan *kernel = schedule->kernels; kernel < schedule->kernels + schedule->kernel_count;
         kernel++) {
        const uint64_t chunks =
            schedule->round / kernel->group * cb_size(&schedule->space, cb_set_of(&kernel->outer));
        const uint64_t bytes = cb_round_up(TICKET_BYTES + chunks * kernel->pass_count * COUNTER_BYTES, 256);
        if (kernel->join == CB_RS_L2 && bytes > schedule->counter_bytes)
            schedule->counter_bytes = bytes;
    }
    schedule->work_bytes += schedule->counter_bytes;
    return CB_OK;
}

cb_status cb_place(cb_schedule *schedule)
{
    const unsigned pass_count = schedule->mapping.pass_count;
    cb_phase *phases = schedule->phases;
    cb_form positions[CB_MAX_PASSES + 1];
    order_boundaries(schedule, positions);
    /* The workspace has the nominal order of the output, so tiles can be chosen before the arrays. */
    for (unsigned p = 0; p < pass_count; p++) {
        phases[p].source = p ? phases[p - 1].target : input_memory(schedule);
        phases[p].target = cb_memory_of(schedule, CB_ARRAY_OUT, &positions[p + 1]);
    }
    for (unsigned p = 0; p < pass_count; p += schedule->kernels[schedule->kernel_count - 1].pass_count)
        CB_TRY(make_kernel(schedule, p));

    cb_home targets[CB_MAX_PASSES];
    CB_TRY(choose_arrays(schedule, positions, targets));
    bool has_work = false;
    for (unsigned k = 0; k < schedule->kernel_count; k++) {
        const cb_kernel_plan *kernel = &schedule->kernels[k];
        for (unsigned p = kernel->first_pass; p < kernel->first_pass + kernel->pass_count; p++)
            if (targets[k] == CB_ARRAY_WORK && phases[p].target.array != CB_ARRAY_RING) {
                phases[p].target = phases[p + 1].source =
                    cb_memory_of(schedule, CB_ARRAY_WORK, &positions[p + 1]);
                has_work = true;
            }
    }
    return size_workspace(schedule, has_work);
}
