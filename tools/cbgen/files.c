#include "files.h"

#include "error.h"

#include <errno.h>
#include <fcntl.h>
#include <libgen.h>
#include <limits.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

cb_status cli_read_file(const char *path, size_t most, cb_buffer *content)
{
    FILE *file = fopen(path, "rbe");
    if (!file)
        return cb_refuse("cannot read %s: %s", path, strerror(errno));
    char chunk[1 << 16];
    size_t total = 0;
    while (total <= most && !content->failed && !feof(file) && !ferror(file)) {
        const size_t got = fread(chunk, 1, sizeof chunk, file);
        cb_buffer_append(content, chunk, got);
        total += got;
    }
    const int cause = ferror(file) ? errno : 0;
    fclose(file);
    if (cause)
        return cb_refuse("cannot read %s: %s", path, strerror(cause));
    if (total > most)
        return cb_refuse("%s is larger than the limit of %zu MiB", path, most >> 20);
    return cb_buffer_status(content);
}

/* These return zero or an errno. */
static int write_and_close(int file, const char *data, size_t bytes)
{
    if (file < 0)
        return errno;
    int cause = 0;
    while (bytes && !cause) {
        const ssize_t written = write(file, data, bytes);
        if (written >= 0) {
            data += written;
            bytes -= (size_t)written;
        } else if (errno != EINTR) {
            cause = errno;
        }
    }
    return close(file) && !cause ? errno : cause;
}

static int replace(const char *path, const struct stat *earlier, const void *data, size_t bytes)
{
    char folder[PATH_MAX], draft[PATH_MAX + 32];
    snprintf(folder, sizeof folder, "%s", path);
    snprintf(draft, sizeof draft, "%s/.cbgen-XXXXXX", dirname(folder));
    const int file = mkostemp(draft, O_CLOEXEC);
    if (file < 0)
        return errno;
    const mode_t mask = umask(0);
    umask(mask);
    fchmod(file, earlier ? earlier->st_mode & 0777 : 0666 & ~mask);
    int cause = write_and_close(file, data, bytes);
    if (!cause && rename(draft, path))
        cause = errno;
    if (cause)
        unlink(draft);
    return cause;
}

static volatile sig_atomic_t postponed;

static void postpone(int number)
{
    postponed = number;
}

/* A handler, unlike a mask, also covers the driver's threads. */
static int replace_undisturbed(const char *path, const struct stat *earlier, const void *data, size_t bytes)
{
    static const int signals[] = {SIGINT, SIGTERM, SIGHUP, SIGXFSZ};
    const struct sigaction deferring = {.sa_handler = postpone};
    struct sigaction usual[CB_COUNT(signals)];
    postponed = 0;
    for (size_t i = 0; i < CB_COUNT(signals); i++)
        sigaction(signals[i], &deferring, &usual[i]);
    const int cause = replace(path, earlier, data, bytes);
    for (size_t i = 0; i < CB_COUNT(signals); i++)
        sigaction(signals[i], &usual[i], NULL);
    if (postponed && postponed != SIGXFSZ)
        raise(postponed);
    return cause;
}

cb_status cli_write_file(const char *path, const void *data, size_t bytes)
{
    struct stat earlier;
    char target[PATH_MAX];
    int cause;
    if (stat(path, &earlier))
        cause = replace_undisturbed(path, NULL, data, bytes);
    else if (S_ISREG(earlier.st_mode) && realpath(path, target)) /* a link stays a link */
        cause = replace_undisturbed(target, &earlier, data, bytes);
    else /* a pipe or a device cannot be replaced */
        cause = write_and_close(open(path, O_WRONLY | O_CLOEXEC), data, bytes);
    return cause ? cb_fail(CB_ERROR_IO, "cannot write %s: %s", path, strerror(cause)) : CB_OK;
}

cb_status cli_check_writable(const char *path)
{
    struct stat earlier;
    char folder[PATH_MAX];
    snprintf(folder, sizeof folder, "%s", path);
    const bool exists = !stat(path, &earlier);
    if (exists && S_ISDIR(earlier.st_mode))
        return cb_refuse("cannot write %s: it is a folder", path);
    if (access(exists ? path : dirname(folder), W_OK))
        return cb_refuse("cannot write %s: %s", path, strerror(errno));
    return CB_OK;
}
