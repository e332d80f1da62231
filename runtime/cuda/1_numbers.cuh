// Numbers: the types of the inputs, and the operators that formulas are written in.

#define MXM_FN __device__ __forceinline__
#define MXM_CALL __device__ __noinline__
#define kInf __longlong_as_double(0x7ff0000000000000LL)
#define kNaN __longlong_as_double(0x7ff8000000000000LL)

namespace mxm {

typedef long long Int64;
typedef unsigned long long Key;

template <int kNumber>
struct Index {
  static constexpr int kValue = kNumber;
};

template <bool>
struct Flag {};

// `repeat(Index<n>(), visit)` visits Index<0> to Index<n - 1>. Arrays that are indexed by such
// constants alone stay in registers.
template <class Visit>
MXM_FN void repeat(Index<0>, const Visit&) {}
template <int kCount, class Visit>
MXM_FN void repeat(Index<kCount>, const Visit& visit) {
  repeat(Index<kCount - 1>(), visit);
  visit(Index<kCount - 1>());
}

struct Absent { char unused; };
struct Float16 { unsigned short bits; };
struct BFloat16 { unsigned short bits; };

// By the type flags of mxmetrics.h, and -1 for an input that is not there.
template <int> struct Element { typedef Absent Type; };
template <> struct Element<0> { typedef float Type; };
template <> struct Element<1> { typedef double Type; };
template <> struct Element<2> { typedef Float16 Type; };
template <> struct Element<3> { typedef unsigned char Type; };
template <> struct Element<4> { typedef int Type; };
template <> struct Element<5> { typedef signed char Type; };
template <> struct Element<6> { typedef Int64 Type; };
template <> struct Element<7> { typedef unsigned char Type; };
template <> struct Element<8> { typedef short Type; };
template <> struct Element<12> { typedef BFloat16 Type; };

// A float where that loses nothing, as most cards compare doubles 32 times slower or worse.
MXM_FN float widen(Absent) { return 0; }
MXM_FN float widen(float x) { return x; }
MXM_FN float widen(unsigned char x) { return x; }
MXM_FN float widen(signed char x) { return x; }
MXM_FN float widen(short x) { return x; }
MXM_FN float widen(BFloat16 x) { return __uint_as_float(unsigned(x.bits) << 16); }
MXM_FN double widen(double x) { return x; }
MXM_FN double widen(int x) { return x; }
MXM_FN double widen(Int64 x) { return double(x); }
MXM_FN float widen(Float16 x) {
#ifdef __CUDA_ARCH__
  float wide;
  asm("cvt.f32.f16 %0, %1;" : "=f"(wide) : "h"(x.bits));
  return wide;
#else
  return __half2float(x.bits);
#endif
}

// The same, but a float for the integers too, which is exact if it `fits`.
template <class E>
MXM_FN auto narrow(E x) { return widen(x); }
MXM_FN float narrow(int x) { return float(x); }
MXM_FN float narrow(Int64 x) { return float(int(x)); }
constexpr int kMostWhole = 1 << 24;
template <class E>
MXM_FN bool fits(E) { return true; }
MXM_FN bool fits(Int64 x) { return x >= -kMostWhole && x <= kMostWhole; }
MXM_FN bool fits(int x) { return x >= -kMostWhole && x <= kMostWhole; }

// Comparisons with a bound that a float may not hold. What is asked of the bound alone is asked
// once, outside any loop.
template <class Number>
MXM_FN bool is_below(Number x, double bound) {
  const Number near = Number(bound);
  return (x < near) | ((x == near) & (near < bound));
}
template <class Number>
MXM_FN bool is_above(Number x, double bound) { return is_below(-x, -bound); }
template <class Number>
MXM_FN bool is_at(Number x, double bound) {
  return (x == Number(bound)) & (Number(bound) == bound);
}

MXM_FN double abs(double x) { return fabs(x); }
MXM_FN double square(double x) { return x * x; }
MXM_FN double product(double a, double b) { return a * b; }
MXM_FN double product(double x) { return x * x; }
MXM_FN double one() { return 1; }
MXM_FN bool any(bool x) { return x; }
MXM_FN double indicator(bool x) { return x ? 1.0 : 0.0; }
MXM_FN double log_once(double x) { return log(x); }
MXM_FN double where(bool condition, double a, double b) { return condition ? a : b; }
// Unlike fmax and fmin, these keep a NaN.
MXM_FN double maximum(double a, double b) { return a > b || a != a ? a : b; }
MXM_FN double minimum(double a, double b) { return a < b || a != a ? a : b; }
MXM_FN double cell_index(double x, double size) { return fmin(fmax(floor(x), 0.0), size - 1); }

// x^y for a finite x above 0 if it can be worked out with no rounding, and otherwise NaN.
MXM_FN double exact_power(double x, double y) {
  int exponent;
  if (frexp(x, &exponent) == 0.5) {
    const double twos = (exponent - 1) * y;
    const bool whole = floor(twos) == twos && fma(exponent - 1.0, y, -twos) == 0;
    return whole && fabs(twos) <= 1074 ? ldexp(1.0, int(twos)) : kNaN;
  }
  // Any other x has an odd factor, of which a double holds no inverse and less than a 34th power.
  for (; y > 0 && floor(y) != y; y *= 2) {
    const double root = sqrt(x);
    if (fma(root, root, -x) != 0) return kNaN;
    x = root;
  }
  if (!(y > 0 && y < 34)) return kNaN;
  double result = x;
  for (; y > 1; --y) {
    const double product = result * x;
    if (fma(result, x, -product) != 0) return kNaN;
    result = product;
  }
  return result;
}

// CUDA's pow has C's special cases, but may miss even an exact result by two in the last place.
MXM_CALL double power_of_any(double x, double y) {
  const double near = pow(x, y);
  if (near != near || x == 0 || !(fabs(x) < kInf)) return near;
  const double exact = exact_power(fabs(x), y);
  return exact == exact ? copysign(exact, near) : near;
}
MXM_FN double power(double x, double y) {
  return y == 2 ? x * x : y == 1 ? x : y == 0.5 && x > 0 ? sqrt(x) : power_of_any(x, y);
}

constexpr double kLeastStep = 1.0 / (1 << 20);
template <class E>
MXM_FN double step_of(const E*) { return kLeastStep; }
MXM_FN double step_of(const Float16*) { return 1.0 / (1 << 10); }
MXM_FN double step_of(const BFloat16*) { return 1.0 / (1 << 7); }

// The values that an input may hold.
struct Domain {
  double low, high;
  bool low_open, whole;

  // False for NaN, which is no fault in a prediction.
  template <class Number>
  MXM_FN bool excludes(Number x) const {
    return (low > -kInf && (is_below(x, low) | (low_open & is_at(x, low)))) |
           (high < kInf && is_above(x, high)) | (whole && floor(x) < x);
  }
  // A probability may be one `step` of its type outside, and then counts as 0 or 1.
  MXM_FN bool has_slack() const { return low == 0 && high == 1 + kLeastStep; }
  MXM_FN Domain widened(double step) const {
    return has_slack() ? Domain{-step, 1 + step, false, false} : *this;
  }
  template <class Number>
  MXM_FN Number clamped(Number x) const {
    return !has_slack() ? x : x < 0 ? 0 : is_above(x, high) ? 1 : x;
  }
  template <class Number>
  MXM_FN bool holds(Number x) const { return (fabs(x) < Number(kInf)) & !excludes(x); }
};

}  // namespace mxm
