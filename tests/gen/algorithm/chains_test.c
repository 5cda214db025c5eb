/* What each chain costs in memory and passes. descriptors/suites/sweep.suite checks what they compute. */
#include "emit/emit.h"
#include "search/search.h"
#include "support.h"

#include <stdlib.h>

static cb_recipe recipe_of(const char *text, cb_buffer *source)
{
    static cb_descriptor request;
    cb_profile profile;
    cb_candidates ranked;
    cb_recipe recipe;
    assert_ok(cb_profile_find(&profile, "sm_90"));
    assert_ok(cb_descriptor_parse(&request, text, strlen(text), NULL));
    assert_ok(cb_rank(&request, &profile, 1, &ranked));
    request.mapping = ranked.at[0].mapping;
    free(ranked.at);
    assert_ok(cb_generate(&request, &profile, NULL, &recipe, source));
    return recipe;
}

static const struct {
    const char *problem, *in_mapping;
    double most_workspace; /* in transforms of 8 bytes a point */
    uint64_t points;
} costs[] = {
    {"fft n=181x217x181 batch=1", "chain:", 3, 181UL * 217 * 181},
    {"fft n=227x263x107 batch=1", "chain:", 3, 227UL * 263 * 107},
    {"rfft n=227x263x107 dir=inverse batch=1", "chain:", 1.5, 227UL * 263 * 107},
    {"fft n=257", "chain:rader", 0, 257},
    {"rfft n=683", "entries:1024", 0, 683}, /* padded by half */
    {"fft n=274432 batch=1", "chain:", 1, 274432},
    {"fft n=16777213 batch=1", "pass", 4.1, 16777213},
    {"conv n=4096 via=rfft", "halved", 0, 4096},
};

START_TEST(matrices_of_a_large_order_share_a_kernel)
{
    cb_buffer sources[2] = {0};
    cb_recipe recipes[] = {recipe_of("wht n=11008 type=bf16", &sources[0]),
                           recipe_of("wht n=11008 type=bf16 transpose=yes", &sources[1])};
    ck_assert_str_eq(strstr(sources[0].data, "#define"), strstr(sources[1].data, "#define"));
    ck_assert_mem_ne(recipes[0].tables.data, recipes[1].tables.data, recipes[0].tables.size);
    ck_assert_uint_eq(recipes[0].launch_count, 1);
    for (size_t i = 0; i < CB_COUNT(recipes); i++) {
        cb_recipe_free(&recipes[i]);
        cb_buffer_free(&sources[i]);
    }
}

START_TEST(a_prime_costs_little_memory_and_stores_no_chirp)
{
    cb_buffer source = {0};
    cb_recipe recipe = recipe_of(costs[_i].problem, &source);
    assert_contains(recipe.mapping.data, costs[_i].in_mapping);
    ck_assert_double_le((double)(recipe.work_bytes + recipe.work_bytes_each),
                        costs[_i].most_workspace * 8 * (double)costs[_i].points);
    ck_assert_uint_le(recipe.tables.size, 1 << 20);
    cb_recipe_free(&recipe);
    cb_buffer_free(&source);
}
END_TEST

START_TEST(a_cap_that_no_count_of_blocks_gives_is_stated)
{
    cb_buffer source = {0};
    cb_recipe recipe = recipe_of("fft n=4096\npass Us=4 Ts=3 Td=1 Ub=1 F=regs:88", &source);
    assert_contains(source.data, "__maxnreg__(88)");
    cb_recipe_free(&recipe);
    cb_buffer_free(&source);
}
END_TEST

START_TEST(a_chain_that_the_problem_lacks_is_refused)
{
    static const char text[] = "fft n=64\npass F=chain:rader";
    static cb_descriptor request;
    cb_profile profile;
    cb_candidates ranked;
    assert_ok(cb_profile_find(&profile, "sm_90"));
    assert_ok(cb_descriptor_parse(&request, text, strlen(text), NULL));
    assert_fails(cb_rank(&request, &profile, 1, &ranked), CB_ERROR_INPUT, "no chain:rader");
}
END_TEST

void add_tests(TCase *tests)
{
    tcase_add_test(tests, matrices_of_a_large_order_share_a_kernel);
    tcase_add_loop_test(tests, a_prime_costs_little_memory_and_stores_no_chirp, 0, CB_COUNT(costs));
    tcase_add_test(tests, a_cap_that_no_count_of_blocks_gives_is_stated);
    tcase_add_test(tests, a_chain_that_the_problem_lacks_is_refused);
}
