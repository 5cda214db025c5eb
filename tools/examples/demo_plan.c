#include "demo_plan.h"

#include <stdio.h>
#include <stdlib.h>

typedef struct job {
    const cb_plan *plan;
    void *in, *out;
    size_t batch;
    int runs;
} job;

void need(cb_status status)
{
    if (status != CB_OK) {
        fprintf(stderr, "%s\n", cb_error_message());
        exit(1);
    }
}

static cb_status repeat(void *context)
{
    const job *work = context;
    cb_status status = CB_OK;
    for (int i = 0; i < work->runs && status == CB_OK; i++)
        status = cb_execute(work->plan, work->in, work->out, work->batch, NULL);
    return status;
}

bool demo_run_plan(demo run, const cb_plan *plan)
{
    cb_device *device = NULL;
    job work = {.plan = plan, .batch = run.batch, .runs = run.timed_runs};
    double seconds = 0;
    need(cb_device_open(&device, NULL));
    need(cb_allocate(device, &work.in, run.bytes));
    need(cb_allocate(device, &work.out, run.bytes));
    need(cb_upload(device, work.in, run.input, run.bytes, NULL));
    need(cb_execute(plan, work.in, work.out, run.batch, NULL));
    need(cb_time(device, repeat, &work, NULL, &seconds));
    need(cb_download(device, run.output, work.out, run.bytes, NULL));
    cb_free(device, work.in);
    cb_free(device, work.out);
    cb_device_close(device);
    return demo_end(&run, seconds);
}
