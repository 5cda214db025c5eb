#include "hadamard.h"

#include "base/base.h"

#include <stdatomic.h>
#include <stdlib.h>
#include <string.h>

/* A matrix of + and -, with `order` rows, inside storage whose rows are `pitch` apart. */
typedef struct square {
    char *entries;
    unsigned order, pitch;
} square;

/* The field of prime^degree elements. An element is a polynomial, written as digits in base `prime`. */
typedef struct small_field {
    unsigned size, prime;
    int8_t character[CB_MAX_BASE]; /* 1 for a square, -1 for a non-square, 0 for zero */
} small_field;

static char *at(square matrix, unsigned row, unsigned column)
{
    return &matrix.entries[(size_t)row * matrix.pitch + column];
}

/* a + factor * b */
static unsigned combine(const small_field *field, unsigned a, unsigned factor, unsigned b)
{
    unsigned sum = 0;
    for (unsigned place = 1; place < field->size; place *= field->prime)
        sum += (a / place + factor * (b / place)) % field->prime * place;
    return sum;
}

/* Takes x^degree = `rule` and walks the powers of x. They are all the units if x generates a field, and
 * then the squares are the even powers. */
static bool try_rule(small_field *field, unsigned rule)
{
    memset(field->character, 0, sizeof field->character);
    unsigned power = 1;
    for (unsigned k = 0; k + 1 < field->size; k++) {
        if (!power || field->character[power])
            return false;
        field->character[power] = k % 2 ? -1 : 1;
        power *= field->prime;
        power = combine(field, power % field->size, power / field->size, rule);
    }
    return power == 1;
}

/* False unless `size`, which is odd, is a power of a prime. */
static bool make_field(small_field *field, unsigned size)
{
    unsigned prime = 3, rest = size;
    while (prime < size && size % prime)
        prime += 2;
    while (rest % prime == 0)
        rest /= prime;
    *field = (small_field){.size = size, .prime = prime};
    for (unsigned rule = 1; rest == 1 && rule < size; rule++)
        if (try_rule(field, rule))
            return true;
    return false;
}

static int chi(const small_field *field, unsigned i, unsigned j)
{
    return field->character[combine(field, j, field->prime - 1, i)];
}

static int paley_first(const small_field *field, unsigned i, unsigned j)
{
    if (j == 0 || i == j)
        return 1;
    return i == 0 ? -1 : -chi(field, i - 1, j - 1);
}

static int paley_second(const small_field *field, unsigned i, unsigned j)
{
    const unsigned row = i / 2, column = j / 2;
    if (row == column)
        return (i | j) & 1 ? -1 : 1;
    const int conference = row && column ? chi(field, row - 1, column - 1) : 1;
    return i & j & 1 ? -conference : conference;
}

/* The first rows of four circulant blocks. The orders 20 and 28 are those of Dao-AILab's
 * fast-hadamard-transform, and 52, 156 and 172 those of QuaRot. */
static const char *const *williamson_rows(unsigned order)
{
    static const char *const rows[][4] = {
        {"+----", "+----", "++--+", "+-++-"},
        {"+------", "++----+", "+-+--+-", "+--++--"},
        {"+-+--++++--+-", "+---++++++---", "++-+--++--+-+", "+----+--+----"},
        {"+--++-+-+-++++-+-+-++--", "+++---++--++++--++---++", "+--+-+-++++++++++-+-+--",
         "+--+--+++------+++--+--"},
        {"+--+---+-+--++++++--+-+---+--", "+-+++-+++--+-++++-+--+++-+++-", "+--++----+-++++++++-+----++--",
         "++--++-+-++++----++++-+-++--+"},
        {"+++--+-+-----+--++----++--+-----+-+--++", "++++---+--++----+-+--+-+----++--+---+++",
         "+++--++-+---+-+--+----+--+-+---+-++--++", "+---++-+-+-----+++-++-+++-----+-+-++---"},
        {"+---++--++++-+-+++-++--++-+++-+-++++--++---", "++-++++++----+-+--++-++-++--+-+----++++++-+",
         "+++-+-++--+-+-++++-+----+-++++-+-+--++-+-++", "++---++++-+--+--++--------++--+--+-++++---+"},
    };
    for (size_t i = 0; i < CB_COUNT(rows); i++)
        if (4 * strlen(rows[i][0]) == order)
            return rows[i];
    return NULL;
}

