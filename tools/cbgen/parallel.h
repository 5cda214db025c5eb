/* Work spread over the host's cores. */
#ifndef CLI_PARALLEL_H
#define CLI_PARALLEL_H

#include <stddef.h>

/* The cores that this process may use. */
unsigned cli_cores(void);
/* Calls job(context, i) for each i below `count`, started in order, and returns when all are done. Error
 * messages belong to threads, so a job that fails copies its own. A nested call runs on its caller's thread.
 */
void cli_parallel(size_t count, void (*job)(void *context, size_t index), void *context);

#endif
