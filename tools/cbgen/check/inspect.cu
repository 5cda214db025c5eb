// The harness's one kernel: it fills, surveys and gathers arrays of any layout. It follows inspect.h.

struct Element {
    cli_word word[4];
};

__device__ inline Element load(const cli_view &view, const char *data, long long offset)
{
    const char *at = data + offset * (long long)view.bytes;
    Element element = {};
    if (view.bytes == 1)
        element.word[0] = *(const unsigned char *)at;
    else if (view.bytes < 8)
        element.word[0] = view.bytes == 2 ? *(const unsigned short *)at : *(const unsigned *)at;
    for (unsigned i = 0; i < 4; i++)
        if (i < view.bytes / 8)
            element.word[i] = ((const cli_word *)at)[i];
    return element;
}

__device__ inline void store(const cli_view &view, char *data, long long offset, const Element &element)
{
    char *at = data + offset * (long long)view.bytes;
    if (view.bytes == 1)
        *(unsigned char *)at = (unsigned char)element.word[0];
    if (view.bytes == 2)
        *(unsigned short *)at = (unsigned short)element.word[0];
    if (view.bytes == 4)
        *(unsigned *)at = (unsigned)element.word[0];
    for (unsigned i = 0; i < 4; i++)
        if (i < view.bytes / 8)
            ((cli_word *)at)[i] = element.word[i];
}

// Splits off the fastest digit of an index. Most need no division.
__device__ inline cli_word take_digit(cli_word &index, cli_word size)
{
    const cli_word rest = size == 1 ? index : index < size ? 0 : index / size, digit = index - rest * size;
    index = rest;
    return digit;
}

__device__ inline long long offset_of(const cli_word (&sizes)[3], const long long (&steps)[3], cli_word index)
{
    long long offset = 0;
    for (int i = 2; i >= 0; i--)
        offset += (long long)take_digit(index, sizes[i]) * steps[i];
    return offset;
}

// Truncates, which is good enough for making input.
__device__ inline cli_word encode(unsigned format, double value)
{
    cli_bits bits;
    bits.f64 = value;
    if (format == CLI_F64)
        return bits.u64;
    bits.f32 = (float)value;
    if (format != CLI_F16)
        return format == CLI_F32 ? bits.u32 : bits.u32 >> 16;
    const unsigned magnitude = (bits.u32 & 0x7fffffff) >> 13, bias = 112 << 10;
    return (bits.u32 >> 16 & 0x8000) | (magnitude > bias ? magnitude - bias : 0);
}

__device__ inline Element from_parts(const cli_view &view, double real, double imaginary)
{
    Element element = {{encode(view.format, real)}};
    if (view.bytes == 16)
        element.word[1] = encode(view.format, imaginary);
    else if (view.parts == 2)
        element.word[0] |= encode(view.format, imaginary) << 4 * view.bytes;
    return element;
}

__device__ inline double part_of(const cli_view &view, const Element &element, unsigned part)
{
    if (part && view.bytes == 16)
        return cli_decode(view.format, element.word[1]);
    return cli_decode(view.format, part ? element.word[0] >> 4 * view.bytes : element.word[0]);
}

__device__ inline Element make_real(const cli_job &job, cli_word key, double turn)
{
    if (job.task == CLI_FILL_EXTREME)
        return from_parts(job.view, 1, 1);
    if (job.task == CLI_FILL_SIGNS)
        return from_parts(job.view, cli_is_negative(key) ? -1 : 1, 0);
    if (job.task == CLI_FILL_WHOLE)
        return from_parts(job.view, job.amplitude * ((double)(cli_hash(key) % 15) - 7), 0);
    const double unit = job.amplitude / 9223372036854775808.0;
    return from_parts(job.view, unit * (double)(long long)cli_hash(2 * key),
                      turn * unit * (double)(long long)cli_hash(2 * key + 1));
}

__device__ inline Element make_integer(const cli_job &job, cli_word key, cli_word transform)
{
    Element top = {{~0ULL}}, element = {}; // `top` is minus one
    if (job.moduli) {
        const cli_word *modulus = job.moduli + 4 * (transform % job.limbs);
        top = {{modulus[0] - 1, modulus[1], modulus[2], modulus[3]}};
    }
    if (job.task == CLI_FILL_SIGNS)
        return cli_is_negative(key) ? top : Element{{1}};
    if (job.task == CLI_FILL_EXTREME)
        return top;
    bool below = !job.moduli; // once a word is below that of `top`, the lower ones are free
    for (int i = 3; i >= 0; i--) {
        const cli_word random = cli_hash(4 * key + (cli_word)i);
        element.word[i] = below ? random : top.word[i] ? random % top.word[i] : 0;
        below = below || top.word[i];
    }
    if (job.task == CLI_FILL_UNREDUCED && cli_is_negative(key))
        for (int i = 0; i < 4; i++)
            element.word[i] = ~element.word[i] ^ (key % 3 ? 0 : cli_hash(~key + (cli_word)i));
    return element;
}

