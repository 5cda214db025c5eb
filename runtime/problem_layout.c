/* Where the elements lie: batches, strides and distances, their defaults and their checks. */
#include "error.h"
#include "problem_keys.h"

#include <inttypes.h>
#include <string.h>

enum { REACH_BITS = 48 };
/* No count or offset exceeds this, so that byte offsets fit 64 bits with room to spare. */
#define REACH (UINT64_C(1) << REACH_BITS)

typedef struct dimension {
    uint64_t count, step;
} dimension;

static uint64_t magnitude(int64_t value)
{
    return (uint64_t)(value < 0 ? -value : value);
}

/* Anything beyond REACH stays just beyond it. */
static uint64_t times(uint64_t a, uint64_t b)
{
    return b && a > REACH / b ? REACH + 1 : a * b;
}

/* Row-major strides over a last axis of stride `last`. */
static void nest_strides(const cb_problem *problem, const cb_side *side, int64_t last, int64_t *stride)
{
    stride[problem->rank - 1] = last;
    for (unsigned i = problem->rank - 1; i > 0; i--)
        stride[i - 1] = (int64_t)times(magnitude(stride[i]), side->length[i]);
}

/* Each transform starts where the one before it ends. */
void cb_default_distances(const cb_problem *problem, const cb_side *side, int64_t *dist)
{
    uint64_t size = 1;
    for (unsigned i = 0; i < problem->rank; i++) {
        const uint64_t extent = times(magnitude(side->stride[i]), side->length[i]);
        size = extent > size ? extent : size;
    }
    for (unsigned i = problem->batch_rank; i-- > 0; size = times(size, problem->batch[i]))
        dist[i] = (int64_t)size;
}

cb_access cb_problem_access(const cb_problem *problem, const cb_side *side)
{
    int64_t strides[CB_MAX_RANK], dists[CB_MAX_RANK];
    nest_strides(problem, side, 1, strides);
    cb_default_distances(problem, side, dists);
    const int64_t stride = side->stride[problem->rank - 1], dist = side->dist[problem->batch_rank - 1];
    return (cb_access){.dense = !memcmp(strides, side->stride, problem->rank * sizeof *strides) &&
                                !memcmp(dists, side->dist, problem->batch_rank * sizeof *dists),
                       .unit_stride = stride == 1,
                       .unit_dist = dist == 1,
                       .columns = magnitude(dist) < magnitude(stride)};
}

/* Axes and batch dimensions by rising step. Returns how many there are. */
static unsigned sort_dimensions(const cb_problem *problem, const cb_side *side, uint64_t batch, dimension *to)
{
    unsigned count = 0;
    for (unsigned i = 0; i < problem->rank; i++)
        to[count++] = (dimension){side->length[i], magnitude(side->stride[i])};
    for (unsigned i = 0; i < problem->batch_rank; i++)
        to[count++] = (dimension){i ? problem->batch[i] : batch, magnitude(side->dist[i])};
    for (unsigned i = 1; i < count; i++) {
        for (unsigned j = i; j > 0 && to[j].step < to[j - 1].step; j--) {
            const dimension later = to[j - 1];
            to[j - 1] = to[j];
            to[j] = later;
        }
    }
    return count;
}

/* Outputs are apart when each dimension steps over all those with smaller steps. */
static cb_status check_side(const cb_problem *problem, const cb_side *side, uint64_t batch)
{
    dimension dimensions[2 * CB_MAX_RANK];
    const unsigned count = sort_dimensions(problem, side, batch, dimensions);
    uint64_t span = 1, elements = 1;
    for (const dimension *d = dimensions; d < dimensions + count; d++) {
        if (side == &problem->out && d->count > 1 && d->step < span)
            return cb_refuse("outputs overlap: %" PRIu64 " items lie %" PRIu64
                             " apart, but each spans %" PRIu64 " elements; check stride, dist and batch",
                             d->count, d->step, span);
        span += times(d->count - 1, d->step);
        elements = times(elements, d->count);
        if (span > REACH || elements > REACH || d->step > REACH)
            return cb_refuse("the data reaches beyond 2^%d elements; check stride, dist and batch",
                             REACH_BITS);
    }
    return CB_OK;
}

cb_status cb_problem_check_batch(const cb_problem *problem, uint64_t batch)
{
    if (!batch)
        return CB_OK;
    CB_TRY(check_side(problem, &problem->in, batch));
    return check_side(problem, &problem->out, batch);
}

