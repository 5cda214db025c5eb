/* The harness against a Walsh-Hadamard transform by its definition, with one fault at a time. */
#include "base/base.h"
#include "cbgen.h"
#include "compile/compile.h"
#include "harness.h"
#include "run/run.h"
#include "support.h"

#include <stddef.h>
#include <stdio.h>

enum { BATCH = 2100 };

/* Kernel i has fault i, in the last transform where a place is needed. */
static const char source[] =
    "struct Arguments { float *in, *out, *work, *tables, *signs; unsigned long long first; unsigned count;\n"
    "    char rest[%zu]; long long istride[3], ostride[3], idist[3], odist[3]; };\n"
    "__device__ void run(const Arguments &a, int fault) {\n"
    "    for (long long b = 0; b < a.count; b++) {\n"
    "        float *in = a.in + b * a.idist[0], *out = a.out + b * a.odist[0], y[16] = {};\n"
    "        const bool last = b == a.count - 1;\n"
    "        for (int k = 0; k < 16; k++)\n"
    "            for (int j = 0; j < 16; j++)\n"
    "                y[k] += (0x6996 >> (k & j) & 1 ? -1 : 1) * in[j * a.istride[0]];\n"
    "        if (fault == 1) y[3] *= 1.0001f;\n"
    "        if (fault == 2 && last) y[5] *= 1.000001f;\n"
    "        if (fault == 3 && last) out[16 * a.ostride[0]] = 0;\n"
    "        if (fault == 4 && last) in[0] = 0;\n"
    "        if (fault == 5) y[0] += 0 * a.work[0];\n"
    "        for (int k = 0; k < (fault == 6 ? 15 : 16); k++) out[k * a.ostride[0]] = y[k];\n"
    "    }\n"
    "}\n"
    "#define KERNEL(i) extern \"C\" __global__ void fault##i(const Arguments a) { run(a, i); }\n"
    "KERNEL(0) KERNEL(1) KERNEL(2) KERNEL(3) KERNEL(4) KERNEL(5) KERNEL(6)\n";

static const char *const faults[] = {
    NULL,  "output 3 of transform",   "differ at position 5", "around", "input was changed",
    "nan", "output 15 of transform 0"};

static const char *const layouts[] = {"wht n=16", "wht n=16 istride=-2 ostride=3 odist=50",
                                      "wht n=16 place=in dist=17", "wht n=16 idist=4"};

static cb_plan *faulty_plan(cb_device *device, const cb_problem *problem, const cb_buffer *image,
                            size_t fault)
{
    cb_recipe recipe = {.origin = CB_ORIGIN_GIVEN, .round = BATCH, .work_bytes = 256, .launch_count = 1};
    recipe.image = *image;
    recipe.launches[0] =
        (cb_launch){.threads = 1, .cluster = 1, .group = BATCH, .tiles = 1, .turns = 1, .members = 1};
    snprintf(recipe.launches[0].kernel, CB_NAME_BYTES, "fault%zu", fault);
    cb_plan *plan;
    assert_ok(cb_plan_from_recipes(&plan, problem, &recipe, 1,
                                   &(cb_plan_options){.device = device, .flags = CB_PLAN_OWN_WORKSPACE},
                                   NULL));
    return plan;
}

static void try_faults(cb_device *device, cli_harness *harness, const cb_buffer *image, const char *text)
{
    cb_problem problem;
    assert_ok(cb_problem_parse(&problem, text, strlen(text)));
    assert_ok(cli_harness_load(harness, &problem, &(cli_trial){.batch = BATCH, .misaligned = true}));
    for (size_t fault = 0; fault < CB_COUNT(faults); fault++) {
        if (fault && (problem.in_place || problem.in.dist[0] == 4) && fault != 1 && fault != 3)
            continue; /* the others show differently there */
        cb_plan *plan = faulty_plan(device, &problem, image, fault);
        cli_verdict verified, compared;
        assert_ok(cli_harness_verify(harness, plan, &verified));
        assert_ok(cli_harness_compare(harness, plan, &compared));
        ck_assert_msg(verified.passed == !fault, "%s, fault %zu: %s", text, fault, verified.fault);
        ck_assert_msg(compared.passed == !fault, "%s, fault %zu: %s", text, fault, compared.fault);
        if (fault)
            assert_contains(verified.fault, faults[fault]);
        else
            ck_assert_double_gt(verified.error, 0.05); /* so the input is not trivial */
        cb_plan_destroy(plan);
    }
}

