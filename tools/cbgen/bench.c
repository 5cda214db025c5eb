#include "base/base.h"
#include "counters.h"
#include "cufft.h"
#include "device/device.h"
#include "measure.h"
#include "progress.h"
#include "table.h"

enum { CSV = CLI_RUN_OPTIONS, LATENCY, COUNTERS, MARKED, STEPS };

/* Both tables start and end alike. */
enum { GROUP, RESULT, ORIGIN, BATCH, FIRST_FIGURE, MOST_COLUMNS = 20 };
enum { MIB = FIRST_FIGURE, TIME, COPY_TIME, COPIES, GFLOPS, CUFFT_COPIES, RATIO, TARGET, PEER, STATED };
enum { COLD_PLAN = FIRST_FIGURE, PLAN, CUFFT_PLAN, RUN, CUFFT_RUN, RUN_RATIO };

// clang-format off
#define LEADING_COLUMNS \
    {"group", NULL, 0, 0}, {"result", "result", -6, 0}, {"origin", "origin", -6, 0}, {"batch", "batch", 9, 0}
#define TRAILING_COLUMNS {"error", NULL, 0, 2}, {"relative_error", "error", 7, 0}, \
    {"device", NULL, 0, 0}, {"problem", "problem", 0, 0}

static const cli_column throughput_columns[] = {
    LEADING_COLUMNS,
    {"mib", "MiB", 6, 1}, {"time_us", "time/us", 9, 1}, {"copy_us", NULL, 0, 1}, {"copies", "copies", 6, 3},
    {"gflops", "GFLOP/s", 8, 1}, {"cufft_copies", "cuFFT", 6, 3}, {"speedup", "speedup", 7, 2},
    {"target", "target", 6, 2}, {"peer", "peer", -7, 0}, {"peer_copies", "stated", 6, 2},
    TRAILING_COLUMNS,
};

static const cli_column latency_columns[] = {
    LEADING_COLUMNS,
    {"cold_plan_ms", "cold/ms", 8, 1}, {"plan_ms", "plan/ms", 8, 2}, {"cufft_plan_ms", "cuFFT/ms", 8, 2},
    {"run_us", "run/us", 9, 2}, {"cufft_run_us", "cuFFT/us", 9, 2}, {"speedup", "speedup", 7, 2},
    TRAILING_COLUMNS,
};
// clang-format on

typedef struct bench {
    cli_table table;
    bool latency, counters, marked;
} bench;

static void begin(void *context, const cb_device *device)
{
    const bench *b = context;
    const bool emulated = device->target == CB_TARGET_HOST;
    const int cufft = emulated ? 0 : cli_cufft_version();
    FILE *notes = b->table.csv ? stderr : stdout;
    fprintf(notes, "On %s", cb_device_name(device));
    if (cufft)
        fprintf(notes, ", beside cuFFT %d.%d.\n", cufft / 1000, cufft % 1000 / 100);
    else
        fputs(emulated ? ". These times say nothing about a GPU.\n" : "; cuFFT was not found.\n", notes);
    cli_table_head(&b->table);
}

static void print_row(const bench *b, const cli_case *c, cli_cell *cells)
{
    cells[GROUP].text = c->group;
    cells[b->table.count - 1].text = c->label.data;
    cli_table_row(&b->table, cells);
}

static void abandon(void *context, const cli_case *c, bool skipped)
{
    print_row(context, c, (cli_cell[MOST_COLUMNS]){[RESULT] = {.text = skipped ? "skip" : "ERROR"}});
}

static cb_status fill_throughput(const cli_turn *turn, cli_cell *cells)
{
    const cb_problem *problem = &turn->request.problem;
    const cli_case *c = turn->c;
    cli_throughput times;
    CB_TRY(cli_measure_throughput(turn, &times));
    const double transforms = cells[BATCH].number * (double)(problem->batch[1] * problem->batch[2]);
    const uint64_t bytes = cb_side_length(&problem->in) * cb_side_bytes(problem, &problem->in);
    cells[MIB].number = transforms * (double)bytes / (1 << 20);
    cells[TIME].number = 1e6 * times.ours;
    cells[COPY_TIME].number = 1e6 * times.copy;
    cells[COPIES].number = times.ours / times.copy;
    cells[GFLOPS].number = 1e-9 * transforms * cli_operations(problem) / times.ours;
    cells[CUFFT_COPIES].number = times.cufft / times.copy;
    cells[RATIO].number = times.cufft / times.ours;
    cells[TARGET].number = c->target;
    cells[PEER].text = c->peer;
    cells[STATED].number = c->peer_copies;
    if (c->target > 0) {
        const bool met = cells[COPIES].number <= c->target;
        cells[RESULT].text = met ? "met" : "missed";
        ++*(met ? &turn->score->met : &turn->score->missed);
    }
    return CB_OK;
}

static cb_status fill_latency(const cli_turn *turn, cli_cell *cells)
{
    cli_latency times;
    CB_TRY(cli_measure_latency(turn, &times));
    cells[COLD_PLAN].number = 1e3 * times.cold_plan;
    cells[PLAN].number = 1e3 * times.plan;
    cells[CUFFT_PLAN].number = 1e3 * times.cufft_plan;
    cells[RUN].number = 1e6 * times.run;
    cells[CUFFT_RUN].number = 1e6 * times.cufft_run;
    cells[RUN_RATIO].number = times.cufft_run / times.run;
    return CB_OK;
}

