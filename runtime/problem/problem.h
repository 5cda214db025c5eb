/* A problem: what to compute, as plain data. Parsing fills in every default. */
#ifndef CB_PROBLEM_H
#define CB_PROBLEM_H

#include "base/base.h"
#include "operators.h"
#include "quantize.h"

typedef enum cb_norm { CB_NORM_BACKWARD, CB_NORM_ORTHO, CB_NORM_FORWARD, CB_NORM_NONE } cb_norm;

/* A vector that multiplies one side, element by element. */
typedef enum cb_vector { CB_VECTOR_NONE, CB_VECTOR_REAL, CB_VECTOR_COMPLEX } cb_vector;
typedef enum cb_output { CB_OUTPUT_VALUE, CB_OUTPUT_MAGNITUDE, CB_OUTPUT_POWER } cb_output;
/* What lies beyond the ends of a signal. */
typedef enum cb_edge { CB_EDGE_ZERO, CB_EDGE_REFLECT, CB_EDGE_REPEAT, CB_EDGE_WRAP } cb_edge;
/* The steps for which a caller can give CUDA source. */
typedef enum cb_step { CB_STEP_LOAD, CB_STEP_MIDDLE, CB_STEP_STORE, CB_STEP_REDUCE, CB_STEPS } cb_step;

/* Where an operand meets the data. */
typedef enum cb_site {
    CB_UNUSED,
    CB_AT_INPUT,
    CB_AT_OUTPUT,
    CB_AT_STEPS, /* nowhere: the caller's steps get its address */
    CB_AT_SPECTRUM,
    CB_AT_BUTTERFLIES /* as the data is stored, but at its full length */
} cb_site;

/* An operand. A stride or distance of zero broadcasts. */
typedef struct cb_operand_use {
    cb_site place;
    cb_type type;
    bool is_complex, adds, conjugates;
    bool has_strides, has_dists; /* the text gives them */
    /* Of residues: one for each limb; in Montgomery's form; a filter's order; `adds` its negative. */
    bool limbwise, montgomery, bitrev, subtracts;
    int64_t stride[CB_MAX_RANK], dist[CB_MAX_RANK], frame_dist;
    /* Only cb_operand_of fills the rest. */
    uint64_t length[CB_MAX_RANK], extent; /* the latter counts the elements of a dense one */
    bool strided[CB_MAX_RANK];            /* neither dense nor zero, and so a launch argument */
    bool each, by_limb, distant;          /* a dense one for each transform, or limb; or other distances */
} cb_operand_use;

/* The input or the output. Strides and distances count elements, and may be negative. */
typedef struct cb_side {
    cb_type type;
    bool bitrev;
    cb_vector vector;
    bool real; /* one number for each element, where an FFT has two */
    uint64_t
        length[CB_MAX_RANK]; /* stored along each axis: beyond it, inputs are zero and outputs are dropped */
    int64_t stride[CB_MAX_RANK]; /* for each axis, slowest first */
    int64_t dist[CB_MAX_RANK];   /* for each batch dimension, slowest first */
    int64_t start[CB_MAX_RANK];  /* the index that the first stored element has in the transform */
    uint64_t tail[CB_MAX_RANK];  /* so many of the last stored elements are the last of the axis */
    bool signal;                 /* it is longer than a transform, which takes one frame of it */
    int64_t frame_dist;          /* between the frames of a side that is no signal */
} cb_side;

typedef struct cb_problem {
    cb_operator op;
    unsigned rank, batch_rank;
    uint64_t n[CB_MAX_RANK];     /* unused entries, here and in `batch`, are one */
    uint64_t batch[CB_MAX_RANK]; /* batch[0] is zero when not given; execution replaces it */
    cb_side in, out;
    bool inverse, in_place;
    bool copies_input; /* it is in place, but its sides lie differently, so the kernels read a copy */
    cb_norm norm;      /* CB_NORM_NONE for zeta and matrix */
    double scale;
    uint64_t blowup; /* of lde, whose n is here the length of the output; else zero */
    cb_arith arith;
    char family[32]; /* the name of a preset for the mapping, or empty */

    /* rfft is an FFT with one real side. The other has n / 2 + 1 elements of the last axis, and so has the
     * filter of a convolution, whose sides are both real. */
    bool hermitian;
    /* conv: `op` forward, the product with a filter's spectrum, and `op` back. */
    bool convolves, correlates, filter_each;
    bool doubled;             /* rfft: a stored bin that stands for two is their sum */
    cb_output output;         /* all but the value make `out` real */
    char steps[CB_STEPS][64]; /* the names of the caller's steps, or empty */
    unsigned together;        /* a reduce step's tile holds a multiple of this many transforms; else zero */
    unsigned width;           /* the most elements that load and store take at once; zero for single values */
    bool half_bins;           /* middle sees half of a real spectrum */
    cb_operand_use operands[CB_OPERANDS]; /* as far as the text describes them */

    /* With a hop, each transform is a frame. Parsing adds the batch dimension that counts them, row-major. */
    uint64_t hop[CB_MAX_RANK], frames[CB_MAX_RANK];
    unsigned frame_dimension; /* zero if there is none */
    cb_edge edge;
    bool envelope; /* the sum of frames is divided by that of the window's squares */

    unsigned kind; /* of a DCT */
    bool sine, orthogonal;

    unsigned limbs; /* moduli; zero for arithmetic that has none */
    cb_u256 modulus[CB_MAX_LIMBS];
    cb_u256 root[CB_MAX_LIMBS];  /* zero: the default */
    cb_u256 shift[CB_MAX_LIMBS]; /* one: none */
    bool top_root;               /* `root` is squared until it has the order needed */
    bool gives_field;            /* the caller's steps get their modulus and its arithmetic */
    bool negacyclic;
    bool reduced; /* the caller promises residues below the modulus */
    /* log2 n - `stages`: an NTT that stops early leaves these low index bits alone. */
    unsigned skipped_stages;

    bool superset;

    bool has_matrices; /* else every execution must bring them */
    double matrices[CB_MAX_STAGES][4];

    cb_quantization quantization;
    uint64_t blocks;          /* the WHT takes so many parts of its axis, each on its own */
    const cb_signs *own_base; /* the caller's matrix, or NULL */
    unsigned base;            /* order K of the WHT's base matrix; one for none */
    bool quarot;              /* the matrix is QuaRot's */
    bool transpose, signs;
} cb_problem;

