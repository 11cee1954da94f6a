#pragma once

// A chain draws a row column by column. A column's link is its distribution given the columns before it:
//
// 1. A small network proposes a density over the column's scores. Its parts are centred on a linear
//    prediction, on formulas of earlier columns (anchors), and on the column's point masses.
// 2. The scores are cut into bins, which form a balanced binary tree. Boosted trees correct the density's
//    odds of going right at each node.
// 3. Inside the bin, the score comes from the density.

#include <cstdint>
#include <vector>

#include "core/axis.hpp"
#include "core/trees/trees.hpp"
#include "simd/network.hpp"

namespace bird {

// constant + sum of factor * column, or constant * product of column ^ (the factor's sign).
struct Anchor {
  bool is_product;
  double constant;
  std::vector<std::int32_t> columns;
  std::vector<double> factors;
};

// Slot 0 of the features is the constant 1. The links' slots follow, each link's in this order: the linear
// prediction and the anchors' scores, which it reads itself; then, for later links, the column's score, its
// standardised value, its surprise (score minus prediction), flags for each anchor hit and each point mass,
// and its tents.
struct Link {
  int column;
  std::vector<std::int32_t> inputs;  // slots; the last are its own predictions, and the constant
  std::vector<float> linear;         // a factor an input
  std::vector<Anchor> anchors;       // the first n_exact also carry a point mass
  int n_exact;
  std::vector<std::int32_t> centres;  // a bump: 0 for the linear prediction, or 1 + its anchor
  std::vector<float> scales;          // a bump
  std::vector<float> points;          // the scores of point masses; the first n_flags are flagged
  int n_flags;
  int n_tents;
  double value_centre, value_scale;
  float surprise_scale;
  int n_hidden;
  std::vector<float> parameters;
  std::vector<float> edges;           // of the bins
  std::vector<std::int32_t> context;  // the columns that the trees see, after kNodeFeatures of the node
  Trees trees;

  int first_slot = 0;  // set by the chain

  int n_bumps() const { return static_cast<int>(scales.size()); }
  int n_parts() const { return n_bumps() + n_exact + static_cast<int>(points.size()); }
  int n_bins() const { return static_cast<int>(edges.size()) - 1; }
  int score_slot() const { return first_slot + 1 + static_cast<int>(anchors.size()); }
  int end_slot() const { return score_slot() + 3 + n_exact + n_flags + n_tents; }

  NetworkShape shape() const {
    return {static_cast<int>(inputs.size()), n_hidden, (n_parts() + 2 * n_bumps() + 15) / 16 * 16};
  }

  std::size_t n_parameters() const { return shape().n_parameters(); }
};

constexpr int kNodeFeatures = 4;

struct Chain {
  // Throws unless the links cover each column once and read only what comes before them.
  Chain(Space space, std::vector<Link> links);

  Space space;
  std::vector<Link> links;
  int n_slots = 1;
};

}  // namespace bird
