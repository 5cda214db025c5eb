/* Device memory that is kept from one use to the next, and where the arrays of a problem lie in it. */
#ifndef CLI_VIEW_H
#define CLI_VIEW_H

#include "check/inspect.h"
#include "problem/problem.h"

enum { CLI_TILE_ROWS = 128 }; /* of tiled scales */

typedef struct cli_memory {
    char *data;
    size_t capacity;
} cli_memory;

/* Grows the memory to at least `bytes`, and may lose its contents. */
cb_status cli_reserve(cb_device *device, cli_memory *memory, size_t bytes);
void cli_release(cb_device *device, cli_memory *memory);

/* One side of a problem, with no `data` yet. `side` points into `problem`. */
cli_view cli_view_of(const cb_problem *problem, const cb_side *side, uint64_t batch);
/* What a plan writes to `out`: that side, or the codes of quantize=, in the widest words that their rows are
 * aligned to. */
cli_view cli_output_view(const cb_problem *problem, uint64_t batch);
/* Of the scales that quantize= writes for so many rows. */
size_t cli_scale_bytes(const cb_problem *problem, uint64_t rows);
/* The spectra that a convolution of so large a batch reads, one after another. */
cli_view cli_filter_view(const cb_problem *problem, uint64_t batch);
/* The commands make dense signs, and filters that are whole spectra. They refuse other strides and distances.
 */
cb_status cli_check_spacing(const cb_problem *problem);
/* An operand, for so large a batch, with no `data` yet. */
cli_view cli_operand_view(const cb_problem *problem, cb_operand operand, uint64_t batch);
/* A view of one side, with the padding that an rfft in place may overwrite. */
cli_view cli_footprint(const cb_problem *problem, cli_view view);
/* One contiguous row of elements of the same kind as another view's. */
cli_view cli_flat_view(const cli_view *like, char *data, size_t bytes);
/* The bytes that a view spans before element zero, and from there on. */
void cli_view_reach(const cli_view *view, size_t *before, size_t *after);
/* Whether its sides are more than crops of whole transforms. Their views then know only what is stored. */
bool cli_is_rearranged(const cb_problem *problem);

#endif
