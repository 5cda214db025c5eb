/* Planning through the public API, on the emulator. */
#include "base/base.h"
#include "cbgen.h"
#include "comma_locale.h"
#include "compile/compile.h"
#include "compile/nvrtc_library.h"
#include "emit/emit.h"
#include "jit/jit.h"
#include "search/search.h"

#include <dlfcn.h>
#include <stdio.h>

static uint64_t misses(void)
{
    cb_cache_counts counts = {.size = sizeof counts};
    assert_ok(cb_cache_count(&counts));
    return counts.misses;
}

static cb_plan *plan_for(const char *text)
{
    cb_plan *plan = NULL;
    setenv("CBGEN_DEVICE", "host", 1);
    assert_ok(cb_plan_create(&plan, text, NULL));
    return plan;
}

/* Runs one transform of eight floats, and destroys the plan. */
static void check_result(cb_plan *plan, const float input[8], const float expected[8])
{
    cb_device *device = NULL;
    float result[8];
    void *in = NULL, *out = NULL;
    assert_ok(cb_device_open(&device, "host"));
    assert_ok(cb_allocate(device, &in, sizeof result));
    assert_ok(cb_allocate(device, &out, sizeof result));
    assert_ok(cb_upload(device, in, input, sizeof result, NULL));
    assert_ok(cb_execute(plan, in, out, 1, NULL));
    assert_ok(cb_download(device, result, out, sizeof result, NULL));
    for (size_t i = 0; i < 8; i++)
        ck_assert_float_eq_tol(result[i], expected[i], 1e-6F);
    cb_free(device, in);
    cb_free(device, out);
    cb_device_close(device);
    cb_plan_destroy(plan);
}

START_TEST(decimal_comma_changes_nothing)
{
    test_private_cache();
    use_comma_locale();
    cb_plan *plan = plan_for("wht n=8 norm=ortho scale=1.5");
    assert_contains(cb_plan_mapping(plan, 1), "scale=1.5");
    const float c = 0.53033009F;
    check_result(plan, (float[8]){0, 1}, (float[]){c, -c, c, -c, c, -c, c, -c});

    const cb_transform transform = {sizeof transform, "fft", .n = {4}, .scale = 0.5, .flags = CB_INVERSE};
    assert_ok(cb_plan_create_for(&plan, &transform, NULL));
    check_result(plan, (float[8]){0, 0, 8}, (float[]){1, 0, 0, 1, -1, 0, 0, -1});
    ck_assert_str_eq(localeconv()->decimal_point, ",");
}
END_TEST

START_TEST(launch_arguments_compile_nothing)
{
    cb_plan *first = plan_for("matrix n=8 m=1,1,1,-1 scale=3");
    const uint64_t before = misses();
    check_result(plan_for("matrix n=8 m=1,0,2,1 scale=2"), (float[8]){1}, (float[]){2, 4, 4, 8, 4, 8, 8, 16});
    ck_assert_uint_eq(misses(), before);
    cb_plan_destroy(first);
}
END_TEST

START_TEST(a_base_matrix_is_not_kept)
{
    static const char base[] = "-++++-++++-++++-";
    static const char *const refused[] = {" size=1", " type=f0", "\npass Us=x", "\npass F=cufftdx"};
    char text[64];
    snprintf(text, sizeof text, "wht n=8 base=%s", base);
    cb_plan *plan = plan_for(text), *other = NULL;
    const cb_transform transform = {sizeof transform, "wht", .n = {8}, .words = strstr(text, "base=")};
    assert_ok(cb_plan_create_for(&other, &transform, NULL));
    cb_plan_destroy(other);
    for (size_t i = 0; i < CB_COUNT(refused); i++) {
        snprintf(text, sizeof text, "wht n=8 base=%s%s", base, refused[i]);
        ck_assert_int_eq(cb_plan_create(&other, text, NULL), CB_ERROR_INPUT);
    }
    const cb_signs *matrix = cb_signs_keep(base, 4);
    ck_assert_uint_eq(matrix->users, 1);
    cb_signs_release(matrix);
    /* This one may get the address of the one that passed. */
    assert_fails(cb_plan_create(&other, "wht n=8 base=++++++++++++++++", NULL), CB_ERROR_INPUT, "orthogonal");
    check_result(plan, (float[8]){1}, (float[]){-1, -1, 1, 1, 1, 1, 1, 1});
}
END_TEST

