#include "error.h"
#include "file.h"
#include "home.h"
#include "nvrtc.h"

#include <dlfcn.h>
#include <glob.h>
#include <link.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>

/* Where toolkits, distributions and NVIDIA's wheels put the library, below some root. */
#define WHEEL "nvidia/{cu13,cuda_nvrtc}/lib"
static const char layouts[] = "{.,lib64,lib,lib/*-linux-gnu," WHEEL ",lib/python3*/*-packages/" WHEEL "}";

typedef struct search {
    const char *name;
    char *found;
} search;

static bool look_under(const search *wanted, const char *root, size_t length)
{
    cb_buffer pattern = {0};
    for (size_t i = 0; i < length; i++)
        cb_print(&pattern, "%s%c", strchr("\\*?[]{},", root[i]) ? "\\" : "", root[i]);
    cb_print(&pattern, "/%s/%s", layouts, wanted->name);
    glob_t matches = {0};
    const bool found = length && !pattern.failed && glob(pattern.data, GLOB_BRACE, NULL, &matches) == 0 &&
                       realpath(matches.gl_pathv[0], wanted->found);
    globfree(&matches);
    cb_buffer_free(&pattern);
    return found;
}

/* `roots` is a list like PATH, or NULL. */
static bool look_under_any(const search *wanted, const char *roots)
{
    while (roots && *roots) {
        const size_t length = strcspn(roots, ":");
        if (look_under(wanted, roots, length))
            return true;
        roots += length + (roots[length] == ':');
    }
    return false;
}

static bool look_below(const search *wanted, const char *folder, const char *below)
{
    char root[PATH_MAX];
    const size_t length = folder ? (size_t)snprintf(root, sizeof root, "%s%s", folder, below) : 0;
    return length < sizeof root && look_under(wanted, root, length);
}

static bool ask_loader(const search *wanted)
{
    struct link_map *map = NULL;
    void *library = dlopen(wanted->name, RTLD_LAZY | RTLD_LOCAL);
    return library && dlinfo(library, RTLD_DI_LINKMAP, &map) == 0 && realpath(map->l_name, wanted->found);
}

enum { CHOSEN, TOOLKIT, LOADER_PATH, BESIDE_US, PYTHON, SYSTEM, LOADER, PLACES };

static bool look_in(int place, const search *wanted)
{
    char ours[PATH_MAX];
    switch (place) {
    case CHOSEN:
        return look_below(wanted, cb_environment("CBGEN_NVRTC"), "");
    case TOOLKIT:
        return look_below(wanted, cb_environment("CUDA_HOME"), "") ||
               look_below(wanted, cb_environment("CUDA_PATH"), "");
    case LOADER_PATH:
        return look_under_any(wanted, cb_environment("LD_LIBRARY_PATH"));
    case BESIDE_US:
        return cb_find_own_file("nvrtc", ours) && look_below(wanted, ours, "");
    case PYTHON:
        return look_below(wanted, cb_environment("VIRTUAL_ENV"), "") ||
               look_below(wanted, cb_environment("CONDA_PREFIX"), "") ||
               look_below(wanted, cb_environment("HOME"), "/.local");
    case SYSTEM:
        return look_under_any(wanted, "/usr/local/cuda:/opt/cuda:/usr/local:/usr");
    default:
        return ask_loader(wanted);
    }
}

/* Tries the places before `end` for NVRTC of one release, or else of either. */
static bool look(int end, bool only_12, char *path)
{
    for (int place = 0; place < end; place++)
        if ((!only_12 && look_in(place, &(search){"libnvrtc.so.13", path})) ||
            look_in(place, &(search){"libnvrtc.so.12", path}))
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
