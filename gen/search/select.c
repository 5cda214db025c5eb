#include "select.h"

#include "base/base.h"
#include "choose.h"
#include "compile/compile.h"
#include "mapping/mapping.h"
#include "steady.h"
#include "tuned.h"

#include <inttypes.h>
#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

extern const cb_files cb_tuned_files;

/* From this much data on, the mapping for a full GPU runs whatever the model says. */
static const double filling_bytes = 16 << 20;
/* A second mapping costs a compile, so it must gain this much. A short transform should plan quickly, and its
 * launch outweighs a small gain. */
static const double worthwhile = 1.03, worthwhile_when_short = 1.4;
static const uint64_t short_length = 4096;

/* A question to the model, whose answer is cached. */
typedef struct question {
    const cb_problem *problem;
    const cb_profile *profile;
    const cb_mapping *mappings;
    unsigned count;
} question;

static bool same_fields(const cb_mapping *a, const cb_mapping *b)
{
    cb_buffer x = {0};
    cb_buffer y = {0};
    cb_mapping_print_fields(&x, a);
    cb_mapping_print_fields(&y, b);
    const bool same = x.size && x.size == y.size && memcmp(x.data, y.data, x.size) == 0;
    cb_buffer_free(&x);
    cb_buffer_free(&y);
    return same;
}

/* Puts items at the start of the note, and drops whole items from its end to make room. */
static void annotate(cb_mapping *mapping, const char *items)
{
    char joined[2 * CB_NOTE_BYTES];
    snprintf(joined, sizeof joined, "%s%s%s", items, *items && *mapping->note ? "," : "", mapping->note);
    size_t size = strlen(joined);
    while (size >= CB_NOTE_BYTES || (size && joined[size] && joined[size] != ','))
        size--;
    memcpy(mapping->note, joined, size);
    mapping->note[size] = 0;
}

static cb_status best_at(const question *asked, unsigned index, uint64_t batch, cb_candidate *best)
{
    cb_descriptor request = {.problem = *asked->problem, .mapping = asked->mappings[index]};
    request.problem.batch[0] = batch;
    request.rough_batch = request.problem.batch_rank > 1;
    cb_candidates ranked = {0};
    CB_TRY(cb_rank(&request, asked->profile, 1, &ranked));
    *best = ranked.at[0];
    free(ranked.at);
    return CB_OK;
}

static cb_status answer_completion(void *context, cb_buffer *value)
{
    const question *asked = context;
    cb_candidate best;
    CB_TRY(best_at(asked, 0, asked->problem->batch[0], &best));
    cb_buffer_append(value, &best, sizeof best);
    return cb_buffer_status(value);
}

/* The second mapping's time over the first's. */
static cb_status gain_at(const question *asked, uint64_t batch, double *gain)
{
    cb_candidate small;
    cb_candidate full;
    CB_TRY(best_at(asked, 0, batch, &small));
    CB_TRY(best_at(asked, 1, batch, &full));
    *gain = full.seconds / small.seconds;
    return CB_OK;
}

/* The least power of two at which the first mapping, for small batches, no longer pays. */
static cb_status answer_crossover(void *context, cb_buffer *value)
{
    const question *asked = context;
    unsigned low = 0;
    unsigned high = (unsigned)fmax(1, ceil(log2(filling_bytes / cb_batch_unit_bytes(asked->problem))));
    double gain = INFINITY;
    if (cb_problem_length(asked->problem) <= short_length)
        CB_TRY(gain_at(asked, 1, &gain));
    high = gain <= worthwhile_when_short ? 0 : high;
    while (low < high) {
        const unsigned middle = (low + high) / 2;
        CB_TRY(gain_at(asked, 1ULL << middle, &gain));
        if (gain <= worthwhile)
            high = middle;
        else
            low = middle + 1;
    }
    const uint64_t batch = 1ULL << low;
    cb_buffer_append(value, &batch, sizeof batch);
    return cb_buffer_status(value);
}

/* The key holds the sources' hash, so an answer can be stored as the bytes of its struct. */
static cb_status ask(question asked, cb_status (*answer)(void *, cb_buffer *), void *result, size_t bytes)
{
    const uint64_t *batch = asked.problem->batch;
    cb_buffer key = {0};
    cb_buffer value = {0};
    cb_print(&key, "model %s %zu %" PRIu64 " %" PRIu64 " %" PRIu64 "\n", cb_source_hash, bytes, batch[0],
             batch[1], batch[2]);
    cb_profile_print(&key, asked.profile);
    cb_problem_print_shape(&key, asked.problem);
    for (unsigned i = 0; i < asked.count; i++) {
        cb_print(&key, "\n");
        cb_mapping_print_fields(&key, &asked.mappings[i]);
    }
    cb_status status = cb_buffer_status(&key);
    if (status == CB_OK)
        status = cb_cache_obtain(&key, answer, &asked, &value);
    if (status == CB_OK && value.size != bytes)
        status = cb_fail(CB_ERROR_INTERNAL, "a cached choice has the wrong size: clear the cache");
    if (status == CB_OK)
        memcpy(result, value.data, bytes);
    cb_buffer_free(&key);
    cb_buffer_free(&value);
    return status;
}

