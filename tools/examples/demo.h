/* What the three examples share: the data, its check and the report. Each transforms a small batch, or with
 * the argument --time, times 256 MiB. */
#ifndef DEMO_H
#define DEMO_H

#include <stdbool.h>
#include <stddef.h>

typedef enum demo_kind { DEMO_FFT, DEMO_NTT, DEMO_WHT, DEMO_KINDS } demo_kind;

typedef struct demo {
    demo_kind kind;
    size_t batch, bytes;
    int timed_runs; /* that follow the first run */
    void *input, *output;
} demo;

/* Makes the input, and room for the output, on the host. Exits if it cannot. */
demo demo_begin(demo_kind kind, int argc, char **argv);
/* Checks the output and frees the data. Prints the name, the verdict, a hash of the output and, if it was
 * timed, the microseconds of one run. */
bool demo_end(demo *run, double seconds);

#endif
