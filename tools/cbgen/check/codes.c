/* Scales and codes grow with the values that they stand for. So where the rotation is not exact, each must
 * lie between those of the least and the greatest value that the bound allows. */
#include "codes.h"

#include "base/base.h"

#include <inttypes.h>
#include <math.h>
#include <string.h>

/* A floating-point format: the stored bits of its mantissa, its least normal exponent, and where it ends. */
typedef struct minifloat {
    int digits, least;
    double top;
} minifloat;

static const minifloat E2M1 = {1, 0, 6}, E4M3 = {3, -6, 448};
static const minifloat F16 = {10, -14, INFINITY}, BF16 = {7, -126, INFINITY};

typedef struct audit {
    const cli_question *question;
    const cb_quantization *q;
    const cli_ring *ring;
    const void *values;
    uint64_t n, groups;
    const unsigned char *codes;
    unsigned char *scales;
    cli_verdict *verdict;
} audit;

static double round_to(minifloat format, double x)
{
    const int unit = (x == 0 || ilogb(x) < format.least ? format.least : ilogb(x)) - format.digits;
    return copysign(fmin(ldexp(nearbyint(ldexp(fabs(x), -unit)), unit), format.top), x);
}

static float round_to_f16(float x)
{
    return fabsf(x) < 65520 ? (float)round_to(F16, x) : x * INFINITY;
}

static double decode(minifloat format, unsigned code, unsigned bits)
{
    const int one = 1 << format.digits, magnitude = (int)(code & ((1U << (bits - 1)) - 1));
    const int exponent = magnitude / one, mantissa = magnitude % one + (exponent ? one : 0);
    return ldexp(mantissa, (exponent ? exponent - 1 : 0) + format.least - format.digits) *
           (code >> (bits - 1) ? -1 : 1);
}

static const minifloat *float_codes(const cb_quantization *q)
{
    return q->format == CB_INT8 || q->format == CB_INT4 ? NULL : q->code_bits == 4 ? &E2M1 : &E4M3;
}

static float tensor_scale(const cb_quantization *q)
{
    return q->tensor_scale ? CLI_TENSOR_SCALE : 1;
}

static float power_above(float x)
{
    return exp2f((float)ceil(log2((double)x)));
}

static float microscale(const cb_quantization *q, float largest)
{
    const minifloat format = *float_codes(q);
    const float below = exp2f(logbf(largest)), top = exp2f((float)logb(format.top));
    if (q->rounding == CB_RCEIL)
        return power_above(largest / (float)format.top);
    if (q->rounding == CB_CEIL)
        return power_above(largest) / top;
    const bool carries = q->rounding == CB_EVEN && largest >= below * (2 - ldexpf(0.5F, -format.digits));
    return (carries ? 2 * below : below) / top;
}

/* The rules of docs/quantisation.md, which are in f32. */
static float scale_of(const cb_quantization *q, float largest)
{
    switch (q->format) {
    case CB_NVFP4:
        return (float)round_to(E4M3, fmaxf(largest / 6 / tensor_scale(q), 0x1p-6F));
    case CB_FP8:
        return q->rounding ? power_above(fmaxf(largest, 1e-10F) / 448) : fmaxf(largest, 1e-10F) / 448;
    case CB_INT8:
        return fmaxf(largest, 1e-10F) / 127;
    case CB_INT4:
        return round_to_f16(round_to_f16(largest / 7) * q->clip);
    default:
        return fmaxf(microscale(q, largest), 0x1p-127F);
    }
}

static double code_of(const cb_quantization *q, float x, float scale)
{
    const float y = q->format == CB_NVFP4 ? x * (1 / tensor_scale(q) / scale) : x / scale;
    if (float_codes(q))
        return round_to(*float_codes(q), fmaxf(fminf(y, 512), -512));
    const double most = q->format == CB_INT8 ? 127 : 7, least = q->format == CB_INT8 ? -127 : -8;
    return isnan(y) ? 0 : fmax(fmin((double)nearbyintf(y), most), least) + 0.0;
}

static unsigned char *scale_at(const audit *a, uint64_t row, uint64_t group)
{
    if (!a->q->tiled)
        return a->scales + (row * a->groups + group) * a->q->scale_bytes;
    const uint64_t tile = row / 128 * ((a->groups + 3) / 4) + group / 4;
    return a->scales + tile * 512 + row % 32 * 16 + row % 128 / 32 * 4 + group % 4;
}

static float stored_scale(const audit *a, uint64_t row, uint64_t group)
{
    unsigned bits = 0;
    memcpy(&bits, scale_at(a, row, group), a->q->scale_bytes);
    if (a->q->scale_bytes > 1)
        return (float)cli_decode(a->q->scale_bytes == 2 ? CLI_F16 : CLI_F32, bits);
    if (a->q->format == CB_NVFP4)
        return bits % 128 == 127 ? NAN : (float)decode(E4M3, bits, 8);
    return ldexpf(1, (int)bits - 127);
}

static double stored_code(const audit *a, uint64_t index)
{
    const unsigned bits = a->q->code_bits, sign = 1U << (bits - 1);
    const unsigned code = (unsigned)a->codes[index * bits / 8] >> index * bits % 8 & (2 * sign - 1);
    return float_codes(a->q) ? decode(*float_codes(a->q), code, bits) : (int)(code ^ sign) - (int)sign;
}

