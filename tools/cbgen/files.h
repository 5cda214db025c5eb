/* The files that a user names. */
#ifndef CLI_FILES_H
#define CLI_FILES_H

#include "buffer.h"

/* Appends the file. One that is missing, unreadable or longer than `most` bytes is bad input. */
cb_status cli_read_file(const char *path, size_t most, cb_buffer *content);
/* All or nothing: after a failure or an interrupt, an earlier file is intact and no other is left. */
cb_status cli_write_file(const char *path, const void *data, size_t bytes);
/* Refuses a path that cli_write_file is bound to fail on. Call it before long work. */
cb_status cli_check_writable(const char *path);

#endif
