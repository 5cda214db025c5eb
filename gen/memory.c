/* Where the digits lie in each array of global memory. */
#include "lowering.h"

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
cb_form cb_input_positions(const cb_schedule *schedule)
{
    const cb_problem *problem = schedule->problem;
    const unsigned last = problem->rank - 1, skipped = problem->skipped_stages;
    const uint64_t padding = problem->n[last] / problem->input_length;
    cb_form position = schedule->space.in_position;
    for (unsigned d = 0; problem->in.bitrev && d < schedule->space.count; d++)
        if (CB_HAS(schedule->space.transformed & schedule->space.of_axis[last], d))
            position.of[d] = (position.of[d] >> skipped) / padding << skipped;
    return position;
}

cb_memory cb_signs_memory(const cb_schedule *schedule)
{
    const cb_space *space = &schedule->space;
    const cb_form position = schedule->problem->inverse ? space->out_position : cb_input_positions(schedule);
    cb_memory memory = {.array = CB_ARRAY_SIGNS, .type = schedule->problem->in.type};
    for (unsigned d = 0; d < space->count; d++)
        memory.offset.of[d] = space->axis[d] == CB_BATCH_AXIS ? 0 : position.of[d];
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
