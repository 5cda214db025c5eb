/* What the harness needs of CUDA, as far as that can be checked with no GPU. */
#include "compiler.h"
#include "cufft.h"
#include "embedded.h"
#include "support.h"

extern const cb_files cli_kernel_files;

START_TEST(the_kernel_compiles_without_spills)
{
    cb_buffer source = {0}, image = {0}, report = {0};
    if (cb_compiler_identity(90, &report) != CB_OK)
        test_skip("NVRTC is missing");
    cb_print(&source, "%s%s", cb_files_find(&cli_kernel_files, "inspect.h")->data,
             cb_files_find(&cli_kernel_files, "inspect.cu")->data);
    assert_ok(cb_compile(source.data, 90, &image, &report));
    cb_usage usage;
    ck_assert(cb_report_usage(&report, "inspect", &usage));
    ck_assert_uint_eq(usage.spill_bytes + usage.stack_bytes, 0);
    cb_buffer_free(&source);
    cb_buffer_free(&image);
    cb_buffer_free(&report);
}
END_TEST

static bool describe(const char *text, cli_cufft_layout *layout)
{
    cb_problem problem;
    assert_ok(cb_problem_parse(&problem, text, strlen(text)));
    return cli_cufft_describe(&problem, &problem.out, layout);
}

START_TEST(layouts_translate_for_cufft)
{
    cli_cufft_layout l;
    ck_assert(describe("fft n=64 dist=1 batch=10", &l) && l.stride == 10 && l.dist == 1);
    ck_assert(describe("fft n=4x8x16 stride=400,40,2 dist=1700", &l));
    ck_assert(l.stride == 2 && l.embed[2] == 20 && l.embed[1] == 10 && l.dist == 1700);
    ck_assert(describe("fft n=8 batch=3,5 dist=45,9", &l) && l.dist == 9);
    ck_assert(!describe("fft n=8 batch=3,5 dist=46,9", &l));
    ck_assert(!describe("fft n=8x8 stride=1,8", &l));
    ck_assert(!describe("fft n=8 stride=-1", &l));
    ck_assert(!describe("fft n=8 out=bitrev", &l));
}
END_TEST

void add_tests(TCase *tests)
{
    tcase_add_test(tests, the_kernel_compiles_without_spills);
    tcase_add_test(tests, layouts_translate_for_cufft);
}
