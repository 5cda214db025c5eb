/* The CPU reference. Every operator is a tensor product of factors, each acting on one digit of the index. */
#ifndef CLI_REFERENCE_H
#define CLI_REFERENCE_H

#include "math/math.h"
#include "ring.h"

/* w^root * s^shift, for a factor's root of unity w and coset shift s. Exponents keep angles exact. */
typedef struct cli_power {
    int64_t root, shift;
} cli_power;

typedef enum cli_factor_kind {
    CLI_IDENTITY,
    CLI_BUTTERFLY, /* `matrix` */
    CLI_BASE,      /* the reference's `base` */
    CLI_COSINE,    /* `cosine` */
    CLI_FOURIER    /* y[k] = after^k * the sum of x[j] * before^j * step^(j k) */
} cli_factor_kind;

/* y[k] = 2 * the sum of x[j] * cos(pi (j + shift[0] / 2) (k + shift[1] / 2) / half), or of the sine. The
 * first and the last of x, and then of y, have weights. */
typedef struct cli_cosine {
    bool sine;
    int64_t half, shift[2];
    long double ends[2][2];
} cli_cosine;

typedef struct cli_factor {
    cli_factor_kind kind;
    uint64_t n;
    long double matrix[4];
    cli_cosine cosine;
    cli_power step, before, after;
    int64_t order;                /* of w */
    cb_u256 root, shift, unshift; /* w, s and 1 / s in an exact ring */
} cli_factor;

typedef struct cli_reference {
    cli_ring ring;
    unsigned count;
    cli_factor factors[CB_MAX_STAGES + 1]; /* the slowest digit first */
    cb_base base;
    cli_scalar scale;
} cli_reference;

/* A problem on natural order, apart from its signs. A `matrix` problem must have its matrices. An rfft has
 * the factors of its FFT, and a convolution those of its forward transform, with the scale of the whole. */
cb_status cli_reference_make(cli_reference *reference, const cb_problem *problem, unsigned limb);
/* `scale` with the norm. */
long double cli_real_scale(const cb_problem *problem);
/* log2 of how much a floating-point transform grows random input. */
double cli_growth(const cb_problem *problem);

/* a * b^times */
cli_power cli_power_step(const cli_factor *factor, cli_power a, cli_power b, int64_t times);
cli_scalar cli_power_value(const cli_ring *ring, const cli_factor *factor, cli_power power);
/* An entry of a butterfly or a base matrix. */
cli_scalar cli_factor_entry(const cli_reference *reference, const cli_factor *factor, uint64_t row,
                            uint64_t column);

/* Applies the factors, but not the scale, to `size` values: any number of transforms. May replace *values,
 * which is from malloc. */
cb_status cli_reference_apply(const cli_reference *reference, void **values, size_t size);

/* Values [outer][from][inner] become [outer][to][inner]: each row times its weight, and new rows zero. */
typedef struct cli_weighing {
    uint64_t outer, from, to, inner;
    cli_scalar (*weight)(const void *context, uint64_t row);
    const void *context;
} cli_weighing;

/* Replaces *values, which is from malloc. */
cb_status cli_weigh(const cli_ring *ring, const cli_weighing *weighing, void **values);

uint64_t cli_least_prime_factor(uint64_t n);
uint64_t cli_largest_prime_factor(uint64_t n);

#endif
