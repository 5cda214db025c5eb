/* What the model chooses, against what measurements on an H100 showed to matter. */
#include "emit/emit.h"
#include "search/climb.h"
#include "search/pool.h"
#include "search/search.h"
#include "support.h"

#include "base/base.h"

#include <stdlib.h>

static cb_descriptor request;
static cb_profile profile;
static cb_chain chain;
static cb_schedule schedule;

static void read_request(const char *text, const char *architecture)
{
    assert_ok(cb_profile_find(&profile, architecture));
    assert_ok(cb_descriptor_parse(&request, text, strlen(text), NULL));
}

static void lower(const cb_mapping *mapping)
{
    const cb_choice choice = cb_choice_of(mapping);
    assert_ok(cb_rewrite(&chain, &request.problem, &choice));
    assert_ok(cb_lower(&schedule, &chain, chain.segments, mapping, &profile));
}

static void choose(const char *text, const char *architecture)
{
    cb_candidates ranked;
    read_request(text, architecture);
    assert_ok(cb_rank(&request, &profile, 1, &ranked));
    lower(&ranked.at[0].mapping);
    free(ranked.at);
}

static const struct {
    const char *problem, *architecture;
    unsigned launches;
    cb_residence join; /* of the first */
} structures[] = {
    {"fft n=2^12", "sm_90", 1, CB_RS_GLOBAL},
    {"fft n=2^16", "sm_90", 1, CB_RS_CLUSTER},
    {"fft n=2^16 dir=inverse place=in", "sm_90", 1, CB_RS_CLUSTER},
    {"fft n=2^16", "sm_80", 1, CB_RS_L2},
    {"fft n=2^20", "sm_90", 1, CB_RS_L2},
    {"wht n=2^20", "sm_90", 1, CB_RS_L2},
    {"fft n=2^26", "sm_90", 2, CB_RS_CLUSTER},
};

START_TEST(crosses_dram_as_seldom_as_it_can)
{
    choose(structures[_i].problem, structures[_i].architecture);
    ck_assert_uint_eq(schedule.kernel_count, structures[_i].launches);
    ck_assert_uint_eq(schedule.kernels[0].join, structures[_i].join);
}
END_TEST

START_TEST(keeps_registers_and_tables_within_bounds)
{
    static const char *const problems[] = {"matrix n=2^12 m=1,0.25,-0.5,1", "wht n=2^14 type=bf16",
                                           "ntt n=2^14 modulus=576460756061519873",
                                           "ntt n=2^26 modulus=goldilocks out=bitrev"};
    choose(problems[_i], "sm_90");
    ck_assert_uint_le(schedule.table_bytes, 48 << 20);
    for (unsigned k = 0; k < schedule.kernel_count; k++)
        ck_assert(!cb_estimate_kernel(&schedule, &schedule.kernels[k]).may_spill);
}
END_TEST

START_TEST(spreads_one_transform_over_more_threads)
{
    choose("fft n=2^14", "sm_90");
    const unsigned values = schedule.kernels[0].values;
    choose("fft n=2^14 batch=1", "sm_90");
    ck_assert_uint_lt(schedule.kernels[0].values, values);
    ck_assert_double_gt(cb_estimate_kernel(&schedule, schedule.kernels).blocks, 1);
}
END_TEST

/* 4608 is 18·16·16, and no radix up to 16 gives three groups. */
START_TEST(a_slightly_larger_radix_saves_a_handoff)
{
    choose("fft n=4608", "sm_90");
    ck_assert_uint_eq(schedule.mapping.passes[0].groups, 3);
}
END_TEST

/* Measured on an H100 80GB HBM3; the single transform in a queue of launches. */
static const struct {
    const char *descriptor;
    double microseconds;
} timed[] = {
    {"fft n=2^12\npass Us=4 Ts=3 Td=1 Ub=1 F=regs:80", 362},
    {"fft n=2^12 batch=1\npass Us=4 Ts=3 Td=1 Ub=1 F=regs:80", 3.9},
    {"fft n=2^16\npass Us=4 Ts=2 Td=1 Ub=16 Rs=cluster Rb=l2 F=regs:64\npass Us=4 Ts=2 Td=1 Ub=16", 364},
    {"fft n=2^18\npass Us=5,4 Ts=2 Td=1,2 Ub=16 Rs=l2 L=lag:8192 F=regs:128\npass Us=5,4 Ts=2 Td=1,2 Ub=16",
     500},
    {"ntt n=2^12 modulus=576460756061519873 out=bitrev\npass Us=4 Ts=3 Td=1 Ub=1 F=regs:80", 433},
};

