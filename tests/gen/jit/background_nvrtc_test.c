/* A program that ends, or forks, while NVRTC works in the background. */
#include "emit/emit.h"
#include "jit/jit.h"
#include "support.h"

#include <stdlib.h>
#include <sys/wait.h>
#include <unistd.h>

static cb_buffer source, image;
static const cb_interrupt *theirs;
static atomic_uint checks;

static int count_check(void *context, void *reserved)
{
    checks++;
    return theirs->is_due(context, reserved);
}

static void compile_for_ever(cb_job *job, const cb_interrupt *interrupt)
{
    (void)job;
    theirs = interrupt;
    while (!count_check(interrupt->context, NULL))
        cb_compile_cached(source.data, "a test", 90, &(cb_interrupt){count_check, interrupt->context},
                          &image);
}

static cb_job endless = {.run = compile_for_ever};

static void assert_child_succeeds(void)
{
    int status = 0;
    ck_assert_int_gt(wait(&status), 0);
    ck_assert_int_eq(status, 0);
}

static void prepare(void)
{
    setenv("CBGEN_CACHE_MIB", "0", 1);
    if (cb_compiler_identity(90, &image) != CB_OK)
        test_skip(cb_error_message());
    assert_ok(cb_generate_general(CB_F32, &source));
}

START_TEST(exit_stops_a_compile)
{
    prepare();
    if (!fork()) {
        cb_job_start(&endless);
        while (checks < 1U + 3U * (unsigned)_i)
            usleep(1000);
        if (!fork())
            exit(!cb_jobs_end_within(0));
        int status = 0;
        exit(wait(&status) < 0 || status);
    }
    assert_child_succeeds();
}
END_TEST

/* Each child runs NVRTC's destructors. */
START_TEST(children_exit_from_any_point_of_a_compile)
{
    prepare();
    cb_job_start(&endless);
    while (!checks)
        usleep(1000);
    for (int i = 0; i < 25; i++) {
        if (!fork())
            exit(0);
        assert_child_succeeds();
    }
}
END_TEST

void add_tests(TCase *tests)
{
    tcase_add_test(tests, children_exit_from_any_point_of_a_compile);
    tcase_add_loop_test(tests, exit_stops_a_compile, 0, 4);
}
