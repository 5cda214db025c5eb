#include "transform.h"

#include "base/base.h"
#include "convert.h"
#include "progress.h"

#include <string.h>

/* The first four are as large as a slice needs. */
enum { IN, OUT, TAPS, SPECTRUM, OPERANDS, ARRAYS = OPERANDS + CB_OPERANDS };

typedef struct job {
    cli_operands *operands;
    const cb_problem *problem;
    cb_device *device;
    cb_plan *plan, *filter_plan;
    cli_memory memory[ARRAYS];
} job;

/* Counts of the first batch dimension. */
typedef struct slice {
    uint64_t first, count;
} slice;

/* The bytes of a host array that a slice spans, and the place of its element zero among them. */
typedef struct extent {
    size_t start, bytes, origin;
} extent;

static cli_view view_of(const cb_problem *problem, const cb_side *side, uint64_t batch)
{
    return side == &problem->out ? cli_output_view(problem, batch) : cli_view_of(problem, side, batch);
}

static extent extent_of(const job *j, const cb_side *side, slice s)
{
    const cli_view whole = view_of(j->problem, side, j->operands->fitted.batch);
    const cli_view part = view_of(j->problem, side, s.count);
    size_t origin, before, after;
    cli_view_reach(&whole, &origin, &after);
    cli_view_reach(&part, &before, &after);
    origin += (size_t)((int64_t)s.first * part.dist[0]) * part.bytes;
    return (extent){origin - before, before + after, before};
}

/* In place, it has room for the output too. */
static extent input_extent(const job *j, slice s)
{
    extent in = extent_of(j, &j->problem->in, s);
    const extent out = extent_of(j, &j->problem->out, s);
    if (j->problem->in_place && out.bytes > in.bytes)
        in.bytes = out.bytes;
    return in;
}

/* The filters that a slice reads, counted in transforms. */
static slice filters_of(const job *j, slice s)
{
    const cb_operand_use use = cb_operand_of(j->problem, CB_FILTER_OPERAND);
    return (slice){s.first * ((uint64_t)use.dist[0] / use.extent),
                   cli_filter_view(j->problem, s.count).transforms};
}

static size_t filter_bytes(const cb_problem *forward, const cb_side *side, uint64_t transforms)
{
    return transforms * cb_side_length(side) * cb_side_bytes(forward, side);
}

static cb_status reserve(job *j, uint64_t count)
{
    const slice s = {0, count};
    const cb_problem *forward = &j->operands->filter.forward.request.problem;
    size_t bytes[OPERANDS] = {[IN] = input_extent(j, s).bytes};
    if (!j->problem->in_place)
        bytes[OUT] = extent_of(j, &j->problem->out, s).bytes;
    if (j->filter_plan) {
        bytes[TAPS] = filter_bytes(forward, &forward->in, filters_of(j, s).count);
        bytes[SPECTRUM] = filter_bytes(forward, &forward->out, filters_of(j, s).count);
    }
    for (unsigned i = 0; i < CB_COUNT(bytes); i++)
        cli_release(j->device, &j->memory[i]);
    for (unsigned i = 0; i < CB_COUNT(bytes); i++)
        CB_TRY(cli_reserve(j->device, &j->memory[i], bytes[i]));
    return CB_OK;
}

/* Halves the slice until it fits. Each must start at the first modulus, or at a tile of scales. */
static cb_status reserve_slice(job *j, uint64_t *count)
{
    const uint64_t unit = j->problem->quantization.tiled ? CLI_TILE_ROWS
                          : j->problem->limbs            ? j->problem->limbs
                                                         : 1;
    *count = j->operands->fitted.batch;
    cb_status status = reserve(j, *count);
    while (status == CB_ERROR_MEMORY && *count > unit) {
        *count = ((*count + unit - 1) / unit + 1) / 2 * unit;
        status = reserve(j, *count);
    }
    if (status == CB_ERROR_MEMORY)
        cb_prefix_error("the device cannot hold what one step of the batch spans");
    return status;
}

static cb_status transform_filters(job *j, slice filters)
{
    const cli_filter *filter = &j->operands->filter;
    const cb_problem *forward = &filter->forward.request.problem;
    const char *taps = filter->elements.data + filter_bytes(forward, &forward->in, filters.first);
    CB_TRY(cb_upload(j->device, j->memory[TAPS].data, taps,
                     filter_bytes(forward, &forward->in, filters.count), NULL));
    return cb_execute(j->filter_plan, j->memory[TAPS].data, j->memory[SPECTRUM].data, filters.count, NULL);
}

/* The lowest entry that the whole batch reaches starts the file. */
static const void *operand_of(const job *j, cb_operand operand, slice s)
{
    const cb_problem *problem = j->problem;
    const char *data = j->memory[OPERANDS + operand].data;
    if (problem->quantization.format && operand == CB_SCALES_OPERAND)
        return data + cli_scale_bytes(problem, s.first * problem->batch[1] * problem->batch[2]);
    const cli_view view = cli_operand_view(problem, operand, j->operands->fitted.batch);
    size_t before, after;
    cli_view_reach(&view, &before, &after);
    return data ? data + before + (int64_t)s.first * view.dist[0] * view.bytes : NULL;
}

