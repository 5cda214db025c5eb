/* The schedule as Lua tables. Digits keep their numbers; lists, passes, groups and tables count from one.
 * Each `set_` function adds a field to the table on top of the stack. */
#include "lowering.h"
#include "residency.h"
#include "script.h"

#include <lauxlib.h>
#include <string.h>

static void set_integer(lua_State *lua, const char *key, uint64_t value)
{
    lua_pushinteger(lua, (lua_Integer)value);
    lua_setfield(lua, -2, key);
}

static void set_flag(lua_State *lua, const char *key, bool value)
{
    lua_pushboolean(lua, value);
    lua_setfield(lua, -2, key);
}

static void set_text(lua_State *lua, const char *key, const char *text)
{
    lua_pushstring(lua, text);
    lua_setfield(lua, -2, key);
}

static void put_integer(lua_State *lua, lua_Integer key, uint64_t value)
{
    lua_pushinteger(lua, (lua_Integer)value);
    lua_rawseti(lua, -2, key);
}

static void append(lua_State *lua)
{
    lua_rawseti(lua, -2, (lua_Integer)lua_rawlen(lua, -2) + 1);
}

static void set_digits(lua_State *lua, const char *key, const cb_digits *digits)
{
    lua_newtable(lua);
    CB_EACH (d, *digits)
        put_integer(lua, d_at + 1, d);
    lua_setfield(lua, -2, key);
}

static void set_form(lua_State *lua, const char *key, const cb_form *form, cb_set among)
{
    lua_newtable(lua);
    for (unsigned d = 0; d < CB_MAX_DIGITS; d++)
        if (form->of[d] && CB_HAS(among, d))
            put_integer(lua, d, form->of[d]);
    lua_setfield(lua, -2, key);
}

static void set_layout(lua_State *lua, const cb_layout *layout)
{
    lua_newtable(lua);
    set_digits(lua, "reg", &layout->reg);
    set_digits(lua, "thread", &layout->thread);
    set_digits(lua, "loop", &layout->loop);
    lua_setfield(lua, -2, "layout");
}

/* Lua would print too few digits, and obey the locale. */
static void push_real(lua_State *lua, const cb_schedule *schedule, long double value)
{
    const bool single = cb_word_bytes(schedule->problem) == sizeof(float);
    cb_buffer buffer = {0};
    char text[48] = "";
    cb_print_real(&buffer, single ? (double)(float)value : (double)value, single ? 9 : 17);
    if (!buffer.failed)
        memcpy(text, buffer.data, buffer.size + 1);
    cb_buffer_free(&buffer);
    if (!*text)
        luaL_error(lua, "out of memory");
    lua_pushfstring(lua, "%s%s", text, strpbrk(text, ".e") ? "" : ".0");
}

static void push_words(lua_State *lua, const cb_field *field, const char *bytes, unsigned size)
{
    const unsigned each = field->word_bytes < 8 ? field->word_bytes : 8;
    lua_newtable(lua);
    for (unsigned at = 0; at < size; at += each) {
        uint64_t word = 0;
        memcpy(&word, bytes + at, each);
        put_integer(lua, at / each + 1, word);
    }
}

/* constant(k, order): the two forms of root^(k / order), or its cosine and sine. */
static int constant(lua_State *lua)
{
    const cb_brief *brief = lua_touserdata(lua, lua_upvalueindex(1));
    const uint64_t k = (uint64_t)luaL_checkinteger(lua, 1), order = (uint64_t)luaL_checkinteger(lua, 2);
    const cb_field *field = brief->field;
    if (!field) {
        long double point[2];
        cb_unit_circle(k, order, point);
        push_real(lua, brief->schedule, point[0]);
        push_real(lua, brief->schedule, point[1]);
        return 2;
    }
    const cb_reduction reduction = (cb_reduction)brief->schedule->mapping.passes[0].reduction;
    const cb_u256 value = cb_field_power(field, field->root, k * (field->order / order));
    _Alignas(32) char bytes[2 * sizeof value];
    cb_encode_factor(field, reduction, value, bytes);
    push_words(lua, field, bytes, cb_factor_bytes(field->word_bytes, reduction));
    cb_encode_seed(field, reduction, value, bytes);
    push_words(lua, field, bytes, field->word_bytes);
    return 2;
}

