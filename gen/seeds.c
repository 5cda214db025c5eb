/* Starting points of a search: each count of passes, way to join them, cut of the length, and block shape. */
#include "lowering.h"
#include "search.h"

#include <string.h>

/* The usual shapes come first: if nothing can be built, the first refusal is the one reported. */
static const unsigned STATE_BYTES[] = {128, 256, 64, 32};
static const unsigned THREADS[] = {256, 128, 512, 1024, 64, 32};
/* Global, cluster or L2 after each pass, by the number of passes. */
static const char *const JOINS[][6] = {
    {""}, {"g", "c", "l"}, {"gg", "lg", "gl", "cg", "gc"}, {"ggg", "lgl", "lgg", "ggl"}};

enum { ONE_BLOCK_BYTES = 32 << 10, LEAST_PASS = 8, COLUMN_BYTES = 64 };

static uint64_t largest_tile(const cb_pool *pool)
{
    return pool->profile->limits.block_shared_bytes / cb_value_bytes(pool->problem);
}

static void offer_shapes(cb_pool *pool, cb_mapping *seed)
{
    const unsigned value_bytes = cb_value_bytes(pool->problem);
    const bool small = pool->problem->batch[0] != 0;
    for (size_t s = 0; s < CB_COUNT(STATE_BYTES) - !small; s++)
        for (size_t t = 0; t < CB_COUNT(THREADS) - (small || seed->pass_count == 1 ? 0 : 2); t++) {
            const unsigned values = STATE_BYTES[s] > 2 * value_bytes ? STATE_BYTES[s] / value_bytes : 2;
            if (values * THREADS[t] > largest_tile(pool))
                continue;
            for (cb_pass *pass = seed->passes; pass < seed->passes + seed->pass_count; pass++) {
                pass->wish.values = values;
                pass->wish.tile = values * THREADS[t];
            }
            cb_offer(pool, seed);
        }
}

static void offer_joins(cb_pool *pool, cb_mapping *seed)
{
    if (seed->pass_count > CB_COUNT(JOINS)) {
        offer_shapes(pool, seed);
        return;
    }
    for (const char *const *joins = JOINS[seed->pass_count - 1]; *joins; joins++) {
        for (unsigned p = 0; (*joins)[p]; p++)
            seed->passes[p].residence = (*joins)[p] == 'c'   ? CB_RS_CLUSTER
                                        : (*joins)[p] == 'l' ? CB_RS_L2
                                                             : CB_RS_GLOBAL;
        offer_shapes(pool, seed);
    }
}

/* The length that a pass's own fields fix, or zero. */
static uint64_t given_length(const cb_pass *pass, uint64_t left)
{
    uint64_t length = 1;
    const unsigned count = pass->radix.count > 1 ? pass->radix.count : pass->radix.count * pass->groups;
    for (unsigned g = 0; g < count && length < left; g++)
        length *= cb_list_at(&pass->radix, g);
    return count == 0 ? 0 : length < left ? length : left;
}

/* Cuts what is left from pass `p` on. The first free pass tries every length, and later ones share evenly. */
static void offer_cuts(cb_pool *pool, cb_mapping *seed, unsigned p, uint64_t done, bool vary)
{
    const uint64_t left = cb_stage_length(pool->problem) / done;
    if (p == seed->pass_count) {
        offer_joins(pool, seed);
        return;
    }
    unsigned free_passes = 0;
    uint64_t shared = left, parts[CB_MAX_PASSES];
    for (unsigned q = p; q < seed->pass_count; q++) {
        const uint64_t given = given_length(&pool->given->passes[q], shared);
        free_passes += !given;
        shared /= given ? given : 1;
    }
    uint64_t *length = &seed->passes[p].wish.length;
    *length = given_length(&pool->given->passes[p], left);
    const bool fixed = *length || free_passes == 1;
    if (fixed)
        *length = *length ? *length : shared;
    else if (cb_split(pool->problem, done, shared, free_passes, largest_tile(pool), parts))
        *length = parts[0];
    else
        return;
    const uint64_t even = *length;
    offer_cuts(pool, seed, p + 1, done * even, vary && fixed);
    for (uint64_t tried = LEAST_PASS;
         vary && !fixed && tried * LEAST_PASS <= shared && tried <= largest_tile(pool); tried++)
        if (tried != even && shared % tried == 0 && cb_can_cut(pool->problem, done * tried)) {
            seed->passes[p].wish.length = tried;
            offer_cuts(pool, seed, p + 1, done * tried, false);
            tried += tried / 3; /* lengths with many divisors would give too many */
        }
}

void cb_offer_seeds(cb_pool *pool)
{
    const cb_problem *problem = pool->problem;
    const uint64_t length = cb_stage_length(problem);
    const bool rows = !cb_problem_access(problem, &problem->in).columns &&
                      !cb_problem_access(problem, &problem->out).columns;
    unsigned least = pool->given->pass_count, most = least;
    if (!least) {
        /* From the fewest passes that could hold the length to enough for passes with wide columns. */
        uint64_t parts[CB_MAX_PASSES];
        const uint64_t narrow = largest_tile(pool) * cb_value_bytes(problem) / COLUMN_BYTES / 2;
        for (least = 1;
             least < CB_MAX_PASSES && !cb_split(problem, 1, length, least, largest_tile(pool), parts);)
            least++;
        for (most = least; most < CB_MAX_PASSES && !cb_split(problem, 1, length, most, narrow, parts);)
            most++;
        if (rows && length * cb_value_bytes(problem) <= ONE_BLOCK_BYTES && problem->base == 1)
            most = 1;
        else if (length * cb_value_bytes(problem) >= 16 << 20)
            most++;
    }
    for (unsigned count = least;
         count <= most || (!pool->entries.size && !pool->given->pass_count && count <= most + 2); count++) {
        cb_mapping seed = {.pass_count = count < CB_MAX_PASSES ? count : CB_MAX_PASSES};
        offer_cuts(pool, &seed, 0, 1, count <= 3);
    }
}
