// CUDA's vector types and arithmetic on the host.

#define CB_EMU_VECTORS(name, T)                                  \
    struct __align__(2 * sizeof(T)) name##2                      \
    {                                                            \
        T x, y;                                                  \
    };                                                           \
    struct name##3                                               \
    {                                                            \
        T x, y, z;                                               \
    };                                                           \
    struct __align__(sizeof(T) < 4 ? 4 * sizeof(T) : 16) name##4 \
    {                                                            \
        T x, y, z, w;                                            \
    };                                                           \
    inline name##2 make_##name##2(T x, T y)                      \
    {                                                            \
        return {x, y};                                           \
    }                                                            \
    inline name##3 make_##name##3(T x, T y, T z)                 \
    {                                                            \
        return {x, y, z};                                        \
    }                                                            \
    inline name##4 make_##name##4(T x, T y, T z, T w)            \
    {                                                            \
        return {x, y, z, w};                                     \
    }
CB_EMU_VECTORS(char, signed char)
CB_EMU_VECTORS(uchar, unsigned char)
CB_EMU_VECTORS(short, short)
CB_EMU_VECTORS(ushort, unsigned short)
CB_EMU_VECTORS(int, int)
CB_EMU_VECTORS(uint, unsigned)
CB_EMU_VECTORS(long, long)
CB_EMU_VECTORS(ulong, unsigned long)
CB_EMU_VECTORS(longlong, long long)
CB_EMU_VECTORS(ulonglong, unsigned long long)
CB_EMU_VECTORS(float, float)
CB_EMU_VECTORS(double, double)

#define CB_EMU_DEFINE(signature, value) \
    inline signature                    \
    {                                   \
        return value;                   \
    }

// ---- Bits and integers ----

CB_EMU_DEFINE(unsigned __float_as_uint(float x), cb_emu_bits<unsigned>(x))
CB_EMU_DEFINE(int __float_as_int(float x), cb_emu_bits<int>(x))
CB_EMU_DEFINE(float __saturatef(float x), x > 1 ? 1 : x > 0 ? x : 0)
CB_EMU_DEFINE(float __uint_as_float(unsigned x), cb_emu_bits<float>(x))
CB_EMU_DEFINE(float __int_as_float(int x), cb_emu_bits<float>(x))
CB_EMU_DEFINE(long long __double_as_longlong(double x), cb_emu_bits<long long>(x))
CB_EMU_DEFINE(double __longlong_as_double(long long x), cb_emu_bits<double>(x))
CB_EMU_DEFINE(int __double2loint(double x), __double_as_longlong(x))
CB_EMU_DEFINE(int __double2hiint(double x), __double_as_longlong(x) >> 32)
CB_EMU_DEFINE(unsigned long long cb_emu_join(unsigned high, unsigned low), (high + 0ull) << 32 | low)
CB_EMU_DEFINE(double __hiloint2double(int high, int low), __longlong_as_double(cb_emu_join(high, low)))

CB_EMU_DEFINE(unsigned __umulhi(unsigned a, unsigned b), (unsigned long long)a *b >> 32)
CB_EMU_DEFINE(int __mulhi(int a, int b), (long long)a *b >> 32)
CB_EMU_DEFINE(unsigned long long __umul64hi(unsigned long long a, unsigned long long b),
              (unsigned __int128)a *b >> 64)
CB_EMU_DEFINE(long long __mul64hi(long long a, long long b), (__int128)a *b >> 64)
CB_EMU_DEFINE(int __popc(unsigned x), __builtin_popcount(x))
CB_EMU_DEFINE(int __popcll(unsigned long long x), __builtin_popcountll(x))
CB_EMU_DEFINE(int __clz(int x), x ? __builtin_clz(x) : 32)
CB_EMU_DEFINE(int __clzll(long long x), x ? __builtin_clzll(x) : 64)
CB_EMU_DEFINE(int __ffs(int x), __builtin_ffs(x))
CB_EMU_DEFINE(int __ffsll(long long x), __builtin_ffsll(x))
CB_EMU_DEFINE(unsigned __funnelshift_l(unsigned low, unsigned high, unsigned by),
              cb_emu_join(high, low) << by % 32 >> 32)
CB_EMU_DEFINE(unsigned __funnelshift_r(unsigned low, unsigned high, unsigned by),
              cb_emu_join(high, low) >> by % 32)
CB_EMU_DEFINE(unsigned __funnelshift_lc(unsigned low, unsigned high, unsigned by),
              by < 32 ? __funnelshift_l(low, high, by) : low)
CB_EMU_DEFINE(unsigned __funnelshift_rc(unsigned low, unsigned high, unsigned by),
              by < 32 ? __funnelshift_r(low, high, by) : high)

inline unsigned __brev(unsigned x)
{
    x = (x & 0x55555555) << 1 | (x >> 1 & 0x55555555);
    x = (x & 0x33333333) << 2 | (x >> 2 & 0x33333333);
    return __builtin_bswap32((x & 0x0f0f0f0f) << 4 | (x >> 4 & 0x0f0f0f0f));
}

CB_EMU_DEFINE(unsigned long long __brevll(unsigned long long x), cb_emu_join(__brev(x), __brev(x >> 32)))

inline unsigned __byte_perm(unsigned low, unsigned high, unsigned selector)
{
    unsigned result = 0;
    for (int i = 0; i < 4; i++)
        result |= (cb_emu_join(high, low) >> 8 * (selector >> 4 * i & 7) & 0xff) << 8 * i;
    return result;
}

// Of a number and a NaN, these give the number.
template <class A, class B> inline auto min(A a, B b) -> decltype(a + b)
{
    return a < b || b != b ? a : b;
}

