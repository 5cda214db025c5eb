#include "base/base.h"
#include "device/device.h"
#include "progress.h"
#include "runner.h"

#include <inttypes.h>
#include <string.h>

enum { VALUES = CLI_RUN_OPTIONS, SMALL_BATCH = 3 };

/* A GPU gets enough for several waves and more than its L2 holds. An odd batch leaves a tile part full. */
static uint64_t default_batch(const cli_turn *turn)
{
    const cb_problem *problem = &turn->request.problem;
    const double mib = turn->session->device->target == CB_TARGET_HOST ? 1.0 / 32 : 64;
    uint64_t batch = cli_batch_filling(problem, mib) | 1;
    if (batch < SMALL_BATCH && cli_batch_filling(problem, 8 * mib) >= SMALL_BATCH)
        batch = SMALL_BATCH;
    if (batch <= problem->limbs)
        batch = problem->limbs + 1;
    while (batch > 1 && cb_problem_check_batch(problem, batch) != CB_OK)
        batch--;
    return batch;
}

static cb_status verify_at(const cli_turn *turn, uint64_t batch, bool *passed)
{
    static const char *const values[] = {"", ", extreme", ", unreduced"};
    const cb_problem *problem = &turn->request.problem;
    const double start = cli_now();
    cli_trial trial = turn->c->trial;
    trial.batch = batch;
    cli_verdict verdict;
    CB_TRY(cli_harness_load(turn->harness, problem, &trial));
    CB_TRY(cli_harness_verify(turn->harness, turn->plan, &verdict));
    cli_progress_clear();
    printf("%-5s ", verdict.passed ? "ok" : "WRONG");
    if (verdict.bound > 0)
        printf(verdict.error < 1000 ? "%7.2f" : "%7.1e", verdict.error);
    else
        printf("%7s", verdict.passed ? "exact" : "-");
    printf(" %6.2f %10" PRIu64 "  %s%s%s\n", cli_now() - start, batch, turn->c->label.data,
           trial.misaligned ? ", aligned to an element" : "", values[trial.values]);
    if (!verdict.passed)
        printf("      %s\n", verdict.fault);
    *passed = *passed && verdict.passed;
    return CB_OK;
}

static cb_status verify_case(void *context, const cli_turn *turn)
{
    (void)context;
    const uint64_t given = cli_turn_batch(turn), batch = given ? given : default_batch(turn);
    bool passed = true;
    CB_TRY(verify_at(turn, batch, &passed));
    if (!given && strcmp(cb_plan_mapping(turn->plan, 1), cb_plan_mapping(turn->plan, batch)) != 0)
        CB_TRY(verify_at(turn, 1, &passed)); /* the plan's other mapping */
    ++*(passed ? &turn->score->passed : &turn->score->wrong);
    return CB_OK;
}

static void begin(void *context, const cb_device *device)
{
    (void)context;
    printf("On %s. Errors are in units of the accuracy bound.\n", cb_device_name(device));
    printf("%-5s %7s %6s %10s  %s\n", "", "error", "secs", "batch", "problem");
}

static cb_status read_cases(cli_runner *runner, const cli_call *call)
{
    if (!call->operand_count && !call->option[CLI_RUN_SUITE]) {
        runner->skip_oversized = true;
        CB_TRY(cli_suite_add_built_in(&runner->suite, "sweep"));
        if (!cli_session_emulates(&(cli_session){.device_name = call->option[CLI_RUN_DEVICE]}))
            CB_TRY(cli_suite_add_built_in(&runner->suite, "large"));
    }
    CB_TRY(cli_runner_read(runner, call));
    CB_TRY(cli_runner_read_steps(runner, call, 0));
    const char *values = call->option[VALUES];
    for (size_t i = 0; values && i < runner->suite.count; i++)
        CB_TRY(cli_parse_values("--values", values, strlen(values), &runner->suite.at[i].trial));
    return CB_OK;
}

static cb_status verify(const cli_call *call)
{
    cli_runner runner = {.begin = begin, .run = verify_case};
    const cli_score *score = &runner.score;
    const double start = cli_now();
    cb_status status = read_cases(&runner, call);
    if (status == CB_OK)
        status = cli_runner_run(&runner);
    if (score->passed + score->wrong + score->errors + score->skipped > 1)
        printf("%zu passed, %zu wrong, %zu did not run, %zu skipped, in %.1f s\n", score->passed,
               score->wrong, score->errors, score->skipped, cli_now() - start);
    cli_runner_free(&runner);
    return status;
}

const cli_command cli_verify_command = {
    .name = "verify",
    .operands = "[PROBLEM...]",
    .most = CLI_ANY_NUMBER,
    .summary = "Checks transforms against a CPU reference.",
    .details = "With no problem and no suite it runs a built-in sweep, which on a GPU reaches 2^30 points.",
    .example = "cbgen verify \"fft n=4096 type=f32\" \"ntt n=2^12 modulus=goldilocks out=bitrev\"",
    .options = {CLI_RUNNER_OPTIONS,
                {"--values", "KIND", "the input: random, extreme (all q-1, or all one) or unreduced", NULL}},
    .run = verify,
};