static unsigned largest_modulus_bits(const cb_problem *problem)
{
    unsigned bits = 0;
    for (unsigned limb = 0; limb < problem->limbs; limb++)
        for (unsigned bit = bits; bit < 256; bit++)
            bits = problem->modulus[limb].word[bit / 64] >> bit % 64 & 1 ? bit + 1 : bits;
    return bits;
}

static void set_ring(lua_State *lua, const cb_brief *brief)
{
    static const char *const REDUCTIONS[] = {NULL, "shoup", "barrett", "montgomery", "solinas"};
    const cb_problem *problem = brief->schedule->problem;
    lua_newtable(lua);
    set_text(lua, "name",
             problem->limbs                       ? "modular"
             : problem->op == CB_FFT              ? (problem->arith ? "half" : "complex")
             : cb_type_is_float(problem->in.type) ? "real"
                                                  : "wrapping");
    set_integer(lua, "word_bytes", cb_word_bytes(problem));
    set_flag(lua, "inverse", problem->inverse);
    set_text(lua, "reduction", REDUCTIONS[brief->schedule->mapping.passes[0].reduction]);
    set_text(lua, "half", (const char *[]){NULL, "all", "state", "products"}[problem->arith]);
    set_flag(lua, "gauss", brief->schedule->mapping.passes[0].multiply == CB_MULTIPLY_GAUSS);
    set_integer(lua, "bits", largest_modulus_bits(problem));
    if (problem->limbs == 1) {
        _Alignas(32) char bytes[4 * sizeof(cb_u256)];
        cb_encode_modulus(brief->field, bytes);
        push_words(lua, brief->field, bytes, cb_modulus_bytes(brief->field->word_bytes));
        lua_setfield(lua, -2, "modulus");
    }
    if (problem->limbs <= 1) {
        lua_pushlightuserdata(lua, (void *)brief);
        lua_pushcclosure(lua, constant, 1);
        lua_setfield(lua, -2, "constant");
    }
    lua_setfield(lua, -2, "ring");
}

static void set_space(lua_State *lua, const cb_schedule *schedule)
{
    const cb_space *space = &schedule->space;
    const cb_problem *problem = schedule->problem;
    lua_newtable(lua);
    lua_newtable(lua);
    lua_newtable(lua);
    for (unsigned d = 0; d < space->count; d++) {
        uint64_t weight = space->in_index.of[d] << problem->skipped_stages;
        for (unsigned axis = space->axis[d] + 1U; axis < problem->rank; axis++)
            weight *= problem->n[axis];
        const uint64_t values[] = {space->size[d], space->axis[d],
                                   weight ? (unsigned)__builtin_ctzll(weight) : 0};
        for (int i = 0; i < 3; i++) {
            lua_pushinteger(lua, (lua_Integer)values[i]);
            lua_rawseti(lua, -2 - i, d);
        }
    }
    lua_setfield(lua, -4, "size");
    lua_setfield(lua, -3, "axis");
    lua_setfield(lua, -2, "bit");
    if (space->half) {
        set_integer(lua, "half", (unsigned)__builtin_ctzll(space->half));
        set_integer(lua, "whole", cb_size(space, space->whole));
    }
    set_form(lua, "batch_index", &space->in_position, space->of_axis[CB_BATCH_AXIS]);
}

static void set_tables(lua_State *lua, const cb_schedule *schedule)
{
    lua_newtable(lua);
    for (unsigned t = 0; t < CB_ITEM_COUNT(cb_table, schedule->tables); t++) {
        const cb_table *table = &CB_ITEMS(cb_table, schedule->tables)[t];
        lua_newtable(lua);
        set_flag(lua, "seeds", table->kind == CB_TABLE_SEEDS);
        set_flag(lua, "modulus", table->kind == CB_TABLE_MODULUS);
        set_integer(lua, "offset", table->offset);
        set_integer(lua, "limb_bytes", table->limb_bytes);
        set_integer(lua, "width", table->width);
        set_integer(lua, "rows", table->row_count);
        lua_newtable(lua);
        for (unsigned row = 0; row < table->row_count; row++)
            put_integer(lua, table->rows[row], row);
        lua_setfield(lua, -2, "row");
        if (table->filled) {
            lua_newtable(lua);
            put_integer(lua, 1, table->halves[0] + 1);
            put_integer(lua, 2, table->halves[1] + 1);
            lua_setfield(lua, -2, "halves");
        }
        append(lua);
    }
    lua_setfield(lua, -2, "tables");
}

