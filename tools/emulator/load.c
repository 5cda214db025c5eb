#include "base/base.h"
#include "image.h"
#include "scratch.h"

#include <dlfcn.h>
#include <link.h>
#include <stdlib.h>
#include <string.h>

static cb_status open_library(const void *image, size_t bytes, void **library)
{
    cb_emu_path folder;
    CB_TRY(cb_emu_scratch_make(&folder));
    const cb_emu_path path = cb_emu_scratch_file(&folder, "kernels.so");
    cb_status status = cb_write_scratch(path.text, image, bytes);
    if (status == CB_OK) {
        *library = dlopen(path.text, RTLD_NOW | RTLD_LOCAL);
        if (!*library)
            status = cb_fail(CB_ERROR_DEVICE, "the emulator cannot load the image: %s", dlerror());
    }
    cb_emu_scratch_remove(&folder);
    return status;
}

static int measure_statics(struct dl_phdr_info *library, size_t size, void *argument)
{
    (void)size;
    cb_emu_module *module = argument;
    size_t id = 0;
    if (dlinfo(module->library, RTLD_DI_TLS_MODID, &id) != 0 || id != library->dlpi_tls_modid)
        return 0;
    for (unsigned i = 0; i < library->dlpi_phnum; i++)
        if (library->dlpi_phdr[i].p_type == PT_TLS)
            module->static_bytes = library->dlpi_phdr[i].p_memsz;
    return 1;
}

static cb_status describe(void *library, void **result)
{
    const cb_emu_image *image = dlsym(library, "cb_emu_exports");
    if (!image || image->version != CB_EMU_VERSION)
        return cb_fail(CB_ERROR_DEVICE, "the image was not compiled by this version of the emulator");
    size_t count = 0;
    while (image->kernels[count].name)
        count++;
    cb_emu_module *module = calloc(1, sizeof *module + count * sizeof *module->functions);
    if (!module)
        return cb_out_of_memory();
    module->library = library;
    module->image = image;
    for (size_t i = 0; i < count; i++) {
        module->functions[i].module = module;
        module->functions[i].kernel = &image->kernels[i];
    }
    if (image->touch_statics)
        dl_iterate_phdr(measure_statics, module);
    *result = module;
    return CB_OK;
}

cb_status cb_emu_load(const void *image, size_t bytes, void **module)
{
    void *library = NULL;
    CB_TRY(open_library(image, bytes, &library));
    const cb_status status = describe(library, module);
    if (status != CB_OK)
        dlclose(library);
    return status;
}

void cb_emu_unload(void *module)
{
    if (module)
        dlclose(((cb_emu_module *)module)->library);
    free(module);
}

cb_status cb_emu_find(void *context, void *module, const char *name, void **function)
{
    (void)context;
    cb_emu_module *loaded = module;
    for (size_t i = 0; loaded->image->kernels[i].name; i++) {
        if (strcmp(loaded->image->kernels[i].name, name) == 0) {
            *function = &loaded->functions[i];
            return CB_OK;
        }
    }
    return cb_refuse("there is no extern \"C\" kernel named '%s'", name);
}

void *cb_emu_statics(const cb_emu_module *module)
{
    void *statics = NULL;
    if (module->static_bytes && module->image->touch_statics())
        dlinfo(module->library, RTLD_DI_TLS_DATA, &statics);
    return statics;
}
