#include "oracle.h"

#include "base/base.h"
#include "codes.h"
#include "cosine.h"
#include "fused.h"
#include "modular.h"
#include "projection.h"
#include "spectrum.h"
#include "windows.h"

#include <math.h>
#include <stdarg.h>
#include <stdatomic.h>
#include <stdio.h>
#include <stdlib.h>

enum { GATHER_BYTES = 64 << 20, ROW_VALUES = 512, LARGEST_CODELET = 61 };

/* Slabs that have reached the host, on their way into `sums`. */
typedef struct folding {
    const cli_ring *ring;
    const cli_fold *fold;
    const cli_view *view;
    bool signs;
    const char *gathered;
    uint64_t first, count;
    char *sums;
    atomic_bool unreduced;
} folding;

typedef struct consultation {
    cli_inspector *inspector;
    const cli_question *question;
    cli_verdict *verdict;
    unsigned limb, limbs;
    cli_projection projection;
    size_t size;         /* of the whole transforms */
    long double typical; /* the mean energy of their outputs, if only some are compared */
} consultation;

void cli_reject(cli_verdict *verdict, const char *format, ...)
{
    if (!verdict->passed)
        return;
    verdict->passed = false;
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(verdict->fault, sizeof verdict->fault, format, arguments);
    va_end(arguments);
}

static double storage_rounding(cb_type type)
{
    if (type == CB_F16)
        return 0x1p-11;
    return type == CB_BF16 ? 0x1p-8 : 0;
}

/* The input of quantize= is small whole numbers, so only what else meets them can round. */
static bool rotates_exactly(const cb_problem *problem, unsigned passes)
{
    return problem->quantization.format && !cb_problem_is_fused(problem) &&
           (passes == 1 || problem->in.type == CB_F32) &&
           fabsl(frexpl(cli_real_scale(problem), &(int){0})) == 0.5;
}

double cli_accuracy_bound(const cb_problem *problem, unsigned passes)
{
    if (!cb_type_is_float(problem->in.type) || rotates_exactly(problem, passes))
        return 0;
    const uint64_t length = cb_problem_length(problem);
    /* Half arithmetic is in f16, except that tensor cores take a bf16 WHT in bf16. */
    const cb_type half = problem->op == CB_WHT && problem->in.type == CB_BF16 ? CB_BF16 : CB_F16;
    const double rounding = problem->arith               ? storage_rounding(half)
                            : problem->in.type == CB_F64 ? 0x1p-53
                                                         : 0x1p-24;
    double bound = 2 * rounding * sqrt(fmax(log2((double)length), 1));
    bool padded = false;
    for (unsigned axis = 0; axis < problem->rank; axis++) {
        const uint64_t n =
            problem->op == CB_DCT ? (uint64_t)cli_cosine_of(problem, axis).half : problem->n[axis];
        padded |=
            (problem->op == CB_FFT || problem->op == CB_DCT) && cli_largest_prime_factor(n) > LARGEST_CODELET;
    }
    if (problem->convolves || padded) {
        bound *= 2;
        passes = 2 * passes - 1; /* there and back */
    }
    bound += problem->output ? rounding : 0;
    for (cb_operand operand = CB_IVECTOR_OPERAND; operand < CB_OPERANDS; operand++)
        bound += cb_operand_of(problem, operand).place ? rounding : 0;
    const double last = problem->quantization.format ? 0 : storage_rounding(problem->out.type);
    bound += (passes - 1) * fmax(last, storage_rounding(problem->in.type));
    return (problem->output == CB_OUTPUT_POWER ? 2 * bound : bound) + last; /* a square doubles the error */
}

/* Signs follow the stored order. */
static void add_signed(const folding *f, uint64_t slab, size_t start, const char *values, size_t count)
{
    const cli_ring *ring = f->ring;
    const cli_slabs *slabs = &f->fold->slabs;
    const cli_scalar weight = f->fold->weights[slab],
                     negated = cli_multiply(ring, weight, cli_whole(ring, -1));
    for (size_t i = 0; i < count; i++) {
        const cli_word index = cli_slab_source(slabs, slab * slabs->size + start + i) % f->view->full_length;
        ring->add_scaled(ring, f->sums + (start + i) * ring->bytes,
                         cli_is_negative(cli_place(index, f->view->reversed[0], 0)) ? &negated : &weight,
                         values + i * ring->bytes, 1);
    }
}

