/* The arithmetic of a stage group, and where its twiddles come from.
 *
 * Each twiddle between two digits is merged into the later digit's butterfly, where a multiply-add absorbs
 * it. Only the inverse of a shifted transform merges it into the earlier digit's, after the butterfly, since
 * its shift depends on the output index. A cross twiddle cuts those ties at the end of a pass. */
#include "lowering.h"

#include <math.h>

enum { SHARES = 64, LEAST_WIDTH = 64, GATHER_ENTRIES = 4096, RECURRENCE_STEPS = 4 };

static void add(cb_schedule *schedule, const cb_operation *operation)
{
    cb_buffer_append(&schedule->operations, operation, sizeof *operation);
}

static bool is_shifted(const cb_problem *problem)
{
    bool shifted = problem->negacyclic;
    for (unsigned limb = 0; limb < problem->limbs; limb++) {
        const uint64_t *word = problem->shift[limb].word;
        shifted |= word[0] != 1 || word[1] || word[2] || word[3];
    }
    return shifted;
}

/* The digits of the passes that no cross twiddle separates from this one. */
static cb_set span_of(const cb_schedule *schedule, unsigned p)
{
    const cb_pass *passes = schedule->mapping.passes;
    while (p && passes[p - 1].twist == CB_TWIST_MERGED)
        p--;
    cb_set span = schedule->space.of_pass[p];
    while (passes[p].twist == CB_TWIST_MERGED)
        span |= schedule->space.of_pass[++p];
    return span;
}

static cb_set later_than(unsigned digit)
{
    return ~(CB_ONLY(digit) * 2 - 1);
}

/* The partners whose part of the twiddle is known when compiling. */
static cb_set constant_partners(const cb_schedule *schedule, const cb_operation *stage, cb_set partners,
                                const cb_table *table, const cb_form *weight)
{
    const cb_set held = partners & cb_set_of(&stage->layout.reg);
    if (schedule->problem->limbs > 1)
        return 0;
    if (schedule->mapping.passes[stage->pass].roots != CB_ROOTS_TABLE ||
        (held == partners && !table->shifted))
        return held;
    cb_set quarter_turns = 0;
    CB_EACH (d, stage->layout.reg)
        if (schedule->problem->op == CB_FFT && weight->of[d] * table->unit * 4 % table->order == 0)
            quarter_turns |= CB_ONLY(d);
    return held & quarter_turns;
}

/* Cuts the partners into as few tables as `entries` allows, of similar widths. Lanes read side by side. */
static cb_status add_factors(cb_schedule *schedule, cb_operation *stage, cb_set partners, cb_table table,
                             const cb_form *weight)
{
    const cb_space *space = &schedule->space;
    const cb_pass *pass = &schedule->mapping.passes[stage->pass];
    const cb_digits all = cb_sorted(partners, NULL);
    cb_digits order = {0};
    cb_extend(&order, &stage->layout.reg, partners);
    cb_extend(&order, &stage->layout.thread, partners);
    cb_extend(&order, &all, partners);
    const double widest = fmax(LEAST_WIDTH, (double)pass->entries / table.row_count);
    const double count = fmax(1, ceil(log2((double)cb_size(space, partners)) / log2(widest) - 1e-9));
    const double even = pow((double)cb_size(space, partners), 1 / count) * (1 - 1e-9);
    table.kind = count > 1 || table.row_count + 1 < cb_size(space, cb_set_of(&stage->digits)) ||
                         (pass->roots != CB_ROOTS_TABLE && schedule->problem->limbs == 1)
                     ? CB_TABLE_SEEDS
                     : CB_TABLE_FACTORS;
    unsigned next = 0;
    do {
        if (stage->table_count == CB_MAX_FACTORS)
            return cb_refuse("F: entries:%u is too few for a length this long", pass->entries);
        cb_set taken = 0;
        while (next < order.count && (double)cb_size(space, taken) < even)
            taken |= CB_ONLY(order.at[next++]);
        cb_digits *index = &stage->factors[stage->table_count].index;
        cb_extend(index, &stage->layout.thread, taken);
        cb_extend(index, &all, taken & ~cb_set_of(&stage->layout.reg));
        cb_extend(index, &all, taken);
        table.term_count = index->count;
        CB_EACH (d, *index) {
            table.terms[d_at].size = space->size[d];
            table.terms[d_at].exponent = weight->of[d];
        }
        stage->factors[stage->table_count++].table = cb_add_table(schedule, &table);
        table.shifted = false;
    } while (next < order.count);
    return CB_OK;
}

