/* Names, and simple questions about a problem. */
#include "problem_keys.h"

const char *const cb_key_names[] = {
    "n",     "type", "itype",  "otype", "stride", "istride", "ostride",   "dist",  "idist",   "odist",
    "dir",   "norm", "scale",  "in",    "out",    "place",   "batch",     "ilen",  "modulus", "root",
    "shift", "wrap", "stages", "sets",  "m",      "base",    "transpose", "signs", "arith",   "family"};
const char *const cb_type_names[] = {"f32", "f64", "f16", "bf16", "u32", "u64", "u256", "i32"};
const char *const cb_arith_names[] = {"full", "half", "half-state", "half-products"};
const char *const cb_norm_names[] = {"backward", "ortho", "forward", "none"};

const char *cb_type_name(cb_type type)
{
    return cb_type_names[type];
}

const char *cb_operator_name(cb_operator op)
{
    static const char *const names[] = {"fft", "ntt", "wht", "zeta", "matrix"};
    return names[op];
}

bool cb_type_is_float(cb_type type)
{
    return type <= CB_BF16;
}

unsigned cb_element_bytes(const cb_problem *problem, cb_type type)
{
    static const unsigned bytes[] = {4, 8, 2, 2, 4, 8, 32, 4};
    return bytes[type] * (problem->op == CB_FFT ? 2 : 1);
}

static uint64_t product(const uint64_t *factors, unsigned count)
{
    uint64_t result = 1;
    for (unsigned i = 0; i < count; i++)
        result *= factors[i];
    return result;
}

uint64_t cb_problem_length(const cb_problem *problem)
{
    return product(problem->n, problem->rank);
}

uint64_t cb_problem_transforms(const cb_problem *problem)
{
    return product(problem->batch, problem->batch_rank);
}
