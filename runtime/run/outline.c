#include "outline.h"

#include "base/base.h"

#include <string.h>

_Static_assert((int)CB_MATRIX_STAGES == (int)CB_MAX_STAGES && CB_MAX_RANK == 3, "kernels take these sizes");
_Static_assert((int)CB_MAX_PROGRAMS == (int)CB_MAX_RECIPES, "each recipe becomes a program");

static uint64_t smaller(uint64_t a, uint64_t b)
{
    return a < b ? a : b;
}

static cb_array array_of(const cb_problem *problem, const cb_side *side)
{
    cb_array array = {.element_bytes = cb_side_bytes(problem, side),
                      .length = {1, 1, 1},
                      .stepped = cb_side_has_step(problem, side)};
    for (unsigned i = 0; i < problem->rank; i++) {
        array.length[i] = side->length[i];
        array.stride[i] = side->stride[i];
    }
    for (unsigned i = 0; i < problem->batch_rank; i++)
        array.dist[i] = side->dist[i];
    return array;
}

static cb_array operand_of(const cb_problem *problem, cb_operand operand)
{
    const cb_operand_use use = cb_operand_of(problem, operand);
    cb_array array = {.element_bytes = cb_operand_bytes(&use), .stepped = use.place == CB_AT_STEPS};
    memcpy(array.length, use.length, sizeof array.length);
    memcpy(array.stride, use.stride, sizeof array.stride);
    memcpy(array.dist, use.dist, sizeof array.dist);
    array.dist[0] = use.by_limb ? (int64_t)use.extent : array.dist[0];
    return array;
}

static uint64_t most_batch(const cb_problem *problem)
{
    uint64_t most = 0;
    for (uint64_t bit = UINT64_C(1) << 62; bit; bit >>= 1)
        if (cb_problem_check_batch(problem, most | bit) == CB_OK)
            most |= bit;
    return most;
}

static cb_framing framing_of(const cb_problem *problem)
{
    cb_framing framing = {.frames = {1, 1, 1}};
    for (unsigned axis = 0; axis < problem->rank; axis++)
        for (unsigned output = 0; output < 2; output++) {
            const cb_side *side = output ? &problem->out : &problem->in;
            framing.frames[axis] = (uint32_t)problem->frames[axis];
            framing.length[output][axis] = (uint32_t)side->length[axis];
            framing.origin[output][axis] = (int32_t)cb_frame_origin(problem, side, axis);
        }
    return framing;
}

static uint64_t copy_bytes(const cb_task *task)
{
    cb_extent extent;
    const void *middle = (const void *)(UINTPTR_MAX / 2); // NOLINT(performance-no-int-to-ptr)
    cb_extent_of(task, &task->in, middle, task->most_batch, &extent);
    return cb_round_up(extent.end - extent.first + CB_WORKSPACE_ALIGNMENT, CB_WORKSPACE_ALIGNMENT);
}

/* Tiled scales reach at least as far as plain ones. */
static void describe_quantization(cb_task *task, const cb_problem *problem)
{
    const cb_quantization *q = &problem->quantization;
    const uint64_t bytes = problem->n[0] * q->code_bits / 8, word = cb_code_word_bytes(problem);
    cb_array *const written[] = {&task->out, &task->operands[CB_SCALES_OPERAND]};
    for (unsigned i = 0; i < 2; i++) {
        const uint64_t length = i ? problem->n[0] / q->group : bytes / word;
        *written[i] = (cb_array){
            .element_bytes = i ? q->scale_bytes : (uint32_t)word, .length = {length, 1, 1}, .stride = {1}};
        for (unsigned d = 0; d < problem->batch_rank; d++)
            written[i]->dist[d] = problem->out.dist[d] / (int64_t)problem->n[0] * (int64_t)length;
    }
    task->written = 1U << CB_SCALES_OPERAND;
    if (q->tensor_scale)
        task->operands[CB_TENSOR_SCALE_OPERAND] = (cb_array){.element_bytes = 4, .length = {1, 1, 1}};
}