static void push_operation(lua_State *lua, const cb_schedule *schedule, const cb_operation *operation)
{
    static const char *const KINDS[] = {"stage", "shuffle",  "cross", "product", "import",
                                        "halve", "multiply", "scale", "signs",   "canonical"};
    static const char *const UNITS[CB_UNIT_CUFFTDX + 1] = {
        [CB_UNIT_SPLIT] = "split", [CB_UNIT_WARP] = "warp", [CB_UNIT_BLOCK] = "block"};
    lua_newtable(lua);
    set_text(lua, "kind", KINDS[operation->kind]);
    set_layout(lua, &operation->layout);
    set_integer(lua, "group", operation->group + 1);
    set_digits(lua, "digits", &operation->digits);
    set_integer(lua, "order", operation->order);
    set_text(lua, "unit", UNITS[operation->unit]);
    set_flag(lua, "recurrence", schedule->mapping.passes[operation->pass].roots == CB_ROOTS_RECURRENCE);
    set_flag(lua, "backward", operation->backward);
    set_flag(lua, "after", operation->after);
    set_form(lua, "exponent", &operation->exponent, ~(cb_set)0);
    set_form(lua, "later", &operation->later, ~(cb_set)0);
    set_integer(lua, "share_from", operation->share_from);
    set_integer(lua, "share_to", operation->share_to);
    if (operation->kind == CB_SCALE && operation->constant != 1) {
        push_real(lua, schedule, operation->constant);
        lua_setfield(lua, -2, "constant");
    }
    lua_newtable(lua);
    for (unsigned f = 0; f < operation->table_count; f++) {
        lua_newtable(lua);
        set_integer(lua, "table", operation->factors[f].table + 1);
        set_digits(lua, "index", &operation->factors[f].index);
        append(lua);
    }
    lua_setfield(lua, -2, "factors");
}

static const char *cache_of(const cb_schedule *schedule, const cb_step *step)
{
    const cb_pass *pass = &schedule->mapping.passes[step->pass];
    if (step->memory.array == CB_ARRAY_SIGNS)
        return NULL;
    if (step->kind == CB_STORE ? pass->residence == CB_RS_L2 : step->pass && pass[-1].residence == CB_RS_L2)
        return "L2_ONLY";
    return pass->caching == CB_CACHING_STREAM ? "STREAMING" : NULL;
}

static void set_memory(lua_State *lua, const cb_schedule *schedule, const cb_memory *memory,
                       const char *cache, const char *key)
{
    static const char *const ARRAYS[] = {"in", "out", "work", "ring", "signs", "filter"};
    const bool as_stored = memory->bytes * (memory->real ? 2 : 1) == schedule->value_bytes;
    lua_newtable(lua);
    set_text(lua, "array", ARRAYS[memory->array]);
    set_text(lua, "type", as_stored ? NULL : cb_type_name(memory->type));
    set_text(lua, "cache", cache);
    set_integer(lua, "bytes", memory->bytes);
    set_flag(lua, "real", memory->real);
    set_flag(lua, "hooked", memory->hooked);
    set_text(lua, "vector", (const char *[]){NULL, "real", "complex"}[memory->vector]);
    set_flag(lua, "reflected", memory->reflected);
    set_integer(lua, "start",
                memory->array == CB_ARRAY_RING   ? schedule->counter_bytes
                : memory->array == CB_ARRAY_WORK ? schedule->work_bytes
                                                 : 0);
    set_form(lua, "offset", &memory->offset, ~(cb_set)0);
    set_integer(lua, "dist", memory->dist);
    lua_newtable(lua);
    for (unsigned axis = 0; axis <= CB_BATCH_AXIS; axis++) {
        lua_pushboolean(lua, memory->strided[axis]);
        lua_rawseti(lua, -2, axis);
    }
    lua_setfield(lua, -2, "strided");
    lua_newtable(lua);
    for (unsigned axis = 0; axis < schedule->problem->rank; axis++) {
        lua_newtable(lua);
        const cb_set digits = schedule->space.of_axis[axis];
        set_form(lua, "index", &memory->index, digits | cb_unhalved(&schedule->space, digits));
        set_integer(lua, "bound", memory->bound[axis]);
        set_integer(lua, "stride", memory->stride[axis]);
        append(lua);
    }
    lua_setfield(lua, -2, "axes");
    lua_setfield(lua, -2, key);
}

