#pragma once

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <vector>

#include "core/matrix.hpp"
#include "core/parallel.hpp"

namespace bird {

// Scores lie inside (-kEdge, kEdge), and a gap lies far below them.
constexpr double kEdge = 50;
constexpr double kGapScore = -100;

// A known continuous cell stands for the scores this near to its own.
constexpr double kPinned = 1e-3;

struct Interval {
  double low, high;
};

// A drawn value, kept to its evidence: a known cell has its own value, and rounding never leaves the bounds.
inline double held(double value, double low, double high) {
  return low < high ? std::clamp(value, low, high) : low;
}

// The lowest score of a number's bin (see Axis::bin), for bins 0 to 256.
double bin_edge(int bin);

// One column's quantile function, from normal scores to values: a broken line through knots. A flat piece is
// a point mass. A category's line runs through the ranks of its codes.
class Axis {
 public:
  // `codes` lists a category's codes by rank, and is empty for a number.
  // With no knots, the column is always a gap.
  Axis(std::vector<double> scores, std::vector<double> values, double step, std::vector<std::int32_t> codes);

  // The value at a score, on the column's grid. NaN for a score below -kEdge or NaN.
  double value(double score) const;

  // The scores that give `value`; those at the ends of the line reach to kEdge. A gap's are kGapScore.
  Interval scores(double value) const;

  // The scores whose values lie in the bounds of evidence (see bird.encoded.Evidence), which may be none:
  // then low > high. A category's bounds are one code, or all.
  Interval scores(double low, double high) const;

  // The same, but a known cell or a gap gets an interval wide enough to have a mass.
  Interval allowed(double low, double high) const;

  // The middle of an interval of `scores`, within the knots.
  double middle(Interval interval) const;
  double score(double value) const;

  // Whether the value has a point mass of its own, or is a gap.
  bool is_discrete(double value) const;

  // The scores around `score` up to the nearest wide point mass on each side.
  Interval stretch(double score) const;

  // The nearest value that the column can take.
  double snap(double value) const;

  // One of 256 ordered bins, for trees; 0 is the gap.
  std::uint8_t bin(double value, double score) const;

  bool is_category() const { return !codes_.empty(); }

 private:
  double position(double value) const;
  double on_grid(double position) const;
  double score_between(std::size_t next, double position) const;

  std::vector<double> scores_, values_;
  std::vector<double> stretch_ends_;  // in pairs
  std::vector<double> rank_scores_;   // of a category
  double step_;
  std::vector<std::int32_t> codes_, ranks_;
};

using Space = std::vector<Axis>;

// Calls cell(axis, i, j) for each cell of `rows`, which must have the space's columns.
template <class Cell>
void for_each_cell(const Space& space, Rows rows, Cell&& cell) {
  require(rows.n_columns == space.size(), "the rows do not have the model's columns");
  parallel_blocks(rows.n_rows, 512, [&](std::size_t begin, std::size_t end) {
    for (std::size_t j = 0; j < space.size(); ++j) {
      for (std::size_t i = begin; i < end; ++i) cell(space[j], i, j);
    }
  });
}

}  // namespace bird
