#include "check/inspector.h"
#include "command.h"
#include "convert.h"
#include "error.h"
#include "files.h"
#include "filter.h"
#include "problem_keys.h"
#include "progress.h"
#include "session.h"

enum { FILTER, SIGNS, MATRICES, IVECTOR, OVECTOR, DEVICE, PACK };
enum { PROBLEM, INPUT, OUTPUT };

typedef struct job {
    cli_array file;
    cli_fitted fitted;
    cb_buffer input, signs, matrices, ivector, ovector;
    cli_filter filter;
    cli_session session;
    cb_plan *plan;
    cli_memory device_in, device_out, device_signs, device_ivector, device_ovector;
} job;

static cb_status about(const char *path, cb_status status)
{
    if (status != CB_OK)
        cb_prefix_error("%s", path);
    return status;
}

static cb_status read_filter(job *j, const char *path)
{
    if (j->fitted.request.problem.convolves != (path != NULL))
        return cb_refuse(path ? "--filter is for conv" : "conv needs a filter: add --filter FILE");
    if (!path)
        return CB_OK;
    cli_array file;
    cb_status status = cli_npy_read(&file, path);
    if (status == CB_OK)
        status = about(path, cli_filter_fit(&j->filter, &j->fitted, &file));
    cb_buffer_free(&file.data);
    return status;
}

static cb_status read_signs(job *j, const char *path)
{
    const cb_problem *problem = &j->fitted.request.problem;
    if (problem->signs != (path != NULL))
        return cb_refuse(path ? "--signs cannot go with signs=no"
                              : "signs=yes needs the signs: add --signs FILE");
    if (!path)
        return CB_OK;
    cli_array file;
    cb_status status = cli_npy_read(&file, path);
    if (status == CB_OK)
        status = about(path, cli_convert_signs(problem, &file, &j->signs));
    cb_buffer_free(&file.data);
    return status;
}

static cb_status read_matrices(job *j, const char *path)
{
    const cb_problem *problem = &j->fitted.request.problem;
    if ((problem->op == CB_MATRIX && !problem->has_matrices) != (path != NULL))
        return cb_refuse(path ? "--matrices is for `matrix` without m="
                              : "matrix needs m= or --matrices FILE");
    if (!path)
        return CB_OK;
    cli_array file;
    cb_status status = cli_npy_read(&file, path);
    const unsigned stages = cb_matrix_count(problem);
    if (status == CB_OK && (file.shape[0] != stages || cli_array_size(&file) != UINT64_C(4) * stages))
        status =
            cb_refuse("%s: the shape must be (%u, 2, 2), not %s", path, stages, cli_array_shape(&file).text);
    if (status == CB_OK)
        status = about(path, cli_convert_reals(&file, &j->matrices));
    cb_buffer_free(&file.data);
    return status;
}

static cb_status read_vector(const cb_problem *problem, const cb_side *side, const char *path,
                             cb_buffer *entries)
{
    const char *key = side == &problem->in ? "ivector" : "ovector";
    if ((side->vector != CB_VECTOR_NONE) != (path != NULL))
        return cb_refuse("%s=real or %s=complex goes with --%s FILE: give both", key, key, key);
    if (!path)
        return CB_OK;
    cli_array file;
    cb_status status = cli_npy_read(&file, path);
    if (status == CB_OK)
        status = about(path, cli_convert_vector(problem, side, &file, entries));
    cb_buffer_free(&file.data);
    return status;
}

static cb_status upload(cb_device *device, cli_memory *memory, const cb_buffer *data)
{
    CB_TRY(cli_reserve(device, memory, data->size));
    return data->size ? cb_upload(device, memory->data, data->data, data->size, NULL) : CB_OK;
}

static char *origin_of(const job *j, const cb_side *side, const cli_memory *memory)
{
    const cli_view view = cli_view_of(&j->fitted.request.problem, side, j->fitted.batch);
    size_t before, after;
    cli_view_reach(&view, &before, &after);
    return memory->data + before;
}

/* In place, the real rows of an rfft are padded on the device, but not in a dense file. */
static cb_status set_padding(const job *j, const cb_side *side, cb_buffer *elements, bool padded)
{
    const cb_problem *problem = &j->fitted.request.problem;
    if (!j->fitted.dense)
        return CB_OK;
    const cli_view view = cli_footprint(problem, cli_view_of(problem, side, 1));
    const uint64_t room[] = {view.n[0], view.n[1], view.n[2]};
    return cli_resize(elements, view.bytes, padded ? side->length : room, padded ? room : side->length);
}