/* What a kernel may assume of one side. Everything else about strides is a launch argument. */
typedef struct cb_access {
    bool dense;       /* row-major with no gaps, batch included: no stride is read */
    bool unit_stride; /* the last axis has stride 1 */
    bool unit_dist;   /* the last batch dimension has distance 1 */
    bool columns;     /* neighbouring transforms lie closer together than neighbouring elements */
} cb_access;

/* One line of problem text. */
cb_status cb_problem_parse(cb_problem *problem, const char *text, size_t size);
/* Parses a caller's struct as the text that it stands for. */
cb_status cb_problem_from_transform(cb_problem *problem, const cb_transform *transform);
/* Ends the life of a parsed problem and its copies, which share the caller's base matrix. A parse that fails
 * leaves nothing to release. */
void cb_problem_release(cb_problem *problem);
/* Canonical text, which parses back to the same problem. Defaults are left out. */
void cb_problem_print(cb_buffer *text, const cb_problem *given);
/* Equal for two problems exactly when one recipe serves both: batch counts, the values of strides, of
 * `scale` and of `m` are launch arguments, and only their kind is printed. */
void cb_problem_print_shape(cb_buffer *text, const cb_problem *problem);

/* Refuses a count of the first batch dimension that would make outputs overlap, or offsets overflow. */
cb_status cb_problem_check_batch(const cb_problem *problem, uint64_t batch);

/* `side` points into `problem`. */
cb_access cb_problem_access(const cb_problem *problem, const cb_side *side);
uint64_t cb_problem_length(const cb_problem *problem);     /* the product of n */
uint64_t cb_problem_transforms(const cb_problem *problem); /* the product of batch; zero when not given */
unsigned cb_element_bytes(const cb_problem *problem, cb_type type);     /* both components, for an FFT */
unsigned cb_side_bytes(const cb_problem *problem, const cb_side *side); /* of one element as it is stored */
uint64_t cb_side_length(const cb_side *side); /* the elements that one transform stores */
/* Whether ilen or olen keeps less of a side than the transform has. */
bool cb_side_is_short(const cb_problem *problem, const cb_side *side);
/* Whether it is short, or starts elsewhere than at zero. */
bool cb_side_is_windowed(const cb_problem *problem, const cb_side *side);
/* Whether its stored elements along an axis are other than the first ones. */
bool cb_side_is_moved(const cb_side *side, unsigned axis);
/* What a side stores of an axis without ilen and olen. */
uint64_t cb_whole_length(const cb_problem *problem, const cb_side *side, unsigned axis);
/* Whether it is the side of an rfft with n / 2 + 1 elements, which output= may have made real. */
bool cb_side_is_halved(const cb_problem *problem, const cb_side *side);
/* Whether a step of the caller's reads or writes that side, so that its memory is the caller's affair. */
bool cb_side_has_step(const cb_problem *problem, const cb_side *side);
bool cb_problem_has_steps(const cb_problem *problem);
/* What the codes of quantize= are aligned to: as much as a row allows, up to 16 bytes. */
unsigned cb_code_word_bytes(const cb_problem *problem);
/* Whether it has a vector, a numbered operand, output= or a step. */
bool cb_problem_is_fused(const cb_problem *problem);
bool cb_is_complex(const cb_problem *problem);
cb_operand_use cb_operand_of(const cb_problem *problem, cb_operand operand);
/* Of one element; zero if the problem lacks the operand. */
unsigned cb_operand_bytes(const cb_operand_use *use);
/* One spectrum of a convolution's filter: dense, and in the type of the arithmetic. */
cb_side cb_filter_side(const cb_problem *problem);
/* The first word of its text. */
const char *cb_problem_name(const cb_problem *problem);
/* The name of the transform, and for a convolution of the one that it goes through. */
const char *cb_transform_name(const cb_problem *problem);
const char *cb_operator_name(cb_operator op);

/* ---- frames.c ---- */

uint64_t cb_frame_count(const cb_problem *problem); /* of one signal */
/* The index within a frame from which a convolution's output is kept. */
uint64_t cb_frame_lead(const cb_problem *problem, unsigned axis);
/* Where in a signal frame zero starts, or what is kept of it. */
int64_t cb_frame_origin(const cb_problem *problem, const cb_side *side, unsigned axis);
/* Whether its output is a sum of overlapping frames. */
bool cb_adds_frames(const cb_problem *problem);
/* The earlier frames that overlap a frame. */
uint64_t cb_frame_halo(const cb_problem *problem);
/* Takes the frames' dimension out of the batch, as the text has it. */
void cb_remove_frames(cb_problem *problem);

#define CB_MERSENNE_31 UINT64_C(0x7fffffff)

/* Whether a side of lde is the columns of a matrix whose rows are not aligned to 16 bytes. */
bool cb_side_is_ragged(const cb_problem *problem, const cb_side *side);
/* Of the widest modulus. */
unsigned cb_modulus_bits(const cb_problem *problem);

#endif
