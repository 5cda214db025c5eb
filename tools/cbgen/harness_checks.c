/* A batch repeats a few distinct transforms. The CPU checks those, and the device checks that every other one
 * is bit for bit its twin, and by digests that nothing else was written. */
#include "harness_state.h"

#include "base/base.h"
#include "check/oracle.h"
#include "check/reference.h"
#include "device/device.h"

#include <math.h>
#include <string.h>

static cb_status reset_output(cli_harness *h)
{
    if (h->problem.quantization.format)
        CB_TRY(cli_inspect(&h->inspector, cli_job_on(&h->scales, CLI_POISON), NULL));
    if (h->problem.in_place)
        return cb_copy(h->device, h->out.all.data, h->in.all.data, h->in.all.length * h->in.all.bytes, NULL);
    return cli_inspect(&h->inspector, cli_job_on(&h->out.all, CLI_POISON), NULL);
}

/* What a plan finds in its workspace must not matter. A small batch touches only the start of it. */
static cb_status poison_workspace(cli_harness *h, const cb_plan *plan)
{
    const size_t bytes = cb_plan_workspace(plan), likely = 4 * cli_harness_moved_bytes(h) + (1 << 20);
    CB_TRY(cli_reserve(h->device, &h->workspace, bytes));
    const cli_view words =
        cli_flat_view(&(cli_view){.bytes = 8}, h->workspace.data, bytes < likely ? bytes : likely);
    return cli_inspect(&h->inspector, cli_job_on(&words, CLI_POISON), NULL);
}

static cb_status survey_output(cli_harness *h, cli_tally *elements, cli_word *padding_digest)
{
    cli_job job = cli_job_on(&h->out.view, CLI_SURVEY);
    job.period = cli_harness_period(h, &h->problem.out);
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
    CB_TRY(cli_harness_digest_input(h, &input));
    *digest = output.digest;
    if (input != h->input_digest) {
        cli_reject(verdict, "the input was changed");
        CB_TRY(cli_harness_fill_input(h));
    }
    if (padding_after != padding_before)
        cli_reject(verdict, "memory between or around the outputs was written");
    if (output.differing) {
        const cli_word transform = (output.latest - 1) / h->out.view.length;
        cli_reject(verdict,
                   "transforms %llu and %llu have equal input, but differ at position %llu (%llu such)",
                   transform % cli_harness_period(h, &h->problem.out), transform,
                   (output.latest - 1) % h->out.view.length, output.differing);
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
    if (cb_problem_has_steps(&h->problem)) {
        *verdict = (cli_verdict){.passed = true, .error = 1, .bound = bound_of(h, plan)};
        CB_TRY(reset_output(h));
        return cli_harness_run(h, plan);
    }
    cli_view filter = h->filter.view;
    if (h->problem.operands[CB_FILTER_OPERAND].has_dists) {
        filter = cli_operand_view(&h->problem, CB_FILTER_OPERAND, h->trial.batch);
        filter.data = h->filter.view.data;
    }
    const cli_view unquantized = cli_view_of(&h->problem, &h->problem.out, h->trial.batch);
    const cli_question question = {.problem = &h->problem,
                                   .in = &h->in.view,
                                   .out = h->problem.quantization.format ? &unquantized : &h->out.view,
                                   .transforms = h->period * cb_frame_count(&h->problem),
                                   .whole = CLI_WHOLE_POINTS,
                                   .constant = h->trial.values == CLI_EXTREME,
                                   .bound = bound_of(h, plan),
                                   .filter = &filter,
                                   .codes = &h->out.view,
                                   .scales = &h->scales};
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
    if (h->problem.quantization.format) /* codes have no distance */
        return cli_harness_verify(h, plan, verdict);
    if (!h->has_kept || cb_side_has_step(&h->problem, &h->problem.out)) /* which may write any type */
        return keep_if_right(h, plan, verdict);
    *verdict = (cli_verdict){.passed = true};
    cli_word digest;
    CB_TRY(run_watched(h, plan, verdict, &digest));
    cli_job job = cli_job_on(&h->out.view, CLI_DISTANCE);
    job.count = cli_harness_period(h, &h->problem.out) * h->out.view.length;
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
