/* A first program, beside the CUDA runtime API: the FFT of an impulse, which is 1, -i, -1, i. */
#include <cbgen.h>
#include <cuda_runtime_api.h>
#include <stdio.h>

int main(void)
{
    float data[4][2] = {{0, 0}, {1, 0}};
    void *x = NULL;
    cb_plan *plan = NULL;
    if (cudaMalloc(&x, sizeof data) || cudaMemcpy(x, data, sizeof data, cudaMemcpyHostToDevice))
        return fprintf(stderr, "%s\n", cudaGetErrorString(cudaGetLastError())), 1;
    if (cb_plan_create(&plan, "fft n=4 type=f32 place=in", NULL) || cb_execute(plan, x, x, 1, NULL))
        return fprintf(stderr, "%s\n", cb_error_message()), 1;
    cudaMemcpy(data, x, sizeof data, cudaMemcpyDeviceToHost);
    printf("X[1] = %g%+gi\n", data[1][0] + 0.0, data[1][1]);
    cb_plan_destroy(plan);
    return cudaFree(x) != cudaSuccess;
}
