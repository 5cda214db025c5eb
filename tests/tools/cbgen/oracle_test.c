/* The references of `cbgen verify` accept what FFTW and GMP compute, and see one wrong output anywhere. */
#include "base/base.h"
#include "check/oracle.h"
#include "check/reference.h"
#include "support.h"
#include "truth.h"

#include <math.h>

static const char *const problems[] = {
    "fft n=1",
    "fft n=512",
    "fft n=1024 type=f64 dir=inverse",
    "fft n=256 type=f64 norm=ortho scale=-3 in=bitrev ilen=64",
    "fft n=512 out=bitrev norm=forward",
    "fft n=1155 type=f64",
    "fft n=211",
    "fft n=6x40x4 type=f64 dir=inverse",
    "wht n=512 dir=inverse",
    "wht n=256 type=i32 out=bitrev",
    "wht n=256 modulus=998244353 dir=inverse",
    "zeta n=256 type=u64",
    "zeta n=16x16 type=u32 sets=superset dir=inverse",
    "zeta n=512 type=f64",
    "matrix n=256 m=1,0.25,-0.5,1",
    "matrix n=8 type=f64 dir=inverse m=1,2,3,4,0,1,1,0,0.5,-1,2,0.25",
    "ntt n=256 modulus=998244353,469762049 out=bitrev",
    "ntt n=256 modulus=goldilocks shift=7 ilen=64",
    "ntt n=384 modulus=goldilocks shift=7 dir=inverse",
    "ntt n=256 modulus=0xffffffffffc0001 wrap=negacyclic in=bitrev dir=inverse",
    "ntt n=256 modulus=3329 root=17 wrap=negacyclic stages=7 out=bitrev",
    "ntt n=256 modulus=babybear stages=5 shift=3 dir=inverse",
    "ntt n=128 modulus=bn254 shift=5 norm=forward",
    "ntt n=128 modulus=bls12-381 wrap=negacyclic dir=inverse",
    "fft n=1009 type=f64 dir=inverse",
    "fft n=2x302x3 type=f64",
    "fft n=40x6 ilen=3x5",
    "fft n=12x20 ilen=5x7 olen=9x4 type=f64",
    "ntt n=128 modulus=babybear shift=3 dir=inverse olen=50",
    "rfft n=256 ilen=100",
    "rfft n=6x5x9 type=f64 norm=ortho",
    "rfft n=157 dir=inverse olen=100",
    "rfft n=6x5x8 type=f64 dir=inverse",
    "conv n=96 ilen=40 olen=70 scale=2",
    "conv n=64 type=f64 correlate=yes filter=each norm=none",
    "conv n=64 via=rfft correlate=yes",
    "conv n=45 via=rfft type=f64 filter=each",
    "conv n=64 via=ntt modulus=998244353,469762049 wrap=negacyclic",
    "conv n=32 via=ntt modulus=998244353,469762049 filter=each ilen=9 olen=20",
    "conv n=16 via=ntt modulus=bn254",
    "conv n=64 via=wht",
    "conv n=64 via=wht type=i32 norm=none",
    "conv n=32 via=zeta type=u64",
    "conv n=32 via=zeta modulus=998244353 sets=superset",
};

enum { BATCH = 3, SHORT_WHOLE = 64, DAMAGES = 12 };

typedef struct bench {
    truth t;
    cb_device *device;
    cli_inspector inspector;
    cli_memory in, out, filter;
} bench;

static cli_verdict consult(bench *b, uint64_t whole)
{
    const cb_problem *problem = &b->t.problem;
    cli_view in = cli_view_of(problem, &problem->in, BATCH), out = cli_view_of(problem, &problem->out, BATCH);
    assert_ok(cli_reserve(b->device, &b->in, b->t.in_bytes));
    assert_ok(cli_reserve(b->device, &b->out, b->t.out_bytes));
    assert_ok(cb_upload(b->device, in.data = b->in.data, b->t.in, b->t.in_bytes, NULL));
    assert_ok(cb_upload(b->device, out.data = b->out.data, b->t.out, b->t.out_bytes, NULL));
    cli_view filter = cli_filter_view(problem, BATCH);
    assert_ok(cli_reserve(b->device, &b->filter, b->t.filter_bytes));
    assert_ok(cb_upload(b->device, filter.data = b->filter.data, b->t.filter, b->t.filter_bytes, NULL));
    const cli_question question = {
        problem, &in, &out, BATCH, whole, false, cli_accuracy_bound(problem, 1), .filter = &filter};
    cli_verdict verdict;
    assert_ok(cli_consult(&b->inspector, &question, &verdict));
    return verdict;
}

