/* What each operator means, as factors. */
#include "algorithm/algorithm.h"
#include "base/base.h"
#include "cosine.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

static cli_factor *add_factor(cli_reference *reference, cli_factor_kind kind, uint64_t n)
{
    cli_factor *factor = &reference->factors[reference->count++];
    *factor = (cli_factor){.kind = kind, .n = n, .order = (int64_t)n};
    return factor;
}

static void stage_matrix(const cb_problem *problem, unsigned stage, long double m[4])
{
    static const double hadamard[] = {1, 1, 1, -1}, subset[] = {1, 0, 1, 1}, superset[] = {1, 1, 0, 1};
    const double *given = problem->superset ? superset : subset;
    if (problem->op != CB_ZETA)
        given = problem->op == CB_WHT ? hadamard : problem->matrices[stage];
    const long double a = given[0], b = given[1], c = given[2], d = given[3], determinant = a * d - b * c;
    if (problem->inverse && problem->op != CB_WHT)
        memcpy(m, (long double[]){d / determinant, -b / determinant, -c / determinant, a / determinant},
               4 * sizeof *m);
    else
        memcpy(m, (long double[]){a, b, c, d}, 4 * sizeof *m);
}

static cb_status add_butterflies(cli_reference *reference, const cb_problem *problem)
{
    const unsigned stages =
        (unsigned)__builtin_ctzll(cb_problem_length(problem) / problem->blocks / problem->base);
    const unsigned below_base =
        (unsigned)__builtin_ctzll(problem->n[problem->rank - 1] / problem->blocks / problem->base);
    if (problem->blocks > 1)
        add_factor(reference, CLI_IDENTITY, problem->blocks);
    for (unsigned stage = stages + 1; stage-- > 0;) {
        if (stage < stages)
            stage_matrix(problem, stage, add_factor(reference, CLI_BUTTERFLY, 2)->matrix);
        if (stage == below_base && problem->base > 1)
            add_factor(reference, CLI_BASE, problem->base);
    }
    return problem->base > 1 ? cb_base_matrix(problem, &reference->base) : CB_OK;
}

/* Only the choice of root is the generator's: that of the forward transform with no coset. */
static cb_status find_roots(const cb_problem *problem, unsigned limb, cb_field *field)
{
    static const cb_u256 one = {{1}};
    cb_moduli moduli;
    cb_moduli_of(&moduli, problem);
    moduli.modulus += limb;
    moduli.root += limb;
    moduli.shift = &one;
    return cb_field_make(field, &moduli, 0, false);
}

static cb_status add_axes(cli_reference *reference, const cb_problem *problem, unsigned limb)
{
    const cli_ring *ring = &reference->ring;
    cb_field field = {0};
    if (ring->exact)
        CB_TRY(find_roots(problem, limb, &field));
    for (unsigned axis = 0; axis < problem->rank; axis++) {
        cli_factor *factor = add_factor(reference, CLI_FOURIER, problem->n[axis] >> problem->skipped_stages);
        factor->step.root = problem->inverse ? -1 : 1;
        if (!ring->exact)
            continue;
        factor->root = cli_residue_power(ring, field.root, (cb_u256){{field.order / factor->n}});
        factor->shift = cli_residue_multiply(ring, field.shift, problem->shift[limb]);
        factor->unshift = cli_residue_inverse(ring, factor->shift);
        if (cb_u256_bits(factor->shift) > 1)
            *(problem->inverse ? &factor->after : &factor->before) = (cli_power){.shift = factor->step.root};
    }
    if (problem->skipped_stages)
        add_factor(reference, CLI_IDENTITY, UINT64_C(1) << problem->skipped_stages);
    return CB_OK;
}

static bool divides_by_length(const cb_problem *problem)
{
    return problem->norm == (problem->inverse || problem->convolves ? CB_NORM_BACKWARD : CB_NORM_FORWARD);
}

/* What a norm divides by. */
static long double logical_length(const cb_problem *problem)
{
    long double length = 1;
    for (unsigned axis = 0; axis < problem->rank; axis++)
        length *= problem->op == CB_DCT ? 2 * (long double)cli_cosine_of(problem, axis).half
                                        : (long double)problem->n[axis] / (long double)problem->blocks;
    return length;
}

long double cli_real_scale(const cb_problem *problem)
{
    const long double length = logical_length(problem);
    if (problem->norm == CB_NORM_ORTHO)
        return problem->scale / sqrtl(length);
    return divides_by_length(problem) ? problem->scale / length : problem->scale;
}

cb_status cli_reference_make(cli_reference *reference, const cb_problem *problem, unsigned limb)
{
    const cli_ring *ring = &reference->ring;
    reference->ring = cli_ring_of(problem, limb);
    reference->count = 0;
    reference->scale = (cli_scalar){.re = cli_real_scale(problem), .residue = {{1}}};
    if (ring->exact && divides_by_length(problem)) {
        const int64_t length =
            (int64_t)(cb_problem_length(problem) / problem->blocks >> problem->skipped_stages);
        reference->scale.residue = cli_residue_inverse(ring, cli_residue_of(ring, length));
    }
    if (problem->operands[CB_FILTER_OPERAND].montgomery)
        reference->scale.residue =
            cli_residue_multiply(ring, reference->scale.residue, cli_radix_inverse(ring, problem->in.type));
    if (problem->op == CB_LDE || problem->op == CB_CIRCLE) { /* these are no products of factors */
        add_factor(reference, CLI_IDENTITY, problem->n[0]);
        return CB_OK;
    }
    if (problem->op == CB_FFT || problem->op == CB_NTT)
        return add_axes(reference, problem, limb);
    if (problem->op != CB_DCT)
        return add_butterflies(reference, problem);
    for (unsigned axis = 0; axis < problem->rank; axis++)
        add_factor(reference, CLI_COSINE, problem->n[axis])->cosine = cli_cosine_of(problem, axis);
    return CB_OK;
}

double cli_growth(const cb_problem *problem)
{
    const uint64_t length = cb_problem_length(problem);
    const bool orthogonal = problem->op == CB_FFT || problem->op == CB_WHT || problem->op == CB_DCT;
    long double growth = orthogonal ? log2l(logical_length(problem)) / 2 : 0, m[4];
    for (unsigned stage = 0; !orthogonal && length >> stage > 1; stage++) {
        stage_matrix(problem, stage, m);
        growth += log2l((m[0] * m[0] + m[1] * m[1] + m[2] * m[2] + m[3] * m[3]) / 2) / 2;
    }
    return (double)(log2l(fabsl(cli_real_scale(problem))) + growth * (problem->convolves ? 2 : 1));
}
