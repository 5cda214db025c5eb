-- The handoff through a block's shared memory.

local index = require("index")
local prelude = require("prelude")
local storage = require("storage")

local shared = {}

--- The offset, in elements, of the vector that loop counter `i` numbers.
---@param context Context
---@param step table
---@return string
function shared.offset(context, step)
    local size, map = context.schedule.size, step.exchange
    local threads, vectors = context:counters(step.layout), { context:vectors(step) }
    if next(map.swizzle) == nil then
        -- The constant part stays apart, so that it becomes the instruction's own offset.
        local start = index.sum(size, threads, map.offset)
        return index.join(" + ", start and index.group(start), index.sum(size, vectors, map.offset)) or "0"
    end
    local function swizzled(counters)
        local linear, swizzle = index.sum(size, counters, map.offset), index.sum(size, counters, map.swizzle, " ^ ")
        return (linear or swizzle) and index.group(index.join(" ^ ", linear and index.group(linear), swizzle))
    end
    return index.group(index.join(" ^ ", swizzled(threads), swizzled(vectors)) or "0")
end

local function move(context, step, verb, form)
    local code = context.code
    code:use(prelude.shared)
    local buffer = ("(%s *)%s"):format(
        context.ring.type,
        index.group(index.join(" + ", "shared", step.exchange.base > 0 and tostring(step.exchange.base)))
    )
    context:each_vector(step, function(value)
        local address = buffer .. " + " .. shared.offset(context, step)
        local mover = storage.mover(code, verb, step.vector * context.schedule.value_bytes)
        code:line("%s(%s);", mover, form:gsub("%a+", { value = value, address = address }))
    end)
end

---@param context Context
---@param step table
function shared.write(context, step)
    move(context, step, "store", "address, value")
end

---@param context Context
---@param step table
function shared.read(context, step)
    move(context, step, "load", "value, address")
end

---@param context Context
function shared.sync_warp(context)
    context.code:line("__syncwarp();")
end

---@param context Context
function shared.sync_block(context)
    context.code:line("__syncthreads();")
end

return shared
