/* A batch repeats a few distinct transforms. The CPU checks those, and the device checks that every other one
 * is bit for bit its twin, and by digests that nothing else was written. */
#include "harness.h"

#include "check/fused.h"
#include "check/oracle.h"
#include "check/reference.h"
#include "device.h"
#include "error.h"
#include "words.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

enum { GUARD_BYTES = 4096, DISTINCT_POINTS = 1 << 15, WARM_UPS = 2, GROUP_LAUNCHES = 3, MOST_GROUPS = 255 };

typedef struct array {
    cli_memory memory;
    cli_view view;
    cli_view all; /* with the padding and the guards */
} array;

struct cli_harness {
    cb_device *device;
    cli_inspector inspector;
    array in, out; /* a transform in place runs on a copy of `in` in `out` */
    array filter;
    cli_memory workspace, signs, moduli, kept, ivector, ovector;

    cb_problem problem;
    cli_trial trial;
    bool brings_matrices;
    uint64_t period; /* the distinct transforms */
    cli_word input_digest;
    bool has_kept;
    double kept_error; /* relative */
};

cb_status cli_harness_open(cli_harness **harness, cb_device *device)
{
    cli_harness *h = calloc(1, sizeof *h);
    if (!h)
        return cb_out_of_memory();
    h->device = device;
    const cb_status status = cli_inspector_open(&h->inspector, device);
    if (status != CB_OK)
        cli_harness_close(h);
    *harness = status == CB_OK ? h : NULL;
    return status;
}

void cli_harness_close(cli_harness *h)
{
    if (!h)
        return;
    const cli_memory held[] = {h->in.memory, h->out.memory, h->filter.memory, h->workspace, h->signs,
                               h->moduli,    h->kept,       h->ivector,       h->ovector};
    for (size_t i = 0; i < CB_COUNT(held); i++)
        cb_free(h->device, held[i].data);
    cli_inspector_close(&h->inspector);
    free(h);
}

/* ---- Loading a trial ---- */

uint64_t cli_batch_filling(const cb_problem *problem, double mib)
{
    const cli_view one = cli_view_of(problem, &problem->in, 1);
    const double fitting = mib * (1 << 20) / (double)(one.transforms * one.length * one.bytes);
    uint64_t low = 1, high = (uint64_t)fmax(1, fmin(fitting, (double)CLI_MOST_BATCH));
    while (low < high) { /* a row has only so many columns */
        const uint64_t middle = high - (high - low) / 2;
        if (cb_problem_check_batch(problem, middle) == CB_OK)
            low = middle;
        else
            high = middle - 1;
    }
    return low;
}

static size_t copied_bytes(const cli_harness *h)
{
    const cli_view *in = &h->in.view, *out = &h->out.view;
    const size_t filter = h->problem.filter_each ? h->filter.view.length * h->filter.view.bytes : 0;
    return in->transforms * (in->length * in->bytes + filter + out->length * out->bytes) / 2;
}

static cb_status place(cli_harness *h, array *a, size_t least)
{
    const cli_view footprint = cli_footprint(&h->problem, a->view);
    const bool halves = footprint.length > a->view.length; /* the same address holds complex numbers */
    const size_t alignment = (size_t)a->view.bytes * (halves ? 2 : 1);
    size_t before, after;
    cli_view_reach(&footprint, &before, &after);
    before = (before / GUARD_BYTES + 2) * GUARD_BYTES + (h->trial.misaligned ? alignment : 0);
    const size_t bytes = before + after + GUARD_BYTES;
    CB_TRY(cli_reserve(h->device, &a->memory, bytes > least ? bytes : least));
    a->view.data = a->memory.data + before;
    a->all = cli_run_of(&a->view, a->memory.data, bytes);
    return CB_OK;
}

