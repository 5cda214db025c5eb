#include "cufft.h"

#include "cuda_api.h"
#include "device.h"
#include "error.h"
#include "file.h"

#include <dlfcn.h>
#include <limits.h>
#include <stdio.h>
#include <string.h>

enum { CUFFT_FORWARD = -1, CUFFT_INVERSE = 1 };

static struct {
    int (*version)(int *version);
    int (*create)(int *handle);
    int (*make)(int handle, int rank, long long *n, long long *in_embed, long long in_stride,
                long long in_dist, int in_type, long long *out_embed, long long out_stride,
                long long out_dist, int out_type, long long batch, size_t *work_bytes, int type);
    int (*execute)(int handle, const void *in, void *out, int direction);
    int (*destroy)(int handle);
} cufft;

static void *open_library(void)
{
    const char *const roots[] = {cb_environment("CUDA_HOME"), cb_environment("CUDA_PATH"), "",
                                 "/usr/local/cuda"};
    void *library = NULL;
    for (size_t i = 0; i < CB_COUNT(roots); i++) {
        for (int major = 12; roots[i] && major >= 10 && !library; major--) {
            char path[PATH_MAX];
            snprintf(path, sizeof path, "%s%slibcufft.so.%d", roots[i], *roots[i] ? "/lib64/" : "", major);
            library = dlopen(path, RTLD_NOW | RTLD_LOCAL);
        }
    }
    return library;
}

static bool find(void *library, const char *name, void *function)
{
    void *symbol = dlsym(library, name);
    memcpy(function, &symbol, sizeof symbol);
    return symbol != NULL;
}

int cli_cufft_version(void)
{
    static int version = -1;
    if (version >= 0)
        return version;
    version = 0;
    void *library = open_library();
    if (library && find(library, "cufftGetVersion", &cufft.version) &&
        find(library, "cufftCreate", &cufft.create) && find(library, "cufftXtMakePlanMany", &cufft.make) &&
        find(library, "cufftXtExec", &cufft.execute) && find(library, "cufftDestroy", &cufft.destroy))
        cufft.version(&version);
    return version;
}

bool cli_cufft_describe(const cb_problem *problem, const cb_side *side, cli_cufft_layout *layout)
{
    *layout = (cli_cufft_layout){.embed = {(long long)problem->n[0]},
                                 .stride = side->stride[problem->rank - 1],
                                 .dist = side->dist[problem->batch_rank - 1]};
    if (side->bitrev || layout->stride < 1 || layout->dist < 1)
        return false;
    for (unsigned i = problem->rank - 1; i > 0; i--) {
        layout->embed[i] = side->stride[i - 1] / side->stride[i];
        if (side->stride[i - 1] % side->stride[i] || layout->embed[i] < (long long)problem->n[i])
            return false;
    }
    for (unsigned i = 1; i < problem->batch_rank; i++)
        if (side->dist[i - 1] != side->dist[i] * (int64_t)problem->batch[i])
            return false;
    return true;
}

cb_status cli_cufft_plan(cli_cufft *peer, cb_device *device, const cb_problem *problem,
                         const cb_execution *execution)
{
    static const int complex_types[] = {[CB_F32] = 4, [CB_F64] = 5, [CB_F16] = 6, [CB_BF16] = 15};
    cli_cufft_layout in, out;
    if (device->target == CB_TARGET_HOST || problem->op != CB_FFT || problem->in.type != problem->out.type ||
        cb_side_is_short(problem, &problem->in) || cb_side_is_short(problem, &problem->out) ||
        !cli_cufft_describe(problem, &problem->in, &in) ||
        !cli_cufft_describe(problem, &problem->out, &out) || !cli_cufft_version())
        return cb_fail(CB_ERROR_NOT_FOUND, "cuFFT is missing, or has no such transform");
    *peer = (cli_cufft){.direction = problem->inverse ? CUFFT_INVERSE : CUFFT_FORWARD,
                        .in = execution->in,
                        .out = execution->out};
    if (cb_cuda.cuCtxPushCurrent(device->context))
        return cb_fail(CB_ERROR_DEVICE, "cannot make the context current for cuFFT");
    long long n[] = {(long long)problem->n[0], (long long)problem->n[1], (long long)problem->n[2]};
    const long long batch =
        (long long)execution->batch * (long long)problem->batch[1] * (long long)problem->batch[2];
    /* Dense data is declared as its users declare it, with no embedding. */
    const bool dense =
        cb_problem_access(problem, &problem->in).dense && cb_problem_access(problem, &problem->out).dense;
    const int type = complex_types[problem->in.type];
    size_t work_bytes;
    int result = cufft.create(&peer->handle);
    if (!result)
        result =
            cufft.make(peer->handle, (int)problem->rank, n, dense ? NULL : in.embed, in.stride, in.dist, type,
                       dense ? NULL : out.embed, out.stride, out.dist, type, batch, &work_bytes, type);
    if (!result)
        return CB_OK;
    cli_cufft_destroy(peer);
    return cb_fail(CB_ERROR_NOT_FOUND, "cuFFT made no plan: error %d", result);
}

cb_status cli_cufft_execute(void *peer)
{
    const cli_cufft *p = peer;
    const int result = cufft.execute(p->handle, p->in, p->out, p->direction);
    return result ? cb_fail(CB_ERROR_NOT_FOUND, "cuFFT did not run: error %d", result) : CB_OK;
}

void cli_cufft_destroy(cli_cufft *peer)
{
    void *context;
    cufft.destroy(peer->handle);
    cb_cuda.cuCtxPopCurrent(&context);
}
