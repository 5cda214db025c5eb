/* Kernels made while the program runs. Links libcbgen. */
#include "demo_plan.h"

#include <cbgen.h>
#include <inttypes.h>
#include <stdio.h>

static const char *const descriptors[DEMO_KINDS] = {
    "fft n=2^16 type=f32\n pass Rs=cluster\n pass Rs=global",
    "ntt n=2^16 modulus=babybear\n pass Rs=l2\n pass Rs=global",
    "wht n=4096 type=f32",
};

int main(int argc, char **argv)
{
    bool right = true;
    for (demo_kind kind = DEMO_FFT; kind < DEMO_KINDS; kind++) {
        cb_plan *plan = NULL;
        need(cb_plan_create(&plan, descriptors[kind], NULL));
        right &= demo_run_plan(demo_begin(kind, argc, argv), plan);
        cb_plan_destroy(plan);
    }
    cb_cache_counts counts = {.size = sizeof counts};
    need(cb_cache_count(&counts));
    fprintf(stderr, "cache: %" PRIu64 " hits, %" PRIu64 " misses\n", counts.hits, counts.misses);
    return !right;
}
