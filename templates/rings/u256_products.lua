-- Multiplication of U256 residues: Montgomery's takes 128 wide products of limbs, and Shoup's 99, with factors
-- twice as large. A wide product lands on an aligned pair of registers, so sums are kept as two numbers, one for
-- the products at even limbs and one for those at odd limbs, and a row of products is two carry chains.

local Carry = require("rings.carry")

local LIMBS, LIMB = 8, 0xffffffff

-- Inlined, the products would take seconds to compile and overflow the instruction cache.
local SHARED = "static __device__ __noinline__ U256 "

local FACTOR = { text = [[
struct Factor {
    U256 value, quotient; // w and w * 2^256 / q
};]] }

local PROMOTE = [[
// From w * 2^256 = quotient * q + seed.
DEVICE Factor promote(U256 seed)
{
    return {u256_montgomery(U256{{1}}, seed), u256_quotient(seed)};
}]]

-- Adds factor * row[first], factor * row[first + 2], ... to `sum`, whose limbs pair up under those products.
local function add_alternate(p, sum, factor, row, first)
    for i = 1, LIMBS, 2 do
        sum[i], sum[i + 1] = p:wide(factor, row[first + i - 1], sum[i], sum[i + 1])
    end
end

-- The running total is even + 2^32 * odd. It stays below 2q * 2^32, so `odd` never carries out.
local function add_row(p, even, odd, factor, row)
    add_alternate(p, odd, factor, row, 2)
    add_alternate(p:start(), even, factor, row, 1)
    odd[LIMBS] = p:add(odd[LIMBS], 0)
end

-- -limb / q mod 2^32, the multiple of q that clears the limb.
local function cancelling(p, limb, inverse)
    if inverse ~= 1 then
        return p:start():low(limb, -inverse & LIMB, 0)
    end
    -- ptxas folds a plain negation into the low products, which splits their pairs. One with a borrow stays.
    return p:chain("sub", { 0, 0 }, { limb })[1]
end

local function montgomery_helper(word)
    local p, x, w = Carry.new(), word.limbs_of("x"), word.limbs_of("w")
    local even, odd = { 0, 0, 0, 0, 0, 0, 0, 0 }, { 0, 0, 0, 0, 0, 0, 0, 0 }
    for i = 1, LIMBS do
        p:start()
        if i > 1 then
            -- Dropping the zero limb swaps the roles. One limb is left over, and its carry opens the next chain.
            odd[1] = p:add(odd[1], even[2])
            even, odd = odd, { even[3], even[4], even[5], even[6], even[7], even[8], 0, 0 }
        end
        add_row(p, even, odd, x[i], w)
        local m = cancelling(p, even[1], word.inverse[1])
        add_row(p:start(), even, odd, m, word.q)
    end
    local head = "// x * w / 2^256 mod q, below 2q, for any x.\n" .. SHARED .. "u256_montgomery(U256 x, U256 w)"
    return word.helper(head, p, p:chain("add", odd, { table.unpack(even, 2) }))
end

local function negated(limbs)
    local result, over = {}, 1
    for i, limb in ipairs(limbs) do
        over = over + (~limb & LIMB)
        result[i], over = over & LIMB, over >> 32
    end
    return result
end

-- Adds to `sums` the products a[i] * b[j] that start at limbs `first` to `last`, and nothing above `last`.
local function add_band(p, sums, a, b, first, last)
    for i = 1, LIMBS do
        for parity, sum in ipairs(sums) do
            p:start()
            local at = math.max(i, first)
            at = at + (at + parity) % 2
            while at < i + LIMBS and at <= last do
                local factor = b[at - i + 1]
                sum[at] = p:low(a[i], factor, sum[at] or 0)
                sum[at + 1] = at < last and p:high(a[i], factor, sum[at + 1] or 0) or nil
                at = at + 2
            end
            -- Only the chain that ends below the row's top can carry out, and into a limb that is still empty.
            if at == i + LIMBS and at <= last and i > 1 then
                sum[at] = p:add(0, 0)
            end
        end
    end
    return sums
end

local function total(p, sums, first, last)
    local result = {}
    p:start()
    for at = first, last do
        result[#result + 1] = p:add(sums[1][at] or 0, sums[2][at] or 0)
    end
    return result
end

-- The quotient leaves out all below the eighth limb of x * w.quotient, which is worth less than 2^-28.
local function shoup_helper(word)
    local p, x = Carry.new(), word.limbs_of("x")
    local top = add_band(p, { {}, {} }, x, word.limbs_of("w.quotient"), LIMBS - 1, 2 * LIMBS)
    local quotient = { table.unpack(total(p, top, LIMBS, 2 * LIMBS), 2) }
    local rest = add_band(p, { {}, {} }, x, word.limbs_of("w.value"), 1, LIMBS)
    add_band(p, rest, quotient, negated(word.q), 1, LIMBS)
    local head = "// x * w mod q, below 2q, for x below 2^256 - 2^228.\n" .. SHARED .. "u256_shoup(U256 x, Factor w)"
    return word.helper(head, p, total(p, rest, 1, LIMBS))
end

local function quotient_helper(word)
    local p = Carry.new()
    local sums = add_band(p, { {}, {} }, word.limbs_of("seed"), negated(word.inverse), 1, LIMBS)
    return word.helper("DEVICE U256 u256_quotient(U256 seed)", p, total(p, sums, 1, LIMBS))
end

---@param word Word
---@param code Code
---@param range Range
---@param reduction "shoup"|"montgomery"
---@return Multiplier
return function(word, code, range, reduction)
    local montgomery = montgomery_helper(word)
    local function by_seed(x, w)
        return { text = word.call(montgomery, "u256_montgomery", x.text, w), bound = 2 }
    end
    if reduction == "montgomery" then
        return { by_seed = by_seed }
    end

    code:use(FACTOR)
    local shoup, multiplier = shoup_helper(word), { factor_type = "Factor", by_seed = by_seed }
    local loosest = word.spare >= 16 and word.limit or word.limit - 1

    function multiplier.factor_literal(words)
        return ("Factor{%s, %s}"):format(word.literal(words, 1), word.literal(words, 5))
    end

    function multiplier.by_factor(x, factor)
        return { text = word.call(shoup, "u256_shoup", range.shrink(x, loosest).text, factor), bound = 2 }
    end

    function multiplier.promote(seed)
        code:use({ text = PROMOTE, needs = { montgomery, quotient_helper(word) } })
        return ("promote(%s)"):format(seed)
    end

    return multiplier
end
