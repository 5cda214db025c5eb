-- The quantised formats. Each is a struct that a group's largest magnitude makes: `stored` is its scale, and `codes`
-- packs some of its values, from the low bits up. Rounding is to nearest, ties to even, and saturates.

local storage = require("core.storage")

local E2M1 = {
    text = [[
// The code grows by 4, 2 and 1 while the magnitude passes 2, 4 and 6, and a sum with 2^23 rounds it to even.
// A product by a power of two is EXACT, so it fuses with the next step.
template <int COUNT, bool EXACT> DEVICE u32 e2m1_codes(const float *x, float factor, bool finite)
{
    u32 codes = 0, signs = 0;
    UNROLL for (int i = 0; i < COUNT; i++) {
        const float y = fabsf(EXACT ? x[i] : __fmul_rn(x[i], factor)), half = EXACT ? factor / 2 : .5f;
        float code = 0x1p23f;
        UNROLL for (int step = 0; step < 3; step++)
            code = fmaf(__saturatef(fmaf(y, half, -step)), 4 >> step, code);
        codes = __funnelshift_r(codes, __float_as_uint(code), 4);
        signs = __funnelshift_l(__float_as_uint(x[COUNT - 1 - i]), signs, 4);
    }
    codes = codes >> (32 - 4 * COUNT) | signs & 0x88888888;
    if (!finite) // E2M1 has no NaN, and these are the codes that torchao leaves
        UNROLL for (int i = 0; i < COUNT; i++)
            if (x[i] * factor != x[i] * factor)
                codes = codes & ~(15u << 4 * i) | (factor != factor && x[i] == x[i] ? 4u : 3u) << 4 * i;
    return codes;
}
]],
}

local E4M3 = {
    text = [[
DEVICE u32 e4m3_pair(float low, float high)
{
#if !defined(CB_EMULATOR) && __CUDA_ARCH__ >= 890
    u16 pair;
    asm("cvt.rn.satfinite.e4m3x2.f32 %0, %2, %1;" : "=h"(pair) : "f"(low), "f"(high));
#else
    u32 pair = 0;
    UNROLL for (int which = 0; which < 2; which++) {
        const float x = which ? high : low, y = fminf(fabsf(x), 448.f);
        const u32 bits = __float_as_uint(y), normal = (bits + 0x7ffff + (bits >> 20 & 1) >> 20) - 960;
        const u32 code = y < 0x1p-6f ? __float_as_uint(y + 0x1p14f) & 15 : normal;
        pair |= (x != x ? 0x7f : code | __float_as_uint(x) >> 24 & 0x80) << 8 * which;
    }
#endif
    return pair;
}

template <int COUNT, class Scaling> DEVICE u32 e4m3_codes(const float *x, Scaling scaled)
{
    u32 codes = 0;
    UNROLL for (int i = 0; i < COUNT; i += 2)
        codes |= e4m3_pair(scaled(x[i]), COUNT > 1 ? scaled(x[i + 1]) : 0) << 8 * i;
    return codes;
}
]],
}

local INTEGERS = {
    text = [[
// NaN becomes zero.
template <int COUNT, int BITS, int LEAST, class Scaling> DEVICE u32 integer_codes(const float *x, Scaling scaled)
{
    u32 codes = 0;
    UNROLL for (int i = 0; i < COUNT; i++) {
        const float y = scaled(x[i]), kept = y == y ? fminf(fmaxf(y, LEAST), (1 << BITS - 1) - 1) : 0;
        codes = __funnelshift_r(codes, __float_as_uint(kept + 0x1.8p23f), BITS);
    }
    return codes >> (32 - BITS * COUNT);
}
]],
}

local DIVISION = {
    text = [[
// The quotients by one normal divisor, or an infinite one: a product, and a correction by its remainder.
struct Division {
    float divisor, reciprocal;
    DEVICE Division(float by) : divisor(by > 0x1p127f ? 0 : by), reciprocal(1 / by) {}
    DEVICE float operator()(float x) const
    {
        const float near = __fmul_rn(x, reciprocal);
        return fmaf(-fmaf(near, divisor, -x), reciprocal, near);
    }
};
]],
}

local CODES = "    template <int COUNT> DEVICE u32 codes(const float *x) const\n    {\n        return %s;\n    }\n};\n"

