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

// The panel from query `first` on. Strips never straddle a group, unless they are made of whole groups.
SplitPoints queries_from(SplitPoints panel, size_t first, size_t n_columns) {
  const size_t offset = query_offset(first, n_columns);
  return {panel.high + offset, panel.low + offset, panel.half_norms + first};
}

SplitPoints references_from(SplitPoints references, size_t first, size_t n_columns) {
  return {references.high + first * n_columns, references.low + first * n_columns,
          references.half_norms + first};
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
  add_terms(tile, height, sums, [](Floats value) { return sqrt(value); });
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

const PairwiseLoops pairwise_loops = {fill_tile, add_exponentials, add_roots, multiply_ramps, keep_smallest};

}  // namespace bird::BIRD_ISA
