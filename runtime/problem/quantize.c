/* The key quantize=. */
#include "keys.h"

#include <inttypes.h>
#include <string.h>

enum { LEAST_GROUP = 16 };

const char *const cb_format_names[] = {"none", "mxfp4", "mxfp8", "nvfp4", "fp8", "int8", "int4"};
const char *const cb_rounding_names[] = {"unrounded", "floor", "ceil", "rceil", "even"};

/* A group of zero is the row. */
static const cb_quantization FORMATS[] = {
    [CB_MXFP4] = {CB_MXFP4, CB_FLOOR, .code_bits = 4, .scale_bytes = 1, .group = 32, .clip = 1},
    [CB_MXFP8] = {CB_MXFP8, CB_FLOOR, .code_bits = 8, .scale_bytes = 1, .group = 32, .clip = 1},
    [CB_NVFP4] = {CB_NVFP4, .code_bits = 4, .scale_bytes = 1, .group = 16, .clip = 1},
    [CB_FP8] = {CB_FP8, .code_bits = 8, .scale_bytes = 4, .clip = 1},
    [CB_INT8] = {CB_INT8, .code_bits = 8, .scale_bytes = 4, .clip = 1},
    [CB_INT4] = {CB_INT4, .code_bits = 4, .scale_bytes = 2, .clip = 1},
};

typedef enum option { GROUP, ROUNDING, THROUGH, CLIP, TILED, TENSOR_SCALE, OPTIONS } option;
static const char *const OPTION_NAMES[OPTIONS] = {"group", "rounding", "through",
                                                  "clip",  "tiled",    "tensor-scale"};
/* The formats that take each, as a set. */
static const unsigned TAKERS[OPTIONS] = {
    [GROUP] = ~0U,
    [ROUNDING] = 1U << CB_MXFP4 | 1U << CB_MXFP8 | 1U << CB_FP8,
    [THROUGH] = ~0U,
    [CLIP] = 1U << CB_INT4,
    [TILED] = 1U << CB_MXFP4 | 1U << CB_MXFP8 | 1U << CB_NVFP4,
    [TENSOR_SCALE] = 1U << CB_NVFP4,
};

static cb_status parse_option(cb_quantization *q, option which, cb_span value)
{
    const char *name = OPTION_NAMES[which];
    unsigned index = 0;
    double clip = 0;
    switch (which) {
    case GROUP:
        return cb_parse_count(name, value, 1, CB_LONGEST, &q->group);
    case ROUNDING:
        CB_TRY(cb_parse_choice(name, value, cb_rounding_names + CB_FLOOR, CB_EVEN, &index));
        q->rounding = (cb_rounding)(CB_FLOOR + index);
        return q->format == CB_FP8 && q->rounding != CB_RCEIL ? cb_refuse("fp8 takes only rounding:rceil")
                                                              : CB_OK;
    case THROUGH:
        CB_TRY(cb_parse_choice(name, value, cb_type_names + CB_F16, 2, &index));
        q->through = (cb_type)(CB_F16 + index);
        return CB_OK;
    case CLIP:
        CB_TRY(cb_parse_real(name, value, &clip));
        q->clip = clip > 0 && clip <= 1 ? (float)clip : 0;
        return q->clip > 0 ? CB_OK : cb_refuse("clip is above 0 and at most 1, not %.*s", CB_SPAN(value));
    default:
        *(which == TILED ? &q->tiled : &q->tensor_scale) = true;
        return CB_OK;
    }
}

static cb_status parse_options(cb_quantization *q, cb_span list)
{
    unsigned seen = 0, which = 0;
    for (cb_span item, label; cb_next_item(&list, ',', &item); seen |= 1U << which) {
        cb_next_item(&item, ':', &label);
        CB_TRY(cb_parse_choice("quantize", label, OPTION_NAMES, OPTIONS, &which));
        const char *name = OPTION_NAMES[which];
        if (seen >> which & 1)
            return cb_refuse("quantize: %s is given twice", name);
        if (!(TAKERS[which] >> q->format & 1))
            return cb_refuse("quantize: %s has no meaning for %s", name, cb_format_names[q->format]);
        if ((which < TILED) != (item.data != NULL))
            return cb_refuse("quantize: %s %s", name,
                             item.data ? "takes no value" : "needs a colon and a value");
        CB_TRY(parse_option(q, (option)which, item));
    }
    return CB_OK;
}

