#pragma once

#include <span>
#include <vector>

#include "core/chain/block.hpp"

namespace bird {

// Real rows with all their features worked out. They hold for any chain with the same anchors and
// predictions.
struct ChainRows {
  ChainRows(const Chain& chain, Rows rows, std::span<const double> weights);

  struct Target {
    Lanes low, high;
  };

  std::size_t n_rows, n_slots, n_columns;
  std::vector<ChainBlock> blocks;
  std::vector<std::vector<Target>> targets;  // a block, a column
  std::vector<Lanes> weights;                // unused lanes have 0
};

// Some steps of AdamW for one link's network, a block a step.
struct Descent {
  std::size_t link;
  std::span<float> state;  // see NetworkLoops::descend; updated in place
  int first_step, n_steps;
  float rate, decay;
  float lasso, skip_lasso;  // on each input's weights to the first layer, and straight to the outputs
  float memory;             // of the running average, in steps
  std::uint64_t seed;
};

// Mean losses on as many training rows as there are validation rows, and on those.
using Losses = std::pair<double, double>;

// Runs the descents side by side. Returns each one's losses at its running average.
std::vector<Losses> descend(const Chain& chain, const ChainRows& training, const ChainRows& validation,
                            const std::vector<Descent>& descents);

struct Correction {
  std::size_t link;
  BoostSettings settings;
};

// Boosts trees on top of some links' networks, side by side.
std::vector<Boosted> correct(const Chain& chain, const ChainRows& training, const ChainRows& validation,
                             const std::vector<Correction>& corrections);

}  // namespace bird
