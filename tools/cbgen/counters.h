/* `cbgen bench --counters`: one execution under Nsight Compute, summed up. */
#ifndef CLI_COUNTERS_H
#define CLI_COUNTERS_H

#include "runner.h"

/* The option of bench under which it only calls cli_counters_mark. */
#define CLI_MARKED_OPTION "--marked"

/* Prints the counters of a turn's plan on `trial`. */
cb_status cli_counters_print(const cli_turn *turn, const cli_trial *trial);

/* Runs `cbgen` itself under ncu with `words`, which end with NULL and must lead to cli_counters_mark, and
 * prints the summary. `data_bytes` is what the transforms read, and `written_bytes` what they write. */
cb_status cli_counters_run(const char *const *words, uint32_t arch, double data_bytes, double written_bytes);
/* Warms the plan up, then executes it once between the marks that a profiler waits for. */
cb_status cli_counters_mark(cb_device *device, cli_harness *harness, const cb_plan *plan);

/* The value of ncu's --metrics. */
void cli_counters_print_metrics(cb_buffer *list, uint32_t arch);
/* Appends the summary of ncu's output, as `--csv --page raw --print-units base` gives it. */
cb_status cli_counters_summarize(const char *output, double data_bytes, double written_bytes,
                                 cb_buffer *summary);

#endif
