/* The vectors that a check brings, and the reference of the built-in fused steps. */
#ifndef CLI_FUSED_H
#define CLI_FUSED_H

#include "inspector.h"
#include "ring.h"

/* Does nothing for a side that has no vector. `side` points into `problem`, here and below. */
cb_status cli_upload_vector(cb_device *device, cli_memory *memory, const cb_problem *problem,
                            const cb_side *side);
/* Multiplies whole transforms in natural order by that vector; an output then becomes its magnitude or power.
 * May replace *values, which is from malloc. */
cb_status cli_apply_fused(const cb_problem *problem, const cb_side *side, void **values, size_t size);

#endif
