/* The device's part of `cbgen run`: from elements on the host to elements on the host. */
#ifndef CLI_TRANSFORM_H
#define CLI_TRANSFORM_H

#include "filter.h"
#include "session.h"

/* All in the problem's types. Start from {0}. */
typedef struct cli_operands {
    cli_fitted fitted;
    cb_buffer input, matrices, of[CB_OPERANDS]; /* the last, but for the filter */
    cli_filter filter;
} cli_operands;

/* Fills the data of operands->fitted.output and .scales, and may change the input. A batch that the device
 * cannot hold runs in slices. */
cb_status cli_transform(cli_operands *operands, const cli_session *session);
void cli_operands_free(cli_operands *operands);

#endif