static cb_status check_group(const cb_quantization *q, uint64_t n)
{
    const char *name = cb_format_names[q->format];
    const uint64_t fixed = FORMATS[q->format].group;
    if (fixed && q->group != fixed)
        return cb_refuse("quantize: a group of %s has %" PRIu64 " elements", name, fixed);
    if (q->group != n && (!cb_is_power_of_two(q->group) || q->group < LEAST_GROUP))
        return cb_refuse("quantize: a group is the row, or a power of two from %d", LEAST_GROUP);
    if (n % q->group)
        return cb_refuse("quantize: groups of %" PRIu64 " do not divide the length %" PRIu64, q->group, n);
    return n * q->code_bits % 8 ? cb_refuse("quantize: %s needs an even length", name) : CB_OK;
}

/* The codes are dense rows, and nothing stands between them and the rotation. */
static cb_status check_company(const cb_problem *problem, const cb_span *values)
{
    static const cb_key others[] = {CB_KEY_OTYPE,    CB_KEY_OLEN,        CB_KEY_OSTART, CB_KEY_OTAIL,
                                    CB_KEY_OVECTOR,  CB_KEY_STORE,       CB_KEY_REDUCE, CB_KEY_ARITH,
                                    CB_KEY_OPERAND1, CB_KEY_OPERAND1 + 1};
    for (size_t i = 0; i < CB_COUNT(others); i++)
        if (values[others[i]].data)
            return cb_refuse("quantize= cannot go with %s=", cb_key_names[others[i]]);
    for (cb_operand operand = CB_NUMBERED_OPERAND; operand < CB_OPERANDS; operand++)
        if (problem->operands[operand].place == CB_AT_OUTPUT)
            return cb_refuse("quantize= cannot go with an operand at the output");
    if (problem->rank > 1 || problem->in_place || problem->out.bitrev || (problem->signs && problem->inverse))
        return cb_refuse("quantize= needs one axis, place=out, out=natural, and no signs at the output");
    if (!cb_has_default_layout(problem, &problem->out))
        return cb_refuse("quantize= stores dense rows: give only istride= and idist=");
    if (!cb_type_is_half(problem->in.type) && problem->in.type != CB_F32)
        return cb_refuse("quantize= needs f16, bf16 or f32, not %s", cb_type_name(problem->in.type));
    return CB_OK;
}

cb_status cb_parse_quantization(cb_problem *problem, const cb_span *values)
{
    cb_span list = values[CB_KEY_QUANTIZE], name;
    cb_quantization *q = &problem->quantization;
    unsigned index = 0;
    if (!cb_next_item(&list, ',', &name))
        return CB_OK;
    CB_TRY(cb_parse_choice("quantize", name, cb_format_names + CB_MXFP4, CB_INT4, &index));
    CB_TRY(check_company(problem, values));
    memcpy(q, &FORMATS[CB_MXFP4 + index], sizeof *q);
    q->group = q->group ? q->group : problem->n[0];
    CB_TRY(parse_options(q, list));
    problem->out.type = problem->in.type;
    return check_group(q, problem->n[0]);
}

unsigned cb_code_word_bytes(const cb_problem *problem)
{
    return 1U << __builtin_ctzll(problem->n[0] * problem->quantization.code_bits / 8 | 16);
}

void cb_print_quantization(cb_buffer *text, const cb_problem *problem)
{
    const cb_quantization *q = &problem->quantization, *usual = &FORMATS[q->format];
    if (!q->format)
        return;
    cb_print(text, " quantize=%s", cb_format_names[q->format]);
    if (!usual->group && q->group != problem->n[0])
        cb_print(text, ",group:%" PRIu64, q->group);
    if (q->rounding != usual->rounding)
        cb_print(text, ",rounding:%s", cb_rounding_names[q->rounding]);
    if (cb_type_is_half(q->through))
        cb_print(text, ",through:%s", cb_type_name(q->through));
    if (q->clip != 1) {
        cb_print(text, ",clip:");
        cb_print_real(text, q->clip, 9);
    }
    cb_print(text, "%s%s", q->tiled ? ",tiled" : "", q->tensor_scale ? ",tensor-scale" : "");
}