/* Whether the input's layout would be refused for an output, as that of overlapping frames is. */
static bool input_overlaps(const cli_harness *h)
{
    cb_problem mirrored = h->problem;
    mirrored.out = mirrored.in;
    return cb_problem_check_batch(&mirrored, h->trial.batch) != CB_OK;
}

/* An odd prime, so that an offset that is wrong by a power of two lands on no twin. */
static uint64_t choose_period(const cli_harness *h)
{
    static const uint64_t primes[] = {2039, 509, 127, 31, 7, 3};
    const uint64_t limbs = h->problem.limbs ? h->problem.limbs : 1;
    size_t i = 0;
    while (i + 1 < CB_COUNT(primes) && primes[i] * limbs * h->out.view.full_length > DISTINCT_POINTS)
        i++;
    return primes[i] * limbs < h->out.view.transforms ? primes[i] * limbs : h->out.view.transforms;
}

/* Near rotations, different for each stage and exact in f32. */
static void invent_matrices(cb_problem *problem)
{
    for (unsigned stage = 0; stage < CB_MAX_STAGES; stage++) {
        const double c = round(256 * cos(stage + 0.5)) / 256, s = round(256 * sin(stage + 0.5)) / 256;
        memcpy(problem->matrices[stage], (double[]){c, -s, s, c + 1.0 / 16}, sizeof problem->matrices[stage]);
    }
}

static cb_status upload_moduli(cli_harness *h, bool overlapping, cli_job *job)
{
    const cb_problem *problem = &h->problem;
    const cb_u256 *moduli = problem->modulus;
    job->limbs = overlapping ? 1 : problem->limbs;
    for (unsigned i = 0; overlapping && i < problem->limbs; i++) /* a shared element must suit every limb */
        if (cb_u256_compare(problem->modulus[i], *moduli) < 0)
            moduli = &problem->modulus[i];
    CB_TRY(cli_reserve(h->device, &h->moduli, sizeof problem->modulus));
    job->moduli = (const cli_word *)h->moduli.data;
    return cb_upload(h->device, h->moduli.data, moduli, job->limbs * sizeof *moduli, NULL);
}

static cb_status fill_signs(cli_harness *h, const cli_word *moduli)
{
    const size_t bytes = h->out.view.full_length * h->in.view.bytes;
    CB_TRY(cli_reserve(h->device, &h->signs, bytes));
    const cli_view signs = cli_run_of(&h->in.view, h->signs.data, bytes);
    cli_job job = cli_job_on(&signs, CLI_FILL_SIGNS);
    job.moduli = moduli;
    return cli_inspect(&h->inspector, job, NULL);
}

/* Any numbers are the spectrum of some filter, and of a real one if they are symmetric. */
static cb_status fill_filter(cli_harness *h, const cli_job *input)
{
    cli_job job = cli_job_on(&h->filter.view, CLI_FILL_RANDOM);
    job.period = h->period;
    job.limbs = input->limbs;
    job.moduli = input->moduli;
    job.amplitude = 1;
    job.seed = cli_hash(0);
    job.hermitian = h->problem.hermitian;
    CB_TRY(cli_inspect(&h->inspector, cli_job_on(&h->filter.all, CLI_POISON), NULL));
    return cli_inspect(&h->inspector, job, NULL);
}

static cb_status digest_input(cli_harness *h, cli_word *digest)
{
    cli_tally input, filter = {0};
    CB_TRY(cli_inspect(&h->inspector, cli_job_on(&h->in.all, CLI_SURVEY), &input));
    if (h->problem.convolves)
        CB_TRY(cli_inspect(&h->inspector, cli_job_on(&h->filter.all, CLI_SURVEY), &filter));
    *digest = input.digest + filter.digest;
    return CB_OK;
}

