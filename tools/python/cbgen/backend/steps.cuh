// What the generated steps of torch.compile share. I and U, the types of indices, come before it.

struct Args {
    char *at[15];
    unsigned long long count;
};

#define STEP __device__ __forceinline__

STEP I magnitude(I i)
{
    return i < 0 ? -i : i;
}
STEP I clamped(I i, I most)
{
    return i < 0 ? 0 : i > most ? most : i;
}

// ---- Memory ----

template <class T> struct alignas(2 * sizeof(T)) Complex {
    T x, y;
};

template <class T, int N> struct alignas(N * sizeof(T) < 16 ? N * sizeof(T) : 16) Pack {
    T at[N];
};

template <int BYTES> struct Word {
    using Type = uint4;
};
template <> struct Word<1> {
    using Type = unsigned char;
};
template <> struct Word<2> {
    using Type = unsigned short;
};
template <> struct Word<4> {
    using Type = unsigned;
};
template <> struct Word<8> {
    using Type = uint2;
};

// No launch reads what it writes. Saying so lets these loads pass the stores.
template <class T> STEP T fetch(const void *from)
{
    using Part = typename Word<alignof(T)>::Type;
    Part parts[sizeof(T) / sizeof(Part)];
    for (unsigned i = 0; i < sizeof(T) / sizeof(Part); i++)
        parts[i] = __ldg((const Part *)from + i);
    T value;
    memcpy(&value, parts, sizeof value);
    return value;
}

template <class T> STEP void put(void *to, const T &value)
{
    using Part = typename Word<alignof(T)>::Type;
    Part parts[sizeof(T) / sizeof(Part)];
    memcpy(parts, &value, sizeof value);
    for (unsigned i = 0; i < sizeof(T) / sizeof(Part); i++)
        ((Part *)to)[i] = parts[i];
}

// ---- Half precision, which is held as float ----

STEP float from_bfloat16(unsigned short bits)
{
    return __uint_as_float((unsigned)bits << 16);
}

STEP unsigned short to_bfloat16(float x)
{
#if defined(CB_EMULATOR) || __CUDA_ARCH__ < 800
    const unsigned bits = __float_as_uint(x);
    return x != x ? 0x7fff : (bits + 0x7fff + (bits >> 16 & 1)) >> 16;
#else
    unsigned short bits;
    asm("cvt.rn.bf16.f32 %0, %1;" : "=h"(bits) : "f"(x));
    return bits;
#endif
}

#ifdef CB_EMULATOR
STEP float from_float16(unsigned short bits)
{
    return cb_emu_half_to_float(bits);
}
STEP unsigned short to_float16(float x)
{
    return cb_emu_float_to_half(x);
}

extern "C" {
float tanhf(float), erff(float), expm1f(float), log1pf(float);
double tanh(double), erf(double), expm1(double), log1p(double);
}
#else
STEP float from_float16(unsigned short bits)
{
    float x;
    asm("cvt.f32.f16 %0, %1;" : "=f"(x) : "h"(bits));
    return x;
}

STEP unsigned short to_float16(float x)
{
    unsigned short bits;
    asm("cvt.rn.f16.f32 %0, %1;" : "=h"(bits) : "f"(x));
    return bits;
}
#endif

// ---- Quotients and roots ----
// CUDA's own branch to a routine for rare arguments. No load moves past that branch, so a thread would wait
// for memory once for each of its elements. These scale such arguments, and refine the hardware's estimates.

#ifdef CB_EMULATOR
template <class T> STEP T rough(T x)
{
    return sizeof x == 4 ? x * T(1 + 0x1p-23) : x * T(1 + 0x1p-19);
}
template <class T> STEP T rough_inverse(T x)
{
    return rough(1 / x);
}
template <class T> STEP T rough_inverse_root(T x)
{
    return rough(1 / sqrt(x));
}
#else
STEP float rough_inverse(float x)
{
    asm("rcp.approx.ftz.f32 %0, %0;" : "+f"(x));
    return x;
}
STEP double rough_inverse(double x)
{
    asm("rcp.approx.ftz.f64 %0, %0;" : "+d"(x));
    return x;
}
STEP float rough_inverse_root(float x)
{
    asm("rsqrt.approx.ftz.f32 %0, %0;" : "+f"(x));
    return x;
}
STEP double rough_inverse_root(double x)
{
    asm("rsqrt.approx.ftz.f64 %0, %0;" : "+d"(x));
    return x;
}
#endif

template <class T> struct Range {
    static constexpr int REFINEMENTS = sizeof(T) == 4 ? 1 : 3;
    static constexpr T LIMIT = sizeof(T) == 4 ? 0x1p50 : 0x1p400, SHIFT = sizeof(T) == 4 ? 0x1p100 : 0x1p700;

    // What brings any size to where its square is a normal number, and what takes it back.
    static STEP T inward(T size)
    {
        return size > LIMIT ? 1 / SHIFT : size < 1 / LIMIT ? SHIFT : 1;
    }
    static STEP T outward(T size)
    {
        return size > LIMIT ? SHIFT : size < 1 / LIMIT ? 1 / SHIFT : 1;
    }
};

