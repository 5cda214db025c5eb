/* Problem text: the operator, and the keys that all operators share. */
#include "base/base.h"
#include "keys.h"

#include <string.h>

/* The forms of an operator that do not take a key. */
enum { PLAIN = 1, REAL = 2, CONVOLUTION = 4 };
static const unsigned refused_by[CB_KEY_COUNT] = {
    [CB_KEY_DIR] = CONVOLUTION,        [CB_KEY_IN] = REAL | CONVOLUTION,
    [CB_KEY_OUT] = REAL | CONVOLUTION, [CB_KEY_ARITH] = REAL,
    [CB_KEY_SHIFT] = CONVOLUTION,      [CB_KEY_STAGES] = CONVOLUTION,
    [CB_KEY_BASE] = CONVOLUTION,       [CB_KEY_TRANSPOSE] = CONVOLUTION,
    [CB_KEY_SIGNS] = CONVOLUTION,      [CB_KEY_VIA] = PLAIN | REAL,
    [CB_KEY_CORRELATE] = PLAIN | REAL, [CB_KEY_FILTER] = PLAIN | REAL,
    [CB_KEY_MIDDLE] = PLAIN | REAL,    [CB_KEY_BINS] = PLAIN,
    [CB_KEY_BLOCK] = CONVOLUTION,      [CB_KEY_QUANTIZE] = CONVOLUTION,
};

static cb_status parse_operator(cb_problem *problem, cb_span head)
{
    static const struct {
        const char *name;
        cb_operator op;
    } forms[] = {{"rfft", CB_FFT},    {"conv", CB_FFT},      {"fwht", CB_WHT},
                 {"mobius", CB_ZETA}, {"xor-zeta", CB_ZETA}, {"structured-2x2", CB_MATRIX},
                 {"dst", CB_DCT}};
    const char *names[CB_OPERATOR_COUNT + CB_COUNT(forms)];
    for (size_t i = 0; i < CB_COUNT(names); i++)
        names[i] = i < CB_OPERATOR_COUNT ? cb_operators[i].name : forms[i - CB_OPERATOR_COUNT].name;
    if (cb_span_is(head, "ifft") || cb_span_is(head, "irfft") || cb_span_is(head, "intt") ||
        cb_span_is(head, "idct") || cb_span_is(head, "idst"))
        return cb_refuse("an inverse is written %.*s dir=inverse", (int)head.size - 1, head.data + 1);
    unsigned index;
    CB_TRY(cb_parse_choice("operator", head, names, CB_COUNT(names), &index));
    problem->op = index < CB_OPERATOR_COUNT ? (cb_operator)index : forms[index - CB_OPERATOR_COUNT].op;
    problem->hermitian = cb_span_is(head, "rfft");
    problem->sine = cb_span_is(head, "dst");
    problem->convolves = cb_span_is(head, "conv");
    return CB_OK;
}

static cb_status parse_convolution(cb_problem *problem, const cb_span *values)
{
    static const char *const names[] = {"fft", "rfft", "ntt", "wht", "zeta"};
    static const cb_operator meanings[] = {CB_FFT, CB_FFT, CB_NTT, CB_WHT, CB_ZETA};
    unsigned index = 0;
    if (values[CB_KEY_VIA].data)
        CB_TRY(cb_parse_choice("via", values[CB_KEY_VIA], names, CB_COUNT(names), &index));
    problem->op = meanings[index];
    problem->hermitian = cb_span_is(values[CB_KEY_VIA], "rfft");
    return cb_parse_flag(values, CB_KEY_CORRELATE, "no", "yes", &problem->correlates);
}

static bool lists_key(cb_operator op, unsigned key)
{
    cb_span keys = {cb_operators[op].keys, strlen(cb_operators[op].keys)};
    while (keys.size)
        if (cb_span_is(cb_take_head(&keys), cb_key_names[key]))
            return true;
    return false;
}

static bool takes_key(const cb_problem *problem, unsigned key)
{
    const unsigned transform = problem->hermitian ? REAL : PLAIN;
    if (refused_by[key] & (problem->convolves ? CONVOLUTION : transform))
        return false;
    bool special = false; /* a key that no operator lists belongs to all */
    for (cb_operator op = 0; op < CB_OPERATOR_COUNT; op++)
        special |= lists_key(op, key);
    return !special || lists_key(problem->op, key);
}

static cb_status check_keys(const cb_problem *problem, const cb_span *values)
{
    static const cb_key shared[] = {CB_KEY_TYPE, CB_KEY_STRIDE, CB_KEY_DIST};
    for (unsigned key = 0; key < CB_KEY_COUNT; key++)
        if (values[key].data && !takes_key(problem, key))
            return cb_refuse("%s= has no meaning for %s%s", cb_key_names[key],
                             problem->convolves ? "conv via=" : "", cb_transform_name(problem));
    for (size_t i = 0; i < CB_COUNT(shared); i++) {
        const cb_span *forms = &values[shared[i]];
        const char *name = cb_key_names[shared[i]];
        if (forms[0].data && forms[1].data && forms[2].data)
            return cb_refuse("%s= has no effect beside both i%s= and o%s=", name, name, name);
    }
    return CB_OK;
}