static cb_status parse_batch(cb_problem *problem, cb_span list)
{
    problem->batch[0] = 0;
    unsigned count = 0;
    for (cb_span item; cb_next_item(&list, ',', &item); count++) {
        if (count == CB_MAX_RANK)
            return cb_refuse("batch: more than %d dimensions", CB_MAX_RANK);
        CB_TRY(cb_parse_count("batch", item, 1, REACH, &problem->batch[count]));
    }
    problem->batch_rank = count ? count : 1;
    return CB_OK;
}

static cb_status parse_steps(const cb_span *values, cb_key key, int64_t *steps, unsigned *count)
{
    cb_span list = values[key], item;
    for (*count = 0; cb_next_item(&list, ',', &item); ++*count) {
        if (*count == CB_MAX_RANK)
            return cb_refuse("%s: more than %d entries", cb_key_names[key], CB_MAX_RANK);
        const bool negative = cb_take_prefix(&item, "-");
        uint64_t size;
        CB_TRY(cb_parse_count(cb_key_names[key], item, 0, REACH, &size));
        steps[*count] = negative ? -(int64_t)size : (int64_t)size;
    }
    return CB_OK;
}

/* Transforms at distance one can only be the columns of a matrix, as wide as the last batch dimension. */
static cb_status default_stride(const cb_problem *problem, cb_side *side)
{
    const unsigned last = problem->batch_rank - 1;
    const bool columns = side->dist[last] == 1 && cb_problem_length(problem) > 1;
    if (columns && !problem->batch[last])
        return cb_refuse("dist=1 means columns: give their number as batch=, or the row length as stride=");
    side->stride[0] = columns ? (int64_t)problem->batch[last] : 1;
    return CB_OK;
}

static cb_status parse_side(cb_problem *problem, const cb_span *values, cb_side *side)
{
    const cb_key stride_key = cb_side_key(values, CB_KEY_STRIDE, side == &problem->out);
    const cb_key dist_key = cb_side_key(values, CB_KEY_DIST, side == &problem->out);
    unsigned strides, dists;
    CB_TRY(parse_steps(values, stride_key, side->stride, &strides));
    CB_TRY(parse_steps(values, dist_key, side->dist, &dists));
    if (strides > 1 && strides != problem->rank)
        return cb_refuse("%s has %u entries, but n has %u", cb_key_names[stride_key], strides, problem->rank);
    if (dists && dists != problem->batch_rank)
        return cb_refuse("%s needs an entry for each entry of batch (%u), but has %u", cb_key_names[dist_key],
                         problem->batch_rank, dists);
    if (!strides)
        CB_TRY(default_stride(problem, side));
    if (strides <= 1)
        nest_strides(problem, side, side->stride[0], side->stride);
    if (!dists)
        cb_default_distances(problem, side, side->dist);
    return CB_OK;
}

static cb_status parse_input_length(cb_problem *problem, cb_span text)
{
    const uint64_t n = problem->n[problem->rank - 1];
    problem->input_length = n;
    if (text.data)
        CB_TRY(cb_parse_count("ilen", text, 1, n, &problem->input_length));
    memcpy(problem->in.length, problem->n, sizeof problem->n);
    memcpy(problem->out.length, problem->n, sizeof problem->n);
    problem->in.length[problem->rank - 1] = problem->input_length;
    if (problem->in.bitrev && !cb_is_power_of_two(problem->input_length))
        return cb_refuse("in=bitrev needs ilen to be a power of two");
    if (problem->in_place && problem->input_length < n)
        return cb_refuse("ilen needs place=out, because the input is shorter than the output");
    return CB_OK;
}

bool cb_same_layout(const cb_side *a, const cb_side *b)
{
    return !memcmp(a->stride, b->stride, sizeof a->stride) && !memcmp(a->dist, b->dist, sizeof a->dist);
}

static cb_status check_in_place(const cb_side *in, const cb_side *out)
{
    if (in->type != out->type)
        return cb_refuse("place=in needs the same type for input and output");
    if (!cb_same_layout(in, out))
        return cb_refuse("place=in needs the same strides and distances for input and output");
    return CB_OK;
}

cb_status cb_parse_layout(cb_problem *problem, const cb_span *values)
{
    CB_TRY(cb_parse_flag(values, CB_KEY_PLACE, "out", "in", &problem->in_place));
    CB_TRY(parse_input_length(problem, values[CB_KEY_ILEN]));
    CB_TRY(parse_batch(problem, values[CB_KEY_BATCH]));
    CB_TRY(parse_side(problem, values, &problem->in));
    CB_TRY(parse_side(problem, values, &problem->out));
    if (problem->in_place)
        CB_TRY(check_in_place(&problem->in, &problem->out));
    /* With the batch left open, a second transform at least must fit. */
    return cb_problem_check_batch(problem, problem->batch[0] ? problem->batch[0] : 2);
}
