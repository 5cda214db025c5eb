/* The emulator's driver table. Work completes in the call that submits it, one call at a time, which is one
 * of the orders that streams allow. */
#include "base/base.h"
#include "cluster.h"
#include "grid.h"

#include <pthread.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>

/* Beyond these a GPU needs attributes, which `prepare` sets. */
enum { PLAIN_SHARED_BYTES = 48 * 1024, PLAIN_CLUSTER = 8 };

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;

static cb_status unlock_with(cb_status status)
{
    pthread_mutex_unlock(&lock);
    return status;
}

#define LOCKED(call) (pthread_mutex_lock(&lock), unlock_with(call))

static void take_lock(void)
{
    pthread_mutex_lock(&lock);
}

static void give_lock(void)
{
    pthread_mutex_unlock(&lock);
}

/* A child must not inherit the lock from a thread that it lacks. */
__attribute__((constructor)) static void watch_forks(void)
{
    pthread_atfork(take_lock, give_lock, give_lock);
}

/* A context is the limits that it plays. */
static cb_status open_context(int ordinal, void **context, cb_limits *limits)
{
    (void)ordinal;
    if (limits->block_threads > CB_EMU_WARPS * CB_EMU_WARP || limits->cluster_blocks > CB_EMU_CLUSTER)
        return cb_refuse("the emulator plays at most %d threads a block and %d blocks a cluster",
                         CB_EMU_WARPS * CB_EMU_WARP, CB_EMU_CLUSTER);
    *context = malloc(sizeof *limits);
    if (!*context)
        return cb_out_of_memory();
    memcpy(*context, limits, sizeof *limits);
    return CB_OK;
}

static cb_status allocate(void *context, void **memory, size_t bytes)
{
    return LOCKED(cb_emu_allocate(memory, bytes, ((const cb_limits *)context)->memory_bytes));
}

static void release(void *context, void *memory)
{
    (void)context;
    pthread_mutex_lock(&lock);
    cb_emu_release(memory);
    pthread_mutex_unlock(&lock);
}

/* `device` is whichever of `to` and `from` must be device memory. */
static cb_status move(void *to, const void *from, size_t bytes, const void *device)
{
    if (!bytes)
        return CB_OK;
    CB_TRY(cb_emu_check_range(device, bytes));
    memmove(to, from, bytes);
    return CB_OK;
}

static cb_status upload(void *context, void *to, const void *from, size_t bytes, void *stream)
{
    (void)context, (void)stream;
    return LOCKED(move(to, from, bytes, to));
}

static cb_status download(void *context, void *to, const void *from, size_t bytes, void *stream)
{
    (void)context, (void)stream;
    return LOCKED(move(to, from, bytes, from));
}

static cb_status copy(void *context, void *to, const void *from, size_t bytes, void *stream)
{
    if (bytes)
        CB_TRY(LOCKED(cb_emu_check_range(from, bytes)));
    return upload(context, to, from, bytes, stream);
}

/* A stream or an event has no state, but is allocated so that a leak of one is found. */
static cb_status create_stream(void *context, void **stream)
{
    (void)context;
    *stream = malloc(1);
    return *stream ? CB_OK : cb_out_of_memory();
}

static void destroy_stream(void *context, void *stream)
{
    (void)context;
    free(stream);
}

static cb_status synchronize(void *context, void *stream)
{
    (void)context, (void)stream;
    return CB_OK;
}

static cb_status inspect(void *context, void *stream, cb_stream_state *state)
{
    (void)context;
    *state = (cb_stream_state){.id = (uintptr_t)stream};
    return CB_OK;
}

static cb_status use_event(void *context, void *event, void *stream)
{
    (void)event;
    return synchronize(context, stream);
}

static void drain(void *context)
{
    (void)context;
}

static cb_status time_work(void *context, cb_status (*work)(void *), void *argument, void *stream,
                           double *seconds)
{
    (void)context, (void)stream;
    struct timespec start, end;
    clock_gettime(CLOCK_MONOTONIC, &start);
    const cb_status status = work(argument);
    clock_gettime(CLOCK_MONOTONIC, &end);
    *seconds = (double)(end.tv_sec - start.tv_sec) + (double)(end.tv_nsec - start.tv_nsec) * 1e-9;
    return status;
}

/* An image may be loaded where another thread ran one before. ThreadSanitizer cannot see the loader's lock,
 * which orders the two, so they take ours. */
static cb_status load(void *context, const void *image, size_t bytes, void **module)
{
    (void)context;
    return LOCKED(cb_emu_load(image, bytes, module));
}

