#include "support.h"

#include <ftw.h>
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>

#define CASE "test"
#define SKIP_MARK "SKIPPED "

enum { FOLDER_BYTES = 512, TIMEOUT_SECONDS = 240 };

static char root[FOLDER_BYTES], folder[FOLDER_BYTES + 16];
static uint64_t state;

/* Check has no skips, so one travels as a marked failure, which `report` recognises. */
void test_skip(const char *reason)
{
    ck_abort_msg(SKIP_MARK "%s", reason);
    abort();
}

void test_seed(uint64_t stream)
{
    const char *seed = getenv("CBGEN_TEST_SEED");
    state = (seed ? strtoull(seed, NULL, 0) : 1) + (stream << 32);
}

/* SplitMix64. */
uint64_t test_random(void)
{
    uint64_t z = state += 0x9e3779b97f4a7c15;
    z = (z ^ z >> 30) * 0xbf58476d1ce4e5b9;
    z = (z ^ z >> 27) * 0x94d049bb133111eb;
    return z ^ z >> 31;
}

uint64_t test_random_below(uint64_t bound)
{
    return test_random() % bound;
}

double test_random_real(void)
{
    return (double)(test_random() >> 11) * 0x1p-52 - 1;
}

const char *test_folder(void)
{
    if (!*folder) {
        snprintf(folder, sizeof folder, "%s/XXXXXX", root);
        ck_assert_ptr_nonnull(mkdtemp(folder));
    }
    return folder;
}

const char *test_path(const char *name)
{
    static char paths[8][PATH_MAX];
    static unsigned next;
    char *path = paths[next++ % 8];
    snprintf(path, PATH_MAX, "%s/%s", test_folder(), name);
    return path;
}

const char *test_private_cache(void)
{
    setenv("CBGEN_CACHE", test_path("cache"), 1);
    return getenv("CBGEN_CACHE");
}

static void start_test(void)
{
    *folder = 0;
    test_seed(0);
}

static bool make_root(void)
{
    const char *temporary = getenv("TMPDIR"), *shared = getenv("CBGEN_TEST_CACHE");
    char cache[PATH_MAX];
    snprintf(root, sizeof root, "%s/cbgen-test-XXXXXX", temporary ? temporary : "/tmp");
    if (!mkdtemp(root))
        return false;
    snprintf(cache, sizeof cache, "%s/cache", root);
    setenv("CBGEN_CACHE", shared ? shared : cache, 1);
    /* The user's tuned mappings and settings must not change a result. */
    setenv("CBGEN_DATA", root, 1);
    unsetenv("CBGEN_RECORD");
    unsetenv("CBGEN_DEVICE");
    return true;
}

static int remove_entry(const char *path, const struct stat *status, int kind, struct FTW *place)
{
    (void)status, (void)kind, (void)place;
    remove(path);
    return 0;
}

/* Turns a line of Check's log, "file:line:P:case:name:index: message", into one of TAP. Returns whether the
 * test failed. */
static bool report(int number, const char *line, const char *test)
{
    const char *skip = strstr(test, SKIP_MARK), *name = test + strlen(":P:" CASE ":");
    const bool failed = test[1] != 'P' && !skip;
    printf("%sok %d - %.*s", failed ? "not " : "", number, (int)strcspn(name, " ") - 1, name);
    if (skip)
        printf(" # SKIP %s", skip + strlen(SKIP_MARK));
    else
        printf("\n");
    if (failed)
        fputs(line, stderr);
    return failed;
}

/* The log is the only place where Check gives the names of tests. */
static bool report_all(const char *path, int count)
{
    FILE *log = fopen(path, "r");
    char line[8192];
    int number = 0;
    bool failed = false;
    printf("1..%d\n", count);
    while (log && fgets(line, sizeof line, log)) {
        const char *test = strstr(line, ":" CASE ":");
        if (test && test - line >= 2)
            failed |= report(++number, line, test - 2);
        else if (number)
            fputs(strncmp(line, "Results for", 11) == 0 || strstr(line, "%: Checks:") ? "" : line, stderr);
    }
    if (log)
        fclose(log);
    return failed || number != count;
}

int main(void)
{
    if (!make_root()) {
        perror(root);
        return 1;
    }
    Suite *suite = suite_create("cbgen");
    TCase *tests = tcase_create(CASE);
    tcase_set_timeout(tests, TIMEOUT_SECONDS);
    tcase_add_checked_fixture(tests, start_test, NULL);
    add_tests(tests);
    suite_add_tcase(suite, tests);

    char log[PATH_MAX];
    snprintf(log, sizeof log, "%s/log", root);
    SRunner *runner = srunner_create(suite);
    srunner_set_log(runner, log);
    srunner_run_all(runner, CK_SILENT);
    const bool failed = report_all(log, srunner_ntests_run(runner));

    srunner_free(runner);
    nftw(root, remove_entry, 16, FTW_DEPTH | FTW_PHYS);
    return failed;
}
