/* A faulting kernel ruins its process's CUDA context for good, so the cases run in a child, and after a loss
 * another child goes on with the next case. */
#include "runner.h"

#include "base/base.h"
#include "lower/lower.h"
#include "progress.h"
#include "run/run.h"

#include <errno.h>
#include <signal.h>
#include <stdatomic.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

/* Plans made side by side before any of them runs. Making them meanwhile would disturb timings. */
enum { WINDOW = 128, MESSAGE_BYTES = 4096 };

/* In memory that parent and child share. */
typedef struct state {
    size_t next;
    bool begun, running;
    size_t lone_until; /* after a crash in planning, plans are made one at a time to find the cause */
    cli_score score;
    size_t refused;
    cb_status fatal;
    char message[MESSAGE_BYTES];
} state;

typedef struct planned {
    cb_plan *plan;
    cb_status status;
    char *message;
} planned;

typedef struct window {
    cli_runner *runner;
    size_t first, count;
    atomic_size_t done;
    planned at[WINDOW];
} window;

static cb_status read_trials(cli_suite *suite, const cli_call *call)
{
    const char *align = call->option[CLI_RUN_ALIGN];
    uint64_t batch = 0;
    double mib = 0;
    CB_TRY(cli_option_count(call, CLI_RUN_BATCH, 1, CLI_MOST_BATCH, &batch));
    CB_TRY(cli_option_positive(call, CLI_RUN_MIB, &mib));
    if (batch && mib > 0)
        return cb_refuse("--batch and --mib both set the batch: give one");
    for (cli_case *c = suite->at; c < suite->at + suite->count; c++) {
        CB_TRY(cli_parse_alignment("--align", align, align ? strlen(align) : 0, &c->trial));
        if ((batch || mib > 0) && (batch != c->trial.batch || mib != (c->mib > 0 ? c->mib : CLI_FULL_MIB)))
            c->target = c->peer_copies = c->peer[0] = 0; /* they were stated for another size */
        if (batch || mib > 0) {
            c->trial.batch = batch;
            c->mib = mib;
        }
    }
    return CB_OK;
}

cb_status cli_runner_read(cli_runner *runner, const cli_call *call)
{
    const char *const *option = call->option;
    if (!!option[CLI_RUN_MODEL] + !!option[CLI_RUN_TUNED] + !!option[CLI_RUN_GENERAL] +
            !!option[CLI_RUN_PACK] >
        1)
        return cb_refuse(
            "--model, --tuned, --general and --pack each say where mappings come from: give one");
    if (option[CLI_RUN_GROUP] && call->operand_count)
        return cb_refuse("--group selects from a suite, and cannot go with a PROBLEM");
    runner->session = (cli_session){.device_name = option[CLI_RUN_DEVICE],
                                    .pack_path = option[CLI_RUN_PACK],
                                    .flags = CB_PLAN_OWN_WORKSPACE};
    runner->session.general = option[CLI_RUN_GENERAL];
    runner->session.flags |= option[CLI_RUN_MODEL] ? CB_PLAN_MODEL_ONLY : 0;
    runner->session.flags |= option[CLI_RUN_TUNED] ? CB_PLAN_TUNED_ONLY : 0;
    CB_TRY(cli_option_count(call, CLI_RUN_LIMIT, 1, INT32_MAX, &runner->limit_seconds));
    for (size_t i = 0; i < call->operand_count; i++)
        CB_TRY(cli_suite_add_problem(&runner->suite, call->operands[i]));
    if (option[CLI_RUN_SUITE])
        CB_TRY(cli_suite_add_named(&runner->suite, option[CLI_RUN_SUITE]));
    if (!runner->suite.count)
        return cb_refuse("give a PROBLEM or --suite; see `cbgen %s --help`", call->command->name);
    if (option[CLI_RUN_GROUP])
        CB_TRY(cli_suite_select(&runner->suite, option[CLI_RUN_GROUP]));
    return read_trials(&runner->suite, call);
}

