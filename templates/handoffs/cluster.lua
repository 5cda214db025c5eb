-- The handoff through the shared memory of a cluster. Its one barrier is split: a block arrives as soon as its
-- buffer is free, and waits only before it sends, so a stage group runs in between. Each block then counts the
-- bytes that reach it, which is cheaper than a second barrier.

local index = require("core.index")
local prelude = require("core.prelude")
local shared = require("handoffs.shared")

local cluster = {}

local BARRIER = {
    needs = { prelude.shared },
    text = [[
// The address of byte `offset` in the shared memory of block `rank`.
DEVICE u32 remote(u32 offset, u32 rank)
{
    u32 address;
    asm("mapa.shared::cluster.u32 %0, %1, %2;" : "=r"(address) : "r"((u32)__cvta_generic_to_shared(shared)), "r"(rank));
    return address + offset;
}

DEVICE void cluster_arrive()
{
    asm volatile("barrier.cluster.arrive.relaxed;" ::: "memory");
}

// Completes this thread's reads of shared memory, which a block barrier does not: a remote store can overtake them.
DEVICE void finish_reads()
{
#if defined(CB_EMULATOR) || __CUDACC_VER_MAJOR__ * 100 + __CUDACC_VER_MINOR__ >= 1208
    asm volatile("fence.release.sync_restrict::shared::cta.cluster;" ::: "memory");
#else
    asm volatile("fence.acq_rel.cluster;" ::: "memory");
#endif
}

// The same for its loads of global memory too.
DEVICE void finish_loads()
{
    asm volatile("fence.acq_rel.cluster;" ::: "memory");
}

DEVICE void cluster_wait()
{
    asm volatile("barrier.cluster.wait;" ::: "memory");
}
]],
}

local COUNTER = {
    needs = { prelude.shared },
    text = [[
// A counter of arriving bytes, at byte `offset` of this block's shared memory.
DEVICE void make_counter(u32 offset)
{
    asm volatile("mbarrier.init.shared::cta.b64 [%0], 1; fence.mbarrier_init.release.cluster;"
                 ::"r"((u32)__cvta_generic_to_shared(shared + offset)) : "memory");
}

DEVICE void expect_bytes(u32 offset, u32 bytes)
{
    asm volatile("mbarrier.arrive.expect_tx.shared::cta.b64 _, [%0], %1;"
                 ::"r"((u32)__cvta_generic_to_shared(shared + offset)), "r"(bytes) : "memory");
}

DEVICE void await_bytes(u32 offset, u32 bytes, u32 turn)
{
    for (u32 done = 0; !done;)
        asm volatile("{ .reg .pred p; mbarrier.try_wait.parity.acquire.cluster.shared::cta.b64 p, [%1], %2;"
                     "  selp.u32 %0, 1, 0, p; }"
                     : "=r"(done) : "r"((u32)__cvta_generic_to_shared(shared + offset)), "r"(turn % 2) : "memory");
}
]],
}

local SEND = {
    needs = { BARRIER, COUNTER },
    text = [[
// Stores to another block, and adds the bytes to its counter.
template <int BYTES> DEVICE void send(u32 to, const void *from, u32 counter)
{
    u32 word[BYTES / 4];
    memcpy(word, from, BYTES);
#define STORE "st.async.weak.shared::cluster.mbarrier::complete_tx::bytes"
    if constexpr (BYTES == 4)
        asm volatile(STORE ".b32 [%0], %2, [%1];" ::"r"(to), "r"(counter), "r"(word[0]) : "memory");
    else if constexpr (BYTES == 8)
        asm volatile(STORE ".v2.b32 [%0], {%2, %3}, [%1];"
                     ::"r"(to), "r"(counter), "r"(word[0]), "r"(word[1]) : "memory");
    else
        UNROLL for (int i = 0; i < BYTES / 4; i += 4)
            asm volatile(STORE ".v4.b32 [%0], {%2, %3, %4, %5}, [%1];"
                         ::"r"(to + 4 * i), "r"(counter), "r"(word[i]), "r"(word[i + 1]), "r"(word[i + 2]),
                           "r"(word[i + 3]) : "memory");
#undef STORE
}
]],
}

--- What a block does once, before its first tile.
---@param context Context
function cluster.prepare(context)
    local code, kernel = context.code, context.kernel
    code:use(SEND)
    local tile_bytes = kernel.phases[2].tile * context.schedule.value_bytes
    code:line("constexpr u32 COUNTER = %d, TILE_BYTES = %d;", kernel.control_base, tile_bytes)
    code:line("if (threadIdx.x == 0)")
    code:line("    make_counter(COUNTER);")
    code:line("__syncwarp(); // that compiles to an instruction of the whole warp")
end

-- The handoffs before this one, within a turn.
local function sent(context)
    return context.phase.pass - context.kernel.phases[1].pass
end

---@param context Context
function cluster.finish_reads(context)
    context.code:line("finish_reads();")
end

---@param context Context
function cluster.finish_loads(context)
    context.code:line("finish_loads();")
end

---@param context Context
function cluster.open(context)
    context.code:line("if (at.thread == 0)")
    context.code:line("    expect_bytes(COUNTER, TILE_BYTES);")
    context.code:line("cluster_arrive();")
end

---@param context Context
function cluster.await_open(context)
    context.code:line("cluster_wait();")
end

---@param context Context
---@param action table
function cluster.send(context, action)
    local code, kernel, size = context.code, context.kernel, context.schedule.size
    local ranks = index.numbering(size, kernel.phases[sent(context) + 2].rank)
    local by_thread = index.sum(size, context:counters(action.layout), ranks)
    local by_register = index.sum(size, { context:vectors(action) }, ranks)
    local value_bytes = context.schedule.value_bytes
    code:line("// Hand over to the cluster's other blocks")
    local offset = shared.offset(context, action)
    context:each_vector(action, function(value)
        code:line("const u32 block = remote(0, %s);", index.join(" + ", by_thread, by_register) or "0")
        code:line("const u32 to = block + %s * %d;", index.group(offset), value_bytes)
        code:line("send<%d>(to, %s, block + COUNTER);", action.vector * value_bytes, value)
    end)
end

---@param context Context
function cluster.await_data(context)
    local earlier_turns = context.kernel.turns > 1 and "turn * " .. #context.kernel.phases - 1
    local turn = index.join(" + ", earlier_turns, sent(context))
    context.code:line("await_bytes(COUNTER, TILE_BYTES, %s);", turn)
end

return cluster
