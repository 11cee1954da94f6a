#pragma once

// Adversarial random forests (Watson et al. 2023). Once grown, a forest is only its leaves: a mixture in
// which each leaf draws each column independently, in scores.

#include <cstdint>
#include <memory>
#include <mutex>
#include <optional>
#include <span>
#include <vector>

#include "core/axis.hpp"
#include "core/forest/reach.hpp"
#include "core/random.hpp"

namespace bird {

// A normal truncated to [low, high], or a point mass at `mean` if `deviation` is 0.
struct Piece {
  float total;  // the share of this piece and those before it in its cell
  float mean, deviation, low, high;

  bool is_point() const { return deviation == 0; }
};

struct Leaves {
  std::vector<double> coverage;          // a leaf
  std::vector<std::uint32_t> cell_ends;  // among the pieces; leaf by leaf, column by column
  std::vector<Piece> pieces;
};

struct ForestSettings {
  int n_trees;
  int min_leaf, min_count;  // the fewest real rows of a leaf, and of a mean or deviation
  std::uint64_t seed;
};

struct ForestRound {
  Leaves leaves;
  double accuracy;  // out of bag
};

// Grows a forest that tells weighted real rows from as many fake ones, and overwrites `fake` with rows whose
// columns are drawn independently from the real rows of its leaves.
ForestRound grow_forest(const Space& space, Rows real, std::span<const double> weights, Matrix<double> fake,
                        const ForestSettings& settings);

class Forest {
 public:
  // Throws if the leaves do not fit the space.
  Forest(Space space, Leaves leaves);

  std::size_t n_columns() const { return space_.size(); }

  void sample(std::uint64_t seed, Matrix<double> rows) const;

  // Exact: the leaves are reweighted by each row of evidence (see bird.encoded.Evidence), and its log weight
  // is the evidence's log probability. If no leaf expects all the known cells, those that miss the fewest
  // serve.
  void sample_given(Rows low, Rows high, std::uint64_t seed, Matrix<double> rows,
                    std::span<double> log_weights) const;

 private:
  struct Bound {
    std::size_t column;
    Interval scores;
    double least_mass;
  };

  // The leaves that evidence leaves open, and the running total of their weights.
  struct Weighed {
    std::vector<std::size_t> leaves;
    std::vector<double> totals;
  };

  // Only evidence needs the index, so its first use builds it.
  struct LazyReach {
    std::mutex mutex;
    std::optional<Reach> index;
  };

  // For each piece: its value if it is a point mass, or else its normal's mass below its two ends.
  union Shortcut {
    double value;
    float below[2];
  };

  const Shortcut& shortcut(const Piece& piece) const { return shortcuts_[&piece - leaves_.pieces.data()]; }
  std::span<const Piece> cell(std::size_t leaf, std::size_t column) const;
  double draw(std::size_t leaf, std::size_t column, Random& random) const;
  double draw_within(std::size_t leaf, const Bound& bound, Random& random) const;
  double mass(const Piece* piece, bool is_first, Interval scores) const;
  std::vector<Bound> bounds(const double* low, const double* high) const;
  const Reach& reach() const;
  Weighed reweigh(const Reach& index, const std::vector<Bound>& bounds) const;

  Space space_;
  Leaves leaves_;
  std::vector<double> totals_;
  std::vector<Shortcut> shortcuts_;
  std::unique_ptr<LazyReach> reach_ = std::make_unique<LazyReach>();
};

}  // namespace bird
