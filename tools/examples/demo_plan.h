/* Runs a demo with a plan and the library's device helpers, so that no CUDA toolkit is needed. */
#ifndef DEMO_PLAN_H
#define DEMO_PLAN_H

#include "demo.h"

#include <cbrun.h>

/* Exits with the library's message after a failure. */
void need(cb_status status);
/* Ends the demo, and returns its verdict. */
bool demo_run_plan(demo run, const cb_plan *plan);

#endif