template <class A, class B> inline auto max(A a, B b) -> decltype(a + b)
{
    return a > b || b != b ? a : b;
}

template <class T> inline T abs(T x)
{
    return x <= 0 ? 0 - x : x;
}

// ---- Floating point ----

#define CB_EMU_ROUNDED(name, operation)                                  \
    CB_EMU_DEFINE(float __f##name##_rn(float a, float b), a operation b) \
    CB_EMU_DEFINE(double __d##name##_rn(double a, double b), a operation b)
CB_EMU_ROUNDED(add, +)
CB_EMU_ROUNDED(sub, -)
CB_EMU_ROUNDED(mul, *)
CB_EMU_ROUNDED(div, /)

// The C library's function for both precisions, and C++'s overload for float.
#define CB_EMU_UNARY(name)           \
    extern "C" double name(double);  \
    extern "C" float name##f(float); \
    template <class T, class = decltype((T *)0 == (float *)0)> CB_EMU_DEFINE(float name(T x), name##f(x))
CB_EMU_UNARY(sqrt)
CB_EMU_UNARY(fabs)
CB_EMU_UNARY(floor)
CB_EMU_UNARY(ceil)
CB_EMU_UNARY(trunc)
CB_EMU_UNARY(rint)
CB_EMU_UNARY(round)
CB_EMU_UNARY(sin)
CB_EMU_UNARY(cos)
CB_EMU_UNARY(tan)
CB_EMU_UNARY(exp)
CB_EMU_UNARY(exp2)
CB_EMU_UNARY(log)
CB_EMU_UNARY(log2)
CB_EMU_UNARY(log10)

#define CB_EMU_BINARY(name)                 \
    extern "C" double name(double, double); \
    extern "C" float name##f(float, float);
CB_EMU_BINARY(fmin)
CB_EMU_BINARY(fmax)
CB_EMU_BINARY(fmod)
CB_EMU_BINARY(pow)
CB_EMU_BINARY(atan2)
CB_EMU_BINARY(hypot)
CB_EMU_BINARY(copysign)

extern "C" {
double fma(double, double, double);
float fmaf(float, float, float);
double ldexp(double, int);
float ldexpf(float, int);
void sincos(double, double *, double *);
void sincosf(float, float *, float *);
void *memcpy(void *, const void *, size_t);
void *memset(void *, int, size_t);
}

CB_EMU_DEFINE(float fma(float a, float b, float c), fmaf(a, b, c))
CB_EMU_DEFINE(float rsqrtf(float x), 1 / sqrt((double)x))
CB_EMU_DEFINE(double rsqrt(double x), 1 / sqrt(x))
CB_EMU_DEFINE(float __frcp_rn(float x), 1 / x)
CB_EMU_DEFINE(float __double2float_rn(double x), x)
CB_EMU_DEFINE(float __int2float_rn(int x), x)
CB_EMU_DEFINE(float __uint2float_rn(unsigned x), x)
CB_EMU_DEFINE(int __float2int_rn(float x), rintf(x))
CB_EMU_DEFINE(long long __double2ll_rn(double x), rint(x))
#define __fmaf_rn fmaf
#define __fma_rn(a, b, c) fma((double)(a), (double)(b), (double)(c))
#define __fsqrt_rn sqrtf
#define __fdividef __fdiv_rn
#define __sinf sinf
#define __cosf cosf
#define __sincosf sincosf
#define __expf expf
#define __logf logf
#define isnan __builtin_isnan
#define isinf __builtin_isinf
#define isfinite __builtin_isfinite

// sin(pi x + quarters pi / 2). The reduction is exact, so multiples of one half give exact results.
inline double cb_emu_sinpi(double x, int quarters)
{
    const double turn = fmod(x, 2.0), nearest = rint(2 * turn);
    const long double angle = (turn - nearest / 2) * 3.14159265358979323846264338327950288L;
    quarters += (int)nearest;
    const double value = quarters & 1 ? __builtin_cosl(angle) : __builtin_sinl(angle);
    return quarters & 2 ? 0 - value : value;
}

CB_EMU_DEFINE(double sinpi(double x), cb_emu_sinpi(x, 0))
CB_EMU_DEFINE(double cospi(double x), cb_emu_sinpi(x, 1))
CB_EMU_DEFINE(float sinpif(float x), sinpi(x))
CB_EMU_DEFINE(float cospif(float x), cospi(x))
CB_EMU_DEFINE(void sincospi(double x, double *s, double *c), (void)(*s = sinpi(x), *c = cospi(x)))
CB_EMU_DEFINE(void sincospif(float x, float *s, float *c), (void)(*s = sinpi(x), *c = cospi(x)))

// ---- Half precision, as cvt.f32.f16 and cvt.rn.f16.f32 ----

inline float cb_emu_half_to_float(unsigned short half)
{
    const unsigned sign = (half & 0x8000u) << 16, shifted = (half & 0x7fffu) << 13;
    if ((half & 0x7c00) == 0x7c00)
        return __uint_as_float(sign | 0x7f800000 | shifted);
    return __uint_as_float(sign | __float_as_uint(__uint_as_float(shifted) * 0x1p112f));
}

inline unsigned short cb_emu_float_to_half(float x)
{
    const unsigned sign = __float_as_uint(x) >> 16 & 0x8000, bits = __float_as_uint(x) & 0x7fffffff;
    if (x != x)
        return 0x7fff;
    if (fabsf(x) >= 65520.0f)
        return sign | 0x7c00;
    if (fabsf(x) < 0x1p-14f)
        return sign | (unsigned)rintf(fabsf(x) * 0x1p24f);
    return sign | (bits - (112u << 23) + 0xfff + (bits >> 13 & 1)) >> 13;
}
