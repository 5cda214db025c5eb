/* The measurements of `cbgen bench`, on a trial that is loaded. Times are seconds, and zero means none. */
#ifndef CLI_MEASURE_H
#define CLI_MEASURE_H

#include "runner.h"

typedef struct cli_throughput {
    double ours, copy, cufft;
} cli_throughput;

typedef struct cli_latency {
    double cold_plan; /* with an empty cache; none from a pack */
    double plan;      /* from the cache or the pack */
    double run;       /* from the call until the host sees the end */
    double cufft_plan, cufft_run;
} cli_latency;

cb_status cli_measure_throughput(const cli_turn *turn, cli_throughput *times);
cb_status cli_measure_latency(const cli_turn *turn, cli_latency *times);
/* The customary count for one transform: 5 N log2 N for an FFT, else its additions and multiplications.
 * Real data halves it, and a convolution doubles it. */
double cli_operations(const cb_problem *problem);

#endif