cb_status cli_runner_read_steps(cli_runner *runner, const cli_call *call, size_t first)
{
    cli_source *source = &runner->session.source;
    runner->arguments_path = first ? call->option[first + 1] : NULL;
    CB_TRY(cli_source_read(source, first ? call->option[first] : NULL));
    if (source->path && runner->session.pack_path)
        return cb_refuse("a pack holds its steps, so --source cannot go with --pack");
    if (runner->arguments_path)
        CB_TRY(cb_read_file(runner->arguments_path, CB_STEP_ARGUMENT_BYTES, &runner->arguments));
    bool any = false;
    for (cli_case *c = runner->suite.at; c < runner->suite.at + runner->suite.count; c++) {
        cb_descriptor request;
        CB_TRY(cb_descriptor_parse(&request, c->text.data, c->text.size, NULL));
        if (!cb_problem_has_steps(&request.problem))
            continue;
        if (!runner->session.pack_path || !first)
            CB_TRY(first ? cli_source_lend(source, &request) : cli_refuse_steps(&request.problem));
        any = true;
        c->trial.step_arguments = runner->arguments.size ? runner->arguments.data : NULL;
        c->trial.step_argument_bytes = runner->arguments.size;
    }
    if (runner->arguments_path && !any)
        return cb_refuse("--arguments was given, but no problem has load=, middle=, store= or reduce=");
    return cli_source_check_used(source);
}

void cli_runner_free(cli_runner *runner)
{
    cli_suite_free(&runner->suite);
    cb_buffer_free(&runner->session.source.text);
    cb_buffer_free(&runner->arguments);
}

uint64_t cli_turn_batch(const cli_turn *turn)
{
    if (turn->c->trial.batch)
        return turn->c->trial.batch;
    const cb_problem *problem = &turn->request.problem;
    return turn->c->mib > 0 ? cli_batch_filling(problem, turn->c->mib) : problem->batch[0];
}

static cb_status plan_case(void *context, size_t index)
{
    window *w = context;
    const cli_case *c = &w->runner->suite.at[w->first + index];
    planned *result = &w->at[index];
    cb_descriptor request;
    cli_progress("planning", w->first + w->done, w->runner->suite.count);
    result->status = cb_descriptor_parse(&request, c->text.data, c->text.size, NULL);
    if (result->status == CB_OK)
        result->status = cli_session_plan(&w->runner->session, &request, &result->plan);
    if (result->status != CB_OK)
        result->message = strdup(cb_error_message());
    w->done++;
    return CB_OK;
}

/* A suite may hold cases for the optional unit. A problem that is given by itself must run. */
static bool lacks_unit(const cli_case *c)
{
    cb_descriptor request;
    if (!c->in_suite || cb_descriptor_parse(&request, c->text.data, c->text.size, NULL) != CB_OK)
        return false;
    bool imports = false;
    for (unsigned p = 0; p < request.mapping.pass_count; p++)
        imports |= request.mapping.passes[p].unit.at[0] == CB_UNIT_CUFFTDX;
    return imports && !cb_imported_present();
}

/* Ends the current case, with the thread's message as the cause of a failure. */
static void conclude(const cli_runner *runner, state *s, cb_status status)
{
    const cli_case *c = &runner->suite.at[s->next++];
    s->running = false;
    if (status == CB_OK)
        return;
    const bool skipped =
        status == CB_ERROR_MEMORY ? runner->skip_oversized : status == CB_ERROR_INPUT && lacks_unit(c);
    ++*(skipped ? &s->score.skipped : &s->score.errors);
    s->refused += status == CB_ERROR_INPUT && !skipped;
    cli_progress_clear();
    fprintf(stderr, "cbgen: %s%s: %s\n", skipped ? "skipped " : "", c->label.data, cb_error_message());
    if (runner->abandon)
        runner->abandon(runner->context, c, skipped);
}

static cb_status run_case(cli_runner *runner, state *s, cli_harness *harness, const planned *made)
{
    if (made->status != CB_OK)
        return cb_fail(made->status, "%s", made->message ? made->message : "out of host memory");
    cli_turn turn = {.c = &runner->suite.at[s->next],
                     .plan = made->plan,
                     .session = &runner->session,
                     .arguments_path = runner->arguments_path,
                     .harness = harness,
                     .score = &s->score};
    cli_progress(turn.c->label.data, s->next, runner->suite.count);
    CB_TRY(cb_descriptor_parse(&turn.request, turn.c->text.data, turn.c->text.size, NULL));
    alarm((unsigned)runner->limit_seconds);
    const cb_status status = runner->run(runner->context, &turn);
    alarm(0);
    return status;
}