static void push_step(lua_State *lua, const cb_schedule *schedule, const cb_step *step)
{
    static const char *const KINDS[] = {
        "load",       "fetch",      "warm",       "store",        "compute",   "write",      "send",
        "read",       "sync_warp",  "sync_block", "finish_reads", "reduce",    "open",       "await_open",
        "await_data", "await_slot", "free_slot",  "await_empty",  "mark_full", "await_full", "mark_empty"};
    lua_newtable(lua);
    set_text(lua, "kind", KINDS[step->kind]);
    set_integer(lua, "role", step->role);
    if (step->kind > CB_READ)
        return;
    set_layout(lua, &step->layout);
    set_integer(lua, "vector", step->vector);
    if (step->kind <= CB_STORE) {
        set_memory(lua, schedule, &step->memory, cache_of(schedule, step), "memory");
    } else if (step->kind == CB_COMPUTE) {
        set_digits(lua, "result", &step->result);
        lua_newtable(lua);
        for (unsigned i = 0; i < step->operation_count; i++) {
            push_operation(lua, schedule,
                           &CB_ITEMS(cb_operation, schedule->operations)[step->first_operation + i]);
            append(lua);
        }
        lua_setfield(lua, -2, "operations");
    } else {
        lua_newtable(lua);
        set_form(lua, "offset", &step->exchange.offset, ~(cb_set)0);
        set_form(lua, "swizzle", &step->exchange.swizzle, ~(cb_set)0);
        set_integer(lua, "base", step->exchange.base);
        lua_setfield(lua, -2, "exchange");
    }
}

static void push_phase(lua_State *lua, const cb_schedule *schedule, unsigned p)
{
    const cb_phase *phase = &schedule->phases[p];
    const cb_pass *pass = &schedule->mapping.passes[p];
    const cb_step *steps = CB_ITEMS(cb_step, schedule->steps);
    lua_newtable(lua);
    set_integer(lua, "pass", p + 1);
    set_integer(lua, "tile", cb_size(&schedule->space, phase->tile));
    set_digits(lua, "rank", &phase->rank);
    lua_newtable(lua);
    for (unsigned g = 0; g < pass->groups; g++)
        put_integer(lua, g + 1, pass->radix.at[g]);
    lua_setfield(lua, -2, "radix");
    lua_newtable(lua);
    for (unsigned s = 0; s < phase->step_count; s++) {
        push_step(lua, schedule, &steps[phase->first_step + s]);
        append(lua);
    }
    lua_setfield(lua, -2, "steps");
}

static void push_kernel(lua_State *lua, const cb_schedule *schedule, const cb_kernel_plan *kernel,
                        const char *name)
{
    static const char *const JOINS[] = {NULL, "cluster", "l2", "global"};
    const cb_pass *pass = &schedule->mapping.passes[kernel->first_pass];
    lua_newtable(lua);
    set_text(lua, "name", name);
    set_text(lua, "join", JOINS[kernel->join]);
    set_digits(lua, "outer", &kernel->outer);
    set_flag(lua, "batch_first", kernel->batch_first);
    set_flag(lua, "next_in_registers", pass->prefetch == CB_RB_REGISTER);
    set_integer(lua, "chunk", cb_size(&schedule->space, kernel->chunk));
    set_integer(lua, "group", kernel->group);
    set_integer(lua, "ranks", kernel->ranks);
    set_integer(lua, "roles", kernel->roles);
    set_integer(lua, "threads", kernel->threads / kernel->roles);
    set_integer(lua, "blocks",
                cb_reside(&schedule->profile->limits, kernel->threads, pass->registers, 0).blocks);
    set_integer(lua, "turns", pass->turns);
    set_integer(lua, "fetch_base", kernel->fetch_base);
    set_integer(lua, "control_base", kernel->control_base);
    set_integer(lua, "lag", kernel->lag);
    set_integer(lua, "slots", kernel->slots);
    set_integer(lua, "ahead", kernel->ahead);
    lua_newtable(lua);
    for (unsigned i = 0; i < kernel->pass_count; i++) {
        push_phase(lua, schedule, kernel->first_pass + i);
        append(lua);
    }
    lua_setfield(lua, -2, "phases");
}

