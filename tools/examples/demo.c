#include "demo.h"

#include <complex.h>
#include <inttypes.h>
#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum { BABYBEAR = 0x78000001, GENERATOR = 31, SAMPLES = 24 };

/* Each of these evaluates output k from the definition. */

static bool fft_is_right(const void *input, const void *output, size_t n, size_t k)
{
    const float complex *x = input, *y = output;
    double complex sum = 0;
    for (size_t j = 0; j < n; j++)
        sum += x[j] * cexp(-2 * acos(-1) * I * (double)(j * k % n) / (double)n);
    return cabs(y[k] - sum) < 2e-6 * sqrt((double)n);
}

static uint64_t power(uint64_t base, uint64_t exponent)
{
    uint64_t result = 1;
    for (; exponent; exponent /= 2, base = base * base % BABYBEAR)
        result = exponent % 2 ? result * base % BABYBEAR : result;
    return result;
}

static bool ntt_is_right(const void *input, const void *output, size_t n, size_t k)
{
    const uint32_t *x = input, *y = output;
    const uint64_t point = power(GENERATOR, (BABYBEAR - 1) / n * k);
    uint64_t sum = 0;
    while (n--)
        sum = (sum * point + x[n]) % BABYBEAR;
    return y[k] == sum;
}

static bool wht_is_right(const void *input, const void *output, size_t n, size_t k)
{
    const float *x = input, *y = output;
    double sum = 0;
    for (size_t j = 0; j < n; j++)
        sum += __builtin_parityll(j & k) ? -x[j] : x[j];
    return fabs(y[k] - sum) < 2e-6 * sqrt((double)n);
}

static const struct {
    const char *name;
    size_t n, element_bytes;
    bool (*is_right)(const void *input, const void *output, size_t n, size_t k);
} kinds[DEMO_KINDS] = {
    {"fft", 65536, 8, fft_is_right},
    {"ntt", 65536, 4, ntt_is_right},
    {"wht", 4096, 4, wht_is_right},
};

demo demo_begin(demo_kind kind, int argc, char **argv)
{
    const bool timed = argc == 2 && strcmp(argv[1], "--time") == 0;
    if (argc > 1 && !timed) {
        fprintf(stderr, "usage: %s [--time]\n", argv[0]);
        exit(2);
    }
    const size_t each = kinds[kind].n * kinds[kind].element_bytes, batch = timed ? (256 << 20) / each : 2;
    const demo run = {kind, batch, batch * each, timed ? 100 : 0, malloc(batch * each), malloc(batch * each)};
    if (!run.input || !run.output) {
        perror(argv[0]);
        exit(1);
    }
    uint64_t state = 1;
    for (size_t i = 0; i < run.bytes / 4; i++) {
        state = state * 6364136223846793005 + 1442695040888963407;
        if (kind == DEMO_NTT)
            ((uint32_t *)run.input)[i] = (uint32_t)(state >> 32) % BABYBEAR;
        else
            ((float *)run.input)[i] = (float)(state >> 40) * 0x1p-23F - 1;
    }
    return run;
}

bool demo_end(demo *run, double seconds)
{
    const size_t n = kinds[run->kind].n;
    bool right = true;
    for (size_t sample = 0; sample < SAMPLES; sample++) {
        const size_t offset = sample * (run->batch - 1) / (SAMPLES - 1) * (run->bytes / run->batch);
        right = right && kinds[run->kind].is_right((char *)run->input + offset, (char *)run->output + offset,
                                                   n, sample * 40503 % n);
    }
    uint64_t hash = 0;
    for (size_t at = 0; at < run->bytes; at += sizeof hash) {
        uint64_t word;
        memcpy(&word, (char *)run->output + at, sizeof word);
        hash = (hash ^ hash >> 32 ^ word) * 0x100000001b3;
    }
    printf("%s %s %016" PRIx64, kinds[run->kind].name, right ? "right" : "WRONG", hash);
    if (run->timed_runs)
        printf(" %.1f us", seconds * 1e6 / run->timed_runs);
    printf("\n");
    free(run->input);
    free(run->output);
    return right;
}
