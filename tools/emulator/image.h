/* Images: CUDA text compiled by the host's C++ compiler into a shared object. */
#ifndef CB_EMU_IMAGE_H
#define CB_EMU_IMAGE_H

#include "abi.h"
#include "cbrun.h"

const char *cb_emu_identity(void);
cb_status cb_emu_compile(const char *source, void **image, size_t *bytes);

typedef struct cb_emu_function {
    const struct cb_emu_module *module;
    const cb_emu_kernel *kernel;
    uint32_t prepared_shared, prepared_cluster; /* the most that `prepare` has allowed */
} cb_emu_function;

typedef struct cb_emu_module {
    void *library;
    const cb_emu_image *image;
    size_t static_bytes; /* of the __shared__ variables of all its kernels */
    cb_emu_function functions[];
} cb_emu_module;

cb_status cb_emu_load(const void *image, size_t bytes, void **module);
void cb_emu_unload(void *module);
cb_status cb_emu_find(void *context, void *module, const char *name, void **function);
/* Where the calling thread's kernels find their static __shared__ variables; NULL if there are none. */
void *cb_emu_statics(const cb_emu_module *module);

#endif