// The position of the opposite frequency, or the view's length if that is not stored.
__device__ inline cli_word mirror_of(const cli_view &view, cli_word position)
{
    cli_word mirror = 0, weight = 1;
    for (int i = 2; i >= 0; weight *= view.n[i--]) {
        const cli_word digit = take_digit(position, view.n[i]), opposite = digit ? view.full_n[i] - digit : 0;
        if (opposite >= view.n[i])
            return view.length;
        mirror += opposite * weight;
    }
    return mirror;
}

__device__ inline void gather(const cli_job &job, cli_word index)
{
    const cli_view &view = job.view;
    cli_word source = cli_slab_source(&job.slabs, index);
    long long offset = 0;
    bool stored = true;
    for (int i = 2; i >= 0; i--) {
        const cli_word natural = take_digit(source, view.full_n[i]);
        stored = stored && natural < view.n[i];
        offset += (long long)cli_place(natural, view.reversed[i], view.kept) * view.stride[i];
    }
    offset += offset_of(view.batch, view.dist, job.limb + source * job.limbs);
    store(view, job.other, (long long)(index - job.first),
          stored ? load(view, view.data, offset) : Element{});
}

__device__ inline void compare(const Element &a, const Element &b, cli_word index, cli_tally &tally)
{
    if (a.word[0] != b.word[0] || a.word[1] != b.word[1] || a.word[2] != b.word[2] ||
        a.word[3] != b.word[3]) {
        tally.differing++;
        tally.latest = index + 1;
    }
}

__device__ inline void measure(const cli_view &view, const Element &a, const Element &b, cli_tally &tally)
{
    for (unsigned part = 0; part < view.parts; part++) {
        const double wanted = part_of(view, b, part), error = part_of(view, a, part) - wanted;
        tally.squared_distance += error * error;
        tally.energy += wanted * wanted;
    }
}

__device__ inline void visit(const cli_job &job, cli_word index, cli_tally &tally)
{
    const cli_view &view = job.view;
    cli_word transform = index;
    const cli_word position = take_digit(transform, view.length);
    const long long within = offset_of(view.n, view.stride, position);
    const long long offset = within + offset_of(view.batch, view.dist, transform);
    const cli_word twin = job.period ? transform % job.period : transform;

    if (job.task == CLI_POISON) {
        store(view, view.data, offset, Element{{~0ULL, ~0ULL, ~0ULL, ~0ULL}});
    } else if (job.task == CLI_SURVEY) {
        const Element element = load(view, view.data, offset);
        cli_word digest = (cli_word)view.data + (cli_word)offset * view.bytes;
        for (unsigned i = 0; i < 4; i++)
            if (8 * i < view.bytes)
                digest = cli_hash(digest) + element.word[i];
        tally.digest += cli_hash(digest);
        if (twin != transform)
            compare(element, load(view, view.data, within + offset_of(view.batch, view.dist, twin)), index,
                    tally);
    } else if (job.task == CLI_DISTANCE) {
        const Element element = load(view, view.data, offset), wanted = load(view, job.other, offset);
        compare(element, wanted, index, tally);
        if (view.format <= CLI_BF16)
            measure(view, element, wanted, tally);
    } else {
        // Transforms that share elements must agree on their values, and mirror images are conjugates.
        const cli_word mirror = job.hermitian ? mirror_of(view, position) : view.length;
        const cli_word first = mirror < position ? mirror : position;
        const cli_word key = job.seed + (job.period ? twin * view.length + first : (cli_word)offset);
        const double turn = (position < mirror) - (mirror < position);
        store(view, view.data, offset,
              view.format <= CLI_BF16 ? make_real(job, key, turn) : make_integer(job, key, transform));
    }
}

extern "C" __global__ void inspect(const cli_job job)
{
    __shared__ cli_tally tallies[CLI_INSPECT_THREADS];
    cli_tally tally = {};
    const cli_word threads = (cli_word)gridDim.x * blockDim.x;
    for (cli_word i = (cli_word)blockIdx.x * blockDim.x + threadIdx.x; i < job.count; i += threads) {
        if (job.task == CLI_GATHER)
            gather(job, job.first + i);
        else
            visit(job, job.first + i, tally);
    }
    if (!job.tallies)
        return;
    tallies[threadIdx.x] = tally;
    __syncthreads();
    if (threadIdx.x)
        return;
    for (unsigned i = 1; i < blockDim.x; i++)
        cli_tally_add(&tally, &tallies[i]);
    job.tallies[blockIdx.x] = tally;
}
