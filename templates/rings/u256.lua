-- Residues in eight 32-bit limbs, for a constant modulus below 2^255, with Montgomery's multiplication.

local Carry = require("rings.carry")

local LIMBS, LIMB = 8, 0xffffffff
local LOOSEST = 64

local TYPE = { text = [[
struct alignas(16) U256 {
    u32 limb[8];
};]] }

local function limbs_of(name)
    local limbs = {}
    for i = 1, LIMBS do
        limbs[i] = ("%s.limb[%d]"):format(name, i - 1)
    end
    return limbs
end

local function split(words)
    local limbs = {}
    for i = 1, LIMBS do
        limbs[i] = Carry.halves(words[(i + 1) // 2])[2 - i % 2]
    end
    return limbs
end

-- k * limbs, or nil if it does not fit.
local function times(limbs, k)
    local result, over = {}, 0
    for i, limb in ipairs(limbs) do
        over = over + k * limb
        result[i], over = over & LIMB, over >> 32
    end
    return over == 0 and result or nil
end

local function literal(limbs)
    return ("U256{{%s}}"):format(("0x%xu"):rep(LIMBS, ", "):format(table.unpack(limbs)))
end

local function helper(head, p, result)
    return { text = ("%s\n{\n    U256 r;\n%s\n    return r;\n}"):format(head, p:text(limbs_of("r"), result)) }
end

local function chain_helper(kind)
    local p = Carry.new()
    return helper(("DEVICE U256 u256_%s(U256 a, U256 b)"):format(kind), p, p:chain(kind, limbs_of("a"), limbs_of("b")))
end

local function trim_helper()
    local p, outputs = Carry.new(), limbs_of("r")
    local results = p:chain("sub", limbs_of("x"), limbs_of("m"))
    results[LIMBS + 1], outputs[LIMBS + 1] = p:sub(0, 0), "negative"
    return { text = ([[
// x - m, or x if that is negative.
DEVICE U256 u256_trim(U256 x, U256 m)
{
    U256 r;
    u32 negative;
%s
    for (int i = 0; i < 8; i++)
        r.limb[i] = negative ? x.limb[i] : r.limb[i];
    return r;
}]]):format(p:text(outputs, results)) }
end

-- Adds factor * row[first], factor * row[first + 2], ... to `sum`, whose limbs pair up under those products.
local function add_alternate(p, sum, factor, row, first)
    for i = 1, LIMBS, 2 do
        sum[i], sum[i + 1] = p:wide(factor, row[first + i - 1], sum[i], sum[i + 1])
    end
end

-- The running total is even + 2^32 * odd, so that every product falls on an aligned pair of limbs and a row is
-- two chains of wide instructions. It stays below 2q * 2^32, so `odd` never carries out.
local function add_row(p, even, odd, factor, row)
    add_alternate(p, odd, factor, row, 2)
    add_alternate(p:start(), even, factor, row, 1)
    odd[LIMBS] = p:add(odd[LIMBS], 0)
end

local function montgomery_helper(q, minus_inverse)
    local p, x, w = Carry.new(), limbs_of("x"), limbs_of("w")
    local even, odd = { 0, 0, 0, 0, 0, 0, 0, 0 }, { 0, 0, 0, 0, 0, 0, 0, 0 }
    for i = 1, LIMBS do
        p:start()
        if i > 1 then
            -- Dropping the zero limb swaps the roles. One limb is left over, and its carry opens the next chain.
            odd[1] = p:add(odd[1], even[2])
            even, odd = odd, { even[3], even[4], even[5], even[6], even[7], even[8], 0, 0 }
        end
        add_row(p, even, odd, x[i], w)
        local m = p:start():low(even[1], minus_inverse, 0)
        add_row(p:start(), even, odd, m, q)
    end
    -- One shared copy: inlined, a kernel would take many seconds to compile and overflow the instruction cache.
    local head = "// x * w / 2^256 mod q, below 2q, for any x.\n"
        .. "static __device__ __noinline__ U256 u256_montgomery(U256 x, U256 w)"
    return helper(head, p, p:chain("add", odd, { table.unpack(even, 2) }))
end

---@param spec ModularSpec
---@param code Code
---@return Word, Multiplier
return function(spec, code)
    local q = split(spec.modulus)
    local add, sub, trim = chain_helper("add"), chain_helper("sub"), trim_helper()
    local montgomery = montgomery_helper(q, -spec.modulus[5] & LIMB)
    local word = { type = "U256", zero = "U256{}", limit = 2 }
    code:use(TYPE)
    while word.limit < LOOSEST and times(q, word.limit + 1) do
        word.limit = word.limit + 1
    end

    local function call(used, name, a, b)
        code:use(used)
        return code:let("U256", ("%s(%s, %s)"):format(name, a, b))
    end
    local function multiple(k)
        return code:let("U256", literal(times(q, k)), "q")
    end

    function word.literal(words)
        return literal(split(words))
    end

    function word.add(a, b)
        return call(add, "u256_add", a, b)
    end

    function word.sub(a, b, k)
        return word.add(call(sub, "u256_sub", a, b), multiple(k))
    end

    function word.trim(x, k)
        return call(trim, "u256_trim", x, multiple(k))
    end

    -- The other sign, q - 1, is even.
    function word.is_one(x)
        return ("(%s).limb[0] == 1"):format(x)
    end

    local function multiply(x, w)
        return { text = call(montgomery, "u256_montgomery", x.text, w), bound = 2 }
    end

    return word, {
        factor_type = word.type,
        factor_literal = word.literal,
        by_factor = multiply,
        by_seed = multiply,
        promote = tostring,
    }
end
