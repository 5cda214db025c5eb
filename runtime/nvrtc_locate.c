#include "error.h"
#include "file.h"
#include "home.h"
#include "locate.h"
#include "nvrtc.h"

#include <dlfcn.h>
#include <link.h>
#include <stdlib.h>
#include <sys/stat.h>

/* Where toolkits, distributions and NVIDIA's wheels put the library, below some root. */
#define WHEEL "nvidia/{cu13,cuda_nvrtc}/lib"
static const char layouts[] = "{.,lib64,lib,lib/*-linux-gnu," WHEEL "," CB_SITE_PACKAGES WHEEL "}";

static bool ask_loader(const cb_sought *wanted)
{
    struct link_map *map = NULL;
    void *library = dlopen(wanted->name, RTLD_LAZY | RTLD_LOCAL);
    return library && dlinfo(library, RTLD_DI_LINKMAP, &map) == 0 && realpath(map->l_name, wanted->found);
}

enum { CHOSEN, TOOLKIT, LOADER_PATH, BESIDE_US, PYTHON, SYSTEM, LOADER, PLACES };

static bool look_in(int place, const cb_sought *wanted)
{
    char ours[PATH_MAX];
    switch (place) {
    case CHOSEN:
        return cb_look_below(wanted, cb_environment("CBGEN_NVRTC"), "");
    case TOOLKIT:
        return cb_look_in_toolkit(wanted);
    case LOADER_PATH:
        return cb_look_under_any(wanted, cb_environment("LD_LIBRARY_PATH"));
    case BESIDE_US:
        return cb_find_own_file("nvrtc", ours) && cb_look_below(wanted, ours, "");
    case PYTHON:
        return cb_look_in_python(wanted);
    case SYSTEM:
        return cb_look_under_any(wanted, CB_SYSTEM_ROOTS);
    default:
        return ask_loader(wanted);
    }
}

/* Tries the places before `end` for NVRTC of one release, or else of either. */
static bool look(int end, bool only_12, char *path)
{
    for (int place = 0; place < end; place++)
        if ((!only_12 && look_in(place, &(cb_sought){layouts, "libnvrtc.so.13", path, false})) ||
            look_in(place, &(cb_sought){layouts, "libnvrtc.so.12", path, false}))
            return true;
    return false;
}

cb_status cb_nvrtc_locate(cb_target target, char path[PATH_MAX])
{
    const char *chosen = cb_environment("CBGEN_NVRTC");
    struct stat info;
    if (chosen && stat(chosen, &info) == 0 && S_ISREG(info.st_mode) && realpath(chosen, path))
        return CB_OK;
    const int end = chosen ? CHOSEN + 1 : PLACES;
    /* A release that cannot serve the target is still found, so that it can say what it does serve. */
    if ((target < CB_NVRTC_13_OLDEST && look(end, true, path)) || look(end, false, path))
        return CB_OK;
    if (chosen)
        return cb_fail(CB_ERROR_COMPILER,
                       "no NVRTC: CBGEN_NVRTC is %s, which is neither the library nor a "
                       "folder with libnvrtc.so.13 or libnvrtc.so.12",
                       chosen);
    return cb_fail(CB_ERROR_COMPILER,
                   "no NVRTC: found neither libnvrtc.so.13 nor libnvrtc.so.12. Install the "
                   "CUDA toolkit or the wheel nvidia-cuda-nvrtc, or set CBGEN_NVRTC to the library");
}
