/* Names, and simple questions about a problem. */
#include "keys.h"

const char *const cb_key_names[] = {
    "n",         "type",     "itype",    "otype",     "stride",   "istride",  "ostride",       "dist",
    "idist",     "odist",    "dir",      "norm",      "scale",    "in",       "out",           "place",
    "batch",     "ilen",     "olen",     "modulus",   "root",     "shift",    "wrap",          "stages",
    "sets",      "m",        "base",     "transpose", "signs",    "arith",    "family",        "via",
    "correlate", "filter",   "ivector",  "ovector",   "output",   "load",     "middle",        "store",
    "reduce",    "together", "input",    "width",     "bins",     "kind",     "orthogonalize", "istart",
    "ostart",    "itail",    "otail",    "hop",       "frames",   "fdist",    "edge",          "envelope",
    "blowup",    "top_root", "field",    "operand1",  "operand2", "operand3", "operand4",      "operand5",
    "operand6",  "operand7", "operand8", "block",     "quantize"};
const char *const cb_edge_names[] = {"zero", "reflect", "repeat", "wrap"};
const char *const cb_arith_names[] = {"full", "half", "half-state", "half-products"};
const char *const cb_norm_names[] = {"backward", "ortho", "forward", "none"};
const char *const cb_vector_names[] = {"none", "real", "complex"};
const char *const cb_output_names[] = {"value", "magnitude", "power"};

#define RULES(constant, name, traits, keys) {#name, traits, keys},
const cb_operator_rules cb_operators[] = {CB_OPERATORS(RULES)};

const char *cb_operator_name(cb_operator op)
{
    return cb_operators[op].name;
}

bool cb_is_complex(const cb_problem *problem)
{
    return cb_operators[problem->op].traits & CB_COMPLEX;
}

const char *cb_transform_name(const cb_problem *problem)
{
    return problem->hermitian ? "rfft" : problem->sine ? "dst" : cb_operator_name(problem->op);
}

const char *cb_problem_name(const cb_problem *problem)
{
    return problem->convolves ? "conv" : cb_transform_name(problem);
}

unsigned cb_element_bytes(const cb_problem *problem, cb_type type)
{
    return cb_type_bytes(type) * (cb_is_complex(problem) ? 2 : 1);
}

unsigned cb_side_bytes(const cb_problem *problem, const cb_side *side)
{
    return cb_element_bytes(problem, side->type) / (side->real ? 2 : 1);
}

bool cb_side_is_halved(const cb_problem *problem, const cb_side *side)
{
    return problem->hermitian && (!side->real || (side == &problem->out && problem->output));
}

bool cb_side_has_step(const cb_problem *problem, const cb_side *side)
{
    if (side == &problem->in)
        return *problem->steps[CB_STEP_LOAD];
    return *problem->steps[CB_STEP_STORE] || *problem->steps[CB_STEP_REDUCE];
}

bool cb_problem_has_steps(const cb_problem *problem)
{
    return cb_side_has_step(problem, &problem->in) || cb_side_has_step(problem, &problem->out) ||
           *problem->steps[CB_STEP_MIDDLE];
}

bool cb_problem_is_fused(const cb_problem *problem)
{
    for (cb_operand operand = CB_NUMBERED_OPERAND; operand < CB_OPERANDS; operand++)
        if (problem->operands[operand].place)
            return true;
    return problem->in.vector || problem->out.vector || problem->output || cb_problem_has_steps(problem);
}

uint64_t cb_whole_length(const cb_problem *problem, const cb_side *side, unsigned axis)
{
    if (problem->blowup && side == &problem->in && !axis)
        return problem->n[0] / problem->blowup;
    const bool halved = cb_side_is_halved(problem, side) && axis + 1 == problem->rank;
    return halved ? problem->n[axis] / 2 + 1 : problem->n[axis];
}

bool cb_side_is_short(const cb_problem *problem, const cb_side *side)
{
    for (unsigned i = 0; i < problem->rank; i++)
        if (side->length[i] < cb_whole_length(problem, side, i))
            return !side->signal;
    return false;
}

bool cb_side_is_moved(const cb_side *side, unsigned axis)
{
    return !side->signal && (side->start[axis] || side->tail[axis]);
}

bool cb_side_is_windowed(const cb_problem *problem, const cb_side *side)
{
    bool windowed = cb_side_is_short(problem, side);
    for (unsigned i = 0; i < problem->rank; i++)
        windowed |= cb_side_is_moved(side, i);
    return windowed;
}

cb_side cb_filter_side(const cb_problem *problem)
{
    const cb_type type = problem->limbs ? cb_unsigned_type(problem->in.type) : problem->in.type;
    cb_side side = {.type = cb_type_is_half(type) ? CB_F32 : type, .length = {1, 1, 1}};
    int64_t step = 1;
    for (unsigned i = problem->rank; i-- > 0; step *= (int64_t)side.length[i]) {
        side.length[i] = cb_whole_length(problem, &side, i);
        side.stride[i] = step;
    }
    side.dist[0] = step;
    return side;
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

uint64_t cb_side_length(const cb_side *side)
{
    return product(side->length, CB_MAX_RANK);
}

uint64_t cb_problem_transforms(const cb_problem *problem)
{
    return product(problem->batch, problem->batch_rank);
}
