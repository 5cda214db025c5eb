#include "fit.h"

#include "base/base.h"
#include "convert.h"
#include "problem/keys.h"
#include "problems.h"
#include "view.h"

#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

/* Parses only what decides the kind of the input's elements. */
static bool parse_kind(cb_problem *known, cb_span head, const cb_span *values, bool *failed)
{
    static const cb_key keys[] = {CB_KEY_MODULUS, CB_KEY_BLOWUP, CB_KEY_VIA, CB_KEY_DIR};
    cb_buffer text = {0};
    cb_print(&text, "%.*s n=1", CB_SPAN(head));
    for (size_t i = 0; i < CB_COUNT(keys); i++) {
        if (values[keys[i]].data)
            cb_print(&text, " %s=", cb_key_names[keys[i]]);
        cb_buffer_append(&text, values[keys[i]].data, values[keys[i]].size);
    }
    const bool understood = cb_problem_parse(known, text.data, text.size) == CB_OK;
    *failed |= text.failed;
    cb_buffer_free(&text);
    return understood;
}

/* A file of signals gives their lengths, and one of spectra the number of frames. */
static void add_signal(cb_buffer *text, cb_span hop, bool inverse, const cli_array *file, bool has_parts)
{
    uint64_t hops[CB_MAX_RANK];
    unsigned rank = 0;
    if (cb_parse_axes(CB_KEY_HOP, hop, hops, &rank) != CB_OK || file->rank < rank + inverse + has_parts)
        return;
    for (unsigned i = 0; i < rank; i++)
        cb_print(text, "%s%" PRIu64,
                 i         ? "x"
                 : inverse ? " frames="
                           : " ilen=",
                 file->shape[file->rank - has_parts - inverse - rank + i]);
}

/* The words that the file adds to a problem line. What is wrong with the line is left to the parser, which
 * knows where it stands. */
static void add_missing_words(cb_buffer *text, cb_span line, const cli_array *file, bool signs)
{
    const cb_span head = cb_take_head(&line);
    cb_span values[CB_KEY_COUNT];
    if (!head.size || cb_take_values(line, cb_key_names, CB_KEY_COUNT, values) != CB_OK)
        return;
    const cb_span type_text = values[cb_side_key(values, CB_KEY_TYPE, false)];
    cb_problem known;
    const bool understood = parse_kind(&known, head, values, &text->failed);
    unsigned type = understood ? cli_implied_type(&known, file) : CB_F32;
    if (type_text.data)
        cb_parse_choice("type", type_text, cb_type_names, CB_I64 + 1, &type);
    const bool residues = understood && known.limbs && !cb_type_is_float((cb_type)type);
    if (residues && !values[CB_KEY_ITYPE].data)
        type = cli_residue_type((cb_type)type, file);
    if (residues && !values[CB_KEY_ITYPE].data && cb_type_is_signed((cb_type)type))
        cb_print(text, " itype=%s", cb_type_name((cb_type)type));
    else if (!type_text.data)
        cb_print(text, " %stype=%s", values[CB_KEY_OTYPE].data ? "i" : "", cb_type_name((cb_type)type));
    const bool has_parts = understood && file->rank > 1 && cli_parts_axis(&known, (cb_type)type, file) > 1;
    const uint64_t length = file->shape[file->rank - 1 - has_parts];
    const bool halved = understood && known.hermitian && !known.in.real && length; /* NumPy takes n as even */
    if (!values[CB_KEY_N].data)
        cb_print(text, " n=%" PRIu64, halved ? 2 * (length - 1) : length);
    const bool inverse = understood && known.inverse;
    if (values[CB_KEY_HOP].data && !values[inverse ? CB_KEY_FRAMES : CB_KEY_ILEN].data)
        add_signal(text, values[CB_KEY_HOP], inverse, file, has_parts);
    if (signs && !values[CB_KEY_SIGNS].data)
        cb_print(text, " signs=yes");
}

