/* Ranks seeds of every structure, then climbs from the best while the model improves. */
#include "family.h"
#include "lowering.h"
#include "model.h"
#include "search.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum { CLIMBS = 4 };

typedef struct entry {
    double seconds;
    uint64_t hash;
    unsigned first_pass, pass_count;
    bool climbed;
} entry;

static uint64_t hash_of(const cb_mapping *mapping)
{
    uint64_t hash = 0;
    for (unsigned p = 0; p < mapping->pass_count; p++)
        for (size_t at = 0; at < offsetof(cb_pass, registers) + sizeof(unsigned); at += sizeof(unsigned)) {
            unsigned word = 0;
            memcpy(&word, (const char *)&mapping->passes[p] + at, sizeof word);
            hash = (hash ^ hash >> 29 ^ word) * 0x9e3779b97f4a7c15 + 1;
        }
    return hash;
}

void cb_offer(cb_pool *pool, const cb_mapping *mapping)
{
    cb_mapping pinned = *mapping;
    for (unsigned p = 0; pool->given && p < pool->given->pass_count; p++)
        cb_pass_overlay(&pinned.passes[p], &pool->given->passes[p]);
    const cb_status status = cb_lower(&pool->schedule, pool->problem, &pinned, pool->profile);
    if (status != CB_OK) {
        if (!pool->refusal)
            snprintf(pool->reason, sizeof pool->reason, "%s", cb_error_message());
        pool->refusal = pool->refusal ? pool->refusal : status;
        return;
    }
    const cb_mapping *complete = &pool->schedule.mapping;
    entry added = {.hash = hash_of(complete),
                   .first_pass = CB_ITEM_COUNT(cb_pass, pool->passes),
                   .pass_count = complete->pass_count};
    for (unsigned i = 0; i < CB_ITEM_COUNT(entry, pool->entries); i++)
        if (CB_ITEMS(entry, pool->entries)[i].hash == added.hash)
            return;
    added.seconds = cb_estimate_seconds(&pool->schedule);
    if (added.seconds == pool->pointless)
        return;
    cb_buffer_append(&pool->passes, complete->passes, complete->pass_count * sizeof(cb_pass));
    if (!pool->passes.failed)
        cb_buffer_append(&pool->entries, &added, sizeof added);
}

/* Ties go to the earlier offer, so the choice does not depend on the sort. */
static int by_time(const void *left, const void *right)
{
    const entry *a = left, *b = right;
    return a->seconds != b->seconds        ? (a->seconds < b->seconds ? -1 : 1)
           : a->first_pass < b->first_pass ? -1
                                           : 1;
}

static unsigned sort(cb_pool *pool)
{
    const unsigned count = CB_ITEM_COUNT(entry, pool->entries);
    if (count)
        qsort(pool->entries.data, count, sizeof(entry), by_time);
    return count;
}

static void unpack(const cb_pool *pool, const entry *from, cb_mapping *mapping)
{
    *mapping = (cb_mapping){.pass_count = from->pass_count};
    memcpy(mapping->passes, CB_ITEMS(cb_pass, pool->passes) + from->first_pass,
           from->pass_count * sizeof(cb_pass));
}

static cb_status deliver(cb_pool *pool, size_t most, cb_candidates *ranked)
{
    CB_TRY(cb_buffer_status(&pool->entries));
    CB_TRY(cb_buffer_status(&pool->passes));
    const size_t found = sort(pool), count = found < most ? found : most;
    *ranked = (cb_candidates){count, calloc(count + 1, sizeof(cb_candidate))};
    if (!ranked->at)
        return cb_out_of_memory();
    for (size_t i = 0; i < count; i++) {
        unpack(pool, &CB_ITEMS(entry, pool->entries)[i], &ranked->at[i].mapping);
        ranked->at[i].seconds = CB_ITEMS(entry, pool->entries)[i].seconds;
    }
    return CB_OK;
}

static cb_pool *new_pool(const cb_problem *problem, const cb_profile *profile, const cb_mapping *given)
{
    cb_pool *pool = calloc(1, sizeof *pool);
    if (pool) {
        pool->problem = problem;
        pool->profile = profile;
        pool->given = given;
    }
    return pool;
}

static cb_status finish(cb_pool *pool, cb_status status)
{
    cb_schedule_free(&pool->schedule);
    cb_buffer_free(&pool->entries);
    cb_buffer_free(&pool->passes);
    free(pool);
    return status;
}

/* Where every pass has its shape and its register cap, the other fields take their defaults. */
static bool is_settled(const cb_mapping *given)
{
    for (const cb_pass *pass = given->passes; pass < given->passes + given->pass_count; pass++)
        if (!pass->radix.count || !pass->groups || !pass->folds.count || !pass->columns || !pass->residence ||
            !pass->registers)
            return false;
    return given->pass_count > 0;
}

static void search(cb_pool *pool)
{
    cb_offer_seeds(pool);
    for (unsigned climb = 0; climb < CLIMBS && sort(pool); climb++) {
        entry *best = CB_ITEMS(entry, pool->entries);
        if (best->climbed)
            break;
        best->climbed = true;
        cb_mapping origin;
        unpack(pool, best, &origin);
        cb_offer_moves(pool, &origin);
    }
}

cb_status cb_rank(const cb_descriptor *request, const cb_profile *profile, size_t most, cb_candidates *ranked)
{
    CB_TRY(cb_check_length(&request->problem));
    if (*request->problem.family)
        return cb_rank_family(request, profile, most, ranked);
    cb_pool *pool = new_pool(&request->problem, profile, &request->mapping);
    if (!pool)
        return cb_out_of_memory();
    if (is_settled(&request->mapping))
        cb_offer(pool, &request->mapping);
    else
        search(pool);
    if (!pool->entries.size && !pool->entries.failed && !pool->passes.failed)
        return finish(pool, pool->refusal
                                ? cb_fail(pool->refusal, "%s", pool->reason)
                                : (cb_status)cb_refuse("Us and Ts: %u passes cannot cover this length",
                                                       request->mapping.pass_count));
    return finish(pool, deliver(pool, most, ranked));
}

cb_status cb_neighbours(const cb_descriptor *point, const cb_profile *profile, cb_candidates *ranked)
{
    cb_pool *pool = new_pool(&point->problem, profile, NULL);
    if (!pool)
        return cb_out_of_memory();
    cb_offer(pool, &point->mapping);
    if (!pool->entries.size)
        return finish(pool, cb_fail(cb_or(pool->refusal, CB_ERROR_MEMORY), "%s", pool->reason));
    const cb_mapping origin = pool->schedule.mapping;
    if (!*point->problem.family) /* a move could leave the family */
        cb_offer_moves(pool, &origin);
    /* The point itself was there only so that no move returns to it. */
    pool->entries.size -= sizeof(entry);
    memmove(pool->entries.data, pool->entries.data + sizeof(entry), pool->entries.size);
    return finish(pool, deliver(pool, SIZE_MAX, ranked));
}
