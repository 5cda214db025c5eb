/* What harness.c, which loads and runs a trial, shares with harness_checks.c. */
#ifndef CLI_HARNESS_STATE_H
#define CLI_HARNESS_STATE_H

#include "check/inspector.h"
#include "harness.h"

typedef struct cli_guarded {
    cli_memory memory;
    cli_view view;
    cli_view all; /* with the padding and the guards */
} cli_guarded;

struct cli_harness {
    cb_device *device;
    cli_inspector inspector;
    cli_guarded in, out; /* a transform in place runs on a copy of `in` in `out` */
    cli_guarded filter;
    cli_view scales; /* of quantize=, with a guard after them */
    cli_memory workspace, signs, moduli, kept, operands[CB_OPERANDS];
    const void *addresses[CB_OPERANDS]; /* of the vectors and the numbered operands */

    cb_problem problem;
    cli_trial trial;
    bool brings_matrices;
    uint64_t period; /* the distinct transforms, or signals */
    cli_word input_digest;
    bool has_kept;
    double kept_error; /* relative */
};

/* The mean of the bytes that the transforms read and that they write. */
size_t cli_harness_moved_bytes(const cli_harness *harness);
/* `period`, as a count of the transforms of a side's view. */
uint64_t cli_harness_period(const cli_harness *harness, const cb_side *side);
/* Both take in the filter too. */
cb_status cli_harness_fill_input(cli_harness *harness);
cb_status cli_harness_digest_input(cli_harness *harness, cli_word *digest);

#endif
