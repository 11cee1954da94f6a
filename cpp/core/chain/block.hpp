#pragma once

#include <array>
#include <vector>

#include "core/chain/link.hpp"
#include "simd/density.hpp"

namespace bird {

using Values = std::array<double, kBlock>;

// A block of rows on its way along a chain, in training and in sampling alike.
struct ChainBlock {
  explicit ChainBlock(const Chain& chain);

  // Fills the slots that the link reads itself, from the columns before it.
  void predict(const Chain& chain, const Link& link);

  // Fills the slots and bins that later links read, once the column's values are set.
  void observe(const Chain& chain, const Link& link);

  // The value that an anchor gives a row; `predict` must have run.
  double anchor_value(const Chain& chain, const Link& link, int anchor, int row) const;

  void copy_row(int from, int to);

  std::vector<Values> values;  // a column
  std::vector<Bins> bins;      // a column
  std::vector<Lanes> features;
};

// Works out one link's density for block after block.
class LinkDensity {
 public:
  explicit LinkDensity(const Link& link);

  // With `slopes`, as in training (see NetworkLoops::forward).
  const Density& of(const ChainBlock& block, const float* parameters, Lanes* slopes = nullptr);

  const Lanes* units() const { return units_.data(); }

 private:
  const Link& link_;
  std::vector<Lanes> units_, outputs_, points_;
  std::vector<const Lanes*> centres_;
  Density density_ = {};
};

// The rows of a block, walking down the binary tree of a link's bins.
class Walk {
 public:
  Walk(const Link& link, const ChainBlock& block, const Density& density);

  // Looks at each row's next node, setting `features` and `odds`. False once all rows are in a bin.
  bool next();

  bool is_active(int row) const { return end[row] - begin[row] > 1; }
  int middle(int row) const { return (begin[row] + end[row]) / 2; }

  void go(int row, bool right) {
    const int at = middle(row);
    begin[row] = right ? at : begin[row], end[row] = right ? end[row] : at;
    (right ? mass_begin : mass_end).at[row] = mass_middle.at[row];
  }

  std::array<int, kBlock> begin, end;       // of the bins under the node
  Lanes mass_begin, mass_middle, mass_end;  // the density's, below those edges
  Lanes threshold;                          // the middle edge
  Lanes odds;                               // the density's log odds of going right
  std::vector<Bins> features;

 private:
  const Link& link_;
  const Density& density_;
  std::uint8_t depth_ = 0;
};

// Added to each mass before dividing by it: single-precision differences are no better.
constexpr float kLeastMass = 1e-6f;

}  // namespace bird
