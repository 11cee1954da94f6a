#pragma once

#include <cstdint>
#include <span>
#include <vector>

#include "core/matrix.hpp"
#include "simd/trees.hpp"

namespace bird {

// Boosted trees over binned features, as flat arrays. The chain and the critic both keep theirs in one.
struct Trees {
  int n_leaves = 1;
  std::vector<Split> splits;
  std::vector<float> values;

  int size() const { return static_cast<int>(values.size()) / n_leaves; }

  // Throws unless `add_to` can be called on blocks of `n_features`.
  void check(std::size_t n_features) const;

  void add_to(const Bins* features, Lanes& sums, int first = 0) const {
    tree_loops().add_trees(splits.data() + first * (n_leaves - 1), values.data() + first * n_leaves,
                           size() - first, n_leaves, features, sums);
  }

  // The sum of the trees for each row.
  std::vector<float> predict(Matrix<const std::uint8_t> bins) const;
};

// Rows for a binary classifier, in blocks. Unused lanes have weight 0.
struct Examples {
  std::size_t n_features = 0;
  std::vector<Bins> features;  // block by block, feature by feature
  std::vector<Lanes> labels, weights, margins;

  explicit Examples(std::size_t n) : n_features(n) {}
  Examples(Matrix<const std::uint8_t> bins, std::span<const float> labels, std::span<const float> weights);

  std::size_t n_blocks() const { return labels.size(); }
  const Bins* block(std::size_t index) const { return features.data() + index * n_features; }
};

struct BoostSettings {
  int max_trees, n_leaves;
  int patience;         // trees without a gain on the validation rows, if there are any
  float rate, penalty;  // the learning rate, and the L2 penalty on leaf values
  float feature_share;  // of the features that a tree may use
  float memory_price;   // of each unit by which the training rows gain more than the validation rows
  // A row joins a tree with a chance of its weighted gradient over this, so rows that are right cost nothing.
  float sure_gradient;
  double max_seconds;  // of the wall clock, after which no tree is begun
  std::uint64_t seed;
};

struct Boosted {
  Trees trees;       // up to the best one on the validation rows
  double gain = 0;   // in mean validation log loss
  double cells = 0;  // the work done, in histogram updates
};

// Gradient boosting of the log loss, starting from the examples' margins.
Boosted boost(Examples training, Examples validation, const BoostSettings& settings);

}  // namespace bird