static double value_at(const audit *a, uint64_t index)
{
    return (double)a->ring->value(a->values, index).re;
}

/* What the quantiser may get for a value, at one end of its error. Zero has no sign. */
static float reach(const audit *a, double x, double spread, int end)
{
    const float y = (float)(x + end * a->question->bound * (spread + fabs(x))) + 0.0F;
    if (a->q->through == CB_F16)
        return round_to_f16(y);
    return a->q->through == CB_BF16 && isfinite(y) ? (float)round_to(BF16, y) : y;
}

/* Minus zero comes before zero. */
static bool is_in_order(double a, double b)
{
    return a < b || (a == b && (signbit(a) || !signbit(b)));
}

static cb_status check_group(const audit *a, uint64_t row, uint64_t group, double spread)
{
    const uint64_t first = row * a->n + group * a->q->group, end = first + a->q->group;
    double largest = 0;
    for (uint64_t i = first; i < end; i++)
        largest = fmax(largest, fabs(value_at(a, i)));
    if (isinf(reach(a, largest, spread, 1)))
        return cb_refuse("with this scale the rotated values overflow, and the reference takes finite ones");
    const float scale = stored_scale(a, row, group), most = scale_of(a->q, reach(a, largest, spread, 1));
    if (!(scale <= most && scale >= scale_of(a->q, fmaxf(reach(a, largest, spread, -1), 0))))
        cli_reject(a->verdict, "scale %" PRIu64 " of row %" PRIu64 " is %.9g, not %.9g", group, row, scale,
                   most);
    for (uint64_t i = first; i < end && a->verdict->passed; i++) {
        const double x = value_at(a, i), code = stored_code(a, i);
        const double low = code_of(a->q, reach(a, x, spread, -1), scale);
        if (!is_in_order(low, code) || !is_in_order(code, code_of(a->q, reach(a, x, spread, 1), scale)))
            cli_reject(a->verdict, "code %" PRIu64 " of row %" PRIu64 " stands for %g, not %g", i % a->n, row,
                       code, low);
    }
    return CB_OK;
}

static cb_status check_row(const audit *a, uint64_t row)
{
    double energy = 0;
    for (uint64_t i = row * a->n; i < (row + 1) * a->n; i++)
        energy += value_at(a, i) * value_at(a, i);
    /* The bound is on the mean square, and one element may err by several times that. */
    const double spread = 4 * sqrt(energy / (double)a->n);
    for (uint64_t group = 0; group < a->groups; group++)
        CB_TRY(check_group(a, row, group, spread));
    return CB_OK;
}

/* Clears each scale after its last use, so that only the padding of tiles and the poison remain. */
static void check_other_scales(const audit *a, size_t bytes)
{
    const uint64_t rows = a->question->codes->transforms, period = a->question->transforms;
    for (uint64_t row = rows; row-- > 0;)
        for (uint64_t group = 0, twin = row % period; group < a->groups; group++) {
            unsigned char *own = scale_at(a, row, group);
            if (memcmp(own, scale_at(a, twin, group), a->q->scale_bytes) != 0)
                cli_reject(a->verdict, "rows %" PRIu64 " and %" PRIu64 " have equal input, but other scales",
                           twin, row);
            memset(own, 0, a->q->scale_bytes);
        }
    const size_t used = cli_scale_bytes(a->question->problem, rows);
    for (size_t i = 0; i < bytes; i++)
        if (a->scales[i] != (i < used ? 0 : 0xff))
            cli_reject(a->verdict, i < used ? "the padding of the scales is not zero"
                                            : "memory after the scales was written");
}

static cb_status check(audit *a, cb_device *device, cb_buffer *memory)
{
    const cli_question *question = a->question;
    const size_t code_bytes = question->transforms * a->n * a->q->code_bits / 8;
    const size_t scale_bytes = question->scales->length * question->scales->bytes;
    unsigned char *codes = (unsigned char *)cb_buffer_extend(memory, code_bytes + scale_bytes);
    CB_TRY(cb_buffer_status(memory));
    a->codes = codes;
    a->scales = codes + code_bytes;
    CB_TRY(cb_download(device, codes, question->codes->data, code_bytes, NULL));
    CB_TRY(cb_download(device, a->scales, question->scales->data, scale_bytes, NULL));
    for (uint64_t row = 0; row < question->transforms; row++)
        CB_TRY(check_row(a, row));
    if (question->transforms)
        check_other_scales(a, scale_bytes);
    a->verdict->error = !a->verdict->passed ? INFINITY : question->bound > 0;
    return CB_OK;
}

cb_status cli_check_codes(cb_device *device, const cli_question *question, const cli_ring *ring,
                          const void *values, cli_verdict *verdict)
{
    const cb_quantization *q = &question->problem->quantization;
    const uint64_t n = question->problem->n[0];
    audit a = {question, q, ring, values, n, n / q->group, .verdict = verdict};
    cb_buffer memory = {0};
    const cb_status status = check(&a, device, &memory);
    cb_buffer_free(&memory);
    return status;
}
