/* Checking a long transform at the cost of reading it. A projection is an identity
 *
 *     a weighted sum of slabs of the output = a short transform of a weighted sum of slabs of the input.
 *
 * Split a Fourier axis as n = P * M. Summing the input's P blocks under a character gives one residue class
 * of outputs, which depends on every input. Summing the output's blocks gives the transform of one residue
 * class of inputs, which depends on every output. Other operators need one projection: random signs u on the
 * output's blocks, and the transpose of the leading factors, applied to u, on the input's.
 *
 * Weights of the output have modulus one, so a projection keeps the relative size of rounding errors. A short
 * transform is its own projection, with one slab. */
#ifndef CLI_PROJECTION_H
#define CLI_PROJECTION_H

#include "inspect.h"
#include "reference.h"

typedef struct cli_fold {
    cli_slabs slabs;
    cli_scalar *weights; /* one for each slab */
} cli_fold;

typedef struct cli_projection {
    cli_fold in, out;
    cli_reference reference; /* the whole transform, until cli_project shortens it */
} cli_projection;

/* Transforms of up to `whole` points are not shortened. */
typedef struct cli_projecting {
    uint64_t transforms, whole;
    uint64_t residue; /* the class to take, modulo P */
    bool from_output; /* the second projection of a Fourier transform */
} cli_projecting;

/* Release the projection even after a failure. */
cb_status cli_project(cli_projection *projection, const cli_projecting *how);
void cli_projection_release(cli_projection *projection);

#endif