static cb_status transform_slice(job *j, slice s)
{
    cli_operands *operands = j->operands;
    const extent in = input_extent(j, s), out = extent_of(j, &j->problem->out, s);
    const bool in_place = j->problem->in_place;
    char *from = operands->input.data + in.start;
    char *to = in_place ? from : operands->fitted.output.data.data + out.start;
    char *result = j->memory[in_place ? IN : OUT].data;
    CB_TRY(cb_upload(j->device, j->memory[IN].data, from, in.bytes, NULL));
    if (!in_place && !operands->fitted.dense) /* zeros and other slices lie between strided outputs */
        CB_TRY(cb_upload(j->device, result, to, out.bytes, NULL));
    if (j->filter_plan)
        CB_TRY(transform_filters(j, filters_of(j, s)));
    cb_execution execution = {.size = sizeof execution,
                              .in = j->memory[IN].data + in.origin,
                              .out = result + out.origin,
                              .batch = s.count,
                              .signs = operand_of(j, CB_SIGNS_OPERAND, s),
                              .matrices = (const double *)operands->matrices.data,
                              .filter = j->memory[SPECTRUM].data,
                              .ivector = operand_of(j, CB_IVECTOR_OPERAND, s),
                              .ovector = operand_of(j, CB_OVECTOR_OPERAND, s)};
    for (cb_operand operand = CB_NUMBERED_OPERAND; operand < CB_OPERANDS; operand++)
        execution.operands[operand - CB_NUMBERED_OPERAND] = operand_of(j, operand, s);
    CB_TRY(cb_execute_with(j->plan, &execution));
    return cb_download(j->device, to, result, out.bytes, NULL);
}

/* In place, the real rows of an rfft are padded on the device, but not in a dense file. */
static cb_status set_padding(const job *j, const cb_side *side, cb_buffer *elements, bool padded)
{
    if (!j->operands->fitted.dense)
        return CB_OK;
    const cli_view view = cli_footprint(j->problem, cli_view_of(j->problem, side, 1));
    const uint64_t room[] = {view.n[0], view.n[1], view.n[2]};
    return cli_resize(elements, view.bytes, padded ? side->length : room, padded ? room : side->length);
}

static cb_status upload(job *j, unsigned array, const cb_buffer *data)
{
    CB_TRY(cli_reserve(j->device, &j->memory[array], data->size));
    return cb_upload(j->device, j->memory[array].data, data->data, data->size, NULL);
}

static cb_status prepare(job *j, const cli_session *session)
{
    const cli_operands *operands = j->operands;
    cli_progress("planning", 0, 0);
    CB_TRY(cli_session_plan(session, &operands->fitted.request, &j->plan));
    if (j->problem->convolves) {
        const cb_status status =
            cli_session_plan(session, &operands->filter.forward.request, &j->filter_plan);
        if (status != CB_OK)
            cb_prefix_error("the filter's transform");
        CB_TRY(status);
    }
    for (unsigned operand = 0; operand < CB_OPERANDS; operand++)
        CB_TRY(upload(j, OPERANDS + operand, &operands->of[operand]));
    return CB_OK;
}

static cb_status transform(job *j, const cli_session *session)
{
    const cb_problem *problem = j->problem;
    cli_fitted *fitted = &j->operands->fitted;
    cb_buffer *input = &j->operands->input, *output = &fitted->output.data;
    cb_buffer *scales = &fitted->scales.data;
    cb_buffer_extend(output, cli_array_size(&fitted->output) *
                                 (problem->quantization.format ? 1 : cb_side_bytes(problem, &problem->out)));
    cb_buffer_extend(scales, cli_array_size(&fitted->scales) * fitted->scales.dtype.bytes);
    CB_TRY(cb_buffer_status(output));
    CB_TRY(cb_buffer_status(scales));
    if (!fitted->batch)
        return CB_OK;
    CB_TRY(prepare(j, session));
    cli_memory *written = &j->memory[OPERANDS + CB_SCALES_OPERAND];
    CB_TRY(cli_reserve(j->device, written, scales->size));
    CB_TRY(set_padding(j, &problem->in, input, true));
    CB_TRY(set_padding(j, &problem->out, output, true));
    if (problem->in_place && output->size > input->size)
        cb_buffer_extend(input, output->size - input->size);
    CB_TRY(cb_buffer_status(input));
    uint64_t most;
    CB_TRY(reserve_slice(j, &most));
    for (uint64_t first = 0; first < fitted->batch; first += most) {
        cli_progress("running", first, fitted->batch);
        CB_TRY(
            transform_slice(j, (slice){first, most < fitted->batch - first ? most : fitted->batch - first}));
    }
    if (scales->size)
        CB_TRY(cb_download(j->device, scales->data, written->data, scales->size, NULL));
    if (problem->in_place)
        memcpy(output->data, input->data, output->size);
    return set_padding(j, &problem->out, output, false);
}

cb_status cli_transform(cli_operands *operands, const cli_session *session)
{
    job j = {.operands = operands, .problem = &operands->fitted.request.problem, .device = session->device};
    const cb_status status = transform(&j, session);
    for (unsigned i = 0; i < ARRAYS; i++)
        cli_release(j.device, &j.memory[i]);
    cb_plan_destroy(j.plan);
    cb_plan_destroy(j.filter_plan);
    return status;
}

void cli_operands_free(cli_operands *operands)
{
    cb_buffer_free(&operands->fitted.output.data);
    cb_buffer_free(&operands->fitted.scales.data);
    cb_buffer_free(&operands->input);
    cb_buffer_free(&operands->matrices);
    for (cb_operand operand = 0; operand < CB_OPERANDS; operand++)
        cb_buffer_free(&operands->of[operand]);
    cb_buffer_free(&operands->filter.elements);
}
