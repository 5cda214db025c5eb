-- Reading the operand of a link: one of the caller's arrays, or a table.

local address = require("access.address")
local index = require("core.index")
local places = require("access.places")
local prelude = require("core.prelude")
local storage = require("core.storage")

local operands = {}

local VECTORS = {
    needs = { prelude.moves },
    text = [[
template <class Word, class Entry> DEVICE Word one_by_one(const Entry *at)
{
    Word word;
    UNROLL for (int i = 0; i < (int)(sizeof(Word) / sizeof(Entry)); i++) {
        const Entry entry = __ldg(at + i);
        memcpy((char *)&word + i * sizeof entry, &entry, sizeof entry);
    }
    return word;
}

// Inlined, the loads of short entries would take issue slots even where they are not needed.
template <class Word, class Entry> __device__ __noinline__ Word call_one_by_one(const Entry *at)
{
    return one_by_one<Word>(at);
}

// Neighbouring entries of an operand, which stay packed until they are used.
template <class Word, class Entry> DEVICE Word operand_entries(const Entry *at, bool aligned)
{
    Word word;
    if (aligned)
        load<Word, READ_ONLY>(&word, at);
    else
        word = sizeof(Entry) < 4 ? call_one_by_one<Word>(at) : one_by_one<Word>(at);
    return word;
}

template <class Entry, class Word> DEVICE Entry entry_of(Word word, int i)
{
    Entry entry;
    memcpy(&entry, (const char *)&word + i * sizeof entry, sizeof entry);
    return entry;
}
]],
}

-- The place of a register at link `i`. A few operands number it otherwise than by its index.
local function own_place(subject, links, i, register, like)
    local context, view = subject.context, links[i].operand
    local schedule = context.schedule
    local order = view.array == "table" and schedule.tables[view.number].sequence.order
    local form = order and index.numbering(schedule.size, order) or links.index
    if view.reversed then
        form = (links == schedule.before and schedule.source or schedule.target).position
    end
    local inner = table.move(links, i + 1, #links - (subject.permuted and 1 or 0), 1, {})
    return places.alike(places.follow(context, inner, #inner, places.start(subject, form, register)), like)[1]
end

local function pointer_to(context, view, place)
    local base, offset, strides = address.of(context, view, places.within_round(context, place))
    base = context.code:let("auto", base, view.array)
    return index.join(" + ", base, offset), base, strides
end

local function read_vector(subject, link, place, lane)
    local context, view = subject.context, link.operand
    local code, entry, bytes = context.code, storage.type(context, view), view.bytes << #link.vector
    local pointer, base, strides = pointer_to(context, view, place)
    local aligned = ("(u64)%s %% %d == 0"):format(base, bytes)
    for _, stride in ipairs(strides) do
        aligned = ("%s && %s %% %d == 0"):format(aligned, stride, 1 << #link.vector)
    end
    code:use(VECTORS)
    local word = storage.word(bytes)
    local read = ("operand_entries<%s>(%s, %s)"):format(word, pointer, code:let("bool", aligned, "aligned"))
    read = place.exists == true and read or ("%s ? %s : %s{}"):format(place.exists, read, word)
    local entries = code:let(word, read, "entries")
    if view.bytes == 2 then
        return storage.widened(context, view, ("entry_of<u32>(%s, %d)"):format(entries, lane // 2), lane % 2)
    end
    return storage.widened(context, view, ("entry_of<%s>(%s, %d)"):format(entry, entries, lane))
end

local function read_single(context, view, place)
    context.code:use(prelude.table_entry)
    local read = (view.bytes < 4 and "__ldg(%s)" or "table_entry(%s)"):format((pointer_to(context, view, place)))
    return place.exists == true and read or ("%s ? %s : %s{}"):format(place.exists, read, storage.type(context, view))
end

--- The C expression of the entry that meets a value, in the type of the arithmetic. Where the value does not exist
--- it is zero.
---@param subject Subject
---@param links table[]
---@param i integer
---@param place Place
---@param register? integer The value's, if it is in one.
---@return string
function operands.read(subject, links, i, place, register)
    local context, link = subject.context, links[i]
    local size, view = context.schedule.size, link.operand
    local vector = register and #link.vector > 0
    local lane = vector and index.evaluate(size, subject.order, register, index.numbering(size, link.vector))
    if vector then
        register = register - index.evaluate(size, link.vector, lane, index.numbering(size, subject.order))
    end
    if vector or view.reversed or (view.array == "table" and context.schedule.tables[view.number].sequence.order) then
        place = own_place(subject, links, i, register, place)
    end
    return vector and read_vector(subject, link, place, lane)
        or storage.widened(context, view, read_single(context, view, place))
end

return operands