START_TEST(names_each_fault)
{
    cb_buffer text = {0}, image = {0};
    cb_print(&text, source, offsetof(cb_arguments, istride) - offsetof(cb_arguments, tiles));
    assert_ok(cb_compile(text.data, CB_TARGET_HOST, &image, NULL));
    cb_device *device;
    cli_harness *harness;
    assert_ok(cb_device_open(&device, "host"));
    assert_ok(cli_harness_open(&harness, device));
    for (size_t i = 0; i < CB_COUNT(layouts); i++)
        try_faults(device, harness, &image, layouts[i]);
    cli_harness_close(harness);
    cb_device_close(device);
    cb_buffer_free(&text);
    cb_buffer_free(&image);
}
END_TEST

/* One plan, held against the references of other problems. */
START_TEST(names_wrong_codes_and_scales)
{
    static const char *const others[][2] = {
        {"scale=2 quantize=mxfp4", NULL},
        {"scale=2.0000002 quantize=mxfp4", NULL}, /* within the bound */
        {"scale=2.001 quantize=mxfp4", "stands for"},
        {"scale=-2 quantize=mxfp4", "stands for"},
        {"scale=2 quantize=mxfp4,rounding:ceil", "scale 0 of row 0"},
        {"scale=2 quantize=mxfp4,tiled", "of row 1 is"},
    };
    cb_device *device;
    cli_harness *harness;
    cb_plan *plan;
    assert_ok(cb_device_open(&device, "host"));
    assert_ok(cli_harness_open(&harness, device));
    const cb_plan_options options = {sizeof options, device, .flags = CB_PLAN_OWN_WORKSPACE};
    assert_ok(cb_plan_create(&plan, "wht n=64 scale=2 quantize=mxfp4", &options));
    for (size_t i = 0; i < CB_COUNT(others); i++) {
        char text[64];
        cb_problem problem;
        cli_verdict verdict;
        snprintf(text, sizeof text, "wht n=64 %s", others[i][0]);
        assert_ok(cb_problem_parse(&problem, text, strlen(text)));
        assert_ok(cli_harness_load(harness, &problem, &(cli_trial){.batch = 600}));
        assert_ok(cli_harness_compare(harness, plan, &verdict));
        ck_assert_msg(verdict.passed == !others[i][1], "%s: %s", text, verdict.fault);
        if (others[i][1])
            assert_contains(verdict.fault, others[i][1]);
    }
    cb_plan_destroy(plan);
    cli_harness_close(harness);
    cb_device_close(device);
}
END_TEST

static uint64_t filling(const char *text, double mib)
{
    cb_problem problem;
    assert_ok(cb_problem_parse(&problem, text, strlen(text)));
    return cli_batch_filling(&problem, mib);
}

START_TEST(batches_fill_what_the_layout_allows)
{
    ck_assert_uint_eq(filling("fft n=4096", 512), 16384);
    ck_assert_uint_eq(filling("ntt n=4096 modulus=bn254 ilen=1024 batch=9,4", 1), 8);
    ck_assert_uint_eq(filling("fft n=2^30", 512), 1);
    ck_assert_uint_eq(filling("fft n=64 stride=100 dist=1", 512), 100);
}
END_TEST

void add_tests(TCase *tests)
{
    tcase_add_test(tests, names_each_fault);
    tcase_add_test(tests, names_wrong_codes_and_scales);
    tcase_add_test(tests, batches_fill_what_the_layout_allows);
}
