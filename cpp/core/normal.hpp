#pragma once

#include <algorithm>
#include <cmath>
#include <numbers>

namespace bird {

inline double normal_cdf(double z) { return 0.5 * std::erfc(-z / std::numbers::sqrt2); }

// The inverse of `normal_cdf` to about seven digits, by Giles's approximation of the inverse error function.
inline double normal_quantile(double p) {
  p = std::clamp(p, 1e-7, 1 - 1e-7);
  constexpr double kCentre[] = {2.81022636e-08,  3.43273939e-07, -3.5233877e-06,
                                -4.39150654e-06, 0.00021858087,  -0.00125372503,
                                -0.00417768164,  0.246640727,    1.50140941};
  constexpr double kTail[] = {-0.000200214257, 0.000100950558, 0.00134934322, -0.00367342844, 0.00573950773,
                              -0.0076224613,   0.00943887047,  1.00167406,    2.83297682};
  const double w = -std::log(4 * p * (1 - p)), x = w < 5 ? w - 2.5 : std::sqrt(w) - 3;
  double series = 0;
  for (const double factor : w < 5 ? kCentre : kTail) series = series * x + factor;
  return std::numbers::sqrt2 * series * (2 * p - 1);
}

}  // namespace bird
