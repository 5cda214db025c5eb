/* cbgen run: reads the files, and writes the result. */
#include "base/base.h"
#include "command.h"
#include "convert.h"
#include "outputs.h"
#include "problem/keys.h"
#include "progress.h"
#include "transform.h"

#include <float.h>
#include <string.h>
#include <sys/stat.h>
#include <sys/sysinfo.h>

enum { FILTER, SIGNS, MATRICES, IVECTOR, OVECTOR, OPERANDS, SCALES, TENSOR_SCALE, DEVICE, PACK };
enum { PROBLEM, INPUT, OUTPUT };

typedef struct job {
    cli_array file;
    cli_operands operands;
    cli_session session;
} job;

static cb_status about(const char *path, cb_status status)
{
    if (status != CB_OK)
        cb_prefix_error("%s", path);
    return status;
}

/* The system would grant the memory, and then kill the process without a word. */
static cb_status check_room(const char *path)
{
    struct stat file;
    struct sysinfo host;
    if (stat(path, &file) != 0 || sysinfo(&host) != 0)
        return CB_OK;
    const double gib = 1 << 30, needed = 2 * (double)file.st_size / gib;
    const double room = (double)(host.totalram + host.totalswap) * host.mem_unit / gib;
    if (needed > room)
        return cb_fail(CB_ERROR_MEMORY,
                       "%s needs %.1f GiB of host memory, and there are %.1f: split its batch", path, needed,
                       room);
    return CB_OK;
}

static cb_status convert_matrices(const cb_problem *problem, const cli_array *file, cb_buffer *reals)
{
    const unsigned stages = cb_matrix_count(problem);
    if (file->shape[0] != stages || cli_array_size(file) != UINT64_C(4) * stages)
        return cb_refuse("the shape must be (%u, 2, 2), not %s", stages, cli_array_shape(file).text);
    return cli_convert_reals(file, reals);
}

/* From OPERANDS on, `extra` counts the numbered operands. */
static cb_status convert_extra(cli_operands *operands, unsigned extra, const cli_array *file)
{
    const cb_problem *problem = &operands->fitted.request.problem;
    const cb_operand operand = (cb_operand)(CB_IVECTOR_OPERAND + extra - IVECTOR);
    switch (extra) {
    case FILTER:
        return cli_filter_fit(&operands->filter, &operands->fitted, file);
    case SIGNS:
        return cli_convert_signs(problem, file, &operands->of[CB_SIGNS_OPERAND]);
    case MATRICES:
        return convert_matrices(problem, file, &operands->matrices);
    default:
        return cli_convert_operand(problem, operand, operands->fitted.batch, file, &operands->of[operand]);
    }
}

static cb_status read_extra(cli_operands *operands, unsigned extra, const char *path)
{
    cli_array file;
    cb_status status = cli_npy_read(&file, path);
    if (status == CB_OK)
        status = about(path, convert_extra(operands, extra, &file));
    cb_buffer_free(&file.data);
    return status;
}

static cb_status read_numbered(cli_operands *operands, const char *paths)
{
    cb_span list = {paths, paths ? strlen(paths) : 0}, item;
    for (unsigned i = 0; i < CB_OPERANDS - CB_NUMBERED_OPERAND; i++) {
        char path[PATH_MAX];
        if (!operands->fitted.request.problem.operands[CB_NUMBERED_OPERAND + i].place)
            continue;
        if (!cb_next_item(&list, ',', &item))
            return cb_refuse("operand%u= needs a file: add it to --operands FILE,...", i + 1);
        snprintf(path, sizeof path, "%.*s", (int)item.size, item.data);
        CB_TRY(read_extra(operands, OPERANDS + i, path));
    }
    return list.data ? cb_refuse("--operands has more files than the problem has numbered operands") : CB_OK;
}

static cb_status read_tensor_scale(cb_buffer *operand, const cli_call *call)
{
    double scale = 0;
    CB_TRY(cli_option_real(call, TENSOR_SCALE, FLT_MIN, FLT_MAX, &scale));
    cb_buffer_append(operand, &(float){(float)scale}, sizeof(float));
    return cb_buffer_status(operand);
}