static cb_status parse_lengths(cb_problem *problem, cb_span axes)
{
    if (!axes.data)
        return cb_refuse("the length is missing: add n=, such as n=4096");
    CB_TRY(cb_parse_axes(CB_KEY_N, axes, problem->n, &problem->rank));
    const int bits = cb_operators[problem->op].traits & CB_VOLUMES ? CB_VOLUME_BITS : CB_MAX_STAGES;
    if (problem->n[0] * problem->n[1] > (UINT64_C(1) << bits) / problem->n[2])
        return cb_refuse("n: one transform has more than 2^%d points", bits);
    return CB_OK;
}

static cb_status parse_type(const cb_problem *problem, const cb_span *values, bool output, cb_type *type)
{
    const cb_key key = cb_side_key(values, CB_KEY_TYPE, output);
    const cb_type least = cb_default_type(problem);
    unsigned index = output && problem->limbs && cb_type_is_signed(problem->in.type)
                         ? cb_unsigned_type(problem->in.type)
                         : least;
    if (values[key].data)
        CB_TRY(
            cb_parse_choice(cb_key_names[key], values[key], cb_type_names, CB_COUNT(cb_type_names), &index));
    *type = (cb_type)index;
    const char *name = cb_type_name(*type);
    const bool lacks_a_bit = output && cb_type_is_signed(*type) &&
                             cb_modulus_bits(problem) >= 8 * cb_element_bytes(problem, *type);
    if (problem->limbs && (cb_unsigned_type(*type) < least || lacks_a_bit))
        return cb_refuse("%s=%s cannot hold residues of this modulus: use %s", cb_key_names[key], name,
                         cb_type_name(least));
    if (cb_operators[problem->op].traits & CB_FLOATS && !cb_type_is_float(*type))
        return cb_refuse("%s needs f32, f64, f16 or bf16, not %s", cb_transform_name(problem), name);
    if (*type == CB_U256 && !problem->limbs)
        return cb_refuse("u256 needs a modulus");
    return CB_OK;
}

static bool computes_in_f32(cb_type type)
{
    return cb_type_is_float(type) && type != CB_F64;
}

static cb_status parse_types(cb_problem *problem, const cb_span *values)
{
    CB_TRY(parse_type(problem, values, false, &problem->in.type));
    CB_TRY(parse_type(problem, values, true, &problem->out.type));
    const cb_type in = problem->in.type, out = problem->out.type;
    if (cb_unsigned_type(in) != cb_unsigned_type(out) && !(computes_in_f32(in) && computes_in_f32(out)))
        return cb_refuse(
            "itype=%s cannot go with otype=%s: only f16, bf16 and f32 mix, and integers of one size",
            cb_type_name(in), cb_type_name(out));
    return CB_OK;
}

static cb_status parse_scaling(cb_problem *problem, const cb_span *values)
{
    unsigned norm = lists_key(problem->op, CB_KEY_NORM) ? CB_NORM_BACKWARD : CB_NORM_NONE;
    if (values[CB_KEY_NORM].data)
        CB_TRY(cb_parse_choice("norm", values[CB_KEY_NORM], cb_norm_names, CB_COUNT(cb_norm_names), &norm));
    problem->norm = (cb_norm)norm;
    if (problem->convolves && norm != CB_NORM_BACKWARD && norm != CB_NORM_NONE)
        return cb_refuse("conv takes norm=backward or norm=none, not %s", cb_norm_names[norm]);
    if (values[CB_KEY_SCALE].data)
        CB_TRY(cb_parse_number(problem, "scale", values[CB_KEY_SCALE], &problem->scale));
    if (cb_type_is_float(problem->in.type))
        return CB_OK;
    if (problem->scale != 1)
        return cb_refuse("scale needs a floating-point type");
    if (norm == CB_NORM_ORTHO)
        return cb_refuse("norm=ortho needs a floating-point type");
    if (!problem->limbs &&
        norm == (problem->inverse || problem->convolves ? CB_NORM_BACKWARD : CB_NORM_FORWARD))
        return cb_refuse("wrapping integers cannot be divided by the length: give norm=none, or a modulus");
    return CB_OK;
}

static cb_status parse_arith(cb_problem *problem, cb_span value)
{
    static const char *const modes[] = {"a", "b", "c"};
    unsigned arith = CB_ARITH_FULL;
    for (unsigned i = 0; i < CB_COUNT(modes); i++)
        arith = cb_span_is(value, modes[i]) ? i + 1 : arith;
    if (value.data && !arith)
        CB_TRY(cb_parse_choice("arith", value, cb_arith_names, CB_COUNT(cb_arith_names), &arith));
    problem->arith = (cb_arith)arith;
    const bool products = arith == CB_ARITH_HALF_PRODUCTS;
    if (arith && problem->convolves && (problem->op != CB_FFT || problem->hermitian))
        return cb_refuse("arith=%s needs via=fft", cb_arith_names[arith]);
    if (products && !computes_in_f32(problem->in.type))
        return cb_refuse("arith=%s needs type f16, bf16 or f32", cb_arith_names[arith]);
    if (arith && !products &&
        (problem->op != CB_FFT || problem->in.type != CB_F16 || problem->out.type != CB_F16))
        return cb_refuse("arith=%s needs an fft with type=f16", cb_arith_names[arith]);
    return CB_OK;
}