static void set_base(lua_State *lua, const int8_t *entries, unsigned order)
{
    lua_newtable(lua);
    for (unsigned i = 0; i < order; i++) {
        lua_newtable(lua);
        for (unsigned j = 0; j < order; j++) {
            lua_pushinteger(lua, entries[i * order + j]);
            append(lua);
        }
        append(lua);
    }
    lua_setfield(lua, -2, "base");
}

static void set_fused(lua_State *lua, const cb_brief *brief)
{
    static const char *const HOOKS[CB_HOOKS] = {"load", "middle", "store", "reduce"};
    const cb_problem *problem = brief->schedule->problem;
    set_text(lua, "output", (const char *[]){NULL, "magnitude", "power"}[problem->output]);
    set_text(lua, "source", brief->source);
    set_text(lua, "source_name", brief->source_name);
    lua_newtable(lua);
    for (unsigned hook = 0; hook < CB_HOOKS; hook++)
        set_text(lua, HOOKS[hook], *problem->hooks[hook] ? problem->hooks[hook] : NULL);
    lua_setfield(lua, -2, "hooks");
}

void cb_push_brief(lua_State *lua, const cb_brief *brief)
{
    static const char *const OPERATORS[] = {[CB_FFT] = "fourier",
                                            [CB_NTT] = "fourier",
                                            [CB_WHT] = "hadamard",
                                            [CB_ZETA] = "zeta",
                                            [CB_MATRIX] = "matrix"};
    const cb_schedule *schedule = brief->schedule;
    const cb_problem *problem = schedule->problem;
    const cb_launch *launch = brief->recipe->launches;
    lua_newtable(lua);
    set_text(lua, "name", brief->name);
    set_text(lua, "descriptor", brief->descriptor);
    set_text(lua, "operator", OPERATORS[problem->op]);
    set_flag(lua, "twiddled", cb_has_twiddles(problem));
    set_flag(lua, "inverse", problem->inverse);
    set_flag(lua, "superset", problem->superset);
    set_flag(lua, "signs", problem->signs);
    set_integer(lua, "arch", schedule->profile->limits.arch);
    set_text(lua, "operand", problem->op == CB_WHT && problem->in.type == CB_BF16 ? "bf16" : "f16");
    set_integer(lua, "limbs", problem->limbs);
    set_integer(lua, "modulus_table", schedule->modulus_table + 1);
    set_integer(lua, "batch_rank", problem->batch_rank);
    set_integer(lua, "value_bytes", schedule->value_bytes);
    set_ring(lua, brief);
    set_fused(lua, brief);
    set_space(lua, schedule);
    set_tables(lua, schedule);
    if (problem->convolves) {
        const cb_memory filter = cb_filter_memory(schedule);
        set_memory(lua, schedule, &filter, NULL, "filter");
        set_flag(lua, "correlates", problem->correlates);
        set_flag(lua, "filter_each", problem->filter_each);
    }
    if (brief->base)
        set_base(lua, brief->base, problem->base);
    if (launch->setup)
        set_text(lua, "setup", launch++->kernel);
    lua_newtable(lua);
    for (unsigned k = 0; k < schedule->kernel_count; k++) {
        push_kernel(lua, schedule, &schedule->kernels[k], launch[k].kernel);
        append(lua);
    }
    lua_setfield(lua, -2, "kernels");
}
