-- What is fused into the sides of a transform: a vector, magnitude or power, and the caller's own steps.

local index = require("index")
local prelude = require("prelude")
local storage = require("storage")

local fused = {}

local HOOKS = {
    text = [[
// The caller's steps choose their own types.
struct StepArguments {
    const u64 *words;
    template <class Own> DEVICE operator const Own &() const
    {
        static_assert(sizeof(Own) <= sizeof(Arguments::step_arguments), "a step's arguments exceed 128 bytes");
        return *(const Own *)words;
    }
};

template <class Bytes> struct StepPointer {
    Bytes *bytes;
    template <class Own> DEVICE operator Own *() const { return (Own *)bytes; }
};
]],
}

local TIMES = [[
DEVICE REAL times(REAL x, REAL w) { return x * w; }
DEVICE REAL2 times(REAL2 x, REAL w) { return {x.x * w, x.y * w}; }
DEVICE REAL2 times(REAL2 x, REAL2 w) { return {x.x * w.x - x.y * w.y, x.x * w.y + x.y * w.x}; }
]]

local ARGUMENTS = "StepArguments{a.step_arguments}"
local INPUT, OUTPUT = "StepPointer<const char>{a.in}", "StepPointer<char>{a.out}"

---@class Element Where an element is, as C expressions.
---@field value string A pointer to its register.
---@field pointer string
---@field transform string
---@field index string

local function real_type(context)
    return context.schedule.ring.word_bytes == 8 and "double" or "float"
end

local function call(context, hook, ...)
    context.code:use(HOOKS)
    return ("caller::%s(%s)"):format(context.schedule.hooks[hook], table.concat({ ARGUMENTS, ... }, ", "))
end

local function weigh(context, memory, element)
    if memory.vector then
        local real = real_type(context)
        context.code:use({ needs = { prelude.table_entry }, text = TIMES:gsub("REAL", real) })
        local entry = real .. (memory.vector == "complex" and "2" or "")
        local vector = ("(const %s *)a.%svector"):format(entry, memory.array == "in" and "i" or "o")
        local value = "*(" .. element.value .. ")"
        context.code:line("%s = times(%s, table_entry(%s + %s));", value, value, vector, element.index)
    end
end

--- Loads `count` elements. Where anything is fused, that is one.
---@param context Context
---@param memory table
---@param count integer
---@param element Element
function fused.load(context, memory, count, element)
    if memory.hooked then
        local value = call(context, "load", INPUT, element.transform, element.index)
        context.code:line(memory.real and "*(%s) = {%s, 0};" or "*(%s) = %s;", element.value, value)
    else
        context.code:line(storage.move(context, "load", memory, count, element.value, element.pointer))
    end
    weigh(context, memory, element)
end

---@param context Context
---@param memory table
---@param count integer
---@param element Element
function fused.store(context, memory, count, element)
    local code, output = context.code, memory.array == "out" and context.schedule.output
    weigh(context, memory, element)
    if output then
        local power = output == "magnitude" and "sqrt(z.x * z.x + z.y * z.y)" or "z.x * z.x + z.y * z.y"
        code:block(("UNROLL for (int j = 0; j < %d; j++)"):format(count), function()
            code:line("auto &z = (%s)[j];", element.value)
            code:line("z.x = %s;", power)
        end)
    end
    if memory.hooked then
        local value = (memory.real and "(%s)->x" or "*(%s)"):format(element.value)
        code:line("%s;", call(context, "store", OUTPUT, value, element.transform, element.index))
    else
        code:line(storage.move(context, "store", memory, count, element.value, element.pointer))
    end
end

--- The caller's function of one bin of a convolution's spectrum.
---@param context Context
---@param x table
---@param transform string
---@param bin string
---@return table
function fused.middle(context, x, transform, bin)
    local ring = context.ring
    local value = context.code:let(ring.type, (ring.write(context.schedule.limbs > 0 and ring.canonical(x) or x)))
    return ring.read(call(context, "middle", value, transform, bin), ring.input)
end

--- Declares the caller's reducer, runs `body`, and lets the reducer finish.
---@param context Context
---@param body fun()
function fused.with_reducer(context, body)
    local name = context.schedule.hooks.reduce
    if name then
        context.code:use(HOOKS)
        context.code:line("caller::%s<%d> reducer{};", name, context.kernel.threads)
    end
    body()
    if name then
        context.code:line("reducer.finish(%s, %s);", ARGUMENTS, OUTPUT)
    end
end

--- Shows the reducer the tile in shared memory.
---@param context Context
function fused.reduce(context)
    local kernel = context.kernel
    local tile = ("(const %s *)shared, %d"):format(context.ring.type, kernel.chunk // kernel.group)
    local transforms = ("a.first + at.batch, min(%du, a.count - at.batch)"):format(kernel.group)
    context.code:line("reducer.add(%s);", index.join(", ", ARGUMENTS, OUTPUT, tile, transforms))
end

--- The caller's text, between directives that keep the line numbers of both files true.
---@param schedule table
---@param before string The text so far.
---@return string
function fused.source(schedule, before)
    local text = ('namespace caller {\n#line 1 "%s"\n%s\n'):format(schedule.source_name, schedule.source)
    local _, lines = (before .. text):gsub("\n", "")
    return ('%s#line %d "%s.cu"\n} // namespace caller\n\n'):format(text, lines + 2, schedule.name)
end

return fused