template <class T> STEP T divide(T a, T b)
{
    // The inverse must be a normal number. So must the remainder, where the estimate is not within 2 ulp.
    constexpr T LIMIT = Range<T>::LIMIT;
    const T scale = fabs(b) > LIMIT ? 1 / LIMIT : fabs(b) < 1 / LIMIT ? LIMIT : 1;
    a *= scale, b *= scale;
    const bool is_small = sizeof a == 8 && fabs(a) < 1 / LIMIT;
    a *= is_small ? LIMIT : 1;
    const T inverse = rough_inverse(b), first = a * inverse;
    T quotient = first;
    for (int i = 0; i < Range<T>::REFINEMENTS; i++)
        quotient = fma(fma(-b, quotient, a), inverse, quotient);
    quotient = fabs(quotient) > 0 ? quotient : first; // which has infinities and the signs of zeros right
    return quotient * (is_small ? 1 / LIMIT : 1);
}

// Of a number that is not subnormal.
template <class T> STEP T normal_root(T x)
{
    const T inverse = rough_inverse_root(x);
    T root = x * inverse;
    for (int i = 0; i < Range<T>::REFINEMENTS; i++)
        root = fma(fma(-root, root, x), inverse * T(0.5), root);
    return root == root || x < 0 ? root : x;
}

template <class T> STEP T square_root(T x)
{
    const bool is_small = fabs(x) < 1 / Range<T>::LIMIT;
    return normal_root(x * T(is_small ? 0x1p64 : 1)) * T(is_small ? 0x1p-32 : 1);
}

template <class T> STEP T modulus(Complex<T> a)
{
    const T size = fmax(fabs(a.x), fabs(a.y));
    const T x = a.x * Range<T>::inward(size), y = a.y * Range<T>::inward(size);
    const T length = normal_root(fma(x, x, y * y)) * Range<T>::outward(size);
    return isinf(size) ? size : length;
}

// ---- Complex arithmetic ----

#define OF_COMPLEX template <class T> STEP Complex<T>

OF_COMPLEX operator-(Complex<T> a)
{
    return {-a.x, -a.y};
}
OF_COMPLEX operator+(Complex<T> a, Complex<T> b)
{
    return {a.x + b.x, a.y + b.y};
}
OF_COMPLEX operator+(Complex<T> a, T b)
{
    return {a.x + b, a.y};
}
OF_COMPLEX operator+(T a, Complex<T> b)
{
    return b + a;
}
OF_COMPLEX operator-(Complex<T> a, Complex<T> b)
{
    return {a.x - b.x, a.y - b.y};
}
OF_COMPLEX operator-(Complex<T> a, T b)
{
    return {a.x - b, a.y};
}
OF_COMPLEX operator-(T a, Complex<T> b)
{
    return {a - b.x, 0 - b.y};
}
OF_COMPLEX operator*(Complex<T> a, Complex<T> b)
{
    return {a.x * b.x - a.y * b.y, a.x * b.y + a.y * b.x};
}
OF_COMPLEX operator*(Complex<T> a, T b)
{
    return {a.x * b, a.y * b};
}
OF_COMPLEX operator*(T a, Complex<T> b)
{
    return b * a;
}
OF_COMPLEX divide(Complex<T> a, T b)
{
    return {divide(a.x, b), divide(a.y, b)};
}

// Smith's method, which squares nothing and so does not overflow early.
OF_COMPLEX divide(Complex<T> a, Complex<T> b)
{
    if (fabs(b.x) < fabs(b.y))
        a = {a.y, -a.x}, b = {b.y, -b.x};
    const T slope = divide(b.y, b.x), ratio = b.x == 0 ? 0 : slope;
    return divide(Complex<T>{a.x + a.y * ratio, a.y - a.x * ratio}, b.x + b.y * ratio);
}

OF_COMPLEX divide(T a, Complex<T> b)
{
    return divide(Complex<T>{a, 0}, b);
}

STEP float angle(Complex<float> a)
{
    return atan2f(a.y, a.x);
}
STEP double angle(Complex<double> a)
{
    return atan2(a.y, a.x);
}

STEP Complex<float> phasor(float turn)
{
    Complex<float> z;
    sincosf(turn, &z.y, &z.x);
    return z;
}

STEP Complex<double> phasor(double turn)
{
    Complex<double> z;
    sincos(turn, &z.y, &z.x);
    return z;
}

OF_COMPLEX exponential(Complex<T> a)
{
    return a.y == 0 ? Complex<T>{exp(a.x), a.y} : phasor(a.y) * exp(a.x);
}
OF_COMPLEX direction(Complex<T> a)
{
    const T length = modulus(a);
    return divide(a, length == 0 ? 1 : length);
}
template <class T> STEP T direction(T a)
{
    return T((a > 0) - (a < 0));
}
template <class T> STEP T real_angle(T a)
{
    return a != a ? a : a < 0 ? T(3.14159265358979323846) : 0;
}

// As in PyTorch, a NaN wins.
template <class T> STEP T maximum(T a, T b)
{
    return a > b || a != a ? a : b;
}
template <class T> STEP T minimum(T a, T b)
{
    return a < b || a != a ? a : b;
}
