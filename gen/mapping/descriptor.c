/* Descriptor text. One table of fields drives both the parser and the printer. */
#include "descriptor.h"

#include "base/base.h"

#include <ctype.h>
#include <stdio.h>
#include <string.h>

enum { FORMAT_VERSION = 1, MAX_TEXT_BYTES = 16 << 20, MAX_STAGES_A_GROUP = 15, MAX_WORDS = 32 };

typedef enum key { US, RADIX, TS, UD, TD, UB, TB, HS, RS, RD, RB, L, F, Q, KEY_COUNT } key;

static const char *const KEYS[KEY_COUNT] = {"Us", "radix", "Ts", "Ud", "Td", "Ub", "Tb",
                                            "Hs", "Rs",    "Rd", "Rb", "L",  "F",  "Q"};
static const char *const SELECTIONS[] = {"given", "tuned", "model"};

/* A field is a choice among `words`, or a number up to `most`. Inside L and F a number is `label:number`. */
typedef struct field {
    key key;
    bool list;
    size_t offset;
    const char *words[10];
    const char *label;
    unsigned most;
} field;

#define AT(member) offsetof(cb_pass, member)
static const field FIELDS[] = {
    {TS, false, AT(groups), .most = CB_MAX_GROUPS},
    {UD, false, AT(width), .most = 1024},
    {TD, true, AT(folds), .most = 256},
    {UB, false, AT(columns), .most = 1 << 16},
    {TB, false, AT(turns), .most = 1 << 20},
    {HS, true, AT(handoff), .words = {"shuffle", "shared", "queue", "nearest"}},
    {RS, false, AT(residence), .words = {"cluster", "l2", "global"}},
    {RD, false, AT(fold_home), .words = {"register", "shared"}},
    {RB, false, AT(prefetch), .words = {"none", "register", "shared", "late", "l2"}},
    {L, false, AT(banks), .words = {"pad", "xor", "none"}},
    {L, false, AT(order), .words = {"inplace", "reorder", "ring", "stockham"}},
    {L, false, AT(caching), .words = {"stream", "keep"}},
    {L, false, AT(vector), .label = "vector", .most = 16},
    {L, false, AT(run), .label = "run", .most = 512},
    {L, false, AT(lag), .label = "lag", .most = 1 << 16},
    {L, false, AT(ahead), .label = "ahead", .most = 1 << 16},
    {F, true, AT(unit),
     .words = {"radix2", "radix4", "radix8", "codelet", "split", "warp", "mma", "block", "cufftdx", "base"}},
    {F, false, AT(roots), .words = {"table", "tree", "recurrence"}},
    {F, false, AT(twist), .words = {"cross", "merged"}},
    {F, false, AT(multiply), .words = {"mul4", "gauss"}},
    {F, false, AT(spectrum), .words = {"whole", "halved"}},
    {F, false, AT(reduction), .words = {"shoup", "barrett", "montgomery", "solinas"}},
    {F, false, AT(entries), .label = "entries", .most = 1 << 24},
    {F, false, AT(spread), .label = "spread", .most = 64},
    {F, false, AT(registers), .label = "regs", .most = 255},
};

static size_t word_count(const field *f)
{
    size_t count = 0;
    while (count < CB_COUNT(f->words) && f->words[count])
        count++;
    return count;
}

static cb_status append(const char *name, cb_list *list, unsigned value)
{
    if (list->count == CB_MAX_GROUPS)
        return cb_refuse("%s has more than %d entries", name, CB_MAX_GROUPS);
    list->at[list->count++] = value;
    return CB_OK;
}

static cb_status set_field(cb_pass *pass, const field *f, cb_span text)
{
    const char *name = f->label ? f->label : KEYS[f->key];
    unsigned value = 0;
    if (f->words[0]) {
        CB_TRY(cb_parse_choice(name, text, f->words, word_count(f), &value));
        value++;
    } else {
        uint64_t count = 0;
        CB_TRY(cb_parse_count(name, text, 1, f->most, &count));
        value = (unsigned)count;
    }
    void *member = (char *)pass + f->offset;
    if (f->list)
        return append(name, member, value);
    if (*(unsigned *)member)
        return cb_refuse("%s: '%.*s' repeats or contradicts an earlier value", name, CB_SPAN(text));
    *(unsigned *)member = value;
    return CB_OK;
}

/* An item of L or F finds its field by its own word. */
static cb_status set_by_word(cb_pass *pass, key k, cb_span item)
{
    const char *words[MAX_WORDS];
    const field *owners[MAX_WORDS];
    size_t count = 0;
    for (const field *f = FIELDS; f < FIELDS + CB_COUNT(FIELDS); f++)
        for (size_t w = 0; f->key == k && w < (f->label ? 1 : word_count(f)); w++) {
            owners[count] = f;
            words[count++] = f->label ? f->label : f->words[w];
        }
    cb_span word;
    unsigned found = 0;
    cb_next_item(&item, ':', &word);
    CB_TRY(cb_parse_choice(KEYS[k], word, words, count, &found));
    const field *f = owners[found];
    if (!f->label != !item.data)
        return cb_refuse("%s: '%s' takes %s", KEYS[k], words[found],
                         f->label ? "a number after a colon" : "no number");
    return set_field(pass, f, f->label ? item : word);
}

