/* The reference of quantize=: holds codes and scales against rotated values. */
#ifndef CLI_CODES_H
#define CLI_CODES_H

#include "oracle.h"
#include "ring.h"

/* The tensor scale that a check brings. */
#define CLI_TENSOR_SCALE 0.75F

/* `values` are the question's rows. Every later row must have the scales of its twin. */
cb_status cli_check_codes(cb_device *device, const cli_question *question, const cli_ring *ring,
                          const void *values, cli_verdict *verdict);

#endif
