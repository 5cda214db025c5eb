/* What a kernel does, counted from its actions. Nothing here depends on the batch or on a GPU's rates. */
#ifndef CB_TALLY_H
#define CB_TALLY_H

#include "lower/lower.h"

typedef enum cb_arithmetic {
    CB_ADDITION,
    CB_BY_FACTOR, /* a value times a stored or constant twiddle */
    CB_BY_ROOT,   /* times a constant root of low order */
    CB_BY_SEED,   /* times a twiddle that was derived, and so has no precomputed quotient */
    CB_DERIVATION,
    CB_ARITHMETICS
} cb_arithmetic;

/* One side of a kernel in global memory. A run is consecutive bytes. */
typedef struct cb_traffic {
    double bytes; /* for each element */
    double tile_run, chunk_run;
    double pages; /* that a tile touches */
    double split; /* the share of its sectors that it shares with another tile */
} cb_traffic;

typedef struct cb_tally {
    /* For each element: */
    double arithmetic[CB_ARITHMETICS];
    double moves; /* other thread instructions */
    double shuffles;
    double shared, cluster; /* bytes, conflicts included */
    double lines;           /* of 128 bytes, that warps ask of L1 */
    double sectors;         /* bytes between L1 and L2, in whole sectors */
    double table_bytes;     /* of twiddles that L1 cannot hold */
    /* For each tile, or for the kernel: */
    double table_span;        /* bytes of all the tables that L1 cannot hold */
    double barriers, lookups; /* the latter are rounds of twiddle loads that miss L1 */
    double send_run;          /* consecutive bytes that a warp sends to another block */
    double busy;              /* the share of a warp's lanes that have work */
    cb_traffic in, out;
} cb_tally;

cb_tally cb_count_kernel(const cb_schedule *schedule, const cb_kernel_plan *kernel);

#endif
