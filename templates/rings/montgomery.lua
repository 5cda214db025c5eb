-- Montgomery's multiplication of words. A twiddle w is stored as w * 2^W mod q, so the product is plain.

local Carry = require("rings.carry")

-- With m = x * w / q mod 2^W, the products x * w and m * q have equal low words, and high words below q.
local NARROW = [[
// x * w / 2^32 mod q, below 2q, for any x.
DEVICE u32 montgomery(u32 x, u32 w, u32 q, u32 inverse)
{
    return HIGH(x, w) - HIGH(x * w * inverse, q) + q;
}]]

local EXACT = [[
// x * w / 2^W mod q, for any x.
DEVICE WORD montgomery_exact(WORD x, WORD w, WORD q, WORD inverse)
{
    return sub_exact(HIGH(x, w), HIGH(x * w * inverse, q), q);
}]]

-- The four limbs of a product of two words, with the least work for the multiplier.
local function full_product(p, a, b)
    local low, high = { p:product(a[1], b[1]) }, { p:product(a[2], b[2]) }
    local middle = { p:wide(a[2], b[1], p:product(a[1], b[2])) }
    local top = p:add(high[2], 0)
    return { low[1], table.unpack(p:chain("add", { low[2], high[1], top }, middle)) }
end

local function wide()
    local p = Carry.new()
    local q, inverse = p.halves("q"), p.halves("inverse")
    local t = full_product(p, p.halves("x"), p.halves("w"))
    local m = { p:product(t[1], inverse[1]) }
    for i = 1, 2 do
        m[2] = p:start():low(t[i], inverse[3 - i], m[2])
    end
    local excess = full_product(p, m, q)
    local result = p:chain("add", p:chain("sub", { t[3], t[4] }, { excess[3], excess[4] }), q)
    return p:helper("x * w / 2^64 mod q, below 2q, for any x.", "montgomery(u64 x, u64 w, u64 q, u64 inverse)", result)
end

---@param word Word
---@return Multiplier
return function(word)
    local name, used, bound = "montgomery", word.bits == 64 and wide() or word.snippet(NARROW), 2
    if word.limit == 1 then
        name, used, bound = "montgomery_exact", word.snippet(EXACT, { word.sub_exact }), 1
    end

    local function multiply(x, w)
        return { text = word.call(used, name, x.text, w, word.multiple(1), word.modulus("inverse")), bound = bound }
    end

    return { by_seed = multiply }
end