static cb_status complete_text(const char *argument, const cli_array *file, bool signs,
                               cb_descriptor *request)
{
    cb_buffer text = {0}, whole = {0};
    const char *name;
    cb_status status = cli_problem_text(argument, &text, &name);
    cb_lines lines = {.rest = {text.data, text.size}};
    cb_span line = {text.data, 0};
    if (status == CB_OK) {
        cli_next_problem_line(&lines, &line);
        const size_t end = (size_t)(line.data - text.data) + line.size;
        cb_buffer_append(&whole, text.data, end);
        add_missing_words(&whole, line, file, signs);
        cb_buffer_append(&whole, text.data + end, text.size - end);
        status = cb_buffer_status(&whole);
    }
    if (status == CB_OK)
        status = cli_problem_parse(argument, &whole, name, request);
    cb_buffer_free(&text);
    cb_buffer_free(&whole);
    return status;
}

static cb_status fit_dense(cli_fitted *fitted)
{
    const cb_problem *problem = &fitted->request.problem;
    cli_array *array = &fitted->output;
    const cli_view in = cli_view_of(problem, &problem->in, 1);
    if (array->rank < problem->rank)
        return cb_refuse("n has %u axes, but the file's shape is %s", problem->rank,
                         cli_array_shape(array).text);
    uint64_t *last = array->shape + array->rank - problem->rank;
    for (unsigned i = 0; i < problem->rank; i++)
        if (last[i] != in.n[i])
            return cb_refuse("%s says %llu, but the file's shape %s has %" PRIu64 " there",
                             in.n[i] == problem->n[i]                ? "n"
                             : problem->out.real && problem->inverse ? "n/2+1"
                                                                     : "ilen",
                             in.n[i], cli_array_shape(array).text, last[i]);
    const uint64_t transforms = cli_array_size(array) / in.length;
    if (problem->batch[0] && transforms != problem->batch[0] * in.transforms)
        return cb_refuse("batch says %" PRIu64 " transforms, but the file's shape %s holds %" PRIu64,
                         problem->batch[0] * (uint64_t)in.transforms, cli_array_shape(array).text,
                         transforms);
    fitted->batch = transforms / in.transforms;
    if (cb_adds_frames(problem) && (array->rank < 2 || last[-1] != problem->frames[0]))
        return cb_refuse("frames says %" PRIu64 ", but the file's shape is %s", problem->frames[0],
                         cli_array_shape(array).text);
    const unsigned gained = problem->in.signal && !problem->out.signal ? problem->rank : 0;
    if (array->rank + gained > CB_COUNT(array->shape))
        return cb_refuse("the file's shape %s has too many axes", cli_array_shape(array).text);
    array->rank = array->rank + gained - cb_adds_frames(problem);
    memcpy(last, problem->frames, gained * sizeof *last);
    memcpy(array->shape + array->rank - problem->rank, problem->out.length, problem->rank * sizeof *last);
    return CB_OK;
}

static uint64_t span_of(const cb_problem *problem, const cb_side *side, uint64_t batch)
{
    const cli_view view = cli_view_of(problem, side, batch);
    size_t before, after;
    cli_view_reach(&view, &before, &after);
    return (before + after) / view.bytes;
}

static uint64_t largest_step(const cb_side *side)
{
    uint64_t largest = 1;
    for (unsigned i = 0; i < 2 * CB_MAX_RANK; i++) {
        const uint64_t step = (uint64_t)llabs(i % 2 ? side->stride[i / 2] : side->dist[i / 2]);
        largest = step > largest ? step : largest;
    }
    return largest;
}

/* Strides address the file's elements in C order, whatever its shape. */
static cb_status fit_strided(cli_fitted *fitted)
{
    const cb_problem *problem = &fitted->request.problem;
    cli_array *array = &fitted->output;
    const uint64_t size = cli_array_size(array), one = span_of(problem, &problem->in, 1);
    const uint64_t dist = (uint64_t)llabs(problem->in.dist[0]);
    fitted->batch = problem->batch[0];
    if (!fitted->batch)
        fitted->batch = size > one && dist ? (size - one) / dist + 1 : 1;
    CB_TRY(cb_problem_check_batch(problem, fitted->batch));
    const uint64_t span = span_of(problem, &problem->in, fitted->batch);
    if (span > size || size - span >= largest_step(&problem->in))
        return cb_refuse("the strides span %" PRIu64 " elements, but the file's shape %s holds %" PRIu64,
                         span, cli_array_shape(array).text, size);
    if (!problem->quantization.format && cb_same_layout(&problem->in, &problem->out) &&
        span_of(problem, &problem->out, fitted->batch) == span)
        return CB_OK;
    *array = (cli_array){.rank = 1, .shape = {span_of(problem, &problem->out, fitted->batch)}};
    if (cb_problem_access(problem, &problem->out).dense) {
        array->rank = problem->batch_rank + problem->rank;
        memcpy(array->shape, problem->batch, sizeof problem->batch);
        memcpy(array->shape + problem->batch_rank, problem->out.length, sizeof problem->out.length);
        array->shape[0] = fitted->batch;
    } else if (problem->rank == 1 && problem->batch_rank == 1 && problem->out.dist[0] == 1 &&
               problem->out.stride[0] == (int64_t)fitted->batch) {
        *array = (cli_array){.rank = 2, .shape = {problem->out.length[0], fitted->batch}};
    }
    return CB_OK;
}