static cb_status fill_input(cli_harness *h)
{
    static const cli_task fills[] = {CLI_FILL_RANDOM, CLI_FILL_EXTREME, CLI_FILL_UNREDUCED};
    const bool overlapping = input_overlaps(h);
    h->period = overlapping ? h->in.view.transforms : choose_period(h);
    cli_job job = cli_job_on(&h->in.view, fills[h->trial.values]);
    job.period = overlapping ? 0 : h->period;
    /* Input and output lie equally far from one, which keeps both within the range of f16. */
    const double growth = cli_growth(&h->problem);
    job.amplitude = isfinite(growth) ? exp2(round(-growth / 2)) : 1;
    if (h->problem.limbs)
        CB_TRY(upload_moduli(h, overlapping, &job));
    CB_TRY(cli_inspect(&h->inspector, cli_job_on(&h->in.all, CLI_POISON), NULL));
    CB_TRY(cli_inspect(&h->inspector, job, NULL));
    if (h->problem.convolves)
        return fill_filter(h, &job);
    return h->problem.signs ? fill_signs(h, job.moduli) : CB_OK;
}

cb_status cli_harness_load(cli_harness *h, const cb_problem *problem, const cli_trial *trial)
{
    if (trial->values == CLI_UNREDUCED && (!problem->limbs || problem->in.type != CB_U64))
        return cb_refuse("unreduced input needs a modulus in 64-bit words");
    CB_TRY(cb_problem_check_batch(problem, trial->batch));
    h->problem = *problem;
    h->trial = *trial;
    h->has_kept = false;
    h->brings_matrices = problem->op == CB_MATRIX && !problem->has_matrices;
    if (h->brings_matrices)
        invent_matrices(&h->problem);
    h->in.view = cli_view_of(problem, &problem->in, trial->batch);
    h->out.view = cli_view_of(problem, &problem->out, trial->batch);
    h->filter.view = cli_filter_view(problem, trial->batch);
    CB_TRY(place(h, &h->in, copied_bytes(h)));
    CB_TRY(place(h, &h->out, copied_bytes(h)));
    if (problem->convolves)
        CB_TRY(place(h, &h->filter, 0));
    CB_TRY(cli_upload_vector(h->device, &h->ivector, problem, &problem->in));
    CB_TRY(cli_upload_vector(h->device, &h->ovector, problem, &problem->out));
    CB_TRY(fill_input(h));
    return digest_input(h, &h->input_digest);
}

/* ---- Running ---- */

cb_execution cli_harness_execution(const cli_harness *h)
{
    return (cb_execution){.size = sizeof(cb_execution),
                          .in = h->problem.in_place ? h->out.view.data : h->in.view.data,
                          .out = h->out.view.data,
                          .batch = h->trial.batch,
                          .workspace = h->workspace.data,
                          .signs = h->problem.signs ? h->signs.data : NULL,
                          .matrices = h->brings_matrices ? h->problem.matrices[0] : NULL,
                          .filter = h->problem.convolves ? h->filter.view.data : NULL,
                          .ivector = h->problem.in.vector ? h->ivector.data : NULL,
                          .ovector = h->problem.out.vector ? h->ovector.data : NULL};
}

typedef struct launch {
    const cli_harness *harness;
    const cb_plan *plan;
} launch;

static cb_status execute(void *context)
{
    const launch *l = context;
    const cb_execution execution = cli_harness_execution(l->harness);
    return cb_execute_with(l->plan, &execution);
}

cb_status cli_harness_run(cli_harness *h, const cb_plan *plan)
{
    CB_TRY(cli_reserve(h->device, &h->workspace, cb_plan_workspace(plan)));
    CB_TRY(execute(&(launch){h, plan}));
    return cb_synchronize(h->device, NULL);
}

/* ---- Checking ---- */

static cb_status reset_output(cli_harness *h)
{
    if (h->problem.in_place)
        return cb_copy(h->device, h->out.all.data, h->in.all.data, h->in.all.length * h->in.all.bytes, NULL);
    return cli_inspect(&h->inspector, cli_job_on(&h->out.all, CLI_POISON), NULL);
}

