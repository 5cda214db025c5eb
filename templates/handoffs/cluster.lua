-- The handoff through the shared memory of a cluster. Its one barrier is split: a block arrives as soon as its
-- buffer is free, and waits only before it sends, so a stage group runs in between. Each block then counts the
-- bytes that reach it, or else the cluster meets at a second barrier.

local index = require("index")
local prelude = require("prelude")
local shared = require("handoffs.shared")

local cluster = {}

local BARRIER = {
    needs = { prelude.shared },
    text = [[
// The address of byte `offset` in the shared memory of block `rank`.
DEVICE u32 remote(u32 offset, u32 rank)
{
#ifdef CB_EMULATOR
    return rank << 24 | offset;
#else
    u32 address;
    asm("mapa.shared::cluster.u32 %0, %1, %2;" : "=r"(address) : "r"((u32)__cvta_generic_to_shared(shared)), "r"(rank));
    return address + offset;
#endif
}

template <bool RELEASE> DEVICE void cluster_arrive()
{
#ifdef CB_EMULATOR
    cb_emu_cluster_arrive();
#else
    if (RELEASE)
        asm volatile("barrier.cluster.arrive;" ::: "memory");
    else
        asm volatile("barrier.cluster.arrive.relaxed;" ::: "memory");
#endif
}

// Completes this thread's reads of shared memory, which a block barrier does not: a remote store can overtake them.
DEVICE void finish_reads()
{
#if defined(CB_EMULATOR)
#elif __CUDACC_VER_MAJOR__ * 100 + __CUDACC_VER_MINOR__ >= 1208
    asm volatile("fence.release.sync_restrict::shared::cta.cluster;" ::: "memory");
#else
    asm volatile("fence.acq_rel.cluster;" ::: "memory");
#endif
}

DEVICE void cluster_wait()
{
#ifdef CB_EMULATOR
    cb_emu_cluster_wait();
#else
    asm volatile("barrier.cluster.wait;" ::: "memory");
#endif
}
]],
}

local COUNTER = {
    needs = { prelude.shared },
    text = [[
// A counter of arriving bytes, at byte `offset` of this block's shared memory.
DEVICE void make_counter(u32 offset)
{
#ifdef CB_EMULATOR
    *(u64 *)(shared + offset) = 0;
#else
    asm volatile("mbarrier.init.shared::cta.b64 [%0], 1; fence.mbarrier_init.release.cluster;"
                 ::"r"((u32)__cvta_generic_to_shared(shared + offset)) : "memory");
#endif
}

DEVICE void expect_bytes(u32 offset, u32 bytes)
{
#ifndef CB_EMULATOR
    asm volatile("mbarrier.arrive.expect_tx.shared::cta.b64 _, [%0], %1;"
                 ::"r"((u32)__cvta_generic_to_shared(shared + offset)), "r"(bytes) : "memory");
#endif
}

DEVICE void await_bytes(u32 offset, u32 bytes, u32 turn)
{
#ifdef CB_EMULATOR
    while (*(volatile u64 *)(shared + offset) < (turn + 1ull) * bytes)
        cb_emu_yield();
#else
    for (u32 done = 0; !done;)
        asm volatile("{ .reg .pred p; mbarrier.try_wait.parity.acquire.cluster.shared::cta.b64 p, [%1], %2;"
                     "  selp.u32 %0, 1, 0, p; }"
                     : "=r"(done) : "r"((u32)__cvta_generic_to_shared(shared + offset)), "r"(turn % 2) : "memory");
#endif
}
]],
}

-- The store of one word, with or without a counter to tell.
local function sender(bytes, counted)
    local operands, places = {}, {}
    for i = 0, bytes // 4 - 1 do
        operands[i + 1], places[i + 1] = ('"r"(word[%d])'):format(i), "%" .. i + 2
    end
    local count = "\n    *(u64 *)(cb_emu_shared(counter >> 24) + counter % (1 << 24)) += "
    local fields = {
        NAME = (counted and "send_counted" or "send") .. bytes,
        BYTES = bytes,
        COUNT = counted and count .. bytes .. ";" or "",
        STORE = counted and "st.async.weak.shared::cluster.mbarrier::complete_tx::bytes" or "st.shared::cluster",
        TYPE = bytes > 4 and (".v%d.b32"):format(bytes // 4) or ".b32",
        VALUE = (bytes > 4 and "{%s}" or "%s"):format(table.concat(places, ", ")) .. (counted and ", [%1]" or ""),
        OPERANDS = table.concat(operands, ", "),
    }
    local text = [[
DEVICE void $NAME(u32 to, const void *from, u32 counter)
{
    u32 word[$BYTES / 4];
    memcpy(word, from, $BYTES);
#ifdef CB_EMULATOR
    memcpy(cb_emu_shared(to >> 24) + to % (1 << 24), word, $BYTES);$COUNT
#else
    asm volatile("$STORE$TYPE [%0], $VALUE;"
                 ::"r"(to), "r"(counter), $OPERANDS : "memory");
#endif
}
]]
    return fields.NAME, { text = text:gsub("%$(%u+)", fields) }
end

--- What a block does once, before its first tile.
---@param context Context
function cluster.prepare(context)
    context.code:use(BARRIER)
    if context.kernel.counted then
        context.code:use(COUNTER)
        context.code:line("if (threadIdx.x == 0)")
        context.code:line("    make_counter(%d);", context.kernel.control_base)
    end
end

-- The handoffs before this one, within a turn.
local function sent(context)
    return context.phase.pass - context.kernel.phases[1].pass
end

local function tile_bytes(context)
    return context.kernel.phases[2].tile * context.schedule.value_bytes
end

---@param context Context
function cluster.finish_reads(context)
    context.code:line("finish_reads();")
end

---@param context Context
function cluster.open(context)
    local code, kernel = context.code, context.kernel
    if kernel.counted then
        code:line("if (at.thread == 0)")
        code:line("    expect_bytes(%d, %d);", kernel.control_base, tile_bytes(context))
    end
    code:line("cluster_arrive<false>();")
end

---@param context Context
function cluster.await_open(context)
    context.code:line("cluster_wait();")
end

---@param context Context
---@param step table
function cluster.send(context, step)
    local code, kernel, size = context.code, context.kernel, context.schedule.size
    local ranks = index.numbering(size, kernel.phases[sent(context) + 2].rank)
    local by_thread = index.sum(size, context:counters(step.layout), ranks)
    local by_register = index.sum(size, { context:vectors(step) }, ranks)
    local bytes = step.vector * context.schedule.value_bytes
    local name, snippet = sender(math.min(bytes, 16), kernel.counted)
    code:use(snippet)
    context:each_vector(step, function(value)
        code:line("const u32 block = remote(0, %s);", index.join(" + ", by_thread, by_register))
        code:line("const u32 to = block + (%s) * %d;", shared.offset(context, step), context.schedule.value_bytes)
        code:line("%s(to, %s, block + %d);", name, value, kernel.control_base)
        if bytes > 16 then
            code:line("%s(to + 16, (char *)(%s) + 16, block + %d);", name, value, kernel.control_base)
        end
    end)
end

---@param context Context
function cluster.await_data(context)
    if context.kernel.counted then
        local earlier_turns = context.kernel.turns > 1 and "turn * " .. #context.kernel.phases - 1
        local turn = index.join(" + ", earlier_turns, sent(context))
        context.code:line("await_bytes(%d, %d, %s);", context.kernel.control_base, tile_bytes(context), turn)
    else
        context.code:line("cluster_arrive<true>();")
        context.code:line("cluster_wait();")
    end
end

return cluster
