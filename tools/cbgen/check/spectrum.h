/* The references of the problems that return from a spectrum: conv, and the inverse rfft. */
#ifndef CLI_SPECTRUM_H
#define CLI_SPECTRUM_H

#include "oracle.h"
#include "reference.h"

/* Takes `size` values, whole spectra of one limb's transforms, through the filter and the inverse transform,
 * with no scale. A real output is the real part of the result. Replaces *values, which is from malloc. */
cb_status cli_leave_spectrum(cli_inspector *inspector, const cli_question *question, unsigned limb,
                             void **values, size_t size);

#endif
