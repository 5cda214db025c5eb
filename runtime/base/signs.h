/* Square matrices of 1 and -1. One of order 1024 would outweigh any struct that held it, so each distinct
 * matrix is stored once, for as long as it has users, and equal matrices have equal addresses. */
#ifndef CB_SIGNS_H
#define CB_SIGNS_H

#include "buffer.h"

typedef struct cb_signs {
    struct cb_signs *next;
    uint64_t users;
    uint64_t serial;       /* from one; unlike its address, no later matrix gets it */
    unsigned order, words; /* the latter in a row */
    uint64_t negative[];   /* a bit for each entry, row by row */
} cb_signs;

/* From + and -, row by row. NULL if memory runs out. */
const cb_signs *cb_signs_keep(const char *entries, unsigned order);
/* Takes NULL too. */
void cb_signs_release(const cb_signs *matrix);

static inline bool cb_is_negative(const cb_signs *matrix, unsigned row, unsigned column)
{
    return matrix->negative[(size_t)row * matrix->words + column / 64] >> column % 64 & 1;
}

#endif
