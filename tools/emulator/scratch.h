/* Temporary files, for the compiler and the dynamic loader, which take only paths. */
#ifndef CB_EMU_SCRATCH_H
#define CB_EMU_SCRATCH_H

#include "cbrun.h"

#include <limits.h>

typedef struct cb_emu_path {
    char text[PATH_MAX];
} cb_emu_path;

/* A private folder under TMPDIR. */
cb_status cb_emu_scratch_make(cb_emu_path *folder);
cb_emu_path cb_emu_scratch_file(const cb_emu_path *folder, const char *name);
/* Removes the folder and its files. */
void cb_emu_scratch_remove(const cb_emu_path *folder);

#endif
