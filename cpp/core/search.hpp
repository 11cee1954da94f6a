#pragma once

#include <cstddef>

namespace bird {

// How many leading items satisfy `before`. Unlike std::partition_point it takes no branch that depends on the
// data, which makes it several times faster on random queries.
template <class T, class Before>
std::size_t count_leading(const T* items, std::size_t n, Before before) {
  if (n == 0) return 0;
  std::size_t first = 0;
  while (n > 1) {
    const std::size_t half = n / 2;
    first += half * static_cast<std::size_t>(before(items[first + half - 1]));
    n -= half;
  }
  return first + static_cast<std::size_t>(before(items[first]));
}

// The index at which a rising list of cumulative masses passes `mass`.
template <class T>
std::size_t pick(const T* cumulative, std::size_t n, double mass) {
  return count_leading(cumulative, n - 1, [mass](T total) { return total <= mass; });
}

}  // namespace bird
