/* Kernels that `cbgen emit` wrote into the build tree. Links the CUDA runtime and nothing of cbgen's. */
#include "demo.h"
#include "demo_fft.h"
#include "demo_ntt.h"
#include "demo_wht.h"

#include <cuda_runtime_api.h>
#include <stdio.h>
#include <stdlib.h>

static demo_fft_plan *fft;
static demo_ntt_plan *ntt;
static demo_wht_plan *wht;

static void need(int failure, const char *(*cause)(void))
{
    if (failure) {
        fprintf(stderr, "%s\n", cause());
        exit(1);
    }
}

static const char *cuda_error(void)
{
    return cudaGetErrorString(cudaGetLastError());
}

static void execute(const demo *run, const void *in, void *out)
{
    if (run->kind == DEMO_FFT)
        need(demo_fft_execute(fft, in, out, run->batch, NULL), demo_fft_error);
    else if (run->kind == DEMO_NTT)
        need(demo_ntt_execute(ntt, in, out, run->batch, NULL), demo_ntt_error);
    else
        need(demo_wht_execute(wht, in, out, run->batch, NULL), demo_wht_error);
}

static bool run_demo(demo run)
{
    void *in = NULL, *out = NULL;
    cudaEvent_t start = NULL, stop = NULL;
    float milliseconds = 0;
    need(cudaMalloc(&in, run.bytes) || cudaMalloc(&out, run.bytes), cuda_error);
    need(cudaEventCreate(&start) || cudaEventCreate(&stop), cuda_error);
    need(cudaMemcpy(in, run.input, run.bytes, cudaMemcpyHostToDevice) != cudaSuccess, cuda_error);
    execute(&run, in, out);
    cudaEventRecord(start, NULL);
    for (int i = 0; i < run.timed_runs; i++)
        execute(&run, in, out);
    cudaEventRecord(stop, NULL);
    need(cudaMemcpy(run.output, out, run.bytes, cudaMemcpyDeviceToHost) != cudaSuccess, cuda_error);
    cudaEventElapsedTime(&milliseconds, start, stop);
    cudaEventDestroy(start);
    cudaEventDestroy(stop);
    cudaFree(in);
    cudaFree(out);
    return demo_end(&run, milliseconds * 1e-3);
}

int main(int argc, char **argv)
{
    need(demo_fft_create(&fft, false), demo_fft_error);
    need(demo_ntt_create(&ntt, false), demo_ntt_error);
    need(demo_wht_create(&wht, false), demo_wht_error);
    bool right = true;
    for (demo_kind kind = DEMO_FFT; kind < DEMO_KINDS; kind++)
        right &= run_demo(demo_begin(kind, argc, argv));
    demo_fft_destroy(fft);
    demo_ntt_destroy(ntt);
    demo_wht_destroy(wht);
    return !right;
}
