/* A fork copies the locks of the other threads, NVRTC's among them, but not the threads. So the library
 * counts the calls that are under way, and the child of a fork that cut one short refuses to work rather than
 * hang. */
#ifndef CB_FORK_H
#define CB_FORK_H

#include "cbrun.h"

#include <stdbool.h>

/* False in such a child, with a message. */
bool cb_enter(void);
cb_status cb_leave(cb_status status);

#define CB_GUARDED(call) (cb_enter() ? cb_leave(call) : CB_ERROR_NO_DEVICE)

/* That child still runs NVRTC's destructors when it exits, and they take its locks. So a fork waits while a
 * thread is between these two calls, which do not nest. */
void cb_hold_forks(void);
void cb_allow_forks(void);

#endif
