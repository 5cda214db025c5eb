-- The handoff through L2, within one launch. Blocks draw tickets for tiles: first `lag` of the first pass, then
-- the two passes in turn, so the second finds its input still in L2. A block only ever waits for earlier tickets,
-- whose holders are running, so no order of blocks can deadlock.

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

// A barrier must stand between two draws.
DEVICE u32 draw(u32 *tickets, u32 *drawn)
{
    if (threadIdx.x == 0)
        *drawn = atomicAdd(tickets, 1u);
    __syncthreads();
    return *drawn;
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

--- One ticket's work.
---@param context Context
---@param run fun(phase: integer, chunk: string, rank: string) Writes a pass.
function l2.turn(context, run)
    local code, kernel = context.code, context.kernel
    -- Passes with unequal tiles leave some tickets of a chunk unused.
    local function used(phase)
        return tiles(context, phase) < kernel.ranks and " && rank < " .. tiles(context, phase) or ""
    end
    code:use(COUNTERS)
    code:line("const u32 ticket = draw((u32 *)a.work, (u32 *)(shared + %d));", kernel.control_base)
    code:line("if (ticket >= a.tiles)")
    code:line("    return;")
    code:line("const u32 each = a.tiles / 2, lag = min(each, %du);", kernel.lag)
    code:line("const bool ending = ticket >= a.tiles - lag, second = ending || (ticket >= lag && (ticket - lag) % 2);")
    code:line("const u32 tile = ticket < lag ? ticket : ending ? ticket - each : (ticket - lag) / 2 + (second ? 0 : lag);")
    code:line("const u32 chunk = tile / %d, rank = tile %% %d;", kernel.ranks, kernel.ranks)
    code:block(("if (!second%s)"):format(used(1)), function()
        run(1, "chunk", "rank")
        code:line("__syncthreads();")
        code:line("if (threadIdx.x == %d)", kernel.threads - 1)
        code:line("    publish(progress(a, chunk, WRITTEN));")
    end)
    code:block(("else if (second%s)"):format(used(2)), function()
        code:line("if (threadIdx.x == 0)")
        code:line("    await(progress(a, chunk, WRITTEN), %d);", tiles(context, 1))
        code:line("__syncthreads();")
        run(2, "chunk", "rank")
    end)
    if kernel.turns > 1 and tiles(context, 1) ~= tiles(context, 2) then
        code:line("else")
        code:line("    __syncthreads();")
    end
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