static uint64_t default_batch(const bench *b, const cli_turn *turn)
{
    const bool emulated = turn->session->device->target == CB_TARGET_HOST;
    return b->latency ? 1 : cli_batch_filling(&turn->request.problem, emulated ? 0.25 : CLI_FULL_MIB);
}

static cb_status bench_case(void *context, const cli_turn *turn)
{
    const bench *b = context;
    cli_trial trial = turn->c->trial;
    trial.batch = cli_turn_batch(turn) ? cli_turn_batch(turn) : default_batch(b, turn);
    cli_verdict verdict;
    CB_TRY(cli_harness_load(turn->harness, &turn->request.problem, &trial));
    if (b->marked)
        return cli_counters_mark(turn->session->device, turn->harness, turn->plan);
    CB_TRY(cli_harness_verify(turn->harness, turn->plan, &verdict));
    cli_cell cells[MOST_COLUMNS] = {[RESULT].text = verdict.passed ? "ok" : "WRONG",
                                    [ORIGIN].text = cli_origin_name(cb_plan_origin(turn->plan, trial.batch)),
                                    [BATCH].number = (double)trial.batch};
    char relative[16];
    snprintf(relative, sizeof relative, "%.1e", verdict.error * verdict.bound);
    if (cb_problem_has_steps(&turn->request.problem)) {
        cells[RESULT].text = "timed";
    } else {
        cells[b->table.count - 4] = (cli_cell){verdict.error > 0 ? NULL : "0", verdict.error};
        cells[b->table.count - 3].text = verdict.bound > 0 ? relative : verdict.passed ? "exact" : "";
    }
    cells[b->table.count - 2].text = cb_device_name(turn->session->device);
    if (verdict.passed)
        CB_TRY(b->latency ? fill_latency(turn, cells) : fill_throughput(turn, cells));
    print_row(b, turn->c, cells);
    if (!verdict.passed)
        fprintf(stderr, "cbgen: %s: %s\n", turn->c->label.data, verdict.fault);
    ++*(verdict.passed ? &turn->score->passed : &turn->score->wrong);
    return b->counters && verdict.passed ? cli_counters_print(turn, &trial) : CB_OK;
}

static cli_table choose_table(const cli_call *call, const cli_suite *suite)
{
    const bool csv = call->option[CSV] != NULL;
    if (call->option[LATENCY])
        return (cli_table){latency_columns, CB_COUNT(latency_columns), csv, 0};
    bool targets = false;
    for (size_t i = 0; i < suite->count; i++)
        targets = targets || suite->at[i].target > 0;
    const unsigned hidden = targets ? 0 : 1 << TARGET | 1 << PEER | 1 << STATED;
    return (cli_table){throughput_columns, CB_COUNT(throughput_columns), csv, hidden};
}

static cb_status run_bench(const cli_call *call)
{
    bench b = {.latency = call->option[LATENCY] != NULL,
               .counters = call->option[COUNTERS] != NULL,
               .marked = call->option[MARKED] != NULL};
    if ((b.counters || b.marked) && b.counters + b.marked + b.latency + !!call->option[CSV] > 1)
        return cb_refuse("--counters and --marked go with neither --csv, --latency nor each other");
    cli_runner runner = {.context = &b, .begin = begin, .run = bench_case, .abandon = abandon};
    cb_status status = cli_runner_read(&runner, call);
    if (status == CB_OK)
        status = cli_runner_read_steps(&runner, call, STEPS);
    if (status == CB_OK && (b.counters || b.marked) && cli_session_emulates(&runner.session))
        status = cb_refuse("the emulator has no counters");
    b.table = choose_table(call, &runner.suite);
    if (status == CB_OK)
        status = cli_runner_run(&runner);
    if (runner.score.met + runner.score.missed)
        fprintf(b.table.csv ? stderr : stdout, "%zu targets met, %zu missed\n", runner.score.met,
                runner.score.missed);
    cli_runner_free(&runner);
    return status;
}

const cli_command cli_bench_command = {
    .name = "bench",
    .operands = "[PROBLEM...]",
    .most = CLI_ANY_NUMBER,
    .summary = "Verifies transforms, then times them beside a copy and cuFFT.",
    .details =
        "The default batch fills 512 MiB. `copies` is the time divided by that of a device-to-device copy\n"
        "of the same bytes, `cuFFT` is the same for cuFFT, and `speedup` is cuFFT's time over ours.",
    .example = "cbgen bench \"fft n=2^16 type=f32\" \"wht n=4096 type=bf16\"",
    .options = {CLI_RUNNER_OPTIONS,
                {"--csv", NULL, "print CSV", NULL},
                {"--latency", NULL, "time planning, and one transform from launch to finish", NULL},
                {"--counters", NULL, "also sum up Nsight Compute's counters for one execution", NULL},
                {CLI_MARKED_OPTION, NULL, "only execute once, between a profiler's start and stop", NULL},
                CLI_STEP_OPTIONS},
    .run = run_bench,
};
