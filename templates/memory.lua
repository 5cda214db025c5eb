-- Loads and stores of global memory. A thread whose transforms all exist and whose addresses are aligned moves
-- vectors; any other goes element by element.

local address = require("address")
local index = require("index")
local storage = require("storage")

local memory = {}

---@alias Mover fun(count: integer, register: string, pointer: string, exists?: string)

-- The test that an element lies within a short input; nil if all do.
local function within_input(context, step, counter)
    local schedule, threads = context.schedule, context:counters(step.layout)
    local length, form = step.memory.array == "in" and schedule.input_length, schedule.input_index
    if not length then
        return nil
    end
    local reach, by_thread = index.largest(schedule.size, threads, form), false
    for register = 0, index.count(schedule.size, step.layout.reg) - 1 do
        local at = index.evaluate(schedule.size, step.layout.reg, register, form)
        context.zeros[register] = at >= length
        by_thread = by_thread or (at < length and at + reach >= length)
    end
    local position = index.join(
        " + ",
        by_thread and index.sum(schedule.size, threads, form),
        index.sum(schedule.size, { counter }, form)
    )
    return position and position .. " < " .. length
end

--- Writes the loops over a thread's elements, leaving each access to `move`.
---@param context Context
---@param step table
---@param move Mover
function memory.access(context, step, move)
    local code, schedule, side = context.code, context.schedule, step.memory
    local size, threads = schedule.size, context:counters(step.layout)
    local batched = side.array ~= "ring" and side.array ~= "signs"
    if batched then
        code:line(
            "const u32 batch = %s;",
            index.join(" + ", "at.batch", index.sum(size, threads, schedule.batch_index))
        )
    end
    code:line("const auto base = %s;", address.base(context, side, threads, "batch"))

    local function loop(width, exists)
        local narrowed = { layout = step.layout, vector = width }
        local counter = context:vectors(narrowed)
        context:each_vector(narrowed, function(_, register)
            local further = exists and index.sum(size, { counter }, schedule.batch_index)
            local test = index.join(
                " && ",
                exists and index.join(" + ", "batch", further) .. " < a.count",
                within_input(context, step, counter)
            )
            move(width, register, index.join(" + ", "base", (address.offset(context, side, counter))), test)
        end)
    end
    local guarded = batched and context.kernel.group > 1
    local reach = index.largest(size, { { digits = step.layout.reg } }, schedule.batch_index)
    local _, strides = address.offset(context, side, context:vectors(step))
    local aligned = step.vector > 1
        and side.array ~= "ring"
        and ("(u64)base %% %d == 0"):format(step.vector * side.bytes)
    for _, stride in ipairs(strides) do
        aligned = aligned and ("%s && %s %% %d == 0"):format(aligned, stride, step.vector)
    end
    local fast =
        index.join(" && ", guarded and (reach > 0 and "batch + " .. reach or "batch") .. " < a.count", aligned)
    if not fast then
        return loop(step.vector, false)
    end
    code:block(("if (%s)"):format(fast), function()
        loop(step.vector, false)
    end)
    if step.kind ~= "store" or aligned or reach > 0 then
        code:block("else", function()
            loop(1, guarded)
        end)
    end
end

--- Writes `statement` if the element exists, and else clears `count` elements from `first` on.
---@param code Code
---@param exists string?
---@param statement string
---@param first string
---@param count integer
function memory.or_zero(code, exists, statement, first, count)
    if not exists then
        return code:line(statement)
    end
    code:line("if (%s)", exists)
    code:line("    " .. statement)
    code:line("else")
    code:line(
        count > 1 and ("    UNROLL for (u32 j = 0; j < %d; j++) (%s)[j] = {};"):format(count, first)
            or ("    *(%s) = {};"):format(first)
    )
end

--- The body of a function that loads the array `name`.
---@param context Context
---@param step table
---@param name string
function memory.load(context, step, name)
    memory.access(context, step, function(count, register, pointer, exists)
        local mover =
            storage.mover(context.code, "load", count * step.memory.bytes, step.memory.cache, step.memory.type)
        local first = name .. " + " .. register
        memory.or_zero(context.code, exists, ("%s(%s, %s);"):format(mover, first, pointer), first, count)
    end)
end

--- The body of a function that stores `v`.
---@param context Context
---@param step table
function memory.store(context, step)
    memory.access(context, step, function(count, register, pointer, exists)
        local mover =
            storage.mover(context.code, "store", count * step.memory.bytes, step.memory.cache, step.memory.type)
        if exists then
            context.code:line("if (%s)", exists)
        end
        context.code:line("%s%s(%s, v + %s);", exists and "    " or "", mover, pointer, register)
    end)
end

return memory
