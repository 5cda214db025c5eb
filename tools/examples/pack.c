/* Kernels from a pack that the build made, demo.pack in the working folder. Links only libcbrun. */
#include "demo_plan.h"

static const char *const problems[DEMO_KINDS] = {
    "fft n=2^16 type=f32",
    "ntt n=2^16 modulus=babybear",
    "wht n=4096 type=f32",
};

int main(int argc, char **argv)
{
    cb_pack *pack = NULL;
    need(cb_pack_open(&pack, "demo.pack"));
    bool right = true;
    for (demo_kind kind = DEMO_FFT; kind < DEMO_KINDS; kind++) {
        cb_plan *plan = NULL;
        need(cb_plan_from_pack(&plan, pack, problems[kind], NULL));
        right &= demo_run_plan(demo_begin(kind, argc, argv), plan);
        cb_plan_destroy(plan);
    }
    cb_pack_close(pack);
    return !right;
}
