/* The low-degree extension: an inverse NTT, and a longer, shifted one of its coefficients and zeros.
 *
 * The zeros cost nothing, so the first stages of the second transform only copy each coefficient to every
 * coset. In the chain `columns` the coefficients are a matrix like the input, and in `rows` each transform's
 * lie together.
 *
 * One round takes whole rows of a matrix, so that tiles which share a sector or a page of DRAM run together.
 * If the rows start anywhere in a sector, the matrix is read once and written once, without vectors. */
#include "rewriting.h"

enum { COLUMNS_OF_A_ROUND = 256 };

static cb_end coefficients_of(const cb_rewriting *r, bool columns)
{
    cb_end end = cb_work_array(r, 1, r->problem->in.length, false);
    if (columns) {
        end.view.columns = end.view.strided[0] = true;
        end.view.dist = 1;
    }
    return end;
}

cb_status cb_rewrite_lde(const cb_rewriting *r, cb_segment *whole)
{
    const uint64_t n = r->problem->in.length[0];
    whole->source.view.ragged = cb_side_is_ragged(r->problem, &r->problem->in);
    whole->target.view.ragged = cb_side_is_ragged(r->problem, &r->problem->out);
    const bool ragged = whole->source.view.ragged || whole->target.view.ragged;
    const bool columns = whole->source.view.columns && !ragged && cb_is_named(r, "columns");
    if (!columns && !cb_is_named(r, "rows"))
        return CB_ERROR_NOT_FOUND;
    r->chain->least_round = whole->source.view.columns || ragged ? COLUMNS_OF_A_ROUND : 0;
    CB_TRY(cb_ntt_butterflies(r->problem, &whole->butterflies));
    r->chain->ring.moduli.order = whole->length[0];
    r->chain->ring.moduli.divisor = n;
    const cb_end coefficients = coefficients_of(r, columns);

    cb_segment interpolation = *whole;
    interpolation.length[0] = n;
    interpolation.butterflies.inverse = true;
    interpolation.butterflies.shifted = false;
    interpolation.butterflies.power = 1;
    interpolation.target = coefficients;
    cb_append(&interpolation.target.links, cb_pointwise("canonical"));
    CB_TRY(cb_push(r, &interpolation));

    whole->source = coefficients;
    if (n < whole->length[0])
        cb_append(&whole->source.links, (cb_link){CB_CROP, .numbers = {n}, .grain = 1});
    return cb_push(r, whole);
}
