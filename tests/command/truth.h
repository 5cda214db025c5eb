/* Dense transforms by their definitions, with FFTW in long double and GMP. */
#ifndef CB_TRUTH_H
#define CB_TRUTH_H

#include "problem.h"

typedef struct truth {
    cb_problem problem;
    uint64_t batch;
    size_t in_bytes, out_bytes;
    void *in;               /* random */
    void *out;              /* rounded to f32 or f64, or exact */
    long double *unrounded; /* the same numbers, for floating-point types */
} truth;

/* Integer transforms take N^2 steps. An NTT has one axis, and an unnamed cyclic modulus the generator 3. */
void truth_make(truth *t, const char *text, uint64_t batch);
/* The relative L2 error of another output, in units of 2 u sqrt(log2 N); for integers, the wrong bytes. */
double truth_error(const truth *t, const void *out);
void truth_free(truth *t);

#endif
