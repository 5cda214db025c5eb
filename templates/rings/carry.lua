-- An assembler of carry chains on 32-bit limbs. It prints one list of instructions twice, as inline PTX and as
-- plain C for the emulator, so that the two cannot disagree.
--
--     local p = carry.new()
--     local low = p:start():add("a", "b")   -- add.cc: `start` opens a chain
--     local high = p:add("c", 0)            -- addc: the next instruction continues it
--
-- An operand is an integer, a C expression of type u32, or the result of an earlier instruction.

---@alias Limb integer|string|{ register: string }

---@class Carry
local Carry = {}
Carry.__index = Carry

local LIMB = 0xffffffff

-- In the twin, `s` is the last sum in 64 bits, which holds the carry or borrow.
local KINDS = {
    add = { ptx = "add%s%s.u32", c = "(u64)%s + %s", carry = " + (s >> 32)" },
    sub = { ptx = "sub%s%s.u32", c = "(u64)%s - %s", carry = " - (s >> 63)" },
    low = { ptx = "mad%s.lo%s.u32", c = "(u64)(u32)((u64)%s * %s) + %s", carry = " + (s >> 32)" },
    high = { ptx = "mad%s.hi%s.u32", c = "((u64)%s * %s >> 32) + %s", carry = " + (s >> 32)" },
}

---@return Carry
function Carry.new()
    return setmetatable({}, Carry)
end

--- The next instruction takes no carry.
---@return Carry
function Carry:start()
    self.last = nil
    return self
end

function Carry:append(kind, ...)
    local last = self.last
    local instruction = { kind = kind, register = "r" .. #self, takes = last ~= nil, ... }
    if last then
        -- The hardware keeps a borrow as an inverted carry, so a mixed chain would differ from its twin.
        assert(KINDS[last.kind].carry == KINDS[kind].carry, "a chain either adds or subtracts")
        last.gives = true
    end
    self[#self + 1], self.last = instruction, instruction
    return instruction
end

---@param a Limb
---@param b Limb
---@return Limb
function Carry:add(a, b)
    return self:append("add", a, b)
end

---@param a Limb
---@param b Limb
---@return Limb
function Carry:sub(a, b)
    return self:append("sub", a, b)
end

--- The low limb of a * b, plus c.
---@param a Limb
---@param b Limb
---@param c Limb
---@return Limb
function Carry:low(a, b, c)
    if b == 0 or b == 1 then
        return self:add(b == 1 and a or 0, c)
    end
    return self:append("low", a, b, c)
end

--- The high limb of a * b, plus c.
---@param a Limb
---@param b Limb
---@param c Limb
---@return Limb
function Carry:high(a, b, c)
    if b == 0 or b == 1 then
        return self:add(0, c)
    end
    return self:append("high", a, b, c)
end

--- a * b + (low, high): a pair that the GPU runs as one instruction.
---@param a Limb
---@param b Limb
---@param low Limb
---@param high Limb
---@return Limb, Limb
function Carry:wide(a, b, low, high)
    return self:low(a, b, low), self:high(a, b, high)
end

--- Both limbs of a * b, outside any chain. Written as `wide`, the assembler would compute the low one twice.
---@param a Limb
---@param b Limb
---@return Limb, Limb
function Carry:product(a, b)
    local low, high = self:start():append("low", a, b, 0), self:start():append("high", a, b, 0)
    high.low, low.joined = low, true
    self:start()
    return low, high
end

--- A chain of its own that adds or subtracts two numbers, least significant limb first.
---@param kind "add"|"sub"
---@param a Limb[]
---@param b Limb[]
---@return Limb[]
function Carry:chain(kind, a, b)
    local result = {}
    self:start()
    for i = 1, #a do
        result[i] = self:append(kind, a[i], b[i] or 0)
    end
    return result
end

local function spell(operands, expression, suffix)
    local texts = {}
    for i, operand in ipairs(operands) do
        if type(operand) == "table" then
            texts[i] = operand.register
        elseif type(operand) == "string" then
            texts[i] = expression(operand)
        else
            texts[i] = (operand < 10 and "%d" or "0x%x"):format(operand & LIMB) .. suffix
        end
    end
    return texts
end

local function twin(lines, program, outputs, results)
    lines[#lines + 1] = "    u64 s;"
    for _, instruction in ipairs(program) do
        local kind = KINDS[instruction.kind]
        local sum = kind.c:format(table.unpack(spell(instruction, tostring, "u")))
        sum = sum .. (instruction.takes and kind.carry or "")
        lines[#lines + 1] = ("    const u32 %s = (u32)(s = %s);"):format(instruction.register, sum)
    end
    for i, result in ipairs(spell(results, tostring, "u")) do
        lines[#lines + 1] = ("    %s = %s;"):format(outputs[i], result)
    end
end

local function assembly(instruction, operands)
    if instruction.low then
        local form = "mul.wide.u32 pair, %s, %s; mov.b64 {%s, %s}, pair"
        return form:format(operands[1], operands[2], instruction.low.register, instruction.register)
    end
    local name = KINDS[instruction.kind].ptx:format(instruction.takes and "c" or "", instruction.gives and ".cc" or "")
    return ("%s %s, %s"):format(name, instruction.register, table.concat(operands, ", "))
end

local function ptx(lines, program, outputs, results)
    local inputs, places, bound = {}, {}, {}
    local function input(expression)
        if not places[expression] then
            places[expression] = "%" .. #outputs + #inputs
            inputs[#inputs + 1] = ('"r"(%s)'):format(expression)
        end
        return places[expression]
    end
    lines[#lines + 1] = ('    asm("{ .reg .u32 r<%d>; .reg .u64 pair;"'):format(#program)
    for _, instruction in ipairs(program) do
        if not instruction.joined then
            lines[#lines + 1] = ('        "%s;"'):format(assembly(instruction, spell(instruction, input, "")))
        end
    end
    for i, result in ipairs(spell(results, input, "")) do
        lines[#lines + 1] = ('        "mov.u32 %%%d, %s;"'):format(i - 1, result)
        bound[i] = ('"=r"(%s)'):format(outputs[i])
    end
    lines[#lines + 1] = ('        "}" : %s'):format(table.concat(bound, ", "))
    lines[#lines + 1] = ("            : %s);"):format(table.concat(inputs, ", "))
end

--- The statements that run the program and assign `results` to the C variables `outputs`.
---@param outputs string[]
---@param results Limb[]
---@return string
function Carry:text(outputs, results)
    local lines = { "#ifdef CB_EMULATOR" }
    twin(lines, self, outputs, results)
    lines[#lines + 1] = "#else"
    ptx(lines, self, outputs, results)
    lines[#lines + 1] = "#endif"
    return table.concat(lines, "\n")
end

--- The limbs of a u64, given as an integer or as the name of a variable.
---@param word integer|string
---@return Limb[]
function Carry.halves(word)
    if type(word) == "string" then
        return { "(u32)" .. word, ("(u32)(%s >> 32)"):format(word) }
    end
    return { word & LIMB, word >> 32 }
end

--- The program as a helper that returns two limbs as a u64.
---@param comment string
---@param signature string
---@param result Limb[]
---@return Snippet
function Carry:helper(comment, signature, result)
    local form = "// %s\nDEVICE u64 %s\n{\n    u32 low, high;\n%s\n    return (u64)high << 32 | low;\n}"
    return { text = form:format(comment, signature, self:text({ "low", "high" }, result)) }
end

return Carry
