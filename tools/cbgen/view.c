#include "view.h"

#include "base/base.h"

#include <string.h>

_Static_assert((int)CLI_F32 == CB_F32 && (int)CLI_F64 == CB_F64 && (int)CLI_F16 == CB_F16 &&
                   (int)CLI_BF16 == CB_BF16,
               "a view's format is a cb_type");

void cli_release(cb_device *device, cli_memory *memory)
{
    cb_free(device, memory->data);
    *memory = (cli_memory){0};
}

cb_status cli_reserve(cb_device *device, cli_memory *memory, size_t bytes)
{
    if (bytes <= memory->capacity)
        return CB_OK;
    cli_release(device, memory);
    void *data;
    CB_TRY(cb_allocate(device, &data, bytes));
    *memory = (cli_memory){data, bytes};
    return CB_OK;
}

bool cli_is_rearranged(const cb_problem *problem)
{
    bool moved = *problem->hop || problem->doubled;
    for (unsigned axis = 0; axis < problem->rank; axis++)
        moved |= cb_side_is_moved(&problem->in, axis) || cb_side_is_moved(&problem->out, axis);
    return moved;
}

cli_view cli_view_of(const cb_problem *problem, const cb_side *side, uint64_t batch)
{
    const bool as_stored = cli_is_rearranged(problem) && (side == &problem->in || side == &problem->out);
    cli_view view = {.format = side->type,
                     .bytes = cb_side_bytes(problem, side),
                     .parts = cb_is_complex(problem) && !side->real ? 2 : 1,
                     .length = 1,
                     .transforms = 1,
                     .full_length = as_stored ? cb_side_length(side) : cb_problem_length(problem),
                     .kept = problem->skipped_stages};
    for (unsigned i = 0; i < CB_MAX_RANK; i++) {
        view.full_n[i] = as_stored ? side->length[i] : problem->n[i];
        view.n[i] = side->length[i];
        view.batch[i] = !i ? batch : side->signal && i == problem->frame_dimension ? 1 : problem->batch[i];
        view.stride[i] = side->stride[i];
        view.dist[i] = side->dist[i];
        view.length *= view.n[i];
        view.transforms *= view.batch[i];
        const unsigned bits = (unsigned)__builtin_ctzll(view.n[i]);
        view.reversed[i] = side->bitrev && bits > view.kept ? bits - view.kept : 0;
    }
    return view;
}

cli_view cli_output_view(const cb_problem *problem, uint64_t batch)
{
    cli_view view = cli_view_of(problem, &problem->out, batch);
    if (!problem->quantization.format)
        return view;
    view.format = CB_U32;
    view.bytes = cb_code_word_bytes(problem);
    view.n[0] = view.length = problem->n[0] * problem->quantization.code_bits / 8 / view.bytes;
    for (unsigned i = 0; i < CB_MAX_RANK; i++)
        view.dist[i] = view.dist[i] / (long long)problem->n[0] * (long long)view.length;
    return view;
}

size_t cli_scale_bytes(const cb_problem *problem, uint64_t rows)
{
    const cb_quantization *q = &problem->quantization;
    const uint64_t groups = problem->n[0] / q->group;
    return q->tiled ? cb_round_up(rows, CLI_TILE_ROWS) * cb_round_up(groups, 4)
                    : rows * groups * q->scale_bytes;
}

cli_view cli_operand_view(const cb_problem *problem, cb_operand operand, uint64_t batch)
{
    const cb_operand_use use = cb_operand_of(problem, operand);
    cb_side side = {
        .type = use.type, .bitrev = use.bitrev, .real = cb_is_complex(problem) && !use.is_complex};
    memcpy(side.length, use.length, sizeof side.length);
    memcpy(side.stride, use.stride, sizeof side.stride);
    memcpy(side.dist, use.dist, sizeof side.dist);
    cli_view view = cli_view_of(problem, &side, batch);
    view.bytes = cb_operand_bytes(&use);
    return view;
}

cli_view cli_filter_view(const cb_problem *problem, uint64_t batch)
{
    cb_side side = cb_filter_side(problem);
    const cb_operand_use use = cb_operand_of(problem, CB_FILTER_OPERAND);
    side.bitrev = use.bitrev;
    cli_view view = cli_view_of(problem, &side, batch);
    view.transforms = use.by_limb ? problem->limbs : 1;
    for (unsigned i = 0; i < CB_MAX_RANK; i++)
        view.transforms += (view.batch[i] - 1) * ((uint64_t)use.dist[i] / view.length);
    view.batch[0] = view.transforms;
    view.batch[1] = view.batch[2] = 1;
    return view;
}

cb_status cli_check_spacing(const cb_problem *problem)
{
    const cb_operand_use filter = cb_operand_of(problem, CB_FILTER_OPERAND);
    const cb_operand_use *signs = &problem->operands[CB_SIGNS_OPERAND];
    bool whole = !filter.has_strides && !signs->has_strides && !signs->has_dists;
    for (unsigned i = 0; i < CB_MAX_RANK; i++)
        whole &= filter.dist[i] >= 0 && (uint64_t)filter.dist[i] % filter.extent == 0;
    return whole ? CB_OK
                 : cb_refuse("this command takes dense signs, and filters that are whole spectra apart");
}

cli_view cli_footprint(const cb_problem *problem, cli_view view)
{
    if (problem->in_place && !problem->copies_input && problem->in.real != problem->out.real &&
        view.parts == 1) {
        cli_word *row = &view.n[problem->rank - 1];
        view.length /= *row;
        *row = *row / 2 * 2 + 2;
        view.length *= *row;
    }
    return view;
}

cli_view cli_flat_view(const cli_view *like, char *data, size_t bytes)
{
    const cli_word length = bytes / like->bytes;
    return (cli_view){.data = data,
                      .format = like->format,
                      .bytes = like->bytes,
                      .parts = like->parts,
                      .n = {length, 1, 1},
                      .length = length,
                      .batch = {1, 1, 1},
                      .transforms = 1,
                      .stride = {1}};
}

void cli_view_reach(const cli_view *view, size_t *before, size_t *after)
{
    *before = 0;
    *after = view->bytes;
    for (unsigned i = 0; i < 2 * CB_MAX_RANK; i++) {
        const long long step = i % 2 ? view->stride[i / 2] : view->dist[i / 2];
        const cli_word count = i % 2 ? view->n[i / 2] : view->batch[i / 2];
        *(step < 0 ? before : after) += (count - 1) * (cli_word)(step < 0 ? -step : step) * view->bytes;
    }
}