static cb_status set_radix(cb_pass *pass, key k, cb_span item)
{
    uint64_t value = 0;
    CB_TRY(cb_parse_count(KEYS[k], item, k == RADIX, k == US ? MAX_STAGES_A_GROUP : 1 << MAX_STAGES_A_GROUP,
                          &value));
    return append(KEYS[k], &pass->radix, k == US ? 1U << value : (unsigned)value);
}

static cb_status set_selection(cb_mapping *mapping, cb_span items)
{
    cb_span item;
    unsigned selection = 0;
    cb_next_item(&items, ',', &item);
    CB_TRY(cb_parse_choice("Q", item, SELECTIONS, CB_COUNT(SELECTIONS), &selection));
    if (mapping->selection && mapping->selection != selection + 1)
        return cb_refuse("Q=%s contradicts an earlier pass", SELECTIONS[selection]);
    mapping->selection = selection + 1;
    while (cb_next_item(&items, ',', &item)) {
        size_t used = strlen(mapping->note);
        if (used + item.size + 2 > sizeof mapping->note)
            return cb_refuse("Q: the notes are longer than %zu characters", sizeof mapping->note - 2);
        if (!memchr(item.data, ':', item.size))
            return cb_refuse("Q: '%.*s' is not of the form key:value", CB_SPAN(item));
        if (used)
            mapping->note[used++] = ',';
        for (size_t i = 0; i < item.size; i++) {
            const unsigned char c = (unsigned char)item.data[i];
            if (c == 0 || c > 127 || !(isalnum(c) || strchr(":._-", c)))
                return cb_refuse("Q: '%.*s' may hold only letters, digits and :._-", CB_SPAN(item));
            mapping->note[used++] = (char)(c >= 'A' && c <= 'Z' ? c - 'A' + 'a' : c);
        }
    }
    return CB_OK;
}

static cb_status set_chain(cb_mapping *mapping, cb_pass *pass, cb_span name)
{
    char lower[sizeof mapping->chain] = "";
    for (size_t i = 0; i < name.size; i++) {
        const char c = (char)(name.data[i] | ' ');
        if (i + 1 == sizeof lower || c < 'a' || c > 'z')
            return cb_refuse("F: chain:%.*s is not a name such as chain:rader", CB_SPAN(name));
        lower[i] = c;
    }
    if (!*lower || pass->opens || !(pass == mapping->passes || !strcmp(lower, mapping->chain)))
        return cb_refuse("F: chain names one chain, in the first pass of each of its segments");
    memcpy(mapping->chain, lower, sizeof lower);
    pass->opens = true;
    return CB_OK;
}

static cb_status set_item(cb_pass *pass, key k, cb_span item)
{
    if (k == US || k == RADIX)
        return set_radix(pass, k, item);
    if (k == L || k == F)
        return set_by_word(pass, k, item);
    const field *f = FIELDS;
    while (f->key != k)
        f++;
    return set_field(pass, f, item);
}

cb_status cb_pass_parse(cb_mapping *mapping, cb_span line)
{
    cb_span values[KEY_COUNT], item;
    CB_TRY(cb_take_values(line, KEYS, KEY_COUNT, values));
    if (mapping->pass_count == CB_MAX_PASSES)
        return cb_refuse("more than %d passes", CB_MAX_PASSES);
    if (values[US].data && values[RADIX].data)
        return cb_refuse("Us and radix say the same thing: give one");
    cb_pass *pass = &mapping->passes[mapping->pass_count++];
    for (key k = US; k < Q; k++)
        while (cb_next_item(&values[k], ',', &item))
            CB_TRY(k == F && cb_take_prefix(&item, "chain:") ? set_chain(mapping, pass, item)
                                                             : set_item(pass, k, item));
    return values[Q].data ? set_selection(mapping, values[Q]) : CB_OK;
}

static cb_status parse_line(cb_descriptor *descriptor, cb_span line, bool first, bool *has_problem)
{
    cb_span rest = line;
    const cb_span head = cb_take_head(&rest);
    if (cb_span_is(head, "pass"))
        return *has_problem ? cb_pass_parse(&descriptor->mapping, rest)
                            : (cb_status)cb_refuse("the problem must come before the first pass");
    if (*has_problem)
        return cb_refuse("expected 'pass', found '%.*s': a descriptor holds one problem", CB_SPAN(head));
    if (cb_span_is(head, "descriptor"))
        return first ? cb_check_version_line("descriptor", line, FORMAT_VERSION)
                     : (cb_status)cb_refuse("the descriptor already has a version line");
    *has_problem = true;
    return cb_problem_parse(&descriptor->problem, line.data, line.size);
}