static cb_status complete(const cb_problem *problem, const cb_profile *profile, const cb_mapping *partial,
                          cb_selection selection, cb_mapping *mapping)
{
    cb_candidate best;
    CB_TRY(ask((question){problem, profile, partial, 1}, answer_completion, &best, sizeof best));
    if (selection == CB_Q_TUNED && best.oversized)
        return cb_refuse("the mapping takes too large a workspace");
    *mapping = best.mapping;
    mapping->selection = selection;
    memcpy(mapping->note, partial->note, sizeof mapping->note);
    return CB_OK;
}

typedef struct lookup {
    const cb_problem *problem;
    const cb_profile *profile;
    char stale[CB_NOTE_BYTES / 4]; /* a note's item on the first entry that could not be built */
} lookup;

static void credit(cb_mapping *mapping, const cb_problem *tuned, bool borrowed, const char *source)
{
    char items[CB_NOTE_BYTES];
    snprintf(items, sizeof items, "from:%s,batch:%" PRIu64, source, tuned->batch[0]);
    annotate(mapping, items);
    snprintf(items, sizeof items, "borrowed:%s.%s", cb_operator_name(tuned->op),
             cb_type_name(tuned->in.type));
    annotate(mapping, borrowed ? items : "");
}

static cb_status look_in(lookup *wanted, cb_span text, const char *file, const char *source,
                         cb_mapping *mapping)
{
    cb_tuned_matches matches;
    CB_TRY(cb_tuned_search(text, file, wanted->problem, wanted->profile, &matches));
    for (unsigned i = 0; i < matches.count; i++) {
        const cb_tuned_match *match = &matches.at[i];
        cb_descriptor entry;
        CB_TRY(cb_tuned_parse(&entry, match, file));
        const cb_status status =
            complete(wanted->problem, wanted->profile, &entry.mapping, CB_Q_TUNED, mapping);
        if (status == CB_OK)
            credit(mapping, &entry.problem, match->borrowed, source);
        cb_problem_release(&entry.problem);
        if (status != CB_ERROR_INPUT)
            return status;
        if (!match->borrowed && !*wanted->stale)
            snprintf(wanted->stale, sizeof wanted->stale, "stale:%s.line%u", source, match->line);
    }
    return CB_ERROR_NOT_FOUND;
}

static cb_status look_in_file(lookup *wanted, const char *file, cb_mapping *mapping)
{
    cb_buffer path = {0};
    cb_buffer text = {0};
    cb_status status = file ? CB_OK : cb_tuned_path(&path, wanted->profile->limits.arch);
    file = file ? file : path.data;
    if (status == CB_OK)
        status = cb_data_read(file, &text);
    if (status == CB_OK)
        status = look_in(wanted, (cb_span){text.data, text.size}, file, "user", mapping);
    cb_buffer_free(&path);
    cb_buffer_free(&text);
    return status;
}

cb_status cb_select_tuned(const cb_problem *problem, const cb_profile *profile, const char *file,
                          cb_mapping *mapping)
{
    lookup wanted = {.problem = problem, .profile = profile};
    char name[sizeof "sm_4294967295.tuned"];
    snprintf(name, sizeof name, "sm_%" PRIu32 ".tuned", profile->limits.arch);
    const cb_file *shipped = cb_files_find(&cb_tuned_files, name);
    cb_status status = look_in_file(&wanted, file, mapping);
    if (status == CB_ERROR_NOT_FOUND && shipped)
        status = look_in(&wanted, (cb_span){shipped->data, shipped->size}, name, "shipped", mapping);
    if (status != CB_OK)
        *mapping = (cb_mapping){0};
    annotate(mapping, wanted.stale);
    if (status == CB_ERROR_NOT_FOUND)
        cb_set_error("no tuned mapping for this problem and batch on sm_%" PRIu32 "%s%s: run `cbgen tune`",
                     profile->limits.arch, *wanted.stale ? " can be built; " : "", wanted.stale);
    return status;
}

static cb_status select_given(const cb_descriptor *request, const cb_profile *profile, uint64_t flags,
                              cb_mapping *mapping)
{
    const cb_mapping *given = &request->mapping;
    CB_TRY(complete(&request->problem, profile, given, CB_Q_GIVEN, mapping));
    cb_mapping spread = *given;
    for (cb_pass *pass = spread.passes; pass < spread.passes + spread.pass_count; pass++)
        if (pass->folds.count == 1 && pass->groups)
            CB_TRY(cb_spread_list("Td", &pass->folds, pass->groups, 1));
    const bool whole = same_fields(&spread, mapping);
    if (!whole && flags & CB_PLAN_TUNED_ONLY)
        return cb_fail(CB_ERROR_NOT_FOUND, "a tuned mapping was demanded, but the descriptor leaves fields "
                                           "to the model");
    if (given->selection == CB_Q_TUNED || given->selection == CB_Q_MODEL) {
        if (whole)
            mapping->selection = given->selection;
        else
            mapping->note[0] = 0;
    }
    return CB_OK;
}