static void unload(void *context, void *module)
{
    (void)context;
    pthread_mutex_lock(&lock);
    cb_emu_unload(module);
    pthread_mutex_unlock(&lock);
}

static cb_status within(uint64_t value, uint64_t most, const char *what)
{
    if (value > most)
        return cb_fail(CB_ERROR_DEVICE, "%llu %s exceed the limit of %llu", (unsigned long long)value, what,
                       (unsigned long long)most);
    return CB_OK;
}

static cb_status check_shape(const cb_limits *limits, const cb_emu_function *function, const cb_block *shape)
{
    const cb_emu_kernel *kernel = function->kernel;
    const uint64_t lanes = (shape->threads + CB_EMU_WARP - 1ULL) / CB_EMU_WARP * CB_EMU_WARP;
    if (!shape->threads)
        return cb_fail(CB_ERROR_DEVICE, "a block needs at least one thread");
    CB_TRY(within(shape->threads, limits->block_threads, "threads a block"));
    if (kernel->most_threads)
        CB_TRY(within(shape->threads, kernel->most_threads, "threads under __launch_bounds__"));
    CB_TRY(within(lanes * kernel->most_registers, limits->sm_registers, "registers under __maxnreg__"));
    CB_TRY(within(shape->shared_bytes + function->module->static_bytes, limits->block_shared_bytes,
                  "bytes of shared memory"));
    return shape->cluster > 1 ? within(shape->cluster, limits->cluster_blocks, "blocks a cluster") : CB_OK;
}

static cb_status name_kernel(const cb_emu_function *function, cb_status status)
{
    if (status != CB_OK)
        cb_prefix_error("kernel %s", function->kernel->name);
    return status;
}

static cb_status prepare(void *context, void *handle, const cb_block *shape)
{
    cb_emu_function *function = handle;
    CB_TRY(name_kernel(function, check_shape(context, function, shape)));
    pthread_mutex_lock(&lock);
    if (shape->shared_bytes > function->prepared_shared)
        function->prepared_shared = shape->shared_bytes;
    if (shape->cluster > function->prepared_cluster)
        function->prepared_cluster = shape->cluster;
    return unlock_with(CB_OK);
}

static cb_status count_resident(void *context, void *function, const cb_block *shape, void *stream,
                                uint32_t *wave)
{
    (void)function, (void)stream;
    *wave = shape->cluster > ((const cb_limits *)context)->cluster_blocks ? 0 : cb_emu_wave(shape);
    return CB_OK;
}

static cb_status run_checked(const cb_limits *limits, const cb_emu_function *function, cb_block shape,
                             uint32_t blocks, void **arguments)
{
    shape.cluster += !shape.cluster;
    CB_TRY(check_shape(limits, function, &shape));
    CB_TRY(within(blocks, INT32_MAX, "blocks"));
    if ((shape.shared_bytes > PLAIN_SHARED_BYTES && shape.shared_bytes > function->prepared_shared) ||
        (shape.cluster > PLAIN_CLUSTER && shape.cluster > function->prepared_cluster))
        return cb_fail(CB_ERROR_DEVICE,
                       "it was not prepared for so much shared memory or so large a cluster");
    if (!blocks || blocks % shape.cluster)
        return cb_fail(CB_ERROR_DEVICE, "%u blocks do not make whole clusters of %u", blocks, shape.cluster);
    return cb_emu_run(function, &shape, blocks, arguments);
}

static cb_status launch(void *context, void *function, const cb_block *shape, uint32_t blocks,
                        void **arguments, void *stream)
{
    (void)stream;
    return name_kernel(function, LOCKED(run_checked(context, function, *shape, blocks, arguments)));
}

__attribute__((visibility("default"))) const cb_emulator cb_emulator_module = {
    .size = sizeof(cb_emulator),
    .driver = {.backend = {.launch = launch,
                           .count_resident = count_resident,
                           .inspect = inspect, /* which never finds a graph to watch */
                           .allocate = allocate,
                           .release = release,
                           .copy = copy,
                           .create_event = create_stream,
                           .destroy_event = destroy_stream,
                           .record = use_event,
                           .await = use_event,
                           .drain = drain},
               .message = cb_error_message,
               .open = open_context,
               .close = free,
               .upload = upload,
               .download = download,
               .create_stream = create_stream,
               .destroy_stream = destroy_stream,
               .synchronize = synchronize,
               .time = time_work,
               .load = load,
               .unload = unload,
               .find = cb_emu_find,
               .prepare = prepare},
    .identity = cb_emu_identity,
    .compile = cb_emu_compile,
};