cb_status cb_descriptor_parse(cb_descriptor *descriptor, const char *text, size_t size, const char *file)
{
    memset(descriptor, 0, sizeof *descriptor);
    if (size > MAX_TEXT_BYTES)
        return cb_refuse("%s is larger than 16 MiB", file ? file : "the descriptor");
    cb_lines lines = {.rest = {text, size}};
    bool first = true, has_problem = false;
    for (cb_span line; cb_next_line(&lines, &line); first = false) {
        const cb_status status = parse_line(descriptor, line, first, &has_problem);
        if (status == CB_OK)
            continue;
        if (file)
            cb_prefix_error("%s:%u", file, lines.number);
        cb_problem_release(&descriptor->problem);
        return status;
    }
    if (!has_problem)
        return cb_refuse("%s holds no problem, such as 'fft n=4096'", file ? file : "the text");
    return CB_OK;
}

static bool uniform(const cb_list *list)
{
    for (unsigned i = 1; i < list->count; i++)
        if (list->at[i] != list->at[0])
            return false;
    return true;
}

static void print_radices(cb_buffer *text, const cb_pass *pass)
{
    const cb_list *radix = &pass->radix;
    bool binary = true;
    for (unsigned i = 0; i < radix->count; i++)
        binary &= (radix->at[i] & (radix->at[i] - 1)) == 0;
    const unsigned count = uniform(radix) && pass->groups == radix->count && radix->count ? 1 : radix->count;
    for (unsigned i = 0; i < count; i++)
        cb_print(text, "%s%u",
                 i        ? ","
                 : binary ? " Us="
                          : " radix=",
                 binary ? (unsigned)__builtin_ctz(radix->at[i]) : radix->at[i]);
}

static void print_fields(cb_buffer *text, const cb_pass *pass, const cb_mapping *mapping)
{
    const field *open = NULL;
    bool equal_groups = uniform(&pass->radix);
    for (unsigned p = 0; p < mapping->pass_count; p++)
        equal_groups &= mapping->passes[p].spectrum != CB_SPECTRUM_HALVED;
    for (const field *f = FIELDS; f < FIELDS + CB_COUNT(FIELDS); f++) {
        const void *member = (const char *)pass + f->offset;
        const cb_list list = f->list ? *(const cb_list *)member : (cb_list){1, {*(const unsigned *)member}};
        const unsigned *values = list.at;
        unsigned count = values[0] ? list.count : 0;
        /* A single Td is scaled up for smaller groups, so it stands for equal ones only. */
        if (count > 1 && uniform(&list) && (f->key != TD || equal_groups))
            count = 1;
        for (unsigned i = 0; i < count; i++, open = f) {
            cb_print(text, open && open->key == f->key ? "," : " %s=", KEYS[f->key]);
            if (f->words[0])
                cb_print(text, "%s", f->words[values[i] - 1]);
            else
                cb_print(text, "%s%s%u", f->label ? f->label : "", f->label ? ":" : "", values[i]);
        }
    }
    if (pass->opens)
        cb_print(text, "%schain:%s", open && open->key == F ? "," : " F=", mapping->chain);
}

void cb_mapping_print(cb_buffer *text, const cb_mapping *mapping)
{
    for (unsigned p = 0; p < mapping->pass_count; p++) {
        cb_print(text, "pass");
        print_radices(text, &mapping->passes[p]);
        print_fields(text, &mapping->passes[p], mapping);
        if (mapping->selection)
            cb_print(text, " Q=%s", SELECTIONS[mapping->selection - 1]);
        if (mapping->selection && p == 0 && mapping->note[0])
            cb_print(text, ",%s", mapping->note);
        cb_print(text, "\n");
    }
}

void cb_pass_overlay(cb_pass *pass, const cb_pass *given)
{
    if (given->radix.count)
        pass->radix = given->radix;
    for (const field *f = FIELDS; f < FIELDS + CB_COUNT(FIELDS); f++) {
        const void *value = (const char *)given + f->offset;
        if (*(const unsigned *)value) /* a list starts with its count */
            memcpy((char *)pass + f->offset, value, f->list ? sizeof(cb_list) : sizeof(unsigned));
    }
}

cb_origin cb_mapping_origin(const cb_mapping *mapping)
{
    if (mapping->selection == CB_Q_TUNED)
        return CB_ORIGIN_TUNED;
    return mapping->selection == CB_Q_MODEL ? CB_ORIGIN_MODEL : CB_ORIGIN_GIVEN;
}

void cb_mapping_print_fields(cb_buffer *text, const cb_mapping *mapping)
{
    cb_mapping bare = *mapping;
    bare.selection = CB_Q_ANY;
    bare.note[0] = 0;
    cb_mapping_print(text, &bare);
}

cb_status cb_spread_list(const char *name, cb_list *list, unsigned count, unsigned otherwise)
{
    if (list->count > 1 && list->count != count)
        return cb_refuse("%s has %u entries, but needs 1 or %u", name, list->count, count);
    for (unsigned i = 0; i < count; i++)
        list->at[i] = list->count ? cb_list_at(list, i) : otherwise;
    list->count = count;
    return CB_OK;
}
