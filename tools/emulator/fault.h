/* Turns a kernel's crash into an error. Callers hold the emulator's lock. */
#ifndef CB_EMU_FAULT_H
#define CB_EMU_FAULT_H

#include "cbrun.h"

/* Returns work(argument), or an error if it faults. The process's own handlers are put back afterwards. */
cb_status cb_emu_catch_faults(cb_status (*work)(void *), void *argument);

#endif
