-- The kernel that fills large tables, once. Its first round writes their entries, in double precision if they are
-- sequences. Each later round is one stage of the FFT of those that hold a spectrum.

local limbs = require("access.limbs")
local prelude = require("core.prelude")
local twiddles = require("units.twiddles")

local SEQUENCES = {
    needs = { prelude.unit_root },
    text = [[
DEVICE u32 power_modulo(u64 base, u64 exponent, u32 modulus)
{
    u64 power = 1;
    for (; exponent; exponent /= 2, base = base * base % modulus)
        power = exponent % 2 ? power * base % modulus : power;
    return (u32)power;
}
]],
}

local SPECTRA = {
    needs = { SEQUENCES },
    text = [[
// A digit's weights in a table, in the index of the sequence, and in that of its spectrum.
struct Digit {
    u32 size, place, from, to;
};

// The part of either index that the first digits of an entry's place make.
DEVICE u64 index_of(u32 entry, const Digit *digits, u32 count, bool spectrum)
{
    u64 sum = 0;
    _Pragma("unroll 1") for (const Digit *d = digits; d < digits + count; d++)
        sum += entry / d->place % d->size * (spectrum ? d->to : d->from);
    return sum;
}

template <class Entry>
__device__ __noinline__ void spectrum_stage(Entry *table, u32 length, const Digit *digits, u32 stage)
{
    const Digit d = digits[stage];
    for (u32 n = blockIdx.x * blockDim.x + threadIdx.x; n < length / d.size; n += gridDim.x * blockDim.x) {
        const u32 first = n / d.place * d.place * d.size + n % d.place;
        const u64 earlier = index_of(first, digits, stage, true);
        Entry x[61];
        _Pragma("unroll 1") for (u32 j = 0; j < d.size; j++)
            x[j] = table[first + j * d.place];
        _Pragma("unroll 1") for (u32 k = 0; k < d.size; k++) {
            double re = x[0].x, im = x[0].y;
            _Pragma("unroll 1") for (u32 j = 1; j < d.size; j++) {
                const double2 w = unit_root((earlier + k * d.to) * j * d.from, length);
                re += x[j].x * w.x - x[j].y * w.y;
                im += x[j].x * w.y + x[j].y * w.x;
            }
            table[first + k * d.place].x = re;
            table[first + k * d.place].y = im;
        }
    }
}
]],
}

local EACH_ENTRY = "for (u64 n = blockIdx.x * blockDim.x + threadIdx.x; n < %sull; n += gridDim.x * blockDim.x)"

local function fill_products(context, spec, number)
    local code, ring, schedule = context.code, context.ring, context.schedule
    local low, high = schedule.tables[spec.parts[1]], schedule.tables[spec.parts[2]]
    local entries = spec.width * spec.rows
    local several = schedule.limbs > 1
    code:block(EACH_ENTRY:format((several and twiddles.ALL_LIMBS .. " * " or "") .. entries), function()
        code:line("const u32 entry = n %% %d, row = entry / %d, column = entry %% %d;", entries, spec.width, spec.width)
        if several then
            code:line("const u32 limb = n / %d;", entries)
            limbs.read_modulus(context)
        end
        local product = ring.product(
            twiddles.entry(context, spec.parts[1], ("row * %d + column %% %d"):format(low.width, low.width)),
            twiddles.entry(context, spec.parts[2], ("row * %d + column / %d"):format(high.width, low.width))
        )
        local start = several and twiddles.start(context, number) or ("(a.tables + %d)"):format(spec.offset)
        code:line("((%s *)%s)[%s] = %s;", ring.factor_type, start, several and "entry" or "n", ring.promote(product))
    end)
end

-- A stage's own table. Each bit of an entry's number has a weight in the formula's argument.
local function fill_stage(context, spec)
    local code, ring, terms = context.code, context.ring, { "0" }
    local file, name = spec.formula:match("(%w+)%.([%w_]+)")
    for bit, weight in ipairs(spec.weights) do
        terms[bit] = ("(n >> %d & 1) * %d"):format(bit - 1, weight)
    end
    code:block(EACH_ENTRY:format(spec.width), function()
        code:line("const u32 k = %s;", table.concat(terms, " + "))
        local seed = ring.seed_of(require("operators." .. file)[name](context, "k", spec))
        code:line("((%s *)(a.tables + %d))[n] = %s;", ring.factor_type, spec.offset, ring.promote(seed))
    end)
end

local function write_entries(context, spec, entries)
    local code, sequence = context.code, spec.sequence
    local file, name = sequence.formula:match("(%w+)%.([%w_]+)")
    local numbers, factor = {}, sequence.factor
    for i, number in ipairs(sequence.numbers) do
        numbers[i] = sequence.given[i] and ("a.constants[%d]"):format(sequence.given[i]) or number
    end
    local given = sequence.given[#numbers + 1]
    factor = given and ("__longlong_as_double(a.constants[%d])"):format(given) or factor
    local entry, weight = require("operators." .. file)[name]("j", table.unpack(numbers))
    factor = weight and ("%s * %s"):format(factor, weight) or factor
    code:block(EACH_ENTRY:format(spec.width), function()
        local order = sequence.order
        code:line("const u64 j = %s;", order and ("index_of(n, digits, %d, false)"):format(#order) or "n")
        if sequence.integers then
            return code:line("%s[n] = %s;", entries, entry)
        end
        code:line("const double2 w = %s;", entry)
        if sequence.real then
            return code:line("%s[n] = w.x * %s;", entries, factor)
        end
        code:line("%s[n].x = w.x * %s;", entries, factor)
        code:line("%s[n].y = %sw.y * %s;", entries, sequence.inverse and "-" or "", factor)
    end)
end

local function fill_sequence(context, spec)
    local code, size, sequence = context.code, context.schedule.size, spec.sequence
    local entries = ("((%s *)(a.tables + %d))"):format(
        sequence.integers and "u32" or context.real .. (sequence.real and "" or "2"),
        spec.offset
    )
    code:use(sequence.order and SPECTRA or SEQUENCES)
    if not sequence.order then
        return code:block("if (a.first == 0)", function()
            write_entries(context, spec, entries)
        end)
    end
    local digits, place, stages = {}, 1, table.move(sequence.order, 1, #sequence.order, 1, {})
    for _, digit in ipairs(sequence.order) do
        digits[digit] = ("{%d, %d, %d, %d}"):format(size[digit], place, sequence.from[digit], sequence.to[digit])
        place = place * size[digit]
    end
    table.sort(stages)
    for i, digit in ipairs(stages) do
        stages[i] = digits[digit]
    end
    code:block(("if (a.first <= %d)"):format(#stages), function()
        code:line("const Digit digits[] = {%s};", #stages > 0 and table.concat(stages, ", ") or "{}")
        code:line("if (a.first > 0)")
        code:line("    spectrum_stage(%s, %d, digits, a.first - 1);", entries, spec.width)
        code:block("else", function()
            write_entries(context, spec, entries)
        end)
    end)
end

---@param contexts Context[] One for each segment.
---@param name string
return function(contexts, name)
    contexts[1]:define(
        "Fills the large tables",
        ('extern "C" __global__ void %s(const Arguments a)'):format(name),
        function()
            for _, context in ipairs(contexts) do
                for number, spec in ipairs(context.schedule.tables) do
                    if spec.parts then
                        fill_products(context, spec, number)
                    elseif spec.formula then
                        fill_stage(context, spec)
                    elseif spec.sequence then
                        fill_sequence(context, spec)
                    end
                end
            end
        end
    )
end
