-- Barrett's multiplication of words, by plain twiddles. The quotient of x * w is estimated from its top W bits;
-- truncating the product, the ratio and the estimate loses less than one each, so the remainder is below 3q.

local QUOTIENT = [[
// x * w / q, or up to two less, for x <= 2^(W - 1).
DEVICE WORD barrett_quotient(WORD x, WORD w, WORD ratio, WORD shift)
{
    return HIGH(HIGH(x, w) << (8 * sizeof x - shift) | x * w >> shift, ratio);
}]]

local LAZY = [[
// x * w mod q, below 3q.
DEVICE WORD barrett(WORD x, WORD w, WORD q, WORD ratio, WORD shift)
{
    return x * w - barrett_quotient(x, w, ratio, shift) * q;
}]]

local TIGHT = [[
// x * w mod q, below 2q, where 3q does not fit a word.
DEVICE WORD barrett_tight(WORD x, WORD w, WORD q, WORD ratio, WORD shift)
{
    const WORD quotient = barrett_quotient(x, w, ratio, shift), rest = x * w - quotient * q;
    const bool over = HIGH(x, w) - HIGH(quotient, q) != (x * w < quotient * q);
    return over || rest >= q ? rest - q : rest;
}]]

---@param word Word
---@param range Range
---@return Multiplier
return function(word, _, range)
    local tight = word.limit < 3
    local used = word.snippet(tight and TIGHT or LAZY, { word.snippet(QUOTIENT) })

    local function multiply(x, w)
        local operand = range.shrink(x, word.limit // 2).text
        local q, ratio, shift = word.multiple(1), word.modulus("ratio"), word.modulus("shift")
        local text = word.call(used, tight and "barrett_tight" or "barrett", operand, w, q, ratio, shift)
        return { text = text, bound = tight and 2 or 3 }
    end

    return { by_seed = multiply }
end
