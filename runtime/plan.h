/* Plans: recipes loaded on a device. */
#ifndef CB_PLAN_H
#define CB_PLAN_H

#include "problem.h"
#include "recipe.h"

enum { CB_MAX_RECIPES = 2 };

/* Loads the recipes, fills their tables and allocates the workspace. The plan keeps nothing of the arguments
 * but a reference to the device. Recipes come in rising order of least_batch, and the first
 * also serves batches below its own. */
cb_status cb_plan_from_recipes(cb_plan **plan, const cb_problem *problem, const cb_recipe *recipes,
                               unsigned count, cb_device *device, uint64_t flags);

/* Checks a caller's options, which may be NULL, and fills in the defaults. On success the caller must close
 * options->device. */
cb_status cb_plan_options_read(cb_plan_options *options, const cb_plan_options *given);

#endif
