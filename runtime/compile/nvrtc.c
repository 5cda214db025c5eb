#include "nvrtc.h"

#include "base/base.h"
#include "base/fork.h"
#include "mathdx.h"
#include "nvrtc_library.h"

#include <stdio.h>
#include <string.h>

enum { OUT_OF_MEMORY = 1 };

static const struct {
    const char *text;
    int since;
} options[] = {
    {"--std=c++17", 0},   {"--device-int128", 0},
    {"--minimal", 1204},  {"--modify-stack-limit=false", 1204}, /* the limit belongs to the whole process */
    {"--no-cache", 1209}, /* that cache would start the driver, which breaks a later fork */
};

/* cuFFTDx leaves some of its functions without an execution space. */
static const char mathdx_option[] = "--device-as-default-execution-space";

cb_status cb_nvrtc_identity(cb_target target, cb_buffer *identity)
{
    const cb_nvrtc *library = NULL;
    CB_TRY(cb_nvrtc_obtain(target, false, &library));
    const bool imports = identity->data && strstr(identity->data, "cufftdx");
    cb_print(identity, "%s", library->identity.data);
    for (size_t i = 0; i < CB_COUNT(options); i++)
        cb_print(identity, " %s", options[i].text);
    if (imports)
        cb_mathdx_identity(library->path, identity);
    cb_print(identity, "\n");
    return cb_buffer_status(identity);
}

/* `folders` are those of MathDx, or NULL. */
static int compile(const cb_nvrtc *library, void *program, cb_target target, char (*folders)[PATH_MAX],
                   bool verbose)
{
    char arch[32];
    snprintf(arch, sizeof arch, "--gpu-architecture=sm_%u", target);
    const char *chosen[CB_COUNT(options) + 3 + (size_t)2 * CB_MATHDX_FOLDERS] = {arch};
    int count = 1;
    for (size_t i = 0; i < CB_COUNT(options); i++)
        if (library->can.release >= options[i].since)
            chosen[count++] = options[i].text;
    for (int i = 0; folders && i < CB_MATHDX_FOLDERS; i++) {
        chosen[count++] = "-I";
        chosen[count++] = folders[i];
    }
    if (folders)
        chosen[count++] = mathdx_option;
    if (verbose)
        chosen[count++] = "--ptxas-options=-v";
    return library->nvrtcCompileProgram(program, count, chosen);
}

static cb_status fetch(void *program, int (*measure)(void *, size_t *), int (*get)(void *, char *),
                       cb_buffer *to)
{
    size_t bytes = 0;
    const int failure = measure(program, &bytes);
    char *room = cb_buffer_extend(to, bytes);
    if (!room)
        return cb_out_of_memory();
    return failure || get(program, room) ? cb_fail(CB_ERROR_COMPILER, "NVRTC withheld its output") : CB_OK;
}

/* NVRTC calls this between its phases, where it holds no lock that its destructors need. */
static int pause_compile(void *context, void *reserved)
{
    const cb_interrupt *interrupt = context;
    cb_allow_forks();
    cb_hold_forks();
    return interrupt && interrupt->is_due(interrupt->context, reserved);
}

static cb_status run_compiler(const char *source, cb_target target, const cb_interrupt *interrupt,
                              cb_buffer *image, cb_buffer *report)
{
    const cb_nvrtc *library = NULL;
    void *program = NULL;
    CB_TRY(cb_nvrtc_obtain(target, true, &library));
    char folders[CB_MATHDX_FOLDERS][PATH_MAX];
    const bool imports = strstr(source, CB_MATHDX_INCLUDE) != NULL;
    if (imports)
        CB_TRY(cb_mathdx_folders(library->path, folders));
    if (library->nvrtcCreateProgram(&program, source, "kernel.cu", 0, NULL, NULL))
        return cb_fail(CB_ERROR_COMPILER, "NVRTC could not take the source");
    if (library->set_flow_callback)
        library->set_flow_callback(program, pause_compile, (void *)interrupt);
    const int failure = compile(library, program, target, imports ? folders : NULL, report != NULL);
    cb_buffer log = {0};
    cb_status status = fetch(program, library->nvrtcGetProgramLogSize, library->nvrtcGetProgramLog, &log);
    if (status == CB_OK && failure)
        status = failure == OUT_OF_MEMORY
                     ? cb_out_of_memory()
                     : cb_fail(CB_ERROR_COMPILER, "NVRTC failed with error %d:\n%s", failure, log.data);
    if (status == CB_OK)
        status = fetch(program, library->nvrtcGetCUBINSize, library->nvrtcGetCUBIN, image);
    if (status == CB_OK && report) {
        cb_print(report, "%s", log.data);
        status = cb_buffer_status(report);
    }
    cb_buffer_free(&log);
    library->nvrtcDestroyProgram(&program);
    return status;
}

cb_status cb_nvrtc_compile(const char *source, cb_target target, const cb_interrupt *interrupt,
                           cb_buffer *image, cb_buffer *report)
{
    cb_hold_forks();
    const cb_status status = run_compiler(source, target, interrupt, image, report);
    cb_allow_forks();
    return status;
}
