-- Loads and stores of global memory. A thread whose transforms all exist and whose addresses are aligned moves
-- vectors; any other goes element by element.

local address = require("address")
local index = require("index")
local storage = require("storage")

local memory = {}

---@alias Mover fun(count: integer, register: string, pointer: string, exists?: string)

-- The test that an element lies within the stored part of every axis; nil if all do.
local function within_bounds(context, step, counter)
    local size, threads, test = context.schedule.size, context:counters(step.layout), nil
    for _, axis in ipairs(step.memory.axes) do
        local reach, by_thread, by_register = index.largest(size, threads, axis.index), false, false
        for register = 0, axis.bound > 0 and index.count(size, step.layout.reg) - 1 or -1 do
            local at = index.evaluate(size, step.layout.reg, register, axis.index)
            by_register = by_register or at >= axis.bound
            by_thread = by_thread or (at < axis.bound and at + reach >= axis.bound)
            context.zeros[register] = step.kind == "load" and (context.zeros[register] or at >= axis.bound)
        end
        if by_thread or by_register then
            local start = by_thread and index.sum(size, threads, axis.index)
            local position = index.join(" + ", start, index.sum(size, { counter }, axis.index))
            test = index.join(" && ", test, position .. " < " .. axis.bound)
        end
    end
    return test
end

local function reflection(context, step, counter)
    local counters, indices = context:counters(step.layout), {}
    counters[#counters + 1] = counter
    for i, axis in ipairs(step.memory.axes) do
        indices[i] = index.sum(context.schedule.size, counters, axis.index) or "0"
    end
    return address.reflect(context, step.memory, indices)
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
                within_bounds(context, step, counter)
            )
            local pointer = index.join(" + ", "base", (address.offset(context, side, counter)))
            if not side.reflected then
                return move(width, register, pointer, test)
            end
            local offset, mirrored, last = reflection(context, step, counter)
            local conjugate = ("v[i].y = %s ? -v[i].y : v[i].y;"):format(mirrored)
            if step.kind == "store" then
                -- Both ends of the halved digit are their own mirror images, and so come up in both halves.
                local unique = ("(!%s || 2 * %s %% %d != 0)"):format(mirrored, last, schedule.whole)
                test = index.join(" && ", test, unique)
                code:line(conjugate)
            end
            move(width, register, pointer .. " + " .. offset, test)
            if step.kind ~= "store" then
                code:line(conjugate)
            end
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
    context.is_real = context.is_real or step.memory.real
    memory.access(context, step, function(count, register, pointer, exists)
        local first = name .. " + " .. register
        local statement = storage.move(context, "load", step.memory, count, first, pointer)
        memory.or_zero(context.code, exists, statement, first, count)
    end)
end

--- The body of a function that stores `v`.
---@param context Context
---@param step table
function memory.store(context, step)
    memory.access(context, step, function(count, register, pointer, exists)
        if exists then
            context.code:line("if (%s)", exists)
        end
        local statement = storage.move(context, "store", step.memory, count, "v + " .. register, pointer)
        context.code:line((exists and "    " or "") .. statement)
    end)
end

return memory