static const char *const TWINS[][2] = {
    {"fft n=64 ilen=21", "fft n=64 ilen=27"},
    {"conv via=rfft n=256 ilen=101 olen=151", "conv via=rfft n=256 ilen=103 olen=171"},
    {"fft n=1087", "fft n=1091"},
    {"fft n=16 batch=3,5 idist=200,16 odist=80,16", "fft n=16 batch=3,7 idist=200,16 odist=112,16"},
    {"ntt n=16 modulus=97,193", "ntt n=16 modulus=113,241"},
    {"ntt n=16 modulus=97 shift=5", "ntt n=16 modulus=97 shift=7"},
};

START_TEST(plans_share_the_text_of_their_kernels)
{
    cb_buffer text[2] = {{0}};
    cb_profile profile;
    assert_ok(cb_profile_find(&profile, "sm_90"));
    for (size_t i = 0; i < 2; i++) {
        static cb_descriptor request;
        static cb_selected selected;
        cb_recipe recipe = {0};
        assert_ok(cb_descriptor_parse(&request, TWINS[_i][i], strlen(TWINS[_i][i]), NULL));
        assert_ok(cb_select(&request, &profile, 0, &selected));
        request.mapping = selected.mappings[selected.count - 1];
        assert_ok(cb_generate(&request, &profile, NULL, &recipe, &text[i]));
        cb_recipe_free(&recipe);
    }
    ck_assert_msg(!strcmp(strstr(text[0].data, "\n\n"), strstr(text[1].data, "\n\n")), "%s", TWINS[_i][1]);
    cb_buffer_free(&text[0]);
    cb_buffer_free(&text[1]);
}
END_TEST

START_TEST(equal_texts_share_a_compile)
{
    test_private_cache();
    const uint64_t before = misses();
    cb_plan_destroy(plan_for("fft n=64 ilen=21 batch=1"));
    const uint64_t first = misses() - before;
    cb_plan_destroy(plan_for("fft n=64 ilen=27 batch=1"));
    ck_assert_uint_eq(misses() - before - first, first - 1);
}
END_TEST

START_TEST(mapping_is_a_descriptor_and_is_recorded)
{
    setenv("CBGEN_RECORD", test_path("record"), 1);
    cb_plan *chosen = plan_for("wht n=8 batch=1");
    const char *descriptor = cb_plan_mapping(chosen, 1);
    for (int i = 0; i < 2; i++) {
        cb_plan *again = plan_for(descriptor);
        ck_assert_str_eq(cb_plan_mapping(again, 1), descriptor);
        cb_plan_destroy(again);
    }
    cb_buffer expected = {0};
    cb_print(&expected, "wht n=8 batch=1\n\n%s\n", descriptor);
    ck_assert(cb_file_holds(test_path("record"), expected.data, expected.size));
    cb_buffer_free(&expected);
    cb_plan_destroy(chosen);
}
END_TEST

START_TEST(refusals_leave_no_plan)
{
    cb_plan *plan = (cb_plan *)&plan;
    setenv("CBGEN_DEVICE", "host", 1);
    assert_fails(cb_plan_create(&plan, "fft n=0", NULL), CB_ERROR_INPUT, "n");
    ck_assert_ptr_null(plan);
    assert_fails(cb_plan_create(&plan, NULL, NULL), CB_ERROR_INPUT, "null pointer");
    assert_fails(cb_plan_create(NULL, "fft n=4", NULL), CB_ERROR_INPUT, "null pointer");
    assert_fails(cb_plan_create_for(&plan, NULL, NULL), CB_ERROR_INPUT, "null pointer");
    assert_fails(cb_execute(plan, &plan, &plan, 1, NULL), CB_ERROR_INPUT, "null pointer");
}
END_TEST

/* The low byte of the ELF flags, or the next in newer cubins, is the architecture. */
static bool builds_for(const char *arch)
{
    cb_descriptor request;
    cb_profile profile;
    cb_recipe recipes[CB_MAX_RECIPES];
    unsigned count = 0;
    assert_ok(cb_descriptor_parse(&request, "fft n=16 batch=1", 16, NULL));
    assert_ok(cb_profile_find(&profile, arch));
    assert_ok(
        cb_build_recipes(&(cb_build){&request, &profile, .target = profile.limits.arch}, recipes, &count));
    const bool right = memchr(recipes[0].image.data + 48, (int)profile.limits.arch, 2);
    cb_recipes_free(recipes);
    return right;
}

