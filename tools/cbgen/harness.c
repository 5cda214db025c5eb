/* Loads a trial, and runs and times plans on it. */
#include "harness_state.h"

#include "base/base.h"
#include "check/codes.h"
#include "check/fused.h"
#include "check/modular.h"
#include "check/reference.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

enum { GUARD_BYTES = 4096, DISTINCT_POINTS = 1 << 15 };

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
    const cli_memory held[] = {h->in.memory, h->out.memory, h->filter.memory, h->workspace,
                               h->signs,     h->moduli,     h->kept};
    for (size_t i = 0; i < CB_COUNT(held); i++)
        cb_free(h->device, held[i].data);
    for (size_t i = 0; i < CB_OPERANDS; i++)
        cb_free(h->device, h->operands[i].data);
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

size_t cli_harness_moved_bytes(const cli_harness *h)
{
    const cli_view *in = &h->in.view, *out = &h->out.view;
    size_t bytes = in->transforms * in->length * in->bytes + out->transforms * out->length * out->bytes;
    const cb_quantization *q = &h->problem.quantization;
    if (q->format)
        bytes += out->transforms * (h->problem.n[0] / q->group) * q->scale_bytes;
    for (cb_operand operand = 0; operand < CB_OPERANDS; operand++) {
        const cb_operand_use use = cb_operand_of(&h->problem, operand);
        bytes += use.each
                     ? (h->problem.in.signal ? out : in)->transforms * use.extent * cb_operand_bytes(&use)
                     : 0;
    }
    return bytes / 2;
}

uint64_t cli_harness_period(const cli_harness *h, const cb_side *side)
{
    return h->period * (side->signal ? 1 : cb_frame_count(&h->problem));
}

static cb_status place(cli_harness *h, cli_guarded *a, size_t least)
{
    const cli_view *twin = !h->problem.in_place || a == &h->filter ? &a->view
                           : a == &h->in                           ? &h->out.view
                                                                   : &h->in.view;
    const cli_view footprint = cli_footprint(&h->problem, a->view);
    const size_t alignment = twin->bytes > a->view.bytes ? twin->bytes : a->view.bytes;
    size_t before, after, twin_before, twin_after;
    cli_view_reach(&footprint, &before, &after);
    cli_view_reach(twin, &twin_before, &twin_after);
    before = before > twin_before ? before : twin_before;
    after = cb_round_up(after > twin_after ? after : twin_after, alignment);
    before = (before / GUARD_BYTES + 2) * GUARD_BYTES + (h->trial.misaligned ? alignment : 0);
    const size_t bytes = before + after + GUARD_BYTES;
    CB_TRY(cli_reserve(h->device, &a->memory, bytes > least ? bytes : least));
    a->view.data = a->memory.data + before;
    a->all = cli_flat_view(&a->view, a->memory.data, bytes);
    return CB_OK;
}

/* Whether the input's layout would be refused for an output, as that of overlapping frames is. */
static bool input_overlaps(const cli_harness *h)
{
    cb_problem mirrored = h->problem;
    mirrored.out = mirrored.in;
    return cb_problem_check_batch(&mirrored, h->trial.batch) != CB_OK;
}

/* Whether transforms with equal input may differ. */
static bool has_no_twins(const cb_problem *problem)
{
    bool differs =
        cb_problem_has_steps(problem) || (problem->frame_dimension == 1 && problem->batch_rank > 2);
    for (cb_operand operand = 0; operand < CB_OPERANDS; operand++)
        differs |= problem->operands[operand].has_dists;
    return differs;
}

