/* --arch, for the commands that build without a GPU. */
#ifndef CLI_ARCHITECTURE_H
#define CLI_ARCHITECTURE_H

#include "compiler.h"
#include "profile.h"

typedef struct cli_architecture {
    cb_profile profile;
    cb_target target;
} cli_architecture;

/* `name` is as for cb_profile_find. */
static inline cb_status cli_architecture_find(cli_architecture *architecture, const char *name)
{
    const cb_status status = cb_profile_find(&architecture->profile, name);
    if (status == CB_OK && cb_target_parse(&architecture->target, name) != CB_OK)
        architecture->target = architecture->profile.limits.arch;
    return status;
}

#endif