-- The byte of E8M0 and the factor, for codes whose largest is TOP, with the exponent POWER and MANTISSA bits.
local POWER_OF_TWO = [[
        const int exponent = (__float_as_uint(largest) + %s >> 23) - POWER;
        stored = largest != largest ? 255 : max(exponent, 0);
        factor = stored == 255 ? 0 : __uint_as_float(254 - max((int)stored, 1) << 23);]]
local MX_ROUNDINGS = {
    POWER_OF_TWO:format("0"),
    POWER_OF_TWO:format("0x7fffff"),
    [[
        const u32 bits = __float_as_uint(largest / TOP);
        stored = largest != largest ? 255 : bits <= 0x400000 ? 0 : min(bits + 0x7fffff >> 23, 254u);
        factor = stored == 255   ? largest
                 : stored == 254 ? 0x1p-127f
                 : stored == 0   ? 1 : __uint_as_float(254 - stored << 23);]],
    POWER_OF_TWO:format("(0x400000 >> MANTISSA)"),
}

local function mx(options, numbers, codes, needs)
    local text = "struct Scale {\n    unsigned char stored;\n    float factor;\n    bool finite;\n"
        .. "    DEVICE Scale(float largest) : finite(largest <= 0x1.fffffep127f)\n    {\n"
        .. MX_ROUNDINGS[options.rounding]:gsub("%u%u+", numbers)
        .. "\n    }\n"
    return { needs = { needs }, text = text .. CODES:format(codes) }
end

local F32_SCALE = [[
struct Scale {
    float stored;
    Division divide;
    static DEVICE float of(float largest)
    {
        const float scale = (largest < 1e-10f ? 1e-10f : largest) / %d;
        return %s;
    }
    DEVICE Scale(float largest) : stored(of(largest)), divide(stored) {}
]]

---@class FormatOptions
---@field rounding integer None, floor, ceil, rceil or even, from zero.
---@field clip integer The bits of a float.

---@type table<string, fun(options: FormatOptions): Snippet>
local formats = {}

function formats.mxfp4(options)
    return mx(options, { TOP = 6, POWER = 2, MANTISSA = 1 }, "e2m1_codes<COUNT, true>(x, factor, finite)", E2M1)
end

function formats.mxfp8(options)
    local codes = "e4m3_codes<COUNT>(x, [&](float y) { return y * factor; })"
    return mx(options, { TOP = 448, POWER = 8, MANTISSA = 3 }, codes, E4M3)
end

function formats.nvfp4()
    local text = [[
struct Scale {
    unsigned char stored;
    float factor;
    DEVICE Scale(float largest, float tensor = 1)
    {
        const float wanted = largest / 6 / tensor;
        stored = e4m3_pair(wanted < 0x1p-6f ? 0x1p-6f : wanted, 0);
        factor = stored == 0x7f ? wanted : 1 / tensor / __uint_as_float(stored + 960 << 20);
    }
]]
    local codes = "e2m1_codes<COUNT, false>(x, factor, factor > 0 && factor <= 0x1.fffffep127f)"
    return { needs = { E2M1, E4M3 }, text = text .. CODES:format(codes) }
end

function formats.fp8(options)
    local up = "scale != scale ? scale : __uint_as_float(__float_as_uint(scale) + 0x7fffff & 0x7f800000)"
    local text = F32_SCALE:format(448, options.rounding > 0 and up or "scale")
    return { needs = { E4M3, DIVISION }, text = text .. CODES:format("e4m3_codes<COUNT>(x, divide)") }
end

function formats.int8()
    local codes = CODES:format("integer_codes<COUNT, 8, -127>(x, divide)")
    return { needs = { INTEGERS, DIVISION }, text = F32_SCALE:format(127, "scale") .. codes }
end

function formats.int4(options)
    local text = [[
struct Scale {
    u16 stored;
    Division divide;
    DEVICE Scale(float largest)
        : stored(narrow_f16(widen_f16(narrow_f16(largest / 7, 0), 0) * __uint_as_float(0x%x), 0)),
          divide(widen_f16(stored, 0))
    {
    }
]]
    local codes = "integer_codes<COUNT, 4, -8>(x, [&](float y) { return stored ? divide(y) : y * divide.reciprocal; })"
    local needs = { INTEGERS, DIVISION, storage.conversions("f16") }
    return { needs = needs, text = text:format(options.clip) .. CODES:format(codes) }
end

return formats