/* What a plan finds in its workspace must not matter. A small batch touches only the start of it. */
static cb_status poison_workspace(cli_harness *h, const cb_plan *plan)
{
    const size_t bytes = cb_plan_workspace(plan), likely = 4 * copied_bytes(h) + (1 << 20);
    CB_TRY(cli_reserve(h->device, &h->workspace, bytes));
    const cli_view words =
        cli_run_of(&(cli_view){.bytes = 8}, h->workspace.data, bytes < likely ? bytes : likely);
    return cli_inspect(&h->inspector, cli_job_on(&words, CLI_POISON), NULL);
}

static cb_status survey_output(cli_harness *h, cli_tally *elements, cli_word *padding_digest)
{
    cli_job job = cli_job_on(&h->out.view, CLI_SURVEY);
    job.period = h->period;
    cli_tally all;
    CB_TRY(cli_inspect(&h->inspector, job, elements));
    CB_TRY(cli_inspect(&h->inspector, cli_job_on(&h->out.all, CLI_SURVEY), &all));
    cli_tally covered = *elements;
    const cli_view footprint = cli_footprint(&h->problem, h->out.view);
    if (footprint.length > h->out.view.length)
        CB_TRY(cli_inspect(&h->inspector, cli_job_on(&footprint, CLI_SURVEY), &covered));
    *padding_digest = all.digest - covered.digest;
    return CB_OK;
}

/* Runs on poisoned memory, and makes all the checks that need no reference. */
static cb_status run_watched(cli_harness *h, const cb_plan *plan, cli_verdict *verdict, cli_word *digest)
{
    cli_tally output;
    cli_word input, padding_before, padding_after;
    CB_TRY(reset_output(h));
    CB_TRY(poison_workspace(h, plan));
    CB_TRY(survey_output(h, &output, &padding_before));
    CB_TRY(cli_harness_run(h, plan));
    CB_TRY(survey_output(h, &output, &padding_after));
    CB_TRY(digest_input(h, &input));
    *digest = output.digest;
    if (input != h->input_digest) {
        cli_reject(verdict, "the input was changed");
        CB_TRY(fill_input(h));
    }
    if (padding_after != padding_before)
        cli_reject(verdict, "memory between or around the outputs was written");
    if (output.differing) {
        const cli_word transform = (output.latest - 1) / h->out.view.length;
        cli_reject(
            verdict, "transforms %llu and %llu have equal input, but differ at position %llu (%llu such)",
            transform % h->period, transform, (output.latest - 1) % h->out.view.length, output.differing);
    }
    return CB_OK;
}

static double bound_of(const cli_harness *h, const cb_plan *plan)
{
    const char *mapping = cb_plan_mapping(plan, h->trial.batch);
    cb_lines lines = {.rest = {mapping, strlen(mapping)}};
    unsigned passes = 0;
    for (cb_span line; cb_next_line(&lines, &line);)
        passes += cb_span_is(cb_take_head(&line), "pass");
    return cli_accuracy_bound(&h->problem, passes ? passes : 1);
}

cb_status cli_harness_verify(cli_harness *h, const cb_plan *plan, cli_verdict *verdict)
{
    const cli_question question = {.problem = &h->problem,
                                   .in = &h->in.view,
                                   .out = &h->out.view,
                                   .transforms = h->period,
                                   .whole = CLI_WHOLE_POINTS,
                                   .constant = h->trial.values == CLI_EXTREME,
                                   .bound = bound_of(h, plan),
                                   .filter = &h->filter.view};
    cli_verdict watched = {.passed = true};
    cli_word first, second;
    CB_TRY(run_watched(h, plan, &watched, &first));
    CB_TRY(cli_consult(&h->inspector, &question, verdict));
    verdict->bound = question.bound;
    if (h->device->target != CB_TARGET_HOST) { /* a race can spoil what no projection sees */
        CB_TRY(run_watched(h, plan, &watched, &second));
        if (first != second)
            cli_reject(&watched, "two runs on the same input differ");
    }
    if (!watched.passed)
        cli_reject(verdict, "%s", watched.fault);
    return CB_OK;
}