static int williamson(unsigned order, unsigned i, unsigned j)
{
    static const int signs[4][4] = {{1, 1, 1, 1}, {-1, 1, -1, 1}, {-1, 1, 1, -1}, {-1, -1, 1, 1}};
    const char *const *rows = williamson_rows(order);
    const unsigned size = (unsigned)strlen(rows[0]), row = i / size, column = j / size;
    const bool plus = rows[row ^ column][(j + order - i) % size] == '+';
    return plus ? signs[row][column] : -signs[row][column];
}

/* H_2 (x) the matrix in the top left corner. */
static void double_order(square matrix)
{
    for (unsigned i = 0, n = matrix.order; i < n; i++) {
        for (unsigned j = 0; j < n; j++) {
            *at(matrix, i, j + n) = *at(matrix, i + n, j) = *at(matrix, i, j);
            *at(matrix, i + n, j + n) = *at(matrix, i, j) == '+' ? '-' : '+';
        }
    }
}

typedef enum method { NO_METHOD, WILLIAMSON, PALEY_FIRST, PALEY_SECOND, PALEY_SECOND_IN_BLOCKS } method;

/* The orders 12, 20, 28 and 40 are those of Dao-AILab's fast-hadamard-transform, whose 40 doubles Paley's
 * 20 and not Williamson's. */
static method choose_method(small_field *field, unsigned order, bool doubled)
{
    if (order == 28 || (order == 20 && !doubled))
        return WILLIAMSON;
    if (order != 12 && make_field(field, order - 1))
        return PALEY_FIRST;
    if (order % 8 == 4 && make_field(field, order / 2 - 1))
        return PALEY_SECOND;
    return williamson_rows(order) ? WILLIAMSON : NO_METHOD;
}

static method quarot_method(small_field *field, unsigned order)
{
    if (order == 28 || order == 36)
        return make_field(field, order / 2 - 1) ? PALEY_SECOND_IN_BLOCKS : NO_METHOD;
    if (order == 52 || order == 156 || order == 172)
        return WILLIAMSON;
    return make_field(field, order - 1) ? PALEY_FIRST : NO_METHOD;
}

static int entry_by(method how, const small_field *field, unsigned order, unsigned i, unsigned j)
{
    const unsigned half = order / 2;
    if (how == PALEY_SECOND_IN_BLOCKS)
        return paley_second(field, i % half * 2 + i / half, j % half * 2 + j / half);
    if (how == WILLIAMSON)
        return williamson(order, i, j);
    return how == PALEY_FIRST ? paley_first(field, i, j) : paley_second(field, i, j);
}

static cb_status construct(unsigned order, bool quarot, const cb_signs **matrix)
{
    square core = {NULL, order, order};
    small_field field = {0};
    method how;
    while (!(how = quarot ? quarot_method(&field, core.order)
                          : choose_method(&field, core.order, core.order < order)) &&
           core.order % 8 == 0)
        core.order /= 2;
    if (!how)
        return cb_refuse("no Hadamard matrix of order %u is built in: give one as base=, in + and -", order);
    if (!(core.entries = malloc((size_t)order * order)))
        return cb_out_of_memory();
    for (unsigned i = 0; i < core.order; i++)
        for (unsigned j = 0; j < core.order; j++)
            *at(core, i, j) = entry_by(how, &field, core.order, i, j) > 0 ? '+' : '-';
    for (; core.order < order; core.order *= 2)
        double_order(core);
    *matrix = cb_signs_keep(core.entries, order);
    free(core.entries);
    return *matrix ? CB_OK : cb_out_of_memory();
}

cb_status cb_hadamard_matrix(unsigned order, bool quarot, const cb_signs **matrix)
{
    static const cb_signs *_Atomic made[2][CB_MAX_BASE / 4 + 1];
    if (!(*matrix = atomic_load(&made[quarot][order / 4])))
        CB_TRY(construct(order, quarot, matrix));
    atomic_store(&made[quarot][order / 4], *matrix);
    return CB_OK;
}

/* Planning asks about one matrix many times over. */
cb_status cb_hadamard_check(const cb_signs *matrix)
{
    static _Atomic uint64_t passed;
    for (size_t i = atomic_load(&passed) == matrix->serial ? matrix->order : 0; i < matrix->order; i++)
        for (size_t above = 0; above < i; above++) {
            unsigned differing = 0;
            for (size_t w = 0; w < matrix->words; w++)
                differing += (unsigned)__builtin_popcountll(matrix->negative[i * matrix->words + w] ^
                                                            matrix->negative[above * matrix->words + w]);
            if (2 * differing != matrix->order)
                return cb_refuse("base is not a Hadamard matrix: rows %zu and %zu are not orthogonal",
                                 above + 1, i + 1);
        }
    atomic_store(&passed, matrix->serial);
    return CB_OK;
}
