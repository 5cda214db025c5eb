-- Shoup's multiplication of words. A factor holds w and floor(w * 2^W / q); the high word of x times the latter
-- is floor(x * w / q) or one less, so only low words are needed for the remainder. Seeds are Montgomery's.

local Carry = require("rings.carry")
local montgomery = require("rings.montgomery")

local FACTOR = [[
struct alignas(2 * sizeof(WORD)) Factor {
    WORD value, quotient; // w and w * 2^W / q
};]]

local NARROW = [[
// x * w mod q, below 2q, for any x.
DEVICE u32 shoup(u32 x, Factor w, u32 minus_q)
{
    return x * w.value + HIGH(x, w.quotient) * minus_q;
}]]

local PROMOTE = [[
// From w * 2^W = quotient * q + seed, where the seed is neither zero nor above q.
DEVICE Factor promote(WORD seed, WORD q, WORD inverse)
{
    const WORD quotient = (0 - seed) * inverse;
    return {HIGH(quotient, q) + 1, quotient};
}]]

-- The rough quotient leaves out the product of the low limbs, which is below 2^64, and so is one less at worst.
local function wide(rough)
    local p = Carry.new()
    local x, w, ratio, minus_q = p.halves("x"), p.halves("w.value"), p.halves("w.quotient"), p.halves("minus_q")
    local least = rough and 0 or p:start():high(x[1], ratio[1], 0)
    local low, high = p:start():wide(x[2], ratio[1], least, 0)
    local _, middle = p:start():wide(x[1], ratio[2], low, high)
    local over = p:add(0, 0)
    local quotient = { p:start():wide(x[2], ratio[2], middle, over) }

    low, high = p:start():wide(x[1], w[1], 0, 0)
    low, high = p:start():wide(quotient[1], minus_q[1], low, high)
    for i = 1, 2 do
        high = p:start():low(x[i], w[3 - i], high)
        high = p:start():low(quotient[i], minus_q[3 - i], high)
    end
    local comment = ("x * w mod q, below %dq, for any x."):format(rough and 3 or 2)
    return p:helper(comment, (rough and "shoup_rough" or "shoup") .. "(u64 x, Factor w, u64 minus_q)", { low, high })
end

---@param word Word
---@param code Code
---@return Multiplier
return function(word, code)
    code:use(word.snippet(FACTOR))
    -- With less room than this, the looser product would cost a second correction in each butterfly.
    local rough = word.bits == 64 and word.limit >= 6
    local name, bound = rough and "shoup_rough" or "shoup", rough and 3 or 2
    local used = word.bits == 64 and wide(rough) or word.snippet(NARROW)
    local shoup = { factor_type = "Factor", by_seed = montgomery(word).by_seed }

    function shoup.factor_literal(words)
        return ("Factor{%s, %s}"):format(word.literal(words, 1), word.literal(words, 2))
    end

    function shoup.by_factor(x, factor)
        return { text = word.call(used, name, x.text, factor, "0 - " .. word.multiple(1)), bound = bound }
    end

    function shoup.promote(seed)
        code:use(word.snippet(PROMOTE))
        return ("promote(%s, %s, %s)"):format(seed, word.multiple(1), word.modulus("inverse"))
    end

    return shoup
end
