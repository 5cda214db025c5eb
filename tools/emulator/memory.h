/* Device memory: poisoned when fresh, and fenced by guard pages. Callers hold the emulator's lock. */
#ifndef CB_EMU_MEMORY_H
#define CB_EMU_MEMORY_H

#include "cbrun.h"

#include <stdbool.h>

/* A NaN in every floating-point format, and above every modulus. */
enum { CB_EMU_POISON = 0xff };

/* Ends as near a guard page as its alignment allows. The gaps to the guards hold a known pattern. */
typedef struct cb_emu_region {
    unsigned char *data, *mapping;
    size_t bytes, mapped;
} cb_emu_region;

cb_status cb_emu_region_make(cb_emu_region *region, size_t bytes, size_t alignment);
void cb_emu_region_free(cb_emu_region *region);
/* Whether nothing was written just outside. Repairs the pattern, so that damage is reported once. */
bool cb_emu_region_intact(const cb_emu_region *region);
bool cb_emu_all_bytes(const unsigned char *data, size_t bytes, unsigned char value);

/* Allocations belong to the process, as those of a GPU's primary context do. */
cb_status cb_emu_allocate(void **memory, size_t bytes, uint64_t device_bytes);
void cb_emu_release(void *memory);
/* Fails unless the range lies in one allocation. */
cb_status cb_emu_check_range(const void *memory, size_t bytes);
/* Fails if anything was written just outside an allocation. */
cb_status cb_emu_check_allocations(void);

#endif
