/* The parts of cb_lower, in the order in which they run. */
#ifndef CB_LOWERING_H
#define CB_LOWERING_H

#include "error.h"
#include "schedule.h"

/* complete.c: radices, and the defaults of fields that need no layout. */
cb_status cb_complete(cb_mapping *mapping, const cb_problem *problem, const cb_profile *profile);
/* The most even `count` lengths up to `most` that cut `length`, after stages of total length `done`. */
bool cb_split(const cb_problem *problem, uint64_t done, uint64_t length, unsigned count, uint64_t most,
              uint64_t *parts);

/* placement.c: the memory on each side of each pass, its tile, and the kernels. */
cb_status cb_place(cb_schedule *schedule);
cb_memory cb_signs_memory(const cb_schedule *schedule);
/* The digits that one access of at most `bytes` can move, fastest first. */
cb_digits cb_vector_digits(const cb_schedule *schedule, const cb_memory *memory, cb_set among,
                           unsigned bytes);

/* layout.c: the layout of each stage group, and those that only coalesce a load or a store. */
typedef struct cb_route {
    unsigned count;
    struct cb_stop {
        cb_layout layout;
        int group;     /* or -1 */
        bool shuffled; /* reached by shuffles */
    } stops[CB_MAX_GROUPS + 2];
} cb_route;

cb_status cb_route_pass(cb_schedule *schedule, const cb_kernel_plan *kernel, unsigned pass, cb_route *route);
/* Consecutive bytes that a warp's access covers. */
uint64_t cb_run_bytes(const cb_schedule *schedule, const cb_layout *layout, const cb_memory *memory,
                      unsigned vector_bytes);
/* The first thread digits, up to `lanes` lanes. The last may reach beyond them. */
cb_set cb_lane_digits(const cb_space *space, const cb_layout *layout, unsigned lanes);

/* steps.c: `routes` has one for each pass of the kernel. `failed` is the pass that a refusal is about. */
cb_status cb_add_steps(cb_schedule *schedule, cb_kernel_plan *kernel, const cb_route *routes,
                       unsigned *failed);

/* exchange.c: a map of `tile` into shared memory that suits both layouts. */
cb_status cb_plan_exchange(const cb_schedule *schedule, const cb_pass *pass, cb_set tile,
                           const cb_layout *writer, const cb_layout *reader, cb_exchange *exchange);

/* arithmetic.c: operations and their tables. */
cb_status cb_add_stages(cb_schedule *schedule, unsigned pass, unsigned group, const cb_layout *layout);
void cb_add_shuffles(cb_schedule *schedule, const cb_layout *from, const cb_layout *to);
void cb_add_signs(cb_schedule *schedule, const cb_layout *layout);
/* What follows a pass's last stage: the cross twiddle, the scale and the last correction. */
void cb_add_ending(cb_schedule *schedule, unsigned pass, const cb_layout *layout);

/* tables.c */
unsigned cb_add_table(cb_schedule *schedule, const cb_table *table);
void cb_place_tables(cb_schedule *schedule);
/* The bytes of those that the host computes. */
cb_status cb_compute_tables(const cb_schedule *schedule, const cb_field *fields, cb_buffer *data);
/* cos and sin of 2 pi k / order. */
void cb_unit_circle(uint64_t k, uint64_t order, long double point[2]);

static inline unsigned cb_or(unsigned given, unsigned otherwise)
{
    return given ? given : otherwise;
}

static inline uint64_t cb_round_up(uint64_t value, uint64_t unit)
{
    return (value + unit - 1) / unit * unit;
}

#endif
