/* The filter of `cbgen run`: from a file of untransformed values to its spectrum on the device. */
#ifndef CLI_FILTER_H
#define CLI_FILTER_H

#include "check/inspector.h"
#include "fit.h"
#include "session.h"

typedef struct cli_filter {
    cli_fitted forward; /* the plain transform that makes the spectrum */
    cb_buffer elements; /* its input */
    cli_memory spectrum;
} cli_filter;

/* A filter that is shorter than n is padded with zeros. */
cb_status cli_filter_fit(cli_filter *filter, const cli_fitted *convolution, const cli_array *file);
cb_status cli_filter_transform(cli_filter *filter, const cli_session *session);
void cli_filter_free(cli_filter *filter, cb_device *device);

#endif
