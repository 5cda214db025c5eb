#include "inspector.h"

#include "device.h"
#include "embedded.h"
#include "error.h"

_Static_assert((int)CLI_F32 == CB_F32 && (int)CLI_F64 == CB_F64 && (int)CLI_F16 == CB_F16 &&
                   (int)CLI_BF16 == CB_BF16,
               "a view's format is a cb_type");

enum { MOST_BLOCKS = 2048 };

extern const cb_files cli_kernel_files;

cb_status cli_reserve(cb_device *device, cli_memory *memory, size_t bytes)
{
    if (bytes <= memory->capacity)
        return CB_OK;
    cb_free(device, memory->data);
    *memory = (cli_memory){0};
    void *data;
    CB_TRY(cb_allocate(device, &data, bytes));
    *memory = (cli_memory){data, bytes};
    return CB_OK;
}

cb_status cli_inspector_open(cli_inspector *inspector, cb_device *device)
{
    *inspector = (cli_inspector){.device = device};
    cb_buffer source = {0};
    cb_print(&source, "%s%s", cb_files_find(&cli_kernel_files, "inspect.h")->data,
             cb_files_find(&cli_kernel_files, "inspect.cu")->data);
    cb_status status = cb_buffer_status(&source);
    if (status == CB_OK)
        status = cb_kernel_compile(&inspector->kernel, device, source.data, "inspect");
    cb_buffer_free(&source);
    CB_TRY(status);
    return cli_reserve(device, &inspector->tallies, MOST_BLOCKS * sizeof(cli_tally));
}

void cli_inspector_close(cli_inspector *inspector)
{
    cb_kernel_destroy(inspector->kernel);
    cb_free(inspector->device, inspector->tallies.data);
    cb_free(inspector->device, inspector->staging.data);
    cb_buffer_free(&inspector->gathered);
}

cb_status cli_inspect(cli_inspector *inspector, cli_job job, cli_tally *tally)
{
    cb_grid grid = {.size = sizeof grid, .blocks = 1, .threads = 1}; /* the emulator's fastest shape */
    if (inspector->device->target != CB_TARGET_HOST) {
        const cli_word blocks = job.count / CLI_INSPECT_THREADS + 1;
        grid.blocks = blocks < MOST_BLOCKS ? (uint32_t)blocks : MOST_BLOCKS;
        grid.threads = CLI_INSPECT_THREADS;
    }
    job.tallies = tally ? (cli_tally *)inspector->tallies.data : NULL;
    CB_TRY(cb_kernel_launch(inspector->kernel, &grid, (void *[]){&job}));
    if (!tally)
        return CB_OK;
    cli_tally parts[MOST_BLOCKS];
    CB_TRY(cb_download(inspector->device, parts, job.tallies, grid.blocks * sizeof *parts, NULL));
    *tally = (cli_tally){0};
    for (unsigned i = 0; i < grid.blocks; i++)
        cli_tally_add(tally, &parts[i]);
    return CB_OK;
}

cb_status cli_gather(cli_inspector *inspector, cli_job job, uint64_t first, uint64_t count)
{
    job.first = first * job.slabs.size;
    job.count = count * job.slabs.size;
    const size_t bytes = job.count * job.view.bytes;
    if (bytes > inspector->gathered.size)
        cb_buffer_extend(&inspector->gathered, bytes - inspector->gathered.size);
    CB_TRY(cb_buffer_status(&inspector->gathered));
    CB_TRY(cli_reserve(inspector->device, &inspector->staging, bytes));
    job.other = inspector->staging.data;
    CB_TRY(cli_inspect(inspector, job, NULL));
    return cb_download(inspector->device, inspector->gathered.data, job.other, bytes, NULL);
}

cli_job cli_job_on(const cli_view *view, cli_task task)
{
    return (cli_job){.task = task, .view = *view, .count = view->transforms * view->length, .limbs = 1};
}

cli_view cli_view_of(const cb_problem *problem, const cb_side *side, uint64_t batch)
{
    cli_view view = {.format = side->type,
                     .bytes = cb_side_bytes(problem, side),
                     .parts = problem->op == CB_FFT && !side->real ? 2 : 1,
                     .length = 1,
                     .transforms = 1,
                     .full_length = cb_problem_length(problem),
                     .kept = problem->skipped_stages};
    for (unsigned i = 0; i < CB_MAX_RANK; i++) {
        view.full_n[i] = problem->n[i];
        view.n[i] = side->length[i];
        view.batch[i] = i ? problem->batch[i] : batch;
        view.stride[i] = side->stride[i];
        view.dist[i] = side->dist[i];
        view.length *= view.n[i];
        view.transforms *= view.batch[i];
        const unsigned bits = (unsigned)__builtin_ctzll(view.n[i]);
        view.reversed[i] = side->bitrev && bits > view.kept ? bits - view.kept : 0;
    }
    return view;
}

cli_view cli_filter_view(const cb_problem *problem, uint64_t batch)
{
    const cb_side side = cb_filter_side(problem);
    cli_view view = cli_view_of(problem, &side, batch);
    if (!problem->filter_each)
        view.transforms = problem->limbs ? problem->limbs : 1;
    view.batch[0] = view.transforms;
    view.batch[1] = view.batch[2] = 1;
    return view;
}

cli_view cli_footprint(const cb_problem *problem, cli_view view)
{
    if (problem->in_place && problem->in.real != problem->out.real && view.parts == 1) {
        cli_word *row = &view.n[problem->rank - 1];
        view.length /= *row;
        *row = *row / 2 * 2 + 2;
        view.length *= *row;
    }
    return view;
}

cli_view cli_run_of(const cli_view *like, char *data, size_t bytes)
{
    const cli_word length = bytes / like->bytes;
    return (cli_view){.data = data,
                      .format = like->format,
                      .bytes = like->bytes,
                      .parts = like->parts,
                      .n = {length, 1, 1},
                      .length = length,
                      .batch = {1, 1, 1},
                      .transforms = 1,
                      .stride = {1}};
}

void cli_view_reach(const cli_view *view, size_t *before, size_t *after)
{
    *before = 0;
    *after = view->bytes;
    for (unsigned i = 0; i < 2 * CB_MAX_RANK; i++) {
        const long long step = i % 2 ? view->stride[i / 2] : view->dist[i / 2];
        const cli_word count = i % 2 ? view->n[i / 2] : view->batch[i / 2];
        *(step < 0 ? before : after) += (count - 1) * (cli_word)(step < 0 ? -step : step) * view->bytes;
    }
}
