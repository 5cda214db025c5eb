/* Holds an output on the device against the CPU reference of its input. */
#ifndef CLI_ORACLE_H
#define CLI_ORACLE_H

#include "harness.h"
#include "inspector.h"

/* Longer transforms are checked through projections, unless they are real, cropped, fused or convolutions. */
enum { CLI_WHOLE_POINTS = 1 << 18 };

typedef struct cli_question {
    const cb_problem *problem;
    const cli_view *in, *out;
    uint64_t transforms;    /* the first so many are checked */
    uint64_t whole;         /* CLI_WHOLE_POINTS, or less to test the projections */
    bool constant;          /* the input is, so most residue classes of the output are zero */
    double bound;           /* on the relative L2 error */
    const cli_view *filter; /* of a convolution */
    /* Of quantize=, whose `out` has no data. The second goes on into poisoned memory. */
    const cli_view *codes, *scales;
} cli_question;

cb_status cli_consult(cli_inspector *inspector, const cli_question *question, cli_verdict *verdict);

/* The accuracy that a mapping of so many passes owes; zero for exact arithmetic, and for an exact rotation
 * before quantize=. */
double cli_accuracy_bound(const cb_problem *problem, unsigned passes);
/* Records a fault, unless the verdict already has one. */
void cli_reject(cli_verdict *verdict, const char *format, ...) __attribute__((format(printf, 2, 3)));

#endif