static cb_status fold_row(void *context, size_t row)
{
    folding *f = context;
    const cli_ring *ring = f->ring;
    const size_t size = f->fold->slabs.size, start = row * ROW_VALUES;
    const size_t count = size - start < ROW_VALUES ? size - start : ROW_VALUES;
    _Alignas(long double) char values[ROW_VALUES * sizeof(cb_u256)];
    for (uint64_t slab = f->first; slab < f->first + f->count; slab++) {
        const char *stored = f->gathered + ((slab - f->first) * size + start) * f->view->bytes;
        if (!ring->load(ring, values, stored, (cb_type)f->view->format, count))
            f->unreduced = true;
        if (f->signs)
            add_signed(f, slab, start, values, count);
        else
            ring->add_scaled(ring, f->sums + start * ring->bytes, &f->fold->weights[slab], values, count);
    }
    return CB_OK;
}

/* The weighted sum of one side's slabs. The caller frees *sums. */
static cb_status fold_side(consultation *c, bool output, void **sums)
{
    const cb_problem *problem = c->question->problem;
    cli_ring ring = c->projection.reference.ring;
    folding f = {.ring = &ring,
                 .fold = output ? &c->projection.out : &c->projection.in,
                 .view = output ? c->question->out : c->question->in,
                 .signs = problem->signs && output == problem->inverse};
    ring.parts = f.view->parts;
    cli_job job = cli_job_on(f.view, CLI_GATHER);
    job.slabs = f.fold->slabs;
    job.limb = c->limb;
    job.limbs = c->limbs;
    *sums = f.sums = calloc(job.slabs.size, f.ring->bytes);
    if (!f.sums)
        return cb_out_of_memory();
    const uint64_t at_once = GATHER_BYTES / (job.slabs.size * f.view->bytes) + 1;
    for (; f.first < job.slabs.count; f.first += f.count) {
        f.count = job.slabs.count - f.first < at_once ? job.slabs.count - f.first : at_once;
        CB_TRY(cli_gather(c->inspector, job, f.first, f.count));
        f.gathered = c->inspector->gathered.data;
        CB_TRY(cb_parallel((job.slabs.size + ROW_VALUES - 1) / ROW_VALUES, fold_row, &f));
    }
    if (output && f.unreduced)
        cli_reject(c->verdict, "an output is not below the modulus, or was never written");
    return CB_OK;
}

static void print_value(cb_buffer *text, const cli_ring *ring, cli_scalar value)
{
    if (ring->exact)
        cb_print_u256(text, value.residue);
    else if (ring->parts == 2)
        cb_print(text, "%.9Lg%+.9Lgi", value.re, value.im);
    else
        cb_print(text, "%.9Lg", value.re);
}

static cli_scalar wanted_at(const consultation *c, const void *wanted, size_t index)
{
    cli_scalar value = c->projection.reference.ring.value(wanted, index);
    if (c->question->problem->out.real)
        value.im = 0;
    return value;
}

/* `index` counts the points of whole transforms. */
static bool is_stored(const cli_view *view, uint64_t index)
{
    for (unsigned i = CB_MAX_RANK; view->length < view->full_length && i-- > 0; index /= view->full_n[i])
        if (view->n[i] < view->full_n[i] && index % view->full_n[i] >= view->n[i])
            return false;
    return true;
}

static void reject_value(consultation *c, size_t index, const void *got, const void *wanted)
{
    const cli_ring *ring = &c->projection.reference.ring;
    const cli_slabs *slabs = &c->projection.out.slabs;
    const cli_word source = cli_slab_source(slabs, index), length = c->question->out->full_length;
    cb_buffer text = {0};
    if (slabs->count > 1)
        cb_print(&text, "a sum of %llu outputs, from ", slabs->count);
    cb_print(&text, "output %llu of transform %llu is ", source % length,
             c->limb + source / length * c->limbs);
    print_value(&text, ring, ring->value(got, index));
    cb_print(&text, ", not ");
    print_value(&text, ring, wanted_at(c, wanted, index));
    cli_reject(c->verdict, "%s", text.failed ? "an output is wrong" : text.data);
    cb_buffer_free(&text);
}

