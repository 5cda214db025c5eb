#include "fork.h"

#include "error.h"

#include <pthread.h>
#include <stdatomic.h>
#include <time.h>

/* Before glibc 2.36, a fork that waits keeps the other threads from unloading a library. */
enum { LONGEST_WAIT_SECONDS = 10 };

static atomic_int under_way;
static bool cut_short;
static pthread_rwlock_t gate = PTHREAD_RWLOCK_WRITER_NONRECURSIVE_INITIALIZER_NP;
static _Thread_local bool closed_gate;

static void before_fork(void)
{
    const struct timespec end = {.tv_sec = time(NULL) + LONGEST_WAIT_SECONDS};
    closed_gate = pthread_rwlock_timedwrlock(&gate, &end) == 0;
}

static void in_parent(void)
{
    if (closed_gate)
        pthread_rwlock_unlock(&gate);
}

static void in_child(void)
{
    gate = (pthread_rwlock_t)PTHREAD_RWLOCK_WRITER_NONRECURSIVE_INITIALIZER_NP;
    cut_short |= under_way > 0;
}

__attribute__((constructor)) static void watch_forks(void)
{
    pthread_atfork(before_fork, in_parent, in_child);
}

void cb_hold_forks(void)
{
    pthread_rwlock_rdlock(&gate);
}

void cb_allow_forks(void)
{
    pthread_rwlock_unlock(&gate);
}

bool cb_enter(void)
{
    if (cut_short)
        cb_set_error(
            "this process was forked while another thread was using cbgen: fork before that, or start "
            "the program anew with exec");
    else
        under_way++;
    return !cut_short;
}

cb_status cb_leave(cb_status status)
{
    under_way--;
    return status;
}