/* False if the rest needs a fresh process. */
static bool run_window(cli_runner *runner, state *s, cli_harness *harness)
{
    const size_t left = runner->suite.count - s->next, most = s->next < s->lone_until ? 1 : WINDOW;
    window w = {.runner = runner, .first = s->next, .count = left < most ? left : most};
    s->running = w.count == 1;
    cb_parallel(w.count, plan_case, &w);
    bool healthy = true;
    for (planned *made = w.at; made < w.at + w.count; made++) {
        if (healthy) {
            s->running = true;
            const cb_status status = run_case(runner, s, harness, made);
            conclude(runner, s, status);
            healthy = status != CB_ERROR_MEMORY && cb_synchronize(runner->session.device, NULL) == CB_OK;
        }
        cb_plan_destroy(made->plan);
        free(made->message);
    }
    return healthy;
}

static void work(cli_runner *runner, state *s)
{
    cli_harness *harness = NULL;
    s->fatal = cli_session_open(&runner->session);
    if (s->fatal == CB_OK)
        s->fatal = cli_harness_open(&harness, runner->session.device);
    if (s->fatal == CB_OK && !s->begun)
        runner->begin(runner->context, runner->session.device);
    s->begun = true;
    while (s->fatal == CB_OK && s->next < runner->suite.count && run_window(runner, s, harness))
        continue;
    snprintf(s->message, sizeof s->message, "%s", cb_error_message());
    cli_progress_clear();
    cli_harness_close(harness);
    cli_session_close(&runner->session);
}

static cb_status mourn(cli_runner *runner, state *s, int ending)
{
    if (WIFSIGNALED(ending) && WTERMSIG(ending) == SIGALRM)
        cb_set_error("no result within %u s", (unsigned)runner->limit_seconds);
    else if (WIFSIGNALED(ending))
        cb_set_error("the process was stopped: %s", strsignal(WTERMSIG(ending)));
    else
        cb_set_error("the process ended with status %d", WEXITSTATUS(ending));
    if (WIFSIGNALED(ending) && WTERMSIG(ending) == SIGPIPE)
        return cb_fail(CB_ERROR_IO, "cannot write to the standard output");
    if (s->running)
        conclude(runner, s, CB_ERROR_INTERNAL);
    else if (s->begun && s->next < runner->suite.count && s->next >= s->lone_until)
        s->lone_until = s->next + WINDOW;
    else
        return CB_ERROR_INTERNAL;
    return CB_OK;
}

static cb_status work_in_child(cli_runner *runner, state *s)
{
    fflush(NULL);
    const pid_t child = fork();
    if (child < 0)
        return cb_fail(CB_ERROR_INTERNAL, "cannot start a process: %s", strerror(errno));
    if (!child) {
        prctl(PR_SET_PDEATHSIG, SIGKILL);
        work(runner, s);
        if (fflush(stdout) || ferror(stdout))
            raise(SIGPIPE);
        exit(EXIT_SUCCESS);
    }
    int ending = 0;
    if (TEMP_FAILURE_RETRY(waitpid(child, &ending, 0)) < 0)
        return cb_fail(CB_ERROR_INTERNAL, "cannot wait for a process: %s", strerror(errno));
    return ending ? mourn(runner, s, ending) : CB_OK;
}

static cb_status run_all(cli_runner *runner, state *s)
{
    if (runner->suite.count == 1 && !runner->limit_seconds) /* which suits a debugger or a profiler */
        work(runner, s);
    while (s->fatal == CB_OK && s->next < runner->suite.count)
        CB_TRY(work_in_child(runner, s));
    if (s->fatal != CB_OK)
        return cb_fail(s->fatal, "%s", s->message);
    const size_t failed = s->score.wrong + s->score.errors;
    if (!failed)
        return CB_OK;
    return cb_fail(failed == s->refused ? CB_ERROR_INPUT : CB_ERROR_DEVICE, "%zu of %zu cases failed", failed,
                   runner->suite.count);
}

cb_status cli_runner_run(cli_runner *runner)
{
    state *s = mmap(NULL, sizeof *s, PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS, -1, 0);
    if (s == MAP_FAILED)
        return cb_out_of_memory();
    const cb_status status = run_all(runner, s);
    runner->score = s->score;
    munmap(s, sizeof *s);
    return status;
}
