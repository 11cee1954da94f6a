#pragma once

// One register of floats, in the compiler's portable vector syntax.
//
// Files in this folder are compiled once for each instruction set. All their code stays in namespace
// bird::BIRD_ISA and uses no standard template, or the linker could hand a wide copy to baseline code.

#include <cstddef>
#include <cstdint>

#if defined(__x86_64__)
#include <immintrin.h>
#endif

namespace bird::BIRD_ISA {

#if defined(__AVX512F__)
constexpr int kLanes = 16;
#elif defined(__AVX2__)
constexpr int kLanes = 8;
#else
constexpr int kLanes = 4;
#endif

using Floats = float __attribute__((vector_size(4 * kLanes)));
using Ints = std::int32_t __attribute__((vector_size(4 * kLanes)));

inline Floats splat(float x) { return x - Floats{}; }

inline Floats load(const float* from) {
  Floats x;
  __builtin_memcpy(&x, from, sizeof x);
  return x;
}

inline void store(float* to, Floats x) { __builtin_memcpy(to, &x, sizeof x); }
inline Floats min(Floats a, Floats b) { return a < b ? a : b; }
inline Floats max(Floats a, Floats b) { return a > b ? a : b; }

// Whether a < b in any lane.
inline bool any_less(Floats a, Floats b) {
#if defined(__AVX512F__)
  return _mm512_cmp_ps_mask(a, b, _CMP_LT_OQ) != 0;
#elif defined(__AVX2__)
  return _mm256_movemask_ps((Floats)(a < b)) != 0;
#elif defined(__x86_64__)
  return _mm_movemask_ps((Floats)(a < b)) != 0;
#else
  const Ints less = a < b;
  return (less[0] | less[1] | less[2] | less[3]) != 0;
#endif
}

inline Floats sqrt(Floats x) {
  for (int i = 0; i < kLanes; ++i) x[i] = __builtin_sqrtf(x[i]);
  return x;
}

// The square root of finite x within 3e-7 relative, by one Newton step where that beats the divider.
inline Floats quick_sqrt(Floats x) {
#if defined(__AVX2__)
  const Floats positive = x + 1e-37f;
#if defined(__AVX512F__)
  const Floats inverse = _mm512_maskz_rsqrt14_ps(0xffff, positive);
#else
  const Floats inverse = _mm256_rsqrt_ps(positive);
#endif
  const Floats root = x * inverse;
  return root * (1.5f - root * inverse * 0.5f);
#else
  return sqrt(x);
#endif
}

inline float sum(Floats x) {
  float total = 0;
  for (int i = 0; i < kLanes; ++i) total += x[i];
  return total;
}

// 2^x for x up to 126, within 3e-7 relative. Below -126 it gives 2^-126.
inline Floats exp2(Floats x) {
  constexpr float kRound = 12582912.0f;  // adding 1.5 * 2^23 leaves the nearest integer in the low bits
  x = max(x, splat(-126.0f));
  const Floats shifted = x + kRound;
  const Floats f = x - (shifted - kRound);
  Floats p = f * 1.3400432e-3f + 9.6760367e-3f;
  p = p * f + 5.5503272e-2f;
  p = p * f + 2.4022107e-1f;
  p = p * f + 6.9314719e-1f;
  p = p * f + 1.00000007f;
  return (Floats)((Ints)p + ((Ints)shifted << 23));
}

inline Floats exp(Floats x) { return exp2(min(x * 1.44269504f, splat(126.0f))); }

// The natural logarithm of positive, normal numbers.
inline Floats log(Floats x) {
  const Ints exponent = ((Ints)x - 0x3f3504f3) >> 23;  // leaves a mantissa in [sqrt(1/2), sqrt(2))
  const Floats m = (Floats)((Ints)x - (exponent << 23));
  const Floats s = (m - 1.0f) / (m + 1.0f), s2 = s * s;
  const Floats series = ((s2 * (2.0f / 7) + 2.0f / 5) * s2 + 2.0f / 3) * s2 + 2.0f;
  return __builtin_convertvector(exponent, Floats) * 0.69314718f + s * series;
}

}  // namespace bird::BIRD_ISA
