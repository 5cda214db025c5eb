/* The part of a plan that needs no device: what the executor is told, and the size of the workspace. A plan
 * loads an outline, and `cbgen emit` prints one. */
#ifndef CB_OUTLINE_H
#define CB_OUTLINE_H

#include "executor.h"
#include "plan.h"

typedef struct cb_outline {
    cb_task task;
    uint32_t program_count;
    cb_program programs[CB_MAX_RECIPES];
    size_t workspace_bytes;
} cb_outline;

/* The recipes come in rising order of least_batch. The outline points into them and into the problem. */
cb_status cb_outline_make(cb_outline *outline, const cb_problem *problem, const cb_recipe *recipes,
                          unsigned count);

#endif
