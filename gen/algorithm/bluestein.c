/* Bluestein's algorithm. Since jk = (j^2 + k^2 - (k - j)^2) / 2, an FFT of any length is a product by a
 * chirp, a convolution with its conjugate, and the chirp again. The convolution is padded to a length with
 * small primes, and long enough for every difference k - j.
 *
 * Real data needs only the bins up to n/2, which saves a quarter of that length. On the way back each of
 * them also stands for its mirror image, and the result is the real part. */
#include "rewriting.h"

#include <math.h>

/* Each odd factor makes the stages dearer and the layouts worse, so it must shorten the length by enough. */
static uint64_t padded_length(uint64_t least)
{
    static const unsigned ODD_PARTS[] = {1, 3, 5, 7, 9, 15, 25, 27, 35, 45, 75, 135};
    uint64_t best = 0;
    double cheapest = INFINITY;
    for (size_t i = 0; i < CB_COUNT(ODD_PARTS); i++) {
        uint64_t length = ODD_PARTS[i];
        while (length < least)
            length *= 2;
        const double cost = (double)length * (i ? 1.1 + 0.03 * log2(ODD_PARTS[i]) : 1);
        best = cost < cheapest ? length : best;
        cheapest = fmin(cost, cheapest);
    }
    return best;
}

/* Whether the segment has one axis, with half of its spectrum at one end. */
static bool has_half_spectrum(const cb_segment *segment)
{
    const cb_links *links = segment->butterflies.inverse ? &segment->source.links : &segment->target.links;
    bool folds = false;
    for (const cb_link *link = links->at; link < links->at + links->count; link++)
        folds |= link->kind == CB_FOLD;
    return folds && segment->rank == 1 && segment->butterflies.real_end != CB_REAL_NEITHER;
}

static void add_chirps(cb_segment *segment, const cb_ring *ring, unsigned axis, uint64_t n, bool half)
{
    const cb_butterflies *butterflies = &segment->butterflies;
    const uint64_t padded = segment->length[axis];
    cb_link chirp = cb_product(cb_table_view(ring->type, axis, padded)), response = chirp;
    chirp.sequence = (cb_sequence){"bluestein.chirp", {n, padded}, 1, .inverse = butterflies->inverse};
    /* Within the response, the convolution's own factor would leave f16's range. */
    const long double factor =
        powl((long double)n, -butterflies->power) / (ring->arith ? 1 : (long double)padded);
    const char *filter = !half                  ? "bluestein.filter"
                         : butterflies->inverse ? "bluestein.filter_from_half"
                                                : "bluestein.filter_to_half";
    response.sequence =
        (cb_sequence){filter, {n, padded}, (double)factor, !butterflies->inverse, .transformed = true};
    cb_append(&segment->middle, response);
    cb_append(&segment->target.links, chirp);
    if (half && butterflies->inverse)
        chirp.sequence.formula = "bluestein.doubled_chirp";
    cb_append(&segment->source.links, chirp);
}

void cb_bluestein(cb_segment *segment, const cb_ring *ring, uint64_t wanted)
{
    /* The chirp has the period of its axis, so an axis with small primes needs no padding. It is also even,
     * so its two ends may share a place. */
    cb_link crop = {.kind = CB_CROP};
    for (unsigned axis = 0; axis < segment->rank; axis++)
        crop.numbers[axis] = cb_is_smooth(segment->length[axis]) ? 0 : segment->length[axis];
    const bool half = has_half_spectrum(segment), inverse = segment->butterflies.inverse;
    cb_link bins = crop;
    bins.numbers[0] = half ? crop.numbers[0] / 2 + 1 : crop.numbers[0];
    cb_append(&segment->source.links, inverse ? bins : crop);
    cb_append(&segment->target.links, inverse ? crop : bins);
    for (unsigned axis = 0; axis < segment->rank; axis++) {
        const uint64_t n = segment->length[axis], least = half ? n + n / 2 : 2 * n - 2;
        if (crop.numbers[axis])
            segment->length[axis] =
                segment->rank == 1 && wanted >= least && cb_is_smooth(wanted) ? wanted : padded_length(least);
        add_chirps(segment, ring, axis, n, half);
    }
    segment->returns = true;
    cb_butterflies *butterflies = &segment->butterflies;
    butterflies->inverse = false;
    butterflies->first_axis = 0;
    butterflies->real_end = CB_REAL_NEITHER;
    butterflies->power = ring->arith != CB_ARITH_FULL;
}

/* A link's number is the length, at most `most`, or a count of what is stored, at most `most_stored`. */
static void vary_links(const cb_rewriting *r, cb_links *links, cb_constant n, uint64_t most,
                       uint64_t most_stored)
{
    for (cb_link *link = links->at; link < links->at + links->count; link++) {
        const bool whole = link->numbers[0] == r->problem->n[0];
        if (link->numbers[0] && !link->given[0])
            link->given[0] = whole ? n : cb_add_constant(r, link->numbers[0]);
        link->numbers[0] = !link->given[0] ? 0 : link->kind == CB_CROP ? most_stored : most;
        link->grain = 1;
        link->sequence.given[0] = link->sequence.formula ? n : 0;
    }
}

void cb_vary_bluestein(const cb_rewriting *r, cb_segment *segment)
{
    const cb_problem *problem = r->problem;
    const uint64_t most = problem->hermitian ? (2 * segment->length[0] + 1) / 3 : segment->length[0] / 2 + 1;
    const uint64_t most_in = cb_side_is_halved(problem, &problem->in) ? most / 2 + 1 : most;
    const uint64_t most_out = cb_side_is_halved(problem, &problem->out) ? most / 2 + 1 : most;
    const cb_constant n = cb_add_constant(r, problem->n[0]);
    vary_links(r, &segment->source.links, n, most, most_in);
    vary_links(r, &segment->middle, n, most, most);
    vary_links(r, &segment->target.links, n, most, most_out);
    cb_vary_length(r, &segment->source, 0, most_in);
    cb_vary_length(r, &segment->target, 0, most_out);
    cb_sequence *response = &segment->middle.at[0].sequence;
    uint64_t bits;
    memcpy(&bits, &response->factor, sizeof bits);
    response->given[CB_SEQUENCE_NUMBERS] = cb_add_constant(r, bits);
    cb_chain *chain = r->chain;
    chain->transform_bytes = round(chain->transform_bytes / (double)problem->n[0] * (double)most);
    chain->batch = chain->exact_batch ? chain->batch : ceil(CB_FULL_BYTES / chain->transform_bytes);
}