START_TEST(estimates_are_near_measurements)
{
    read_request(timed[_i].descriptor, "sm_90");
    lower(&request.mapping);
    ck_assert_double_eq_tol(cb_estimate_seconds(&schedule) * 1e6 / timed[_i].microseconds, 1, 0.15);
}
END_TEST

START_TEST(a_survey_starts_with_the_choice_and_then_varies)
{
    enum { COUNT = 12 };
    cb_candidates survey;
    choose("fft n=2^17", "sm_90");
    assert_ok(cb_survey(&request, &profile, COUNT, &survey));
    ck_assert_uint_eq(survey.count, COUNT);
    ck_assert_double_eq(survey.at[0].seconds, cb_estimate_seconds(&schedule));
    unsigned joins = 0;
    for (size_t i = 0; i < COUNT; i++)
        joins |= 1U << survey.at[i].mapping.passes[0].residence;
    ck_assert_uint_eq(joins & (1U << CB_RS_CLUSTER | 1U << CB_RS_L2), 1U << CB_RS_CLUSTER | 1U << CB_RS_L2);
    free(survey.at);
}
END_TEST

/* The cap of the mapping that a cliff leads to, or zero. */
static unsigned cap_beyond_cliff(const char *text)
{
    static cb_pool pool;
    read_request(text, "sm_90");
    lower(&request.mapping);
    pool.chain = &chain;
    pool.segment = chain.segments;
    pool.profile = &profile;
    pool.entries.size = pool.passes.size = 0;
    cb_mapping origin;
    cb_mapping_of(&schedule, &origin);
    cb_offer_cliffs(&pool, &origin);
    return pool.passes.size ? CB_ITEMS(cb_pass, pool.passes)->registers : 0;
}

START_TEST(a_near_cliff_offers_its_other_side)
{
    ck_assert_uint_eq(cap_beyond_cliff("wht n=2^14\npass Us=6,4,4 Ts=3 Td=1,4,4 Ub=1 F=regs:128"), 80);
    ck_assert_uint_eq(cap_beyond_cliff("fft n=2^14\npass Us=5,4,5 Ts=3 Td=1,2,1 Ub=1 F=regs:128"), 0);
}
END_TEST

START_TEST(explains_the_runners_up)
{
    cb_buffer text = {0};
    read_request("fft n=2^15", "sm_90");
    assert_ok(cb_explain_candidates(&request, &profile, &text));
    const char *last = strstr(text.data, "# Candidate 4");
    ck_assert_ptr_nonnull(last);
    assert_contains(last, "resident: ");
    assert_contains(last, "cliffs: ");
    cb_buffer_free(&text);
}
END_TEST

START_TEST(estimates_a_kernel_that_stores_nothing)
{
    choose("fft n=1024 reduce=Sum", "sm_90");
    ck_assert(cb_estimate_seconds(&schedule) > 0);
}
END_TEST

void add_tests(TCase *tests)
{
    tcase_add_loop_test(tests, crosses_dram_as_seldom_as_it_can, 0, CB_COUNT(structures));
    tcase_add_loop_test(tests, keeps_registers_and_tables_within_bounds, 0, 4);
    tcase_add_test(tests, spreads_one_transform_over_more_threads);
    tcase_add_test(tests, a_slightly_larger_radix_saves_a_handoff);
    tcase_add_loop_test(tests, estimates_are_near_measurements, 0, CB_COUNT(timed));
    tcase_add_test(tests, a_survey_starts_with_the_choice_and_then_varies);
    tcase_add_test(tests, a_near_cliff_offers_its_other_side);
    tcase_add_test(tests, explains_the_runners_up);
    tcase_add_test(tests, estimates_a_kernel_that_stores_nothing);
}
