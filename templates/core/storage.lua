-- How elements are stored: the calls that move some of them between memory and registers, widening and
-- narrowing half types on the way.

local prelude = require("core.prelude")

local storage = {}

local WORDS = { [2] = "u16", [4] = "u32", [8] = "uint2", [16] = "uint4", [32] = "uint4" }

local CONVERSIONS = {
    f16 = [[
DEVICE float widen_f16(u32 pair, int which)
{
    const u16 half = pair >> 16 * which;
#ifdef CB_EMULATOR
    return cb_emu_half_to_float(half);
#else
    float wide;
    asm("cvt.f32.f16 %0, %1;" : "=f"(wide) : "h"(half));
    return wide;
#endif
}

DEVICE u32 narrow_f16(float low, float high)
{
    u32 pair;
#ifdef CB_EMULATOR
    pair = cb_emu_float_to_half(low) | (u32)cb_emu_float_to_half(high) << 16;
#elif __CUDA_ARCH__ >= 800
    asm("cvt.rn.f16x2.f32 %0, %2, %1;" : "=r"(pair) : "f"(low), "f"(high));
#else
    asm("{ .reg .f16 l, h; cvt.rn.f16.f32 l, %1; cvt.rn.f16.f32 h, %2; mov.b32 %0, {l, h}; }"
        : "=r"(pair) : "f"(low), "f"(high));
#endif
    return pair;
}
]],
    bf16 = [[
DEVICE float widen_bf16(u32 pair, int which)
{
    return __uint_as_float(which ? pair & 0xffff0000 : pair << 16);
}

DEVICE u32 narrow_bf16(float low, float high)
{
    u32 pair = 0;
#if !defined(CB_EMULATOR) && __CUDA_ARCH__ >= 800
    asm("cvt.rn.bf16x2.f32 %0, %2, %1;" : "=r"(pair) : "f"(low), "f"(high));
#else
    UNROLL for (int which = 0; which < 2; which++) {
        const float wide = which ? high : low;
        const u32 bits = __float_as_uint(wide);
        pair |= (wide != wide ? 0x7fff : (bits + 0x7fff + (bits >> 16 & 1)) >> 16) << 16 * which;
    }
#endif
    return pair;
}
]],
}

local HALF_MOVES = [[
template <class Word, Cache CACHE = PLAIN> DEVICE void load_HALF(void *to, const void *from)
{
    u32 pairs[4] = {};
    load<Word, CACHE>(pairs, from);
    UNROLL for (int i = 0; i < (int)sizeof(Word) / 2; i++)
        ((float *)to)[i] = widen_HALF(pairs[i / 2], i % 2);
}

template <class Word, Cache CACHE = PLAIN> DEVICE void store_HALF(void *to, const void *from)
{
    const float *wide = (const float *)from;
    u32 pairs[4];
    UNROLL for (int i = 0; i < (int)sizeof(Word) / 2; i += 2)
        pairs[i / 2] = narrow_HALF(wide[i], sizeof(Word) > 2 ? wide[i + 1] : 0);
    store<Word, CACHE>(to, pairs);
}
]]

--- The functions widen_TYPE and narrow_TYPE.
---@param half "f16"|"bf16"
---@return Snippet
function storage.conversions(half)
    return { text = CONVERSIONS[half] }
end

--- The C type of an element in memory.
---@param context Context
---@param view table
---@return string
function storage.type(context, view)
    if CONVERSIONS[view.type] then
        return WORDS[view.bytes]
    end
    return view.real and context.real or (context.ring.wide or context.ring).type
end

--- An expression of that type, as one of the type of the arithmetic.
---@param context Context
---@param view table
---@param expression string
---@param which? integer The half of the expression that holds an element of two bytes.
---@return string
function storage.widened(context, view, expression, which)
    if not CONVERSIONS[view.type] then
        return expression
    end
    context.code:use(storage.conversions(view.type))
    if view.bytes == 2 then
        return ("widen_%s(%s, %d)"):format(view.type, expression, which or 0)
    end
    local pair = context.code:let("u32", expression, "h")
    return ("float2{widen_%s(%s, 0), widen_%s(%s, 1)}"):format(view.type, pair, view.type, pair)
end

--- The half type that moving between an array and values of a ring converts, if any.
---@param view table
---@param ring table
---@return string?
function storage.converted(view, ring)
    return CONVERSIONS[view.type] and ring.type ~= "u32" and view.type or nil
end

--- The type that moves `bytes` at once.
---@param bytes integer
---@return string
function storage.word(bytes)
    return WORDS[bytes]
end

--- The name of the function that moves `bytes` of memory.
---@param code Code
---@param verb "load"|"store"
---@param bytes integer
---@param cache? string
---@param stored? string The type in memory, if a half type should be converted.
---@return string
function storage.mover(code, verb, bytes, cache, stored)
    code:use(prelude.moves)
    if CONVERSIONS[stored] then
        code:use({ needs = { storage.conversions(stored) }, text = HALF_MOVES:gsub("HALF", stored) })
        verb = verb .. "_" .. stored
    end
    local rest = bytes > 16 and (", %s, %d"):format(cache or "PLAIN", bytes // 16) or cache and ", " .. cache or ""
    return ("%s<%s%s>"):format(verb, WORDS[bytes], rest)
end

local REAL_MOVES = {
    load = "{ %s re[%d]; %s(re, %s); UNROLL for (int j = 0; j < %d; j++) (%s)[j] = {re[j], 0}; }",
    store = "{ %s re[%d]; UNROLL for (int j = 0; j < %d; j++) re[j] = (%s)[j].x; %s(%s, re); }",
}

--- The statement that moves `count` elements between global memory and the registers from `first` on.
---@param context Context
---@param verb "load"|"store"
---@param action table
---@param ring table That of the registers.
---@param count integer
---@param first string
---@param pointer string
---@return string
function storage.move(context, verb, action, ring, count, first, pointer)
    local memory, scalar = action.memory, context.real
    local mover = storage.mover(context.code, verb, count * memory.bytes, action.cache, storage.converted(memory, ring))
    if verb == "load" then
        return memory.real and REAL_MOVES.load:format(scalar, count, mover, pointer, count, first)
            or ("%s(%s, %s);"):format(mover, first, pointer)
    end
    return memory.real and REAL_MOVES.store:format(scalar, count, count, first, mover, pointer)
        or ("%s(%s, %s);"):format(mover, pointer, first)
end

return storage