START_TEST(one_cache_serves_two_architectures_without_nvrtc)
{
    const cb_nvrtc *nvrtc = NULL;
    test_private_cache();
    if (!fork())
        _exit(cb_nvrtc_obtain(90, false, &nvrtc) ? 2 : !builds_for("sm_80") || !builds_for("sm_90"));
    int status = -1;
    ck_assert(wait(&status) > 0 && WIFEXITED(status));
    if (WEXITSTATUS(status) == 2)
        test_skip("no NVRTC");
    ck_assert_int_eq(status, 0);
    assert_ok(cb_nvrtc_obtain(90, false, &nvrtc));
    ck_assert(builds_for("sm_90") && builds_for("sm_80"));
    ck_assert_uint_eq(misses(), 0);
    ck_assert_ptr_null(dlopen(nvrtc->path, RTLD_LAZY | RTLD_NOLOAD));
}
END_TEST

static cb_status fork_and_plan(void *outcome, cb_buffer *value)
{
    (void)value;
    cb_plan *plan = NULL;
    if (!fork())
        _exit(cb_plan_create(&plan, "fft n=8", NULL) == CB_OK || !strstr(cb_error_message(), "forked"));
    return wait(outcome) > 0 ? CB_OK : CB_ERROR_INTERNAL;
}

/* The fork comes in the middle of a look-up, as it would from a second thread during a compile. */
START_TEST(a_child_that_cannot_plan_says_so)
{
    int outcome = -1;
    cb_buffer value = {0};
    test_private_cache();
    setenv("CBGEN_DEVICE", "host", 1);
    assert_ok(CB_GUARDED(cb_cache_obtain(&(cb_buffer){"key", .size = 3}, fork_and_plan, &outcome, &value)));
    ck_assert_int_eq(outcome, 0);
    assert_ok(fork_and_plan(&outcome, &value));
    ck_assert_int_eq(WEXITSTATUS(outcome), 1); /* with no call under way, it plans */
    cb_buffer_free(&value);
}
END_TEST

START_TEST(callers_kernel_runs)
{
    static const char source[] = "extern \"C\" __global__ void count(unsigned *n) { atomicAdd(n, 1u); }";
    cb_device *device = NULL;
    cb_kernel *kernel = NULL;
    void *counter = NULL;
    unsigned count = 0;
    assert_ok(cb_device_open(&device, "host"));
    assert_fails(cb_kernel_compile(&kernel, device, source, "other"), CB_ERROR_INPUT, "kernel other");
    assert_ok(cb_kernel_compile(&kernel, device, source, "count"));
    assert_ok(cb_allocate(device, &counter, sizeof count));
    assert_ok(cb_upload(device, counter, &count, sizeof count, NULL));
    cb_grid grid = {sizeof grid, .blocks = 3, .threads = 40, .shared_bytes = 100000};
    assert_ok(cb_kernel_launch(kernel, &grid, (void *[]){&counter}));
    grid.cluster = 2;
    assert_fails(cb_kernel_launch(kernel, &grid, (void *[]){&counter}), CB_ERROR_INPUT, "whole clusters");
    assert_ok(cb_download(device, &count, counter, sizeof count, NULL));
    ck_assert_uint_eq(count, 120);
    cb_free(device, counter);
    cb_kernel_destroy(kernel);
    cb_device_close(device);
}
END_TEST

void add_tests(TCase *tests)
{
    tcase_add_test(tests, decimal_comma_changes_nothing);
    tcase_add_test(tests, launch_arguments_compile_nothing);
    tcase_add_test(tests, a_base_matrix_is_not_kept);
    tcase_add_loop_test(tests, plans_share_the_text_of_their_kernels, 0, CB_COUNT(TWINS));
    tcase_add_test(tests, equal_texts_share_a_compile);
    tcase_add_test(tests, mapping_is_a_descriptor_and_is_recorded);
    tcase_add_test(tests, refusals_leave_no_plan);
    tcase_add_test(tests, one_cache_serves_two_architectures_without_nvrtc);
    tcase_add_test(tests, a_child_that_cannot_plan_says_so);
    tcase_add_test(tests, callers_kernel_runs);
}
