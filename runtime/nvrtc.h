/* NVRTC, found and loaded on first use. For compiler.c. */
#ifndef CB_NVRTC_H
#define CB_NVRTC_H

#include "compiler.h"

#include <limits.h>

/* The real path of the library that serves a target. Loads nothing if it lies in a known folder. */
cb_status cb_nvrtc_locate(cb_target target, char path[PATH_MAX]);

cb_status cb_nvrtc_identity(cb_target target, cb_buffer *identity);
cb_status cb_nvrtc_compile(const char *source, cb_target target, cb_buffer *image, cb_buffer *report);

/* NVRTC 13 dropped the architectures before this one. */
enum { CB_NVRTC_13_OLDEST = 75 };

#endif
