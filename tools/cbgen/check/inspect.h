/* What the host and the kernel of inspect.cu share. It is both C and CUDA, and includes nothing. */
#ifndef CLI_INSPECT_H
#define CLI_INSPECT_H

#ifdef __cplusplus
#define CLI_SHARED static __device__ inline
#else
#define CLI_SHARED static inline
#endif

typedef unsigned long long cli_word;

enum { CLI_INSPECT_THREADS = 128 };

/* The floating-point formats have the values of cb_type. */
enum { CLI_F32, CLI_F64, CLI_F16, CLI_BF16 };

typedef enum cli_task {
    CLI_POISON,         /* sets every bit: a NaN, and no residue */
    CLI_FILL_RANDOM,    /* below the amplitude or the modulus */
    CLI_FILL_EXTREME,   /* one, or the largest residue or word */
    CLI_FILL_UNREDUCED, /* every other word is near the largest, or anything */
    CLI_FILL_WHOLE,     /* small multiples of the amplitude, whose sums are exact in any order */
    CLI_FILL_SIGNS,     /* one or minus one, by cli_is_negative */
    CLI_SURVEY,         /* digests the elements, and compares each transform with its twin */
    CLI_DISTANCE,       /* compares with the same places in `other` */
    CLI_GATHER          /* packs slabs into `other` */
} cli_task;

/* A strided array of transforms. Unused dimensions have one entry. */
typedef struct cli_view {
    char *data; /* element zero of transform zero */
    unsigned format, bytes, parts;
    cli_word n[3], length; /* as stored */
    cli_word batch[3], transforms;
    long long stride[3], dist[3];
    cli_word full_n[3], full_length; /* with the zeros that are not stored */
    unsigned reversed[3];            /* of each axis, the stored index has these many bits reversed, */
    unsigned kept;                   /* above these many that are not */
} cli_view;

/* Transforms in natural order, seen as [outer][axis][inner]. Slab p is [outer][length][inner], and holds the
 * entries first + p * slab_step + m * step of the axis. */
typedef struct cli_slabs {
    cli_word count, size;
    cli_word axis, inner, length;
    cli_word first, slab_step, step;
} cli_slabs;

typedef struct cli_tally {
    cli_word digest, differing;
    cli_word latest; /* one more than the index of the last element that differs */
    double squared_distance, energy;
} cli_tally;

typedef struct cli_job {
    unsigned task;
    cli_view view;
    cli_word first, count;  /* the elements to visit */
    cli_word period;        /* transform t is the twin of t mod period; zero for no twins */
    cli_word limb, limbs;   /* a gather takes transforms limb, limb + limbs, ... */
    const cli_word *moduli; /* four words for each limb; null for none */
    double amplitude;
    cli_word seed;
    unsigned hermitian; /* a fill makes the spectrum of real data */
    cli_slabs slabs;
    char *other;
    cli_tally *tallies; /* one for each block */
} cli_job;

/* The finaliser of SplitMix64, as a counter-based generator. */
CLI_SHARED cli_word cli_hash(cli_word x)
{
    x = (x + 1) * 0x9e3779b97f4a7c15ULL;
    x = (x ^ x >> 30) * 0xbf58476d1ce4e5b9ULL;
    x = (x ^ x >> 27) * 0x94d049bb133111ebULL;
    return x ^ x >> 31;
}

CLI_SHARED int cli_is_negative(cli_word index)
{
    return (int)(cli_hash(~index) >> 63);
}

/* Where an entry of an axis is stored. */
CLI_SHARED cli_word cli_place(cli_word natural, unsigned reversed, unsigned kept)
{
    cli_word place = reversed ? natural & ((1ULL << kept) - 1) : natural;
    for (unsigned bit = 0; bit < reversed; bit++)
        place |= (natural >> (kept + bit) & 1) << (kept + reversed - 1 - bit);
    return place;
}

/* Where element `index` of the slabs, laid end to end, lies among the transforms. */
CLI_SHARED cli_word cli_slab_source(const cli_slabs *slabs, cli_word index)
{
    const cli_word slab = index / slabs->size, row = index % slabs->size / slabs->inner;
    const cli_word entry = slabs->first + slab * slabs->slab_step + row % slabs->length * slabs->step;
    return (row / slabs->length * slabs->axis + entry) * slabs->inner + index % slabs->inner;
}

CLI_SHARED void cli_tally_add(cli_tally *sum, const cli_tally *part)
{
    sum->digest += part->digest;
    sum->differing += part->differing;
    sum->latest = part->latest > sum->latest ? part->latest : sum->latest;
    sum->squared_distance += part->squared_distance;
    sum->energy += part->energy;
}

typedef union cli_bits {
    cli_word u64;
    double f64;
    unsigned u32;
    float f32;
} cli_bits;

/* The number in the low bits of a word. */
CLI_SHARED double cli_decode(unsigned format, cli_word word)
{
    cli_bits bits = {word};
    if (format == CLI_F64)
        return bits.f64;
    if (format == CLI_F16) {
        const unsigned sign = (unsigned)(word & 0x8000) << 16, rest = (unsigned)(word & 0x7fff) << 13;
        const int finite = (word & 0x7c00) != 0x7c00;
        bits.u32 = sign | rest | (finite ? 0 : 0x7f800000);
        return (double)bits.f32 * 5192296858534827628530496329220096.0; /* 2^112, between the biases */
    }
    bits.u32 = (unsigned)(format == CLI_BF16 ? word << 16 : word);
    return bits.f32;
}

#endif