static cb_status add_twiddles(cb_schedule *schedule, cb_operation *stage)
{
    const cb_space *space = &schedule->space;
    const unsigned first = stage->digits.at[0], last = stage->digits.at[stage->digits.count - 1];
    const unsigned radix = (unsigned)cb_size(space, cb_set_of(&stage->digits));
    if (schedule->problem->limbs > 1 && radix > 2)
        return cb_refuse("F: several moduli share no constants, so they need radix2");
    cb_table table = {.order = space->length[space->axis[first]], .shifted = is_shifted(schedule->problem)};
    stage->order = table.order;
    stage->after = table.shifted && schedule->problem->inverse != stage->backward;
    table.backward = stage->backward;
    /* On the way back, input and output change places, and so do earlier and later. */
    const bool by_input = stage->after != stage->backward;
    const unsigned edge = stage->after ? first : last, far = stage->after ? last : first;
    const cb_form *weight = by_input ? &space->in_index : &space->out_index;
    table.unit = (by_input ? &space->out_index : &space->in_index)->of[edge];
    const cb_set partners = span_of(schedule, stage->pass) & space->of_axis[space->axis[first]] &
                            (by_input ? later_than(far) : CB_ONLY(far) - 1);
    const cb_set constant = constant_partners(schedule, stage, partners, &table, weight);
    CB_EACH (d, stage->layout.reg)
        stage->exponent.of[d] = CB_HAS(constant, d) ? weight->of[d] * table.unit : 0;
    /* A recurrence restarts from the table every few steps, or its error would outgrow the bound. */
    const unsigned roots = schedule->mapping.passes[stage->pass].roots;
    for (unsigned row = 1; row < radix; row++)
        if (roots == CB_ROOTS_TABLE || row == 1 ||
            (roots == CB_ROOTS_TREE ? !(row & (row - 1)) : row % RECURRENCE_STEPS == 0))
            table.rows[table.row_count++] = (uint8_t)row;
    return partners != constant || table.shifted
               ? add_factors(schedule, stage, partners & ~constant, table, weight)
               : CB_OK;
}

void cb_add_shuffles(cb_schedule *schedule, const cb_layout *from, const cb_layout *to)
{
    CB_EACH (d, from->thread)
        if (to->thread.at[d_at] != d)
            add(schedule, &(cb_operation){.kind = CB_SHUFFLE,
                                          .layout = *from,
                                          .digits = {2, {to->thread.at[d_at], (uint8_t)d}}});
}

void cb_add_signs(cb_schedule *schedule, const cb_layout *layout)
{
    add(schedule, &(cb_operation){.kind = CB_SIGNS, .layout = *layout});
}

/* A table of the powers of root^step. */
static unsigned add_powers(cb_schedule *schedule, uint64_t order, uint64_t step, uint64_t count)
{
    return cb_add_table(schedule, &(cb_table){.kind = CB_TABLE_SEEDS,
                                              .order = order,
                                              .unit = 1,
                                              .term_count = 1,
                                              .terms = {{count, step}},
                                              .row_count = 1,
                                              .rows = {1}});
}

/* The twiddles between two sets of digits of one axis, wherever the digits are. The exponents are arbitrary,
 * so each table holds the powers for some of their bits. */
static void add_cross(cb_schedule *schedule, unsigned p, const cb_layout *layout, cb_set earlier,
                      cb_set later)
{
    const cb_space *space = &schedule->space;
    if (!earlier || !later)
        return;
    cb_operation cross = {.kind = CB_CROSS,
                          .layout = *layout,
                          .pass = p,
                          .order = space->length[space->axis[__builtin_ctzll(later)]]};
    for (unsigned d = 0; d < space->count; d++) {
        cross.exponent.of[d] = CB_HAS(earlier, d) ? space->out_index.of[d] : 0;
        cross.later.of[d] = CB_HAS(later, d) ? space->in_index.of[d] : 0;
    }
    const unsigned bits = 64 - (unsigned)__builtin_clzll(cross.order - 1);
    const unsigned most = (unsigned)log2(fmin(schedule->mapping.passes[p].entries, GATHER_ENTRIES));
    const unsigned count = (bits + most - 1) / most, each = (bits + count - 1) / count;
    for (; cross.table_count < count; cross.table_count++)
        cross.factors[cross.table_count].table =
            add_powers(schedule, cross.order, (uint64_t)1 << each * cross.table_count, (uint64_t)1 << each);
    add(schedule, &cross);
}

