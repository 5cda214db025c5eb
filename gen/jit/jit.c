#include "jit.h"

#include "cbgen.h"
#include "emit/emit.h"

#include <string.h>

static cb_status record(const cb_descriptor *request)
{
    cb_buffer passes = {0};
    cb_mapping_print(&passes, &request->mapping);
    cb_status status = cb_buffer_status(&passes);
    if (status == CB_OK)
        status = cb_record(&request->problem, &passes);
    cb_buffer_free(&passes);
    return status;
}

typedef struct wanted_plan {
    cb_plan **plan;
    const cb_problem *problem;
    const cb_plan_options *options;
} wanted_plan;

static cb_status load(void *context, const cb_recipe *recipes, unsigned count, uint32_t *misfit)
{
    const wanted_plan *wanted = context;
    return cb_plan_from_recipes(wanted->plan, wanted->problem, recipes, count, wanted->options, misfit);
}

static cb_status plan_on(cb_plan **plan, const cb_descriptor *request, const cb_plan_options *options)
{
    cb_profile profile;
    CB_TRY(cb_check_source(request));
    CB_TRY(cb_profile_of_device(&profile, options->device));
    const cb_build build = {request, &profile, options->device->target, options->flags, NULL};
    cb_status status =
        options->flags & CB_PLAN_INSTANT ? cb_plan_instantly(plan, &build, options) : CB_ERROR_NOT_FOUND;
    if (status == CB_ERROR_NOT_FOUND)
        status = cb_build_and_load(build, load, &(wanted_plan){plan, &request->problem, options});
    if (status == CB_OK && (status = record(request)) != CB_OK) {
        cb_plan_destroy(*plan);
        *plan = NULL;
    }
    return status;
}

cb_status cb_plan_from_descriptor(cb_plan **plan, const cb_descriptor *request,
                                  const cb_plan_options *options)
{
    cb_plan_options ours;
    CB_TRY(cb_plan_begin(plan));
    CB_TRY(cb_plan_options_read(&ours, options));
    cb_descriptor whole = *request;
    whole.source = ours.source;
    whole.source_name = ours.source_name;
    const cb_status status = CB_GUARDED(plan_on(plan, &whole, &ours));
    cb_device_close(ours.device);
    return status;
}

/* A plan has its base matrix in its tables. An instant one keeps its request, but is never a WHT. */
static cb_status plan_and_release(cb_plan **plan, cb_descriptor *request, const cb_plan_options *options)
{
    const cb_status status = cb_plan_from_descriptor(plan, request, options);
    cb_problem_release(&request->problem);
    return status;
}

cb_status cb_plan_create(cb_plan **plan, const char *text, const cb_plan_options *options)
{
    CB_TRY(cb_plan_begin(plan));
    if (!text)
        return cb_refuse("the problem is a null pointer");
    cb_descriptor request;
    CB_TRY(cb_descriptor_parse(&request, text, strlen(text), NULL));
    return plan_and_release(plan, &request, options);
}

cb_status cb_plan_create_for(cb_plan **plan, const cb_transform *transform, const cb_plan_options *options)
{
    cb_descriptor request = {0};
    CB_TRY(cb_plan_begin(plan));
    CB_TRY(cb_problem_from_transform(&request.problem, transform));
    return plan_and_release(plan, &request, options);
}
