#include "home.h"

#include "device.h"
#include "error.h"
#include "file.h"

#include <dlfcn.h>
#include <link.h>
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#define EMULATOR "libcbgen-emulator.so"

/* The folder of the library or program that holds this code. It is found at once, because the loader may know
 * it by a relative name and the program may change its working folder. */
static char home[PATH_MAX];

__attribute__((constructor)) static void find_home(void)
{
    Dl_info info;
    struct link_map *map = NULL;
    if (dladdr1(home, &info, (void **)&map, RTLD_DL_LINKMAP) &&
        realpath(map->l_name[0] ? map->l_name : "/proc/self/exe", home))
        *strrchr(home, '/') = '\0';
    else
        home[0] = '\0';
}

bool cb_find_own_file(const char *name, char path[PATH_MAX])
{
    /* From an installed library or command, then from one and two folders deep in the build tree. */
    static const char *const places[] = {"cbgen", CB_BINDIR_TO_LIBDIR "/cbgen", "../tools/emulator",
                                         "../../tools/emulator"};
    for (size_t i = 0; home[0] && i < CB_COUNT(places); i++)
        if (snprintf(path, PATH_MAX, "%s/%s/%s", home, places[i], name) < PATH_MAX && access(path, F_OK) == 0)
            return true;
    return false;
}

static cb_status load_emulator(const cb_emulator **emulator)
{
    char path[PATH_MAX];
    const char *chosen = cb_environment("CBGEN_EMULATOR");
    if (chosen)
        snprintf(path, sizeof path, "%s", chosen);
    else if (!cb_find_own_file(EMULATOR, path))
        return cb_fail(CB_ERROR_NO_DEVICE, "no emulator: " EMULATOR " is not installed with the code in %s",
                       home);
    void *module = dlopen(path, RTLD_NOW | RTLD_LOCAL);
    if (!module)
        return cb_fail(CB_ERROR_NO_DEVICE, "cannot load the emulator: %s", dlerror());
    const cb_emulator *found = dlsym(module, "cb_emulator_module");
    if (!found || found->size != sizeof *found) {
        dlclose(module);
        return cb_fail(CB_ERROR_NO_DEVICE, "%s is the emulator of another build", path);
    }
    *emulator = found;
    return CB_OK;
}

cb_status cb_emulator_load(const cb_emulator **emulator)
{
    static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
    static const cb_emulator *loaded;
    pthread_mutex_lock(&lock);
    const cb_status status = loaded ? CB_OK : load_emulator(&loaded);
    *emulator = loaded;
    pthread_mutex_unlock(&lock);
    return status;
}