/* NumPy has no floats of 4 or 8 bits, so their bytes stand for them. */
static void fit_codes(cli_fitted *fitted)
{
    const cb_problem *problem = &fitted->request.problem;
    const cb_quantization *q = &problem->quantization;
    cli_array *codes = &fitted->output, *scales = &fitted->scales;
    const uint64_t rows = cli_array_size(codes) / problem->n[0];
    *scales = q->tiled ? (cli_array){.rank = 1} : *codes;
    scales->shape[scales->rank - 1] = q->tiled ? cli_scale_bytes(problem, rows) : problem->n[0] / q->group;
    scales->dtype = (cli_dtype){q->scale_bytes > 1 ? 'f' : 'u', q->scale_bytes};
    codes->shape[codes->rank - 1] = problem->n[0] * q->code_bits / 8;
    codes->dtype = (cli_dtype){q->format == CB_INT8 ? 'i' : 'u', 1};
}

cb_status cli_fit(cli_fitted *fitted, const char *problem_argument, const cli_array *file, bool signs)
{
    cb_problem *problem = &fitted->request.problem;
    if (!file->rank)
        return cb_refuse("the file holds one number, and no axis to transform");
    CB_TRY(complete_text(problem_argument, file, signs, &fitted->request));
    CB_TRY(cli_refuse_steps(problem));
    const unsigned parts = cli_parts_axis(problem, problem->in.type, file);
    CB_TRY(cli_check_parts(parts, file));
    fitted->output = *file;
    fitted->output.data = (cb_buffer){0};
    fitted->output.rank -= parts > 1;
    cb_problem unframed = *problem;
    cb_remove_frames(&unframed);
    fitted->dense =
        cb_has_default_layout(&unframed, &unframed.in) && cb_has_default_layout(&unframed, &unframed.out);
    if (problem->copies_input) /* two files are two places, and the kernels are the same */
        problem->in_place = problem->copies_input = false;
    CB_TRY(fitted->dense ? fit_dense(fitted) : fit_strided(fitted));
    problem->batch[0] = fitted->batch;
    if (problem->quantization.format)
        fit_codes(fitted);
    return CB_OK;
}

static int64_t offset_of(const cli_word *sizes, const long long *steps, uint64_t index)
{
    int64_t offset = 0;
    for (unsigned i = CB_MAX_RANK; i-- > 0; index /= sizes[i])
        offset += (int64_t)(index % sizes[i]) * steps[i];
    return offset;
}

cb_status cli_check_residues(const cli_fitted *fitted, const cb_buffer *elements)
{
    const cb_problem *problem = &fitted->request.problem;
    if (!problem->reduced || !fitted->batch)
        return CB_OK;
    const cli_view view = cli_view_of(problem, &problem->in, fitted->batch);
    size_t before, after;
    cli_view_reach(&view, &before, &after);
    for (uint64_t t = 0; t < view.transforms; t++) {
        const int64_t start = (int64_t)(before / view.bytes) + offset_of(view.batch, view.dist, t);
        for (uint64_t i = 0; i < view.length; i++) {
            const size_t entry = (size_t)(start + offset_of(view.n, view.stride, i));
            cb_u256 value = {{0}};
            memcpy(&value, elements->data + entry * view.bytes, view.bytes);
            if (cb_u256_compare(value, problem->modulus[t % problem->limbs]) >= 0)
                return cb_refuse("entry %zu is not below the modulus, as input=reduced promises", entry);
        }
    }
    return CB_OK;
}