static void compare(consultation *c, const void *got, const void *wanted)
{
    const cli_ring *ring = &c->projection.reference.ring;
    long double squared_error = 0, energy = 0, whole_energy = 0, worst = 0;
    const cli_view *out = c->question->out;
    const size_t size = c->projection.out.slabs.size;
    size_t worst_index = size; /* none */
    for (size_t i = 0; i < size; i++) {
        const cli_scalar a = ring->value(got, i), b = wanted_at(c, wanted, i);
        whole_energy += b.re * b.re + b.im * b.im;
        if (!is_stored(out, i))
            continue;
        long double error = (a.re - b.re) * (a.re - b.re) + (a.im - b.im) * (a.im - b.im);
        if (isnan(error) || (ring->exact && cb_u256_compare(a.residue, b.residue)))
            error = INFINITY;
        if (error > worst) {
            worst = error;
            worst_index = i;
        }
        if (isinf(worst))
            break;
        squared_error += error;
        energy += b.re * b.re + b.im * b.im;
    }
    /* The few outputs that a crop keeps may be small by chance, while their errors are not. */
    whole_energy = fmaxl(whole_energy, c->typical * (long double)size);
    energy = fmaxl(energy, whole_energy * (long double)out->length / (long double)out->full_length);
    double error = (double)worst;
    if (worst > 0 && !isinf(worst))
        error = (double)sqrtl(squared_error / energy) / c->question->bound;
    c->verdict->error = fmax(c->verdict->error, error);
    if (worst_index < size && error > 1)
        reject_value(c, worst_index, got, wanted);
}

static bool has_projections(const cb_problem *problem)
{
    return !problem->hermitian && !problem->convolves && !cb_side_is_short(problem, &problem->out) &&
           !cb_problem_is_fused(problem) && !cli_is_rearranged(problem) && problem->op != CB_LDE &&
           problem->op != CB_CIRCLE && problem->blocks == 1 && !problem->quantization.format;
}

static uint64_t stored_of_longest_axis(const cli_view *view)
{
    unsigned longest = 0;
    for (unsigned i = 1; i < CB_MAX_RANK; i++)
        longest = view->full_n[i] > view->full_n[longest] ? i : longest;
    return view->n[longest];
}

static cb_status rearrange(const consultation *c, bool output, void **values)
{
    const cb_problem *problem = c->question->problem;
    const cli_rearranging how = {problem, output ? &problem->out : &problem->in,
                                 &c->projection.reference.ring, c->size,
                                 (output ? c->projection.out : c->projection.in).slabs.size};
    return cli_is_rearranged(problem) ? cli_rearrange(&how, values) : CB_OK;
}

static cb_status divide_by_envelope(const consultation *c, void *values)
{
    const cli_ring *ring = &c->projection.reference.ring;
    void *squares = NULL;
    cb_status status = cli_window_squares(c->question->problem, &squares, c->size);
    if (status == CB_OK)
        status = rearrange(c, true, &squares);
    for (size_t i = 0; i < c->projection.out.slabs.size && status == CB_OK; i++) {
        const long double envelope = ring->value(squares, i).re;
        cli_set_value(
            ring, values, i,
            cli_multiply(ring, ring->value(values, i), (cli_scalar){.re = envelope != 0 ? 1 / envelope : 0}));
    }
    free(squares);
    return status;
}

/* Operands meet what a side stores, but those of a signal meet its frames. */
static cb_status cross_side(consultation *c, bool output, void **values)
{
    const cb_problem *problem = c->question->problem;
    const bool signal = (output ? &problem->out : &problem->in)->signal;
    const size_t stored = (output ? c->projection.out : c->projection.in).slabs.size;
    if (problem->limbs)
        cli_apply_residues(&(cli_residues){problem, c->limb, stored}, output ? CB_AT_OUTPUT : CB_AT_INPUT,
                           output ? (cli_scalar){.residue = {{1}}} : c->projection.reference.scale, *values);
    if (output != signal)
        CB_TRY(rearrange(c, output, values));
    CB_TRY(cli_apply_fused(
        problem, output ? CB_AT_OUTPUT : CB_AT_INPUT, output ? c->question->out : c->question->in,
        output ? (cli_scalar){.re = 1} : c->projection.reference.scale, values, signal ? c->size : stored));
    if (output == signal)
        CB_TRY(rearrange(c, output, values));
    return output && problem->envelope ? divide_by_envelope(c, *values) : CB_OK;
}

