#pragma once

#include "core/dispatch.hpp"
#include "simd/block.hpp"

namespace bird {

// A tree is the list of its splits in the order they grew. All rows start in leaf 0, and split k moves those
// of `leaf` whose bin of `feature` lies in [low, high] to leaf k + 1. So a block of rows needs no branch.
struct Split {
  std::uint16_t leaf, feature, low, high;
};

// A histogram's bins come in groups of this many.
constexpr int kBinGroup = 16;

// The search for a leaf's split, feature by feature.
struct SplitSearch {
  float gradient, curvature;  // the leaf's sums
  float penalty;
  float score;  // to beat: gradient^2 / (curvature + penalty), summed over both sides
  std::uint16_t low, high;
};

struct TreeLoops {
  // Adds the trees' values to `sums`. Each tree has n_leaves values and n_leaves - 1 splits.
  void (*add_trees)(const Split* splits, const float* values, int n_trees, int n_leaves, const Bins* features,
                    Lanes& sums);

  // Tries each threshold, and each single bin against the rest, and returns whether one beat the score.
  // `histogram` holds a gradient and a curvature for each bin.
  bool (*improve_split)(const float* histogram, int n_bins, SplitSearch& search);
};

BIRD_DISPATCH(TreeLoops, tree_loops)

}  // namespace bird
