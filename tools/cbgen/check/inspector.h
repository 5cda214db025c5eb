/* The host's side of inspect.cu, and device memory that is kept from one use to the next. */
#ifndef CLI_INSPECTOR_H
#define CLI_INSPECTOR_H

#include "inspect.h"
#include "problem.h"

typedef struct cli_memory {
    char *data;
    size_t capacity;
} cli_memory;

/* Grows the memory to at least `bytes`, and may lose its contents. */
cb_status cli_reserve(cb_device *device, cli_memory *memory, size_t bytes);

typedef struct cli_inspector {
    cb_device *device;
    cb_kernel *kernel;
    cli_memory tallies, staging;
    cb_buffer gathered;
} cli_inspector;

cb_status cli_inspector_open(cli_inspector *inspector, cb_device *device);
void cli_inspector_close(cli_inspector *inspector);

/* Runs a job. With a tally, it also waits. */
cb_status cli_inspect(cli_inspector *inspector, cli_job job, cli_tally *tally);
/* Brings `count` slabs, from slab `first` on, into inspector->gathered. */
cb_status cli_gather(cli_inspector *inspector, cli_job job, uint64_t first, uint64_t count);

/* A job on all elements of a view. */
cli_job cli_job_on(const cli_view *view, cli_task task);
/* One side of a problem, with no `data` yet. `side` points into `problem`. */
cli_view cli_view_of(const cb_problem *problem, const cb_side *side, uint64_t batch);
/* The spectra that a convolution of so large a batch reads, with no `data` yet. */
cli_view cli_filter_view(const cb_problem *problem, uint64_t batch);
/* A view of one side, with the padding that an rfft in place may overwrite. */
cli_view cli_footprint(const cb_problem *problem, cli_view view);
/* A plain run of elements of the same kind as another view's. */
cli_view cli_run_of(const cli_view *like, char *data, size_t bytes);
/* The bytes that a view spans before element zero, and from there on. */
void cli_view_reach(const cli_view *view, size_t *before, size_t *after);

#endif