/* Brings the scale up to the share of the stages of `done`. f16 has so little range that it needs its share
 * each time that it narrows; other types take the whole at the end. */
static void add_scale(cb_schedule *schedule, const cb_layout *layout, cb_set done)
{
    const cb_problem *problem = schedule->problem;
    const long double whole = (long double)cb_stage_length(problem),
                      scaled = (long double)schedule->scaled_length;
    schedule->scaled_length = cb_size(&schedule->space, cb_unhalved(&schedule->space, done));
    const long double reached = (long double)schedule->scaled_length;
    cb_operation scale = {
        .kind = CB_SCALE,
        .layout = *layout,
        .constant =
            powl(reached / scaled, -cb_norm_power(problem->norm, problem->inverse || problem->convolves))};
    if (problem->scale != 1) {
        scale.share_from = scaled > 1 ? (unsigned)(SHARES * log2l(scaled) / log2l(whole)) : 0;
        scale.share_to = reached == whole ? SHARES : (unsigned)(SHARES * log2l(reached) / log2l(whole));
    }
    /* A modular filter multiplies as a seed, and the scale makes up for the form of seeds. */
    if (scale.constant == 1 && scale.share_from == scale.share_to && !(problem->limbs && problem->convolves))
        return;
    if (problem->limbs)
        scale.factors[scale.table_count++].table = cb_add_table(
            schedule, &(cb_table){.kind = CB_TABLE_SCALE, .backward = problem->convolves, .row_count = 1});
    add(schedule, &scale);
}

static cb_set stages_before(const cb_space *space, unsigned pass, unsigned group)
{
    cb_set done = 0;
    for (unsigned p = 0; p < pass; p++)
        done |= space->of_pass[p];
    for (unsigned g = 0; g < group; g++)
        done |= space->of_group[pass][g];
    return done;
}

/* Tensor cores and imported units compute a bare transform, so their twiddles come first, on their own. */
static cb_status add_whole_unit(cb_schedule *schedule, cb_operation unit)
{
    const cb_space *space = &schedule->space;
    const cb_set own = space->of_group[unit.pass][unit.group],
                 axis = space->of_axis[space->axis[__builtin_ctzll(own)]];
    const bool twiddled = cb_has_twiddles(schedule->problem);
    if (twiddled && own & ~axis)
        return cb_refuse("F: a group of mma or cufftdx must lie within one axis");
    if (twiddled)
        add_cross(schedule, unit.pass, &unit.layout, span_of(schedule, unit.pass) & axis & ((own & -own) - 1),
                  own);
    unit.digits = cb_sorted(own, NULL);
    unit.order = cb_size(space, own);
    if (unit.unit == CB_UNIT_CUFFTDX) {
        unit.kind = CB_IMPORT;
    } else {
        if (cb_size(space, cb_set_of(&unit.layout.reg) & ~own) % 2)
            return cb_refuse("F: mma needs an even Td, with Rd=register");
        unit.kind = CB_PRODUCT;
        if (twiddled)
            unit.factors[unit.table_count++].table = add_powers(schedule, unit.order, 1, unit.order);
    }
    add(schedule, &unit);
    return CB_OK;
}

static cb_status add_units(cb_schedule *schedule, const cb_operation *blank)
{
    const cb_space *space = &schedule->space;
    const cb_digits forward = cb_sorted(space->of_group[blank->pass][blank->group], NULL);
    const cb_digits digits = blank->backward ? cb_reversed(&forward) : forward;
    const unsigned most = blank->unit == CB_UNIT_WARP     ? 2
                          : blank->unit < CB_UNIT_CODELET ? 2U << (blank->unit - CB_UNIT_RADIX2)
                                                          : CB_MAX_BASE;
    for (unsigned next = 0; next < digits.count;) {
        cb_operation stage = *blank;
        const unsigned axis = space->axis[digits.at[next]];
        unsigned radix = 1;
        do {
            radix *= space->size[digits.at[next]];
            stage.digits.at[stage.digits.count++] = digits.at[next++];
        } while (next < digits.count && space->axis[digits.at[next]] == axis &&
                 radix * space->size[digits.at[next]] <= most);
        if (cb_has_twiddles(schedule->problem))
            CB_TRY(add_twiddles(schedule, &stage));
        add(schedule, &stage);
    }
    return CB_OK;
}

