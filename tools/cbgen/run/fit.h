/* Fitting a problem to the file that it transforms. */
#ifndef CLI_FIT_H
#define CLI_FIT_H

#include "mapping/mapping.h"
#include "npy.h"

typedef struct cli_fitted {
    cb_descriptor request;
    uint64_t batch;   /* zero for an empty file */
    bool dense;       /* the files hold whole transforms, with no gaps or padding */
    cli_array output; /* only its shape, in elements, or in bytes of codes */
    cli_array scales; /* of quantize=: its shape and dtype */
} cli_fitted;

/* Takes what the problem leaves out from the file, and refuses what disagrees with it. `signs` implies
 * signs=yes. */
cb_status cli_fit(cli_fitted *fitted, const char *problem, const cli_array *file, bool signs);
/* Refuses input elements that are not below their modulus. */
cb_status cli_check_residues(const cli_fitted *fitted, const cb_buffer *elements);

#endif