/* Flips the sign of a real number, or the lowest bit of an integer. */
static void damage(truth *t, size_t element)
{
    const size_t bytes = cb_side_bytes(&t->problem, &t->problem.out);
    const bool real = cb_type_is_float(t->problem.out.type);
    const size_t first_part =
        t->problem.hermitian && !t->problem.out.real ? bytes / 2 : bytes; /* the other may be 0 */
    ((unsigned char *)t->out)[element * bytes + (real ? first_part - 1 : 0)] ^= real ? 0x80 : 1;
}

START_TEST(accepts_the_truth_and_nothing_else)
{
    bench b = {0};
    test_seed((uint64_t)_i);
    truth_make(&b.t, problems[_i], BATCH);
    assert_ok(cb_device_open(&b.device, "host"));
    assert_ok(cli_inspector_open(&b.inspector, b.device));
    const double rounding = truth_error(&b.t, b.t.out);

    cli_verdict verdict = consult(&b, CLI_WHOLE_POINTS);
    ck_assert_msg(verdict.passed, "%s: %s", problems[_i], verdict.fault);
    /* Others have another bound, or another measure, or a rounded filter. */
    const cb_problem *problem = &b.t.problem;
    const uint64_t length = cb_problem_length(problem);
    const bool usual = !problem->convolves && cb_side_length(&problem->out) == length && length > 1 &&
                       cli_largest_prime_factor(length) < 64;
    if (usual)
        ck_assert_double_eq_tol(verdict.error, rounding, 0.002);
    verdict = consult(&b, SHORT_WHOLE);
    ck_assert_msg(verdict.passed, "%s, projected: %s", problems[_i], verdict.fault);
    ck_assert_double_le(verdict.error, usual ? 2 * rounding : 0.2);

    for (int i = 0; i < DAMAGES; i++) {
        const size_t element = test_random_below(BATCH * cb_side_length(&problem->out));
        damage(&b.t, element);
        verdict = consult(&b, i ? SHORT_WHOLE : CLI_WHOLE_POINTS);
        ck_assert_msg(!verdict.passed && verdict.error > 1, "%s: missed output %zu", problems[_i], element);
        damage(&b.t, element);
    }
    cb_free(b.device, b.in.data);
    cb_free(b.device, b.out.data);
    cb_free(b.device, b.filter.data);
    cli_inspector_close(&b.inspector);
    cb_device_close(b.device);
    truth_free(&b.t);
}
END_TEST

static double bound_of(const char *text, unsigned passes)
{
    cb_problem problem;
    assert_ok(cb_problem_parse(&problem, text, strlen(text)));
    return cli_accuracy_bound(&problem, passes);
}

START_TEST(bounds_follow_the_documentation)
{
    ck_assert_double_eq(bound_of("fft n=2^16", 2), 0x1p-21);
    ck_assert_double_eq(bound_of("wht n=2^16 type=f64", 1), 0x1p-50);
    ck_assert_double_eq(bound_of("fft n=2^16 type=f16", 2), 0x1p-21 + 0x1p-10);
    ck_assert_double_eq(bound_of("wht n=16 itype=bf16 otype=f32", 1), 0x1p-22);
    ck_assert_double_eq(bound_of("fft n=254", 1), 0x1p-22 * sqrt(log2(254)));
    ck_assert_double_eq(bound_of("fft n=61", 1), 0x1p-23 * sqrt(log2(61)));
    ck_assert_double_eq(bound_of("conv n=2^16 type=f16", 2), 0x1p-20 + 3 * 0x1p-11);
    ck_assert_double_eq(bound_of("zeta n=16 type=u32", 1), 0);
}
END_TEST

START_TEST(halves_decode)
{
    ck_assert_double_eq(cli_decode(CLI_F16, 0xc100), -2.5);
    ck_assert_double_eq(cli_decode(CLI_F16, 0x7bff), 65504);
    ck_assert_double_eq(cli_decode(CLI_F16, 0x0001), 0x1p-24);
    ck_assert(isinf(cli_decode(CLI_F16, 0x7c00)) && isnan(cli_decode(CLI_F16, 0xffff)));
    ck_assert_double_eq(cli_decode(CLI_BF16, 0x3fc0), 1.5);
}
END_TEST

void add_tests(TCase *tests)
{
    tcase_add_loop_test(tests, accepts_the_truth_and_nothing_else, 0, CB_COUNT(problems));
    tcase_add_test(tests, bounds_follow_the_documentation);
    tcase_add_test(tests, halves_decode);
}
