/* libcbgen: makes plans at run time. It contains libcbrun, so a program links one or the other. */
#ifndef CBGEN_H
#define CBGEN_H

#include "cbrun.h"

#ifdef __cplusplus
extern "C" {
#endif

/* `text` is a problem, such as "fft n=4096 type=f32", or a whole descriptor. `options` may be NULL. */
CB_API cb_status cb_plan_create(cb_plan **plan, const char *text, const cb_plan_options *options);
CB_API cb_status cb_plan_create_for(cb_plan **plan, const cb_transform *transform,
                                    const cb_plan_options *options);

#ifdef __cplusplus
}
#endif

#endif
