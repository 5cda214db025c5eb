/* Every mark in these tables comes from asking the parser and the planner for an example. */
#include "choose.h"
#include "command.h"
#include "embedded.h"
#include "error.h"

#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

enum { ARCH, TITLE_WIDTH = 24, TEXT_BYTES = 256 };

extern const cb_files cb_profile_files;

typedef struct feature {
    const char *title;
    const char *words; /* of the example */
} feature;

static const feature types[] = {
    {"f32", "n=64 type=f32"},
    {"f64", "n=64 type=f64"},
    {"f16 storage", "n=64 type=f16"},
    {"bf16 storage", "n=64 type=bf16"},
    {"f16 in, f32 out", "n=64 itype=f16 otype=f32"},
    {"i32, u32, wrapping", "n=64 type=i32"},
    {"u64, wrapping", "n=64 type=u64"},
    {"u32 with a modulus", "n=64 modulus=babybear"},
    {"u64 with a modulus", "n=64 modulus=goldilocks"},
    {"u256 with a modulus", "n=64 modulus=bn254"},
    {"RNS limbs", "n=64 modulus=babybear,koalabear"},
};

/* These get a modulus where the operator needs one. */
static const feature shapes[] = {
    {"inverse", "n=64 dir=inverse"},
    {"in place", "n=64 place=in"},
    {"bit-reversed order", "n=64 in=bitrev out=bitrev"},
    {"strides", "n=64 stride=3 dist=200"},
    {"columns", "n=64 dist=1 batch=32"},
    {"zero padding (ilen)", "n=64 ilen=16"},
    {"several axes", "n=16x16"},
    {"lengths K * 2^k", "n=192"},
    {"odd lengths", "n=15"},
    {"large prime lengths", "n=257"},
    {"2^30 points", "n=2^30 batch=1"},
};

static const feature mappings[] = {
    {"Hs=shuffle", "fft n=256\npass Hs=shuffle"},        {"Hs=shared", "fft n=256\npass Hs=shared"},
    {"Rs=global", "fft n=2^16\npass Rs=global\npass"},   {"Rs=l2", "fft n=2^16\npass Rs=l2\npass"},
    {"Rs=cluster", "fft n=2^15\npass Rs=cluster\npass"}, {"Rb=register", "fft n=1024\npass Tb=4 Rb=register"},
    {"Rb=shared", "fft n=1024\npass Tb=4 Rb=shared"},
};

static cb_status print_mark(const char *text, const cb_profile *profile)
{
    cb_descriptor request;
    cb_candidates ranked = {0};
    cb_status status = cb_descriptor_parse(&request, text, strlen(text), NULL);
    if (status == CB_OK)
        status = cb_rank(&request, profile, 1, &ranked);
    free(ranked.at);
    printf(" %7s", status == CB_OK ? "yes" : "-");
    return status == CB_ERROR_INPUT ? CB_OK : status;
}

static cb_status print_features(const feature *rows, size_t count, const char *ntt_words,
                                const cb_profile *profile)
{
    for (const feature *row = rows; row < rows + count; row++) {
        printf("%-*s", TITLE_WIDTH, row->title);
        for (cb_operator op = CB_FFT; op <= CB_MATRIX; op++) {
            char text[TEXT_BYTES];
            snprintf(text, sizeof text, "%s %s %s", cb_operator_name(op), row->words,
                     op == CB_NTT ? ntt_words : "");
            CB_TRY(print_mark(text, profile));
        }
        putchar('\n');
    }
    return CB_OK;
}

static cb_status print_operators(const cb_profile *profile)
{
    printf("%s%-*" PRIu32, "On sm_", TITLE_WIDTH - (int)strlen("On sm_"), profile->limits.arch);
    for (cb_operator op = CB_FFT; op <= CB_MATRIX; op++)
        printf(" %7s", cb_operator_name(op));
    putchar('\n');
    CB_TRY(print_features(types, CB_COUNT(types), "", profile));
    return print_features(shapes, CB_COUNT(shapes), "modulus=goldilocks", profile);
}

static int by_architecture(const void *a, const void *b)
{
    return (int)((const cb_profile *)a)->limits.arch - (int)((const cb_profile *)b)->limits.arch;
}

static cb_status print_architectures(cb_profile *profiles, size_t count)
{
    for (size_t i = 0; i < count; i++) {
        char name[TEXT_BYTES];
        const char *file = cb_profile_files.at[i].name;
        snprintf(name, sizeof name, "%.*s", (int)strcspn(file, "."), file);
        CB_TRY(cb_profile_find(&profiles[i], name));
    }
    qsort(profiles, count, sizeof *profiles, by_architecture);
    printf("\n%-*s", TITLE_WIDTH, "Mappings");
    for (size_t i = 0; i < count; i++)
        printf(" %*s%" PRIu32, profiles[i].limits.arch < 100 ? 5 : 4, "sm_", profiles[i].limits.arch);
    for (const feature *row = mappings; row < mappings + CB_COUNT(mappings); row++) {
        printf("\n%-*s", TITLE_WIDTH, row->title);
        for (size_t i = 0; i < count; i++)
            CB_TRY(print_mark(row->words, &profiles[i]));
    }
    printf("\n%-*s", TITLE_WIDTH, "measured profile");
    for (size_t i = 0; i < count; i++)
        printf(" %7s", profiles[i].measured ? "yes" : "-");
    putchar('\n');
    return CB_OK;
}

static cb_status list(const cli_call *call)
{
    cb_profile profile;
    CB_TRY(cb_profile_find(&profile, call->option[ARCH] ? call->option[ARCH] : "sm_90"));
    CB_TRY(print_operators(&profile));
    cb_profile *profiles = calloc(cb_profile_files.count, sizeof *profiles);
    if (!profiles)
        return cb_out_of_memory();
    const cb_status status = print_architectures(profiles, cb_profile_files.count);
    free(profiles);
    return status;
}

const cli_command cli_list_command = {
    .name = "list",
    .operands = "",
    .summary = "Prints what each operator and each architecture supports.",
    .details = "Each mark is the planner's answer to an example. Needs no GPU.",
    .example = "cbgen list --arch sm_80",
    .options = {{"--arch", "A", "the architecture of the operators' table (default: sm_90)", NULL}},
    .run = list,
};
