-- The handoff through L2, within one launch. A block draws a ticket, runs the first pass on that tile, and then
-- the second pass on the tile `lag` tickets earlier, whose chunk is still in L2. It only ever waits for earlier
-- tickets, whose holders are running, so no order of blocks can deadlock.

local index = require("index")
local prelude = require("prelude")

local l2 = {}

local COUNTERS = {
    needs = { prelude.shared },
    text = [[
// Tiles of each chunk that have been written, and read. The tickets' counter comes first.
enum Progress { WRITTEN, READ };

DEVICE u32 *progress(const Arguments &a, u32 chunk, Progress kind)
{
    return (u32 *)(a.work + 256) + chunk * 2 + kind;
}

DEVICE void await(const u32 *counter, u32 tiles)
{
#ifdef CB_EMULATOR
    while (*(const volatile u32 *)counter < tiles)
        cb_emu_yield();
#else
    for (u32 seen = 0; seen < tiles;)
        asm volatile("ld.acquire.gpu.global.u32 %0, [%1];" : "=r"(seen) : "l"(counter) : "memory");
#endif
}

// After a barrier, this makes the whole block's stores visible to whoever sees the count.
DEVICE void publish(u32 *counter)
{
#ifdef CB_EMULATOR
    atomicAdd(counter, 1u);
#else
    asm volatile("red.release.gpu.global.add.u32 [%0], 1;" ::"l"(counter) : "memory");
#endif
}
]],
}

local function tiles(context, phase)
    return index.count(context.schedule.size, context.kernel.phases[phase].rank)
end

-- Passes with unequal tiles leave some tickets of a chunk unused.
local function used(context, phase, ticket)
    local count, ranks = tiles(context, phase), context.kernel.ranks
    return count < ranks and (" && %s %% %d < %d"):format(ticket, ranks, count) or ""
end

--- One ticket's work.
---@param context Context
---@param run fun(phase: integer, chunk: string, rank: string, after_load?: fun()) Writes a pass.
function l2.turn(context, run)
    local code, kernel = context.code, context.kernel
    code:use(COUNTERS)
    code:line("u32 *const drawn = (u32 *)(shared + %d);", kernel.control_base)
    code:line("if (threadIdx.x == 0)")
    code:line("    *drawn = atomicAdd((u32 *)a.work, 1u);")
    code:line("__syncthreads();")
    code:line("const u32 ticket = *drawn, lag = min(a.tiles, %du), behind = ticket - lag;", kernel.lag)
    code:line("if (ticket >= a.tiles + lag)")
    code:line("    return;")
    code:line("const bool leads = ticket < a.tiles%s, trails = ticket >= lag%s;", used(context, 1, "ticket"), used(context, 2, "behind"))
    code:block("if (leads)", function()
        run(1, "ticket / " .. kernel.ranks, "ticket % " .. kernel.ranks)
    end)
    code:line("if (trails && threadIdx.x == 0)")
    code:line("    await(progress(a, behind / %d, WRITTEN), %d);", kernel.ranks, tiles(context, 1))
    code:line("__syncthreads();")
    local function publish()
        code:line("if (leads && threadIdx.x == %d)", kernel.threads - 1)
        code:line("    publish(progress(a, ticket / %d, WRITTEN));", kernel.ranks)
    end
    -- Publishing waits for the first pass's stores, so it follows the loads and waits along with them.
    code:block("if (trails)", function()
        run(2, "behind / " .. kernel.ranks, "behind % " .. kernel.ranks, publish)
    end)
    code:block("else", publish)
end

---@param context Context
function l2.await_slot(context)
    local slots = context.kernel.slots
    context.code:line("if (at.thread == 0 && at.chunk >= %d)", slots)
    context.code:line("    await(progress(a, at.chunk - %d, READ), %d);", slots, tiles(context, 2))
end

--- No fence is needed: the barrier before this follows the use of every loaded value.
---@param context Context
function l2.free_slot(context)
    context.code:line("if (at.thread == 0)")
    context.code:line("    atomicAdd(progress(a, at.chunk, READ), 1u);")
end

return l2
