/* What every test program shares. It defines add_tests, and the support's main runs them, each in a process
 * of its own, and reports in TAP. SOURCE_ROOT and BUILD_ROOT name the two trees. */
#ifndef CB_SUPPORT_H
#define CB_SUPPORT_H

#include "cbrun.h"

#include <check.h>
#include <stdbool.h>
#include <string.h>

/* Calls tcase_add_test or tcase_add_loop_test for each test of the program. */
void add_tests(TCase *tests);

/* Ends the running test, which is reported as skipped. */
_Noreturn void test_skip(const char *reason);

/* Every test starts from the same seed, which CBGEN_TEST_SEED changes. Loop tests reseed with their index. */
void test_seed(uint64_t stream);
uint64_t test_random(void);
uint64_t test_random_below(uint64_t bound);
double test_random_real(void); /* in [-1, 1) */

/* An empty folder for the running test, removed afterwards. CBGEN_CACHE points elsewhere, at a cache that all
 * tests share: the folder CBGEN_TEST_CACHE, or else one that lasts as long as the program. */
const char *test_folder(void);
/* `name` in that folder. The last eight results stay valid. */
const char *test_path(const char *name);
/* Gives the running test an empty cache of its own, and returns its path. */
const char *test_private_cache(void);

#define assert_ok(call) ck_assert_msg((call) == CB_OK, "%s: %s", #call, cb_error_message())
#define assert_contains(text, part) ck_assert_msg(strstr(text, part), "'%s' lacks '%s'", text, part)
/* The call returns that status, with a message that contains `part`. */
#define assert_fails(call, status, part)           \
    do {                                           \
        ck_assert_int_eq(call, status);            \
        assert_contains(cb_error_message(), part); \
    } while (0)

#endif