static cb_status select_best(const cb_problem *problem, const cb_profile *profile, uint64_t flags,
                             cb_mapping *mapping)
{
    *mapping = (cb_mapping){0};
    if (!(flags & CB_PLAN_MODEL_ONLY)) {
        const cb_status status = cb_select_tuned(problem, profile, NULL, mapping);
        if (status != CB_ERROR_NOT_FOUND || flags & CB_PLAN_TUNED_ONLY)
            return status;
    }
    const cb_mapping only_note = *mapping;
    return complete(problem, profile, &only_note, CB_Q_MODEL, mapping);
}

static cb_status select_one(const cb_descriptor *request, const cb_profile *profile, uint64_t flags,
                            cb_mapping *mapping)
{
    const cb_problem *problem = &request->problem;
    if (request->mapping.pass_count)
        return select_given(request, profile, flags, mapping);
    CB_TRY(select_best(problem, profile, flags, mapping));
    if (!cb_has_steady_order(problem))
        return CB_OK;
    cb_mapping order;
    const cb_problem plain = cb_plain_rows(problem);
    CB_TRY(select_best(&plain, profile, flags & ~(uint64_t)CB_PLAN_TUNED_ONLY, &order));
    if (cb_same_order(mapping, &order))
        return CB_OK;
    if (flags & CB_PLAN_TUNED_ONLY)
        return cb_fail(CB_ERROR_NOT_FOUND, "the tuned mapping for this batch adds in another order than that "
                                           "for a full GPU, which would change the bits of a row");
    cb_keep_order(&order);
    return complete(problem, profile, &order, CB_Q_MODEL, mapping);
}

/* Sets the batch from which the second of two mappings runs; one means that the first is not needed. */
static cb_status find_switch(const cb_problem *problem, const cb_profile *profile, const cb_mapping *pair,
                             uint64_t *batch)
{
    *batch = 1;
    if (same_fields(&pair[0], &pair[1]))
        return CB_OK;
    CB_TRY(ask((question){problem, profile, pair, 2}, answer_crossover, batch, sizeof *batch));
    if (*batch == 1 && pair[0].selection == CB_Q_TUNED)
        *batch = 2; /* a measurement outweighs the model */
    return CB_OK;
}

uint64_t cb_rough_count(const cb_problem *problem, unsigned dimension)
{
    const uint64_t count = problem->batch[dimension];
    return dimension && dimension == problem->frame_dimension
               ? UINT64_C(1) << (64 - __builtin_clzll(count)) / 3 * 3
               : count;
}

cb_status cb_select(const cb_descriptor *given, const cb_profile *profile, uint64_t flags,
                    cb_selected *selected)
{
    cb_descriptor rough = *given;
    rough.problem.batch[rough.problem.frame_dimension] =
        cb_rough_count(&given->problem, given->problem.frame_dimension);
    const cb_descriptor *request = &rough;
    if (flags & CB_PLAN_TUNED_ONLY && flags & CB_PLAN_MODEL_ONLY)
        return cb_refuse("a plan cannot be both tuned only and model only");
    cb_mapping *pair = selected->mappings;
    selected->count = 1;
    selected->least_batch[0] = 0;
    /* A second mapping would double the tables of all limbs. */
    if (request->problem.batch[0] || request->problem.limbs > 1 ||
        2 * cb_batch_unit_bytes(&request->problem) > CB_FULL_BYTES)
        return select_one(request, profile, flags, &pair[0]);

    /* Where only tuned mappings will do and just one of the two exists, it serves every batch. */
    const cb_status full = select_one(request, profile, flags, &pair[1]);
    if (full != CB_ERROR_NOT_FOUND)
        CB_TRY(full);
    cb_descriptor single = *request;
    single.problem.batch[0] = 1;
    const cb_status small = select_one(&single, profile, flags, &pair[0]);
    if (full != CB_OK || (small != CB_OK && small != CB_ERROR_NOT_FOUND))
        return small;
    uint64_t batch = 1;
    if (small == CB_OK)
        CB_TRY(find_switch(&request->problem, profile, pair, &batch));
    const bool only_small_is_tuned =
        small == CB_OK && pair[0].selection == CB_Q_TUNED && pair[1].selection != CB_Q_TUNED;
    if (batch > 1)
        selected->least_batch[selected->count++] = batch;
    else if (!only_small_is_tuned)
        pair[0] = pair[1];
    return CB_OK;
}