/* Going forward this group is the first and has no twiddles; in the inverse they come before it, on the half.
 */
static cb_status add_halving(cb_schedule *schedule, cb_operation *group)
{
    group->kind = CB_HALVE;
    group->digits = cb_sorted(schedule->space.half, NULL);
    group->order = 1;
    if (schedule->problem->inverse)
        CB_TRY(add_twiddles(schedule, group));
    group->digits = cb_sorted(schedule->space.whole, NULL);
    add(schedule, group);
    return CB_OK;
}

/* A chirp, or its response, is a product of one table for each axis. */
static void add_chirp_tables(cb_schedule *schedule, const cb_layout *layout, cb_table_kind kind)
{
    const cb_space *space = &schedule->space;
    for (unsigned axis = 0; schedule->problem->chirp.n[0] && axis < schedule->problem->rank; axis++) {
        cb_operation product = {.kind = CB_MULTIPLY, .layout = *layout, .table_count = 1};
        for (unsigned d = 0; d < space->count; d++)
            if (space->axis[d] == axis)
                product.exponent.of[d] =
                    (kind == CB_TABLE_CHIRP ? &space->in_index : &space->out_index)->of[d];
        product.factors[0].table = cb_add_table(schedule, &(cb_table){.kind = kind,
                                                                      .axis = axis,
                                                                      .term_count = 1,
                                                                      .terms = {{space->length[axis]}},
                                                                      .row_count = 1});
        add(schedule, &product);
    }
}

void cb_add_chirps(cb_schedule *schedule, const cb_layout *layout)
{
    add_chirp_tables(schedule, layout, CB_TABLE_CHIRP);
}

cb_status cb_add_stages(cb_schedule *schedule, unsigned pass, unsigned group, const cb_layout *layout)
{
    const cb_unit unit = (cb_unit)schedule->mapping.passes[pass].unit.at[group];
    cb_operation blank = {.kind = CB_STAGE, .layout = *layout, .pass = pass, .group = group, .unit = unit};
    blank.backward = cb_is_backward(schedule, pass, group);
    if (schedule->problem->arith)
        add_scale(schedule, layout, stages_before(&schedule->space, pass, group + 1));
    if (unit == CB_UNIT_MMA || unit == CB_UNIT_CUFFTDX)
        return add_whole_unit(schedule, blank);
    if (schedule->space.of_group[pass][group] & schedule->space.half)
        return add_halving(schedule, &blank);
    CB_TRY(add_units(schedule, &blank));
    if (!cb_is_turn(schedule, pass, group))
        return CB_OK;
    if (schedule->problem->chirp.n[0])
        add_chirp_tables(schedule, layout, CB_TABLE_RESPONSE);
    else
        add(schedule, &(cb_operation){.kind = CB_MULTIPLY, .layout = *layout});
    blank.backward = true;
    return add_units(schedule, &blank);
}

void cb_add_ending(cb_schedule *schedule, unsigned p, const cb_layout *layout)
{
    const cb_problem *problem = schedule->problem;
    const cb_space *space = &schedule->space;
    const cb_pass *pass = &schedule->mapping.passes[p];
    const cb_set done = stages_before(space, p + 1, 0);
    const bool last = p + 1 == schedule->mapping.pass_count;
    if (pass->twist == CB_TWIST_CROSS) {
        const cb_set axis = space->of_axis[space->axis[63 - __builtin_clzll(done)]];
        add_cross(schedule, p, layout, span_of(schedule, p) & axis, space->transformed & axis & ~done);
    }
    if (last)
        cb_add_chirps(schedule, layout);
    if (!problem->arith &&
        (last || (schedule->phases[p].target.type == CB_F16 && pass->residence != CB_RS_CLUSTER)))
        add_scale(schedule, layout, done);
    if (last && problem->limbs)
        add(schedule, &(cb_operation){.kind = CB_CANONICAL, .layout = *layout});
}
