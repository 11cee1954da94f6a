#pragma once

#include <cstddef>
#include <cstdint>
#include <utility>
#include <vector>

namespace bird {

// SplitMix64. The standard distributions differ between libraries, which would change a saved model's rows.
class Random {
 public:
  // Streams of one seed are independent: give each tree or block of rows its own.
  explicit Random(std::uint64_t seed, std::uint64_t stream = 0) : state_(mix(mix(seed) ^ mix(~stream))) {}

  std::uint64_t bits() { return mix(state_ += 0x9e3779b97f4a7c15); }

  // In the open interval (0, 1).
  double uniform() { return (static_cast<double>(static_cast<std::int64_t>(bits() >> 12)) + 0.5) * 0x1p-52; }

  // In [0, n), for n below 2^32.
  std::size_t below(std::size_t n) { return ((bits() >> 32) * n) >> 32; }

  template <class T>
  void shuffle(std::vector<T>& items) {
    for (std::size_t i = items.size(); i > 1; --i) std::swap(items[i - 1], items[below(i)]);
  }

 private:
  static std::uint64_t mix(std::uint64_t x) {
    x = (x ^ (x >> 30)) * 0xbf58476d1ce4e5b9;
    x = (x ^ (x >> 27)) * 0x94d049bb133111eb;
    return x ^ (x >> 31);
  }

  std::uint64_t state_;
};

}  // namespace bird