/* The generator knows which names exist. */
static cb_status parse_family(cb_problem *problem, cb_span value)
{
    for (size_t i = 0; i < value.size; i++) {
        const char c =
            (char)(value.data[i] >= 'A' && value.data[i] <= 'Z' ? value.data[i] - 'A' + 'a' : value.data[i]);
        if (i + 1 == sizeof problem->family ||
            !((c >= 'a' && c <= 'z') || (c >= '0' && c <= '9') || c == '-'))
            return cb_refuse("family: '%.*s' is not a name such as stage-pipeline", CB_SPAN(value));
        problem->family[i] = c;
    }
    return CB_OK;
}

static cb_status parse_line(cb_problem *problem, cb_span line)
{
    const cb_span head = cb_take_head(&line);
    cb_span values[CB_KEY_COUNT];
    CB_TRY(parse_operator(problem, head));
    CB_TRY(cb_take_values(line, cb_key_names, CB_KEY_COUNT, values));
    if (problem->convolves)
        CB_TRY(parse_convolution(problem, values));
    CB_TRY(check_keys(problem, values));
    CB_TRY(parse_lengths(problem, values[CB_KEY_N]));
    CB_TRY(cb_parse_batch(problem, values[CB_KEY_BATCH]));
    CB_TRY(cb_parse_spacings(problem, values));
    CB_TRY(cb_parse_flag(values, CB_KEY_FILTER, "shared", "each", &problem->filter_each));
    CB_TRY(cb_parse_flag(values, CB_KEY_DIR, "forward", "inverse", &problem->inverse));
    problem->inverse = problem->inverse != cb_span_is(head, "mobius");
    problem->in.real = problem->hermitian && !problem->inverse;
    problem->out.real = problem->hermitian && (problem->inverse || problem->convolves);
    CB_TRY(cb_parse_flag(values, CB_KEY_IN, "natural", "bitrev", &problem->in.bitrev));
    CB_TRY(cb_parse_flag(values, CB_KEY_OUT, "natural", "bitrev", &problem->out.bitrev));
    CB_TRY(cb_parse_moduli(problem, values));
    CB_TRY(parse_types(problem, values));
    CB_TRY(parse_scaling(problem, values));
    CB_TRY(parse_arith(problem, values[CB_KEY_ARITH]));
    CB_TRY(parse_family(problem, values[CB_KEY_FAMILY]));
    CB_TRY(cb_parse_operator_keys(problem, values));
    if (problem->superset && cb_span_is(head, "xor-zeta"))
        return cb_refuse("xor-zeta sums over subsets: write zeta for sets=superset");
    CB_TRY(cb_parse_fused_steps(problem, values));
    CB_TRY(cb_parse_field(problem, values));
    if (cb_problem_length(problem) > CB_LONGEST &&
        (problem->arith || cb_problem_has_steps(problem) || problem->in.bitrev || problem->out.bitrev))
        return cb_refuse("n: with arith, bitrev or a step, one transform has at most 2^%d points",
                         CB_MAX_STAGES);
    CB_TRY(cb_parse_hop(problem, values));
    CB_TRY(cb_parse_layout(problem, values));
    CB_TRY(cb_parse_operands(problem, values));
    CB_TRY(cb_parse_quantization(problem, values));
    CB_TRY(cb_insert_frames(problem));
    /* With the batch left open, a second transform at least must fit. */
    return cb_problem_check_batch(problem, problem->batch[0] ? problem->batch[0] : 2);
}

cb_status cb_problem_parse(cb_problem *problem, const char *text, size_t size)
{
    memset(problem, 0, sizeof *problem); /* padding too, so that equal problems have equal bytes */
    problem->scale = 1;
    problem->blocks = problem->base = 1;
    for (unsigned i = 0; i < CB_MAX_RANK; i++)
        problem->n[i] = problem->batch[i] = 1;
    cb_lines lines = {.rest = {text, size}};
    cb_span line;
    if (!cb_next_line(&lines, &line))
        return cb_refuse("the problem is empty: expected text such as 'fft n=4096'");
    cb_status status = parse_line(problem, line);
    if (status == CB_OK && cb_next_line(&lines, &line))
        status = cb_refuse("a problem is one line, but '%.*s' follows it", CB_SPAN(line));
    if (status != CB_OK)
        cb_problem_release(problem);
    return status;
}

void cb_problem_release(cb_problem *problem)
{
    cb_signs_release(problem->own_base);
    problem->own_base = NULL;
}
