// The microbenchmarks of `cbgen probe`. All take the same parameters; `size` is a power of two.
#define BENCHMARK(name) extern "C" __global__ void name(unsigned *data, unsigned size, unsigned steps)

constexpr unsigned THREADS = 256, CLUSTER = 8;
constexpr unsigned CHAINS = 8;  // independent, to hide latency
constexpr unsigned REPEATS = 8; // in a step, to hide the loop
constexpr unsigned LINE_WORDS = 32, TILE_VECTORS = 4;

// Keeps a result alive.
template <class T> __device__ void keep(unsigned *data, const T (&x)[CHAINS])
{
    T sum = 0;
#pragma unroll
    for (unsigned k = 0; k < CHAINS; k++)
        sum += x[k];
    if (sum == T(123456789))
        *data = 0;
}

// Each block copies one of `size` tiles.
BENCHMARK(copy_tiles)
{
    constexpr unsigned TILE = THREADS * TILE_VECTORS;
    uint4 *from = (uint4 *)data + (blockIdx.x & (size - 1)) * TILE + threadIdx.x;
    uint4 held[TILE_VECTORS];
#pragma unroll
    for (unsigned k = 0; k < TILE_VECTORS; k++)
        held[k] = __ldcg(from + k * THREADS);
#pragma unroll
    for (unsigned k = 0; k < TILE_VECTORS; k++)
        from[size * TILE + k * THREADS] = held[k];
}

// Links `size` cache lines into one cycle in scattered order. Word 1 is where the last chase ended.
BENCHMARK(link_lines)
{
    for (unsigned line = blockIdx.x * THREADS + threadIdx.x; line < size; line += gridDim.x * THREADS) {
        data[line * LINE_WORDS] = ((line * 1664525u + 1013904223u) & (size - 1)) * LINE_WORDS;
        data[line * LINE_WORDS + 1] = 0;
    }
}

BENCHMARK(chase_lines)
{
    unsigned at = data[1];
    for (unsigned step = 0; step < steps; step++)
        at = __ldcg(data + at);
    data[1] = at;
}

__device__ unsigned scatter(unsigned i)
{
    i *= 0x9e3779b9u;
    i = (i ^ i >> 15) * 0x85ebca6bu;
    return (i >> 13) % (THREADS * CHAINS);
}

__device__ void use_shared(volatile unsigned *words, bool scattered, unsigned steps)
{
    unsigned at[CHAINS];
#pragma unroll
    for (unsigned k = 0; k < CHAINS; k++) {
        words[k * THREADS + threadIdx.x] = 0;
        at[k] = scattered ? scatter(k * THREADS + threadIdx.x) : k * THREADS + threadIdx.x;
    }
    __syncthreads();
    for (unsigned step = 0; step < steps; step++) {
        unsigned x[CHAINS];
#pragma unroll
        for (unsigned k = 0; k < CHAINS; k++)
            x[k] = words[at[k]];
#pragma unroll
        for (unsigned k = 0; k < CHAINS; k++)
            words[at[k]] = x[(k + 1) % CHAINS];
    }
}

BENCHMARK(shared_rows)
{
    __shared__ unsigned words[THREADS * CHAINS];
    use_shared(words, false, steps);
}

BENCHMARK(shared_scattered)
{
    __shared__ unsigned words[THREADS * CHAINS];
    use_shared(words, true, steps);
}

// Runs `operation` on each chain, REPEATS times a step.
template <class T, class Operation>
__device__ void run_chains(unsigned *data, unsigned steps, Operation operation)
{
    T x[CHAINS];
#pragma unroll
    for (unsigned k = 0; k < CHAINS; k++)
        x[k] = T(threadIdx.x * (k + 3) + steps);
    for (unsigned step = 0; step < steps; step++)
#pragma unroll
        for (unsigned i = 0; i < REPEATS * CHAINS; i++)
            x[i % CHAINS] = operation(x[i % CHAINS], x[(i + 3) % CHAINS]);
    keep(data, x);
}

BENCHMARK(shuffles)
{
    run_chains<unsigned>(data, steps, [](unsigned x, unsigned) { return __shfl_xor_sync(~0u, x, 1); });
}

BENCHMARK(multiply_f32)
{
    run_chains<float>(data, steps, [](float x, float) { return x * x + 0.25f; });
}

BENCHMARK(multiply_f64)
{
    run_chains<double>(data, steps, [](double x, double) { return x * x + 0.25; });
}

BENCHMARK(multiply_integers)
{
    run_chains<unsigned>(data, steps, [=](unsigned x, unsigned) { return x * x + size; });
}

BENCHMARK(add_integers)
{
    run_chains<unsigned>(data, steps, [](unsigned x, unsigned y) { return x + y; });
}

BENCHMARK(block_barriers)
{
    for (unsigned step = 0; step < steps; step++)
#pragma unroll
        for (unsigned i = 0; i < REPEATS; i++)
            __syncthreads();
}

BENCHMARK(nothing)
{
}

#if defined(CB_EMULATOR) || __CUDA_ARCH__ >= 900

__device__ void cluster_barrier()
{
#ifdef CB_EMULATOR
    cb_emu_cluster_arrive();
    cb_emu_cluster_wait();
#else
    asm volatile("barrier.cluster.arrive;\n\tbarrier.cluster.wait;" ::: "memory");
#endif
}

// Writes to the same place in another block's shared memory.
__device__ void store_remote(uint4 *own, unsigned rank, unsigned value)
{
#ifdef CB_EMULATOR
    const ptrdiff_t offset = (unsigned char *)own - cb_emu_shared(cb_emu_cluster_rank());
    *(uint4 *)(cb_emu_shared(rank) + offset) = make_uint4(value, value, value, value);
#else
    unsigned at;
    asm("mapa.shared::cluster.u32 %0, %1, %2;"
        : "=r"(at)
        : "r"((unsigned)__cvta_generic_to_shared(own)), "r"(rank));
    asm volatile("st.shared::cluster.v4.u32 [%0], {%1, %1, %1, %1};" ::"r"(at), "r"(value) : "memory");
#endif
}

BENCHMARK(cluster_stores)
{
    extern __shared__ uint4 slots[];
    cluster_barrier();
    for (unsigned step = 0; step < steps; step++)
#pragma unroll
        for (unsigned k = 1; k < CLUSTER; k++)
            store_remote(&slots[k * THREADS + threadIdx.x], (blockIdx.x + k) % CLUSTER, step);
    cluster_barrier();
}

BENCHMARK(cluster_barriers)
{
    for (unsigned step = 0; step < steps; step++)
        cluster_barrier();
}

#endif
