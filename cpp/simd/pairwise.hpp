#pragma once

// The inner loops of the pairwise engine; core/pairwise_tiles.hpp has the design.

#include <cstddef>

#include "core/dispatch.hpp"

namespace bird {

constexpr std::size_t kPanelWidth = 64;  // queries in a panel, and floats in a row of a tile
constexpr std::size_t kGroupWidth = 16;  // queries whose coordinates are interleaved: one cache line
constexpr std::size_t kTileHeight = 48;  // references in a full tile
constexpr std::size_t kStripHeight = 6;  // references that stay in registers together

// Points whose coordinates are each the sum of two floats. References are row-major and padded to whole
// strips. The queries of a panel are laid out as [group][coordinate][query in the group].
struct SplitPoints {
  float* high;
  float* low;
  float* half_norms;  // |high|^2 / 2
};

// Static, so that each instruction set keeps its own copy.
static constexpr SplitPoints references_from(SplitPoints references, std::size_t first,
                                             std::size_t n_columns) {
  return {references.high + first * n_columns, references.low + first * n_columns,
          references.half_norms + first};
}

// Points are moved to (point - centre) * scale before they are split.
struct Frame {
  const double* centre;
  double scale;
  std::size_t n_columns;
};

// A tile is `height` rows of kPanelWidth values of |query - reference|^2 / 2. Each reduction folds it into
// one running result for each query.
struct PairwiseLoops {
  // NaN if any value is.
  double (*largest_magnitude)(const double* values, std::size_t n_values);
  void (*split_references)(const double* rows, std::size_t n_rows, Frame frame, SplitPoints out);
  // Fills a whole panel: the last row stands in for those that are missing.
  void (*split_queries)(const double* rows, std::size_t n_rows, Frame frame, SplitPoints out);
  void (*fill_tile)(SplitPoints panel, SplitPoints references, std::size_t n_columns, std::size_t height,
                    float* tile);
  // sums += 2^(rate * value)
  void (*add_exponentials)(const float* tile, std::size_t height, float rate, double* sums);
  // sums += sqrt(value)
  void (*add_roots)(const float* tile, std::size_t height, double* sums);
  // products *= min(1, rate * value)
  void (*multiply_ramps)(const float* tile, std::size_t height, float rate, float* products);
  // `smallest` is k rows of kPanelWidth, rising down each column.
  void (*keep_smallest)(const float* tile, std::size_t height, std::size_t k, float* smallest);
};

BIRD_DISPATCH(PairwiseLoops, pairwise_loops)

}  // namespace bird