static cb_status transform(job *j, cb_buffer *output)
{
    const cb_problem *problem = &j->fitted.request.problem;
    cb_device *device = j->session.device;
    cli_progress("planning", 1, 3);
    CB_TRY(cli_session_plan(&j->session, &j->fitted.request, &j->plan));
    if (problem->convolves)
        CB_TRY(about("the filter's transform", cli_filter_transform(&j->filter, &j->session)));
    cli_progress("running", 2, 3);
    CB_TRY(set_padding(j, &problem->in, &j->input, true));
    CB_TRY(set_padding(j, &problem->out, output, true));
    if (problem->in_place && output->size > j->input.size)
        cb_buffer_extend(&j->input, output->size - j->input.size);
    CB_TRY(cb_buffer_status(&j->input));
    CB_TRY(upload(device, &j->device_in, &j->input));
    CB_TRY(upload(device, &j->device_signs, &j->signs));
    CB_TRY(upload(device, &j->device_ivector, &j->ivector));
    CB_TRY(upload(device, &j->device_ovector, &j->ovector));
    if (!problem->in_place) /* what lies between strided outputs is zero */
        CB_TRY(upload(device, &j->device_out, output));
    const cli_memory *out = problem->in_place ? &j->device_in : &j->device_out;
    const cb_execution execution = {.size = sizeof execution,
                                    .in = origin_of(j, &problem->in, &j->device_in),
                                    .out = origin_of(j, &problem->out, out),
                                    .batch = j->fitted.batch,
                                    .signs = j->device_signs.data,
                                    .matrices = (const double *)j->matrices.data,
                                    .filter = j->filter.spectrum.data,
                                    .ivector = j->device_ivector.data,
                                    .ovector = j->device_ovector.data};
    CB_TRY(cb_execute_with(j->plan, &execution));
    CB_TRY(cb_download(device, output->data, out->data, output->size, NULL));
    return set_padding(j, &problem->out, output, false);
}

static cb_status perform(job *j, const cli_call *call)
{
    const char *source = call->operands[INPUT], *destination = call->operands[OUTPUT];
    const cb_problem *problem = &j->fitted.request.problem;
    cli_array *output = &j->fitted.output;
    CB_TRY(cli_npy_read(&j->file, source));
    CB_TRY(cli_fit(&j->fitted, call->operands[PROBLEM], &j->file, call->option[SIGNS] != NULL));
    CB_TRY(about(source, cli_convert_input(problem, &j->file, &j->input)));
    cb_buffer_free(&j->file.data);
    CB_TRY(about(source, cli_check_residues(&j->fitted, &j->input)));
    CB_TRY(read_filter(j, call->option[FILTER]));
    CB_TRY(read_signs(j, call->option[SIGNS]));
    CB_TRY(read_matrices(j, call->option[MATRICES]));
    CB_TRY(read_vector(problem, &problem->in, call->option[IVECTOR], &j->ivector));
    CB_TRY(read_vector(problem, &problem->out, call->option[OVECTOR], &j->ovector));
    CB_TRY(cli_check_writable(destination));
    cb_buffer_extend(&output->data, cli_array_size(output) * cb_side_bytes(problem, &problem->out));
    CB_TRY(cb_buffer_status(&output->data));
    CB_TRY(cli_session_open(&j->session));
    if (j->fitted.batch)
        CB_TRY(transform(j, &output->data));
    cb_buffer_free(&j->input);
    cli_progress("writing", 3, 3);
    CB_TRY(cli_convert_output(problem, j->file.dtype, output));
    return cli_npy_write(output, destination);
}

static cb_status run(const cli_call *call)
{
    job j = {.session = {.device_name = call->option[DEVICE], .pack_path = call->option[PACK]}};
    const cb_status status = perform(&j, call);
    cb_buffer_free(&j.file.data);
    cb_buffer_free(&j.fitted.output.data);
    cb_buffer_free(&j.input);
    cb_buffer_free(&j.signs);
    cb_buffer_free(&j.matrices);
    cb_buffer_free(&j.ivector);
    cb_buffer_free(&j.ovector);
    cb_free(j.session.device, j.device_ivector.data);
    cb_free(j.session.device, j.device_ovector.data);
    cb_free(j.session.device, j.device_in.data);
    cb_free(j.session.device, j.device_out.data);
    cb_free(j.session.device, j.device_signs.data);
    cli_filter_free(&j.filter, j.session.device);
    cb_plan_destroy(j.plan);
    cli_session_close(&j.session);
    return status;
}

const cli_command cli_run_command = {
    .name = "run",
    .operands = "PROBLEM IN.npy OUT.npy",
    .least = 3,
    .most = 3,
    .summary = "Transforms a NumPy file.",
    .details = "Without n= and type= it takes the last axis and the dtype, and leading axes are the batch.\n"
               "A u256 is a last axis of four uint64, and a complex half a last axis of two.",
    .example = "cbgen run fft signal.npy spectrum.npy",
    .options = {{"--filter", "FILE", "for conv: a .npy file of the filter, untransformed and at most n long",
                 NULL},
                {"--signs", "FILE", "for wht: a .npy file of n signs, each 1 or -1", NULL},
                {"--matrices", "FILE", "for matrix without m=: a .npy file of shape (stages, 2, 2)", NULL},
                {"--ivector", "FILE", "for ivector=: a .npy file with the shape of one input", NULL},
                {"--ovector", "FILE", "for ovector=: a .npy file with the shape of one output", NULL},
                CLI_DEVICE_OPTION,
                CLI_PACK_OPTION},
    .run = run,
};