static cb_status transform(consultation *c, void **values)
{
    const cb_problem *problem = c->question->problem;
    const cli_reference *reference = &c->projection.reference;
    const bool from_spectrum = problem->hermitian && problem->inverse;
    CB_TRY(cross_side(c, false, values));
    if (problem->op == CB_LDE || problem->op == CB_CIRCLE)
        CB_TRY((problem->blowup ? cli_extend : cli_circle_apply)(&(cli_residues){problem, c->limb, c->size},
                                                                 values));
    else if (!from_spectrum)
        CB_TRY((problem->op == CB_DCT ? cli_cosines_apply : cli_reference_apply)(reference, values, c->size));
    if (from_spectrum || problem->convolves)
        CB_TRY(cli_leave_spectrum(c->inspector, c->question, c->limb, values, c->size));
    c->typical = 0;
    for (size_t i = 0; cli_is_rearranged(problem) && i < c->size; i++) {
        const cli_scalar z = wanted_at(c, *values, i);
        const long double energy = z.re * z.re + z.im * z.im;
        c->typical += energy * (problem->output == CB_OUTPUT_POWER ? energy : 1) / (long double)c->size;
    }
    return cross_side(c, true, values);
}

/* The views of such a problem show what is stored, as it lies. */
static void take_as_stored(const consultation *c, const cli_view *view, cli_fold *fold)
{
    const cb_problem *problem = c->question->problem;
    const uint64_t frames =
        (view == c->question->in ? &problem->in : &problem->out)->signal ? cb_frame_count(problem) : 1;
    const uint64_t size = c->size / cb_problem_length(problem) / frames * view->length;
    fold->slabs = (cli_slabs){.count = 1, .size = size, .axis = size, .inner = 1, .length = size, .step = 1};
}

static cb_status check_output(consultation *c, const void *wanted)
{
    if (c->question->problem->quantization.format)
        return cli_check_codes(c->inspector->device, c->question, &c->projection.reference.ring, wanted,
                               c->verdict);
    void *got = NULL;
    const cb_status status = fold_side(c, true, &got);
    if (status == CB_OK)
        compare(c, got, wanted);
    free(got);
    return status;
}

static cb_status check_projection(consultation *c, bool from_output)
{
    const cli_question *question = c->question;
    cli_projecting how = {.transforms = (question->transforms - c->limb + c->limbs - 1) / c->limbs,
                          .whole = has_projections(question->problem) ? question->whole : UINT64_MAX,
                          .residue = question->constant ? 0 : cli_hash(question->out->full_length) | 1,
                          .from_output = from_output};
    if (from_output) /* a class of inputs that are all zero would leave nothing to compare with */
        how.residue %= stored_of_longest_axis(question->in);
    CB_TRY(cli_reference_make(&c->projection.reference, question->problem, c->limb));
    void *wanted = NULL;
    cb_status status = cli_project(&c->projection, &how);
    c->size = c->projection.in.slabs.size;
    if (cli_is_rearranged(question->problem)) {
        take_as_stored(c, question->in, &c->projection.in);
        take_as_stored(c, question->out, &c->projection.out);
    }
    if (status == CB_OK)
        status = fold_side(c, false, &wanted);
    if (status == CB_OK)
        status = transform(c, &wanted);
    if (status == CB_OK)
        status = check_output(c, wanted);
    free(wanted);
    cli_projection_release(&c->projection);
    return status;
}

cb_status cli_consult(cli_inspector *inspector, const cli_question *question, cli_verdict *verdict)
{
    const unsigned limbs = question->problem->limbs;
    consultation c = {
        .inspector = inspector, .question = question, .verdict = verdict, .limbs = limbs ? limbs : 1};
    *verdict = (cli_verdict){.passed = true};
    if (!has_projections(question->problem) && cb_problem_length(question->problem) > 1 << CB_MAX_STAGES)
        return cb_refuse("the reference takes real, cropped and fused transforms of at most 2^%d points",
                         CB_MAX_STAGES);
    for (; c.limb < c.limbs && c.limb < question->transforms && verdict->passed; c.limb++) {
        CB_TRY(check_projection(&c, false));
        if (c.projection.out.slabs.count < c.projection.in.slabs.count) /* it saw only a class of outputs */
            CB_TRY(check_projection(&c, true));
    }
    return CB_OK;
}