/* An odd prime, so that an offset that is wrong by a power of two lands on no twin. */
static uint64_t choose_period(const cli_harness *h, uint64_t all)
{
    static const uint64_t primes[] = {2039, 509, 127, 31, 7, 3};
    const uint64_t limbs = h->problem.limbs ? h->problem.limbs : 1;
    const uint64_t points = cb_problem_length(&h->problem) * cb_frame_count(&h->problem);
    size_t i = 0;
    while (i + 1 < CB_COUNT(primes) && primes[i] * limbs * points > DISTINCT_POINTS)
        i++;
    return primes[i] * limbs < all ? primes[i] * limbs : all;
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
    const cli_view signs = cli_flat_view(&h->in.view, h->signs.data, bytes);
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

cb_status cli_harness_digest_input(cli_harness *h, cli_word *digest)
{
    cli_tally input, filter = {0};
    CB_TRY(cli_inspect(&h->inspector, cli_job_on(&h->in.all, CLI_SURVEY), &input));
    if (h->problem.convolves)
        CB_TRY(cli_inspect(&h->inspector, cli_job_on(&h->filter.all, CLI_SURVEY), &filter));
    *digest = input.digest + filter.digest;
    return CB_OK;
}

cb_status cli_harness_fill_input(cli_harness *h)
{
    static const cli_task fills[] = {CLI_FILL_RANDOM, CLI_FILL_EXTREME, CLI_FILL_UNREDUCED};
    const bool overlapping = input_overlaps(h);
    const uint64_t all = (h->problem.in.signal ? h->in.view : h->out.view).transforms;
    h->period = overlapping || has_no_twins(&h->problem) ? all : choose_period(h, all);
    cli_job job = cli_job_on(&h->in.view, fills[h->trial.values]);
    if (h->problem.quantization.format && h->trial.values == CLI_RANDOM)
        job.task = CLI_FILL_WHOLE; /* so that codes can be compared bit for bit */
    job.period = overlapping ? 0 : cli_harness_period(h, &h->problem.in);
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

static cb_status place_scales(cli_harness *h)
{
    const cb_quantization *q = &h->problem.quantization;
    cli_memory *scales = &h->operands[CB_SCALES_OPERAND], *tensor = &h->operands[CB_TENSOR_SCALE_OPERAND];
    const size_t bytes = cb_round_up(cli_scale_bytes(&h->problem, h->out.view.transforms), 8) + GUARD_BYTES;
    CB_TRY(cli_reserve(h->device, scales, bytes));
    h->scales = cli_flat_view(&(cli_view){.bytes = 8}, scales->data, bytes);
    CB_TRY(cli_reserve(h->device, tensor, sizeof(float)));
    h->addresses[CB_SCALES_OPERAND] = scales->data;
    h->addresses[CB_TENSOR_SCALE_OPERAND] = q->tensor_scale ? tensor->data : NULL;
    return cb_upload(h->device, tensor->data, &(float){CLI_TENSOR_SCALE}, sizeof(float), NULL);
}

cb_status cli_harness_load(cli_harness *h, const cb_problem *problem, const cli_trial *trial)
{
    if (trial->values == CLI_UNREDUCED && (!problem->limbs || problem->reduced))
        return cb_refuse("unreduced input needs a modulus, and no input=reduced");
    CB_TRY(cb_problem_check_batch(problem, trial->batch));
    CB_TRY(cli_check_spacing(problem));
    h->problem = *problem;
    h->trial = *trial;
    h->has_kept = false;
    h->brings_matrices = problem->op == CB_MATRIX && !problem->has_matrices;
    if (h->brings_matrices)
        invent_matrices(&h->problem);
    h->in.view = cli_view_of(problem, &problem->in, trial->batch);
    h->out.view = cli_output_view(problem, trial->batch);
    h->filter.view = cli_filter_view(problem, trial->batch);
    CB_TRY(place(h, &h->in, cli_harness_moved_bytes(h)));
    CB_TRY(place(h, &h->out, cli_harness_moved_bytes(h)));
    if (problem->convolves)
        CB_TRY(place(h, &h->filter, 0));
    for (cb_operand operand = CB_IVECTOR_OPERAND; operand < CB_OPERANDS; operand++) {
        cli_view view = cli_operand_view(problem, operand, trial->batch);
        if (view.bytes && problem->limbs && problem->operands[operand].place != CB_AT_STEPS)
            CB_TRY(cli_upload_residues(h->device, &h->operands[operand], &view, problem, operand));
        else if (view.bytes)
            CB_TRY(cli_upload_operand(h->device, &h->operands[operand], &view, operand));
        h->addresses[operand] = view.data;
    }
    if (problem->quantization.format)
        CB_TRY(place_scales(h));
    CB_TRY(cli_harness_fill_input(h));
    return cli_harness_digest_input(h, &h->input_digest);
}

/* ---- Running ---- */

cb_execution cli_harness_execution(const cli_harness *h)
{
    cb_execution execution = {
        .size = sizeof(cb_execution),
        .in = h->problem.in_place ? h->out.view.data : h->in.view.data,
        .out = h->out.view.data,
        .batch = h->trial.batch,
        .workspace = h->workspace.data,
        .signs = h->problem.signs ? h->signs.data : NULL,
        .matrices = h->brings_matrices ? h->problem.matrices[0] : NULL,
        .filter = cb_operand_of(&h->problem, CB_FILTER_OPERAND).place ? h->filter.view.data : NULL,
        .ivector = h->addresses[CB_IVECTOR_OPERAND],
        .ovector = h->addresses[CB_OVECTOR_OPERAND],
        .step_arguments = h->trial.step_arguments,
        .step_argument_bytes = h->trial.step_argument_bytes};
    memcpy(execution.operands, h->addresses + CB_NUMBERED_OPERAND, sizeof execution.operands);
    return execution;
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

/* ---- Timing ---- */

cb_status cli_harness_time(cli_harness *h, const cb_plan *plan, unsigned groups, double *seconds)
{
    CB_TRY(cli_reserve(h->device, &h->workspace, cb_plan_workspace(plan)));
    return cli_time_work(h->device, execute, &(launch){h, plan}, groups, seconds);
}

static cb_status copy(void *context)
{
    const cli_harness *h = context;
    return cb_copy(h->device, h->out.memory.data, h->in.memory.data, cli_harness_moved_bytes(h), NULL);
}

cb_status cli_harness_time_copy(cli_harness *h, double *seconds)
{
    return cli_time_work(h->device, copy, h, CLI_TIMING_GROUPS, seconds);
}
