#include "simd/pairwise.hpp"

#include "simd/vector.hpp"

#define BIRD_UNROLL _Pragma("GCC unroll 16")

namespace bird::BIRD_ISA {
namespace {

using std::size_t;

// A strip holds kStripHeight x kVectors sums: 24 of 32 registers, or 12 of 16.
#if defined(__AVX512F__) || defined(__aarch64__)
constexpr size_t kVectors = 4;
#else
constexpr size_t kVectors = 2;
#endif
constexpr size_t kStripWidth = kVectors * kLanes;

// The product form errs by a few roundings of the norms. Below this share of the query's norm, that would
// exceed about 1e-5 of the result.
constexpr float kNear = 1.0f / 32;

// With so few columns, most rows of a strip have a near pair.
constexpr size_t kMaxColumnsByDifference = 2;

size_t query_offset(size_t query, size_t n_columns) {
  return query / kGroupWidth * kGroupWidth * n_columns + query % kGroupWidth;
}

// The panel from query `first` on. Strips never straddle a group, unless they are made of whole groups.
SplitPoints queries_from(SplitPoints panel, size_t first, size_t n_columns) {
  const size_t offset = query_offset(first, n_columns);
  return {panel.high + offset, panel.low + offset, panel.half_norms + first};
}

double largest_magnitude(const double* values, size_t n_values) {
  std::int64_t largest = 0;  // without their signs, doubles order as their bits do, with NaN last
  for (size_t i = 0; i < n_values; ++i) {
    const std::int64_t bits = __builtin_bit_cast(std::int64_t, values[i]) & INT64_MAX;
    largest = bits > largest ? bits : largest;
  }
  return __builtin_bit_cast(double, largest);
}

void split(double value, float& high, float& low) {
  // Rounding by a mask, unlike a conversion there and back, is nothing that an optimiser may drop.
  constexpr std::int64_t kLastFloatBit = std::int64_t{1} << 29;
  const double rounded = __builtin_bit_cast(
      double, (__builtin_bit_cast(std::int64_t, value) + kLastFloatBit / 2) & -kLastFloatBit);
  high = static_cast<float>(rounded);
  low = static_cast<float>(value - rounded);
}

void split_references(const double* rows, size_t n_rows, Frame frame, SplitPoints out) {
  const size_t d = frame.n_columns;
  for (size_t i = 0; i < n_rows; ++i) {
    float* __restrict high = out.high + i * d;
    float* __restrict low = out.low + i * d;
    for (size_t c = 0; c < d; ++c) split((rows[i * d + c] - frame.centre[c]) * frame.scale, high[c], low[c]);
  }
  for (size_t i = 0; i < n_rows; ++i) {
    const float* high = out.high + i * d;
    double norm = 0;
#pragma omp simd reduction(+ : norm) simdlen(4)
    for (size_t c = 0; c < d; ++c) norm += static_cast<double>(high[c]) * high[c];
    out.half_norms[i] = static_cast<float>(norm / 2);
  }
}

void split_queries(const double* rows, size_t n_rows, Frame frame, SplitPoints out) {
  const size_t d = frame.n_columns;
  for (size_t first = 0; first < kPanelWidth; first += kGroupWidth) {
    const SplitPoints group = queries_from(out, first, d);
    const double* points[kGroupWidth];
    for (size_t q = 0; q < kGroupWidth; ++q)
      points[q] = rows + (first + q < n_rows ? first + q : n_rows - 1) * d;
    double norms[kGroupWidth] = {};
    for (size_t c = 0; c < d; ++c) {
#pragma omp simd
      for (size_t q = 0; q < kGroupWidth; ++q) {
        const double value = (points[q][c] - frame.centre[c]) * frame.scale;
        split(value, group.high[c * kGroupWidth + q], group.low[c * kGroupWidth + q]);
        norms[q] += value * value;
      }
    }
    for (size_t q = 0; q < kGroupWidth; ++q) group.half_norms[q] = static_cast<float>(norms[q] / 2);
  }
}

// One row of a strip, free of cancellation: equal points give exactly zero.
void row_by_difference(SplitPoints queries, SplitPoints reference, size_t n_columns, float* out) {
  Floats squares[kVectors] = {};
  for (size_t c = 0; c < n_columns; ++c) {
    BIRD_UNROLL
    for (size_t v = 0; v < kVectors; ++v) {
      const size_t at = query_offset(v * kLanes, n_columns) + c * kGroupWidth;
      const Floats difference =
          (load(queries.high + at) - reference.high[c]) + (load(queries.low + at) - reference.low[c]);
      squares[v] += difference * difference;
    }
  }
  BIRD_UNROLL
  for (size_t v = 0; v < kVectors; ++v) store(out + v * kLanes, squares[v] * 0.5f);
}

// Whether any of kVectors values is near for its query.
bool any_near(const Floats* values, const float* half_norms) {
  Floats margin = values[0] - kNear * load(half_norms);
  BIRD_UNROLL
  for (size_t v = 1; v < kVectors; ++v)
    margin = min(margin, values[v] - kNear * load(half_norms + v * kLanes));
  return any_less(margin, Floats{});
}

// A strip as |q|^2 / 2 + |r|^2 / 2 - q.r. Returns whether it holds a near pair.
bool strip_by_product(SplitPoints queries, SplitPoints references, size_t n_columns, float* out) {
  Floats sums[kStripHeight][kVectors];
  BIRD_UNROLL
  for (size_t r = 0; r < kStripHeight; ++r) {
    BIRD_UNROLL
    for (size_t v = 0; v < kVectors; ++v) {
      sums[r][v] = load(queries.half_norms + v * kLanes) + references.half_norms[r];
    }
  }
  size_t c = 0;
  do {
    Floats query[kVectors];
    BIRD_UNROLL
    for (size_t v = 0; v < kVectors; ++v) {
      query[v] = load(queries.high + query_offset(v * kLanes, n_columns) + c * kGroupWidth);
    }
    BIRD_UNROLL
    for (size_t r = 0; r < kStripHeight; ++r) {
      const Floats reference = splat(references.high[r * n_columns + c]);
      BIRD_UNROLL
      for (size_t v = 0; v < kVectors; ++v) sums[r][v] -= query[v] * reference;
    }
  } while (++c < n_columns);
  BIRD_UNROLL
  for (size_t r = 0; r < kStripHeight; ++r) {
    BIRD_UNROLL
    for (size_t v = 0; v < kVectors; ++v) {
      store(out + r * kPanelWidth + v * kLanes, sums[r][v]);
      sums[0][v] = min(sums[0][v], sums[r][v]);
    }
  }
  return any_near(sums[0], queries.half_norms);
}

void redo_near_rows(SplitPoints queries, SplitPoints references, size_t n_columns, float* out) {
  for (size_t r = 0; r < kStripHeight; ++r, out += kPanelWidth) {
    Floats row[kVectors];
    BIRD_UNROLL
    for (size_t v = 0; v < kVectors; ++v) row[v] = load(out + v * kLanes);
    if (any_near(row, queries.half_norms)) {
      row_by_difference(queries, references_from(references, r, n_columns), n_columns, out);
    }
  }
}

void fill_tile(SplitPoints panel, SplitPoints references, size_t n_columns, size_t height, float* tile) {
  const bool by_difference = n_columns <= kMaxColumnsByDifference;
  for (size_t first = 0; first < kPanelWidth; first += kStripWidth) {
    const SplitPoints queries = queries_from(panel, first, n_columns);
    for (size_t r = 0; r < height; r += by_difference ? 1 : kStripHeight) {
      const SplitPoints strip = references_from(references, r, n_columns);
      float* out = tile + r * kPanelWidth + first;
      if (by_difference) {
        row_by_difference(queries, strip, n_columns, out);
      } else if (strip_by_product(queries, strip, n_columns, out)) {
        redo_near_rows(queries, strip, n_columns, out);
      }
    }
  }
}

// Folds each column of a tile from `start`, four registers at a time to hide the latency of `step`.
template <class Step>
void fold_columns(const float* tile, size_t height, float start, float* results, Step step) {
  for (size_t first = 0; first < kPanelWidth; first += 4 * kLanes) {
    Floats folded[4] = {splat(start), splat(start), splat(start), splat(start)};
    for (size_t r = 0; r < height; ++r) {
      BIRD_UNROLL
      for (size_t v = 0; v < 4; ++v) {
        folded[v] = step(folded[v], load(tile + r * kPanelWidth + first + v * kLanes));
      }
    }
    BIRD_UNROLL
    for (size_t v = 0; v < 4; ++v) store(results + first + v * kLanes, folded[v]);
  }
}

template <class Term>
void add_terms(const float* tile, size_t height, double* sums, Term term) {
  alignas(64) float partial[kPanelWidth];
  fold_columns(tile, height, 0, partial, [&](Floats total, Floats value) { return total + term(value); });
  for (size_t q = 0; q < kPanelWidth; ++q) sums[q] += partial[q];
}

void add_exponentials(const float* tile, size_t height, float rate, double* sums) {
  add_terms(tile, height, sums, [rate](Floats value) { return exp2(value * rate); });
}

void add_roots(const float* tile, size_t height, double* sums) {
  add_terms(tile, height, sums, [](Floats value) { return quick_sqrt(value); });
}

void multiply_ramps(const float* tile, size_t height, float rate, float* products) {
  constexpr float kNegligible = 1e-18f;  // keeps products clear of the slow subnormal range
  alignas(64) float partial[kPanelWidth];
  fold_columns(tile, height, 1, partial, [rate](Floats product, Floats value) {
    return max(product * min(value * rate, splat(1)), splat(kNegligible));
  });
  for (size_t q = 0; q < kPanelWidth; q += kLanes) {
    store(products + q, max(load(products + q) * load(partial + q), splat(kNegligible)));
  }
}

void keep_smallest(const float* tile, size_t height, size_t k, float* smallest) {
  for (size_t first = 0; first < kPanelWidth; first += kLanes) {
    // Few rows improve on the k-th value, and no branch predictor knows which: list them without branching.
    const Floats bound = load(smallest + (k - 1) * kPanelWidth + first);
    const float* candidates[kTileHeight];
    size_t n_candidates = 0;
    for (size_t r = 0; r < height; ++r) {
      const float* values = tile + r * kPanelWidth + first;
      candidates[n_candidates] = values;
      n_candidates += any_less(load(values), bound);
    }
    for (size_t i = 0; i < n_candidates; ++i) {
      Floats carried = load(candidates[i]);
      for (size_t rank = 0; rank < k; ++rank) {
        float* slot = smallest + rank * kPanelWidth + first;
        const Floats kept = load(slot);
        store(slot, min(kept, carried));
        carried = max(kept, carried);
      }
    }
  }
}

}  // namespace

const PairwiseLoops pairwise_loops = {largest_magnitude, split_references, split_queries,  fill_tile,
                                      add_exponentials,  add_roots,        multiply_ramps, keep_smallest};

}  // namespace bird::BIRD_ISA
