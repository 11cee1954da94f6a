#include "simd/trees.hpp"

#include "simd/vector.hpp"

namespace bird::BIRD_ISA {
namespace {

constexpr int kWidth = 4 * kLanes, kVectors = kBlock / kWidth;
using Bytes = std::uint8_t __attribute__((vector_size(kWidth), may_alias));

#if defined(__AVX2__)
// The first values of a tree in one register, from which a shuffle looks them up.
Floats first_values(const float* values, int n_leaves) {
  if (n_leaves >= kLanes) return load(values);
#if defined(__AVX512F__)
  return _mm512_maskz_loadu_ps(static_cast<__mmask16>((1 << n_leaves) - 1), values);
#else
  const Ints lane = {0, 1, 2, 3, 4, 5, 6, 7};
  return _mm256_maskload_ps(values, (__m256i)(lane < n_leaves));
#endif
}
#endif

void add_leaves(const float* values, int n_leaves, const Bins& leaves, Lanes& sums) {
#if defined(__AVX2__)
  if (n_leaves < kLanes || n_leaves % kLanes == 0) {
    const Floats firsts = first_values(values, n_leaves);
    for (int row = 0; row < kBlock; row += kLanes) {
      Ints leaf;
      for (int i = 0; i < kLanes; ++i) leaf[i] = leaves.at[row + i];
      Floats value = __builtin_shuffle(firsts, leaf);
      for (int first = kLanes; first < n_leaves; first += kLanes) {
        value = leaf >= first ? __builtin_shuffle(load(values + first), leaf) : value;
      }
      store(sums.at + row, load(sums.at + row) + value);
    }
    return;
  }
#endif
  static_cast<void>(n_leaves);
  for (int row = 0; row < kBlock; ++row) sums.at[row] += values[leaves.at[row]];
}

void add_trees(const Split* splits, const float* values, int n_trees, int n_leaves, const Bins* features,
               Lanes& sums) {
  for (int tree = 0; tree < n_trees; ++tree, values += n_leaves) {
    Bytes leaves[kVectors] = {}, next = {};
    for (int k = 1; k < n_leaves; ++k, ++splits) {
      const Bytes* bins = reinterpret_cast<const Bytes*>(features[splits->feature].at);
      const auto leaf = static_cast<std::uint8_t>(splits->leaf), low = static_cast<std::uint8_t>(splits->low);
      const auto width = static_cast<std::uint8_t>(splits->high - splits->low);
      next += 1;
#pragma GCC unroll 4
      for (int v = 0; v < kVectors; ++v) {
        const Bytes moved = bins[v] - low <= width ? next : leaves[v];
        leaves[v] = leaves[v] == leaf ? moved : leaves[v];
      }
    }
    Bins found;
    __builtin_memcpy(found.at, leaves, sizeof found);
    add_leaves(values, n_leaves, found, sums);
  }
}

}  // namespace

const TreeLoops tree_loops = {add_trees};

}  // namespace bird::BIRD_ISA
