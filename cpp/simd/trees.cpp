#include "simd/trees.hpp"

#include "simd/vector.hpp"

namespace bird::BIRD_ISA {
namespace {

constexpr int kWidth = 4 * kLanes, kVectors = kBlock / kWidth;
using Bytes = std::uint8_t __attribute__((vector_size(kWidth), may_alias));

Ints lane_numbers() {
  Ints lanes;
  for (int i = 0; i < kLanes; ++i) lanes[i] = i;
  return lanes;
}

#if defined(__AVX2__)
// The first values of a tree in one register, from which a shuffle looks them up.
Floats first_values(const float* values, int n_leaves) {
  if (n_leaves >= kLanes) return load(values);
#if defined(__AVX512F__)
  return _mm512_maskz_loadu_ps(static_cast<__mmask16>((1 << n_leaves) - 1), values);
#else
  return _mm256_maskload_ps(values, (__m256i)(lane_numbers() < n_leaves));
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

Floats running_sums(Floats x) {
  const Ints lane = lane_numbers();
#pragma GCC unroll 4
  for (int step = 1; step < kLanes; step *= 2)
    x += __builtin_shuffle(x, Floats{}, lane >= step ? lane - step : lane + kLanes);
  return x;
}

// Lane i holds the sums of the bins up to first + i, or of that bin alone.
bool improve_by_lanes(Floats gradient, Floats curvature, int first, bool alone, SplitSearch& search) {
  const Floats other = search.gradient - gradient, rest = search.curvature - curvature;
  const Floats inside = curvature + search.penalty, outside = max(rest, -rest) + search.penalty;
  const Floats numerator = gradient * gradient * outside + other * other * inside;
  if (!any_less(search.score * inside * outside, numerator)) return false;
  const Floats scores = numerator / (inside * outside);
  const float before = search.score;
  for (int i = 0; i < kLanes; ++i) {
    if (!(scores[i] > search.score)) continue;
    search.score = scores[i], search.high = static_cast<std::uint16_t>(first + i);
    search.low = alone ? search.high : 0;
  }
  return search.score > before;
}

bool improve_split(const float* histogram, int n_bins, SplitSearch& search) {
  const Ints even = 2 * lane_numbers();
  Floats gradients_below = {}, curvatures_below = {};
  bool improved = false;
  for (int first = 0; first < n_bins; first += kLanes) {
    const Floats a = load(histogram + 2 * first), b = load(histogram + 2 * first + kLanes);
    const Floats gradients = __builtin_shuffle(a, b, even), curvatures = __builtin_shuffle(a, b, even + 1);
    gradients_below = gradients_below[kLanes - 1] + running_sums(gradients);
    curvatures_below = curvatures_below[kLanes - 1] + running_sums(curvatures);
    improved |= improve_by_lanes(gradients_below, curvatures_below, first, false, search);
    improved |= improve_by_lanes(gradients, curvatures, first, true, search);
  }
  return improved;
}

}  // namespace

const TreeLoops tree_loops = {add_trees, improve_split};

}  // namespace bird::BIRD_ISA