static cb_status keep_if_right(cli_harness *h, const cb_plan *plan, cli_verdict *verdict)
{
    CB_TRY(cli_harness_verify(h, plan, verdict));
    if (!verdict->passed)
        return CB_OK;
    const size_t bytes = h->out.all.length * h->out.all.bytes;
    CB_TRY(cli_reserve(h->device, &h->kept, bytes));
    CB_TRY(cb_copy(h->device, h->kept.data, h->out.all.data, bytes, NULL));
    h->has_kept = true;
    h->kept_error = verdict->error * verdict->bound;
    return CB_OK;
}

cb_status cli_harness_compare(cli_harness *h, const cb_plan *plan, cli_verdict *verdict)
{
    if (!h->has_kept)
        return keep_if_right(h, plan, verdict);
    *verdict = (cli_verdict){.passed = true};
    cli_word digest;
    CB_TRY(run_watched(h, plan, verdict, &digest));
    cli_job job = cli_job_on(&h->out.view, CLI_DISTANCE);
    job.count = h->period * h->out.view.length;
    job.other = h->kept.data + (h->out.view.data - h->out.all.data);
    cli_tally tally;
    CB_TRY(cli_inspect(&h->inspector, job, &tally));
    if (!tally.differing)
        return CB_OK;
    /* A right result is no further from the kept one than the bound and the kept one's own error. */
    const double error = sqrt(tally.squared_distance / tally.energy) / (bound_of(h, plan) + h->kept_error);
    verdict->error = isnan(error) ? INFINITY : error;
    if (verdict->error > 1)
        cli_reject(verdict, "the output differs from a verified one");
    return CB_OK;
}

/* ---- Timing ---- */

typedef struct group {
    cb_status (*work)(void *context);
    void *context;
} group;

static cb_status run_group(void *context)
{
    const group *g = context;
    for (unsigned i = 0; i < GROUP_LAUNCHES; i++)
        CB_TRY(g->work(g->context));
    return CB_OK;
}

static int compare_reals(const void *a, const void *b)
{
    return (*(const double *)a > *(const double *)b) - (*(const double *)a < *(const double *)b);
}

double cli_median(double *values, size_t count)
{
    qsort(values, count, sizeof *values, compare_reals);
    return values[count / 2];
}

cb_status cli_time_work(cb_device *device, cb_status (*work)(void *), void *context, unsigned groups,
                        double *seconds)
{
    double times[MOST_GROUPS];
    if (!groups || groups > MOST_GROUPS)
        return cb_refuse("a timing takes 1 to %d groups", MOST_GROUPS);
    for (unsigned i = 0; i < WARM_UPS; i++)
        CB_TRY(work(context));
    for (unsigned i = 0; i < groups; i++)
        CB_TRY(cb_time(device, run_group, &(group){work, context}, NULL, &times[i]));
    *seconds = cli_median(times, groups) / GROUP_LAUNCHES;
    return CB_OK;
}

cb_status cli_harness_time(cli_harness *h, const cb_plan *plan, unsigned groups, double *seconds)
{
    CB_TRY(cli_reserve(h->device, &h->workspace, cb_plan_workspace(plan)));
    return cli_time_work(h->device, execute, &(launch){h, plan}, groups, seconds);
}

static cb_status copy(void *context)
{
    const cli_harness *h = context;
    return cb_copy(h->device, h->out.memory.data, h->in.memory.data, copied_bytes(h), NULL);
}

cb_status cli_harness_time_copy(cli_harness *h, double *seconds)
{
    return cli_time_work(h->device, copy, h, CLI_TIMING_GROUPS, seconds);
}
