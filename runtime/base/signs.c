#include "signs.h"

#include <pthread.h>
#include <stdlib.h>
#include <string.h>

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER; /* guards these two, `next` and `users` */
static cb_signs *kept;
static uint64_t serials;

static void take_lock(void)
{
    pthread_mutex_lock(&lock);
}

static void give_lock(void)
{
    pthread_mutex_unlock(&lock);
}

__attribute__((constructor)) static void watch_forks(void)
{
    pthread_atfork(take_lock, give_lock, give_lock);
}

const cb_signs *cb_signs_keep(const char *entries, unsigned order)
{
    const unsigned words = (order + 63) / 64;
    const size_t bytes = sizeof(uint64_t) * words * order;
    cb_signs *made = calloc(1, sizeof *made + bytes);
    if (!made)
        return NULL;
    made->order = order;
    made->words = words;
    for (size_t row = 0; row < order; row++)
        for (size_t column = 0; column < order; column++)
            made->negative[row * words + column / 64] |= (uint64_t)(*entries++ == '-') << column % 64;
    take_lock();
    cb_signs *found = kept;
    while (found && (found->order != order || memcmp(found->negative, made->negative, bytes) != 0))
        found = found->next;
    if (found) {
        free(made);
    } else {
        made->serial = ++serials;
        made->next = kept;
        found = kept = made;
    }
    found->users++;
    give_lock();
    return found;
}

void cb_signs_release(const cb_signs *matrix)
{
    if (!matrix)
        return;
    take_lock();
    cb_signs **link = &kept;
    while (*link != matrix)
        link = &(*link)->next;
    cb_signs *found = *link;
    if (!--found->users) {
        *link = found->next;
        free(found);
    }
    give_lock();
}