/* What the options bring. */
static cb_status read_extras(cli_operands *operands, const cli_call *call)
{
    const cb_problem *problem = &operands->fitted.request.problem;
    const struct {
        bool wanted;
        const char *missing, *unwanted;
    } extras[] = {
        [FILTER] = {problem->convolves, "conv needs a filter", "is for conv"},
        [SIGNS] = {problem->signs, "signs=yes needs the signs", "cannot go with signs=no"},
        [MATRICES] = {problem->op == CB_MATRIX && !problem->has_matrices,
                      "matrix has no m=", "is for `matrix` without m="},
        [IVECTOR] = {problem->in.vector != CB_VECTOR_NONE, "ivector= needs the vector",
                     "needs ivector=real or ivector=complex"},
        [OVECTOR] = {problem->out.vector != CB_VECTOR_NONE, "ovector= needs the vector",
                     "needs ovector=real or ovector=complex"},
        [SCALES] = {problem->quantization.format, "quantize= writes scales beside the codes",
                    "is for quantize="},
        [TENSOR_SCALE] = {problem->quantization.tensor_scale, "tensor-scale needs its value",
                          "needs quantize=nvfp4,tensor-scale"},
    };
    for (unsigned i = 0; i < CB_COUNT(extras); i++) {
        const cli_option *option = &call->command->options[i];
        if (extras[i].wanted && !call->option[i])
            return cb_refuse("%s: add %s %s", extras[i].missing, option->name, option->value);
        if (call->option[i] && !extras[i].wanted && i != OPERANDS)
            return cb_refuse("%s %s", option->name, extras[i].unwanted);
        if (call->option[i] && i < OPERANDS)
            CB_TRY(read_extra(operands, i, call->option[i]));
    }
    if (call->option[TENSOR_SCALE])
        CB_TRY(read_tensor_scale(&operands->of[CB_TENSOR_SCALE_OPERAND], call));
    return read_numbered(operands, call->option[OPERANDS]);
}

static cb_status perform(job *j, const cli_call *call)
{
    const char *source = call->operands[INPUT];
    cli_operands *operands = &j->operands;
    const cb_problem *problem = &operands->fitted.request.problem;
    CB_TRY(check_room(source));
    CB_TRY(cli_npy_read(&j->file, source));
    CB_TRY(cli_fit(&operands->fitted, call->operands[PROBLEM], &j->file, call->option[SIGNS] != NULL));
    CB_TRY(about(source, cli_convert_input(problem, &j->file, &operands->input)));
    cb_buffer_free(&j->file.data);
    CB_TRY(about(source, cli_check_residues(&operands->fitted, &operands->input)));
    CB_TRY(cli_check_spacing(problem));
    CB_TRY(read_extras(operands, call));
    FILE *destination, *scales = NULL;
    CB_TRY(cli_output_open(call->operands[OUTPUT], &destination));
    CB_TRY(cli_option_output(call, SCALES, &scales));
    CB_TRY(cli_session_open(&j->session));
    CB_TRY(cli_transform(operands, &j->session));
    cb_buffer_free(&operands->input);
    cli_progress("writing", 0, 0);
    CB_TRY(scales ? cli_npy_write(&operands->fitted.scales, scales)
                  : cli_convert_output(problem, j->file.dtype, &operands->fitted.output));
    return cli_npy_write(&operands->fitted.output, destination);
}

static cb_status run(const cli_call *call)
{
    job j = {.session = {.device_name = call->option[DEVICE], .pack_path = call->option[PACK]}};
    const cb_status status = perform(&j, call);
    cb_buffer_free(&j.file.data);
    cli_operands_free(&j.operands);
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
                {"--operands", "FILE,...", "for operand1= and on: a .npy file for each, in order", NULL},
                {"--scales", "FILE", "for quantize=: the .npy file to write the scales to", NULL},
                {"--tensor-scale", "NUMBER", "for quantize=nvfp4,tensor-scale: the tensor's scale", NULL},
                CLI_DEVICE_OPTION,
                CLI_PACK_OPTION},
    .run = run,
};
