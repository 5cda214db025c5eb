#include "parallel.h"

#include <pthread.h>
#include <sched.h>
#include <stdatomic.h>
#include <stdbool.h>

enum { MOST_THREADS = 32 };

typedef struct pool {
    size_t count;
    void (*job)(void *context, size_t index);
    void *context;
    atomic_size_t next;
} pool;

static _Thread_local bool in_pool;

unsigned cli_cores(void)
{
    cpu_set_t allowed;
    const int cores = sched_getaffinity(0, sizeof allowed, &allowed) ? 1 : CPU_COUNT(&allowed);
    return cores < MOST_THREADS ? (unsigned)cores : MOST_THREADS;
}

static void *take_jobs(void *argument)
{
    pool *jobs = argument;
    const bool outer = in_pool;
    in_pool = outer || jobs->count > 1;
    for (size_t index = jobs->next++; index < jobs->count; index = jobs->next++)
        jobs->job(jobs->context, index);
    in_pool = outer;
    return NULL;
}

void cli_parallel(size_t count, void (*job)(void *context, size_t index), void *context)
{
    pool jobs = {.count = count, .job = job, .context = context};
    const size_t wanted = in_pool || count < 2 ? 1 : cli_cores();
    pthread_t threads[MOST_THREADS];
    size_t started = 0;
    while (started + 1 < wanted && started + 1 < count &&
           !pthread_create(&threads[started], NULL, take_jobs, &jobs))
        started++;
    take_jobs(&jobs);
    while (started)
        pthread_join(threads[--started], NULL);
}