static cb_task task_of(const cb_problem *problem)
{
    cb_task task = {
        .in = array_of(problem, &problem->in),
        .out = array_of(problem, &problem->out),
        .inner_batch = {problem->batch[1], problem->batch[2]},
        .most_batch = most_batch(problem),
        .scale = problem->scale,
        .in_place = problem->in_place,
        .inverse = problem->inverse,
        .steps = cb_problem_has_steps(problem),
        .limbs = problem->limbs > 1 ? problem->limbs : 0,
    };
    for (cb_operand operand = 0; operand < CB_OPERANDS; operand++) {
        task.operands[operand] = operand_of(problem, operand);
        task.limbwise |= (uint32_t)cb_operand_of(problem, operand).by_limb << operand;
    }
    if (problem->quantization.format)
        describe_quantization(&task, problem);
    task.copy_bytes = problem->copies_input ? copy_bytes(&task) : 0;
    task.halo = (uint32_t)smaller(cb_frame_halo(problem), cb_frame_count(problem) - 1);
    if (*problem->hop)
        task.framing = framing_of(problem);
    if (problem->op == CB_MATRIX) {
        const bool wide = problem->in.type == CB_F64 || problem->out.type == CB_F64;
        task.matrix_bytes = wide ? sizeof(double) : sizeof(float);
        task.stages = (uint32_t)__builtin_ctzll(cb_problem_length(problem));
        task.matrices = problem->has_matrices ? (const double *)problem->matrices : NULL;
    }
    return task;
}

static uint64_t common_multiple(uint64_t a, uint64_t b)
{
    return a / cb_common_divisor(a, b) * b;
}

/* `planned` is the most transforms that the recipe expects. Sizing its workspace for more would be a waste.
 */
static cb_program program_of(const cb_recipe *recipe, uint64_t planned)
{
    uint64_t round = smaller(recipe->round, INT32_MAX), groups = 1;
    for (unsigned i = 0; i < recipe->launch_count; i++) {
        const cb_launch *launch = &recipe->launches[i];
        if (launch->setup || !launch->group)
            continue;
        const uint64_t fitting_groups = INT32_MAX / launch->cluster / launch->tiles;
        round = smaller(round, smaller(fitting_groups * launch->group, INT32_MAX) / launch->members);
        groups = smaller(common_multiple(groups, launch->members > 1 ? 1 : launch->group), UINT32_MAX);
    }
    if (recipe->work_bytes_each)
        round = smaller(round, planned > groups ? planned : groups);
    return (cb_program){
        .least_batch = recipe->least_batch,
        .round = (uint32_t)round,
        .full = (uint32_t)(groups > 1 && round > groups ? round - round % groups : round),
        .launch_count = recipe->launch_count,
        .launches = recipe->launches,
        .constants = recipe->constants,
        .parameter_bytes = recipe->launch_count ? recipe->parameters.size / recipe->launch_count : 0,
    };
}

cb_status cb_outline_make(cb_executor *outline, const cb_problem *problem, const cb_recipe *recipes,
                          unsigned count)
{
    if (!count || count > CB_MAX_RECIPES)
        return cb_refuse("a plan holds 1 to %d recipes, not %u", CB_MAX_RECIPES, count);
    *outline = (cb_executor){.task = task_of(problem), .program_count = count};
    if (outline->task.matrices) {
        cb_matrices trial;
        const char *refusal = cb_prepare_matrices(&outline->task, outline->task.matrices, &trial);
        if (refusal)
            return cb_refuse("m: %s", refusal);
    }
    for (unsigned i = 0; i < count; i++) {
        CB_TRY(cb_recipe_check(&recipes[i]));
        uint64_t planned = problem->batch[0] ? problem->batch[0] : outline->task.most_batch;
        if (i + 1 < count) {
            if (recipes[i + 1].least_batch <= recipes[i].least_batch)
                return cb_refuse("a plan's recipes must come in rising order of batch");
            planned = smaller(planned, recipes[i + 1].least_batch - 1);
        }
        planned = planned * problem->batch[1] * problem->batch[2];
        const cb_task *task = &outline->task;
        outline->programs[i] =
            program_of(&recipes[i], planned > 2 * task->halo ? planned : 2 * (uint64_t)task->halo + 1);
        outline->programs[i].limbs = recipes[i].constants[CB_LIMBS_CONSTANT] ? task->limbs : 0;
        if (outline->programs[i].full <= task->halo)
            return cb_refuse("hop: the frames overlap too much for this mapping's rounds");
        const size_t bytes = task->copy_bytes + recipes[i].work_bytes +
                             outline->programs[i].round * recipes[i].work_bytes_each;
        if (bytes > outline->workspace_bytes)
            outline->workspace_bytes = bytes;
    }
    return CB_OK;
}
