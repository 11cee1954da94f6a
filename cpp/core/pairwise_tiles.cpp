#include "core/pairwise_tiles.hpp"

#include <Eigen/Core>
#include <algorithm>
#include <cmath>
#include <numbers>

#include "core/parallel.hpp"

namespace bird {
namespace {

// Multiply-adds that make it worth waking a thread.
constexpr std::size_t kTaskWork = 1 << 22;

// A rough median, which no outlier drags away from the bulk of the points.
std::vector<double> centre_of(Rows points) {
  constexpr std::size_t kRows = 27;
  Eigen::ArrayXXd drawn(points.n_columns, kRows);
  for (std::size_t i = 0; i < kRows; ++i) {
    std::copy_n(points.row(i * points.n_rows / kRows), points.n_columns, &drawn(0, i));
  }
  for (std::size_t n = kRows / 3; n > 0; n /= 3) {
    const auto a = drawn.leftCols(n), b = drawn.middleCols(n, n), c = drawn.middleCols(2 * n, n);
    drawn.leftCols(n) = a.min(b).max(a.max(b).min(c));
  }
  return {drawn.data(), drawn.data() + points.n_columns};
}

double largest_magnitude(Rows points) {
  const double largest = pairwise_loops().largest_magnitude(points.data, points.n_rows * points.n_columns);
  require(largest < 1e300, "the rows hold NaN, infinite values or values beyond 1e300");
  return largest;
}

// A power of two that brings coordinates to about 2^40, where float squares neither overflow nor vanish.
double scale_for(double magnitude) { return std::ldexp(1.0, 40 - std::ilogb(std::max(magnitude, 1e-250))); }

}  // namespace

SplitStorage::SplitStorage(std::size_t n_points, std::size_t n_columns) {
  const std::size_t n_lines = (n_points + kGroupWidth - 1) / kGroupWidth;  // for each coordinate
  lines_.reset(new CacheLine[n_lines * (2 * n_columns + 1)]);
  float* values = reinterpret_cast<float*>(lines_.get());
  const std::size_t size = n_lines * kGroupWidth * n_columns;
  points = {values, values + size, values + 2 * size};
}

Tiles::Tiles(Rows queries, Rows references, Pairs pairs, float neutral)
    : queries_(queries),
      n_references_(references.n_rows),
      pairs_(pairs),
      neutral_(neutral),
      references_(references.n_rows + kStripHeight, references.n_columns) {
  const std::size_t d = queries.n_columns;
  require(d == references.n_columns, "both sets of rows need the same number of columns");
  require(d > 0 && queries.n_rows > 0 && references.n_rows > 0, "a set of rows is empty");
  scale_ = scale_for(std::max(largest_magnitude(queries), largest_magnitude(references)));
  centre_ = centre_of(queries);

  const auto split = [&](const double* rows, std::size_t first, std::size_t count) {
    pairwise_loops().split_references(rows, count, frame(), references_from(references_.points, first, d));
  };
  parallel_blocks(n_references_, 1 + kTaskWork / (32 * d), [&](std::size_t begin, std::size_t end) {
    split(references.row(begin), begin, end - begin);
  });
  for (std::size_t i = 0; i < kStripHeight; ++i)
    split(references.row(n_references_ - 1), n_references_ + i, 1);
}

double Tiles::unit() const { return std::numbers::sqrt2 / scale_; }

void Tiles::for_each_panel(const std::function<void(std::size_t, std::size_t)>& task) const {
  const std::size_t n_panels = (queries_.n_rows + kPanelWidth - 1) / kPanelWidth;
  const std::size_t panel_work = kPanelWidth * n_references_ * (queries_.n_columns + 16);
  parallel_blocks(n_panels, 1 + kTaskWork / panel_work, [&](std::size_t begin, std::size_t end) {
    for (std::size_t index = begin; index < end; ++index) {
      const std::size_t first = (n_panels - 1 - index) * kPanelWidth;  // a triangle's long panels go first
      task(first, std::min(kPanelWidth, queries_.n_rows - first));
    }
  });
}

void Tiles::sweep(std::size_t first, const Reduction& reduce) const {
  const std::size_t d = queries_.n_columns;
  const std::size_t count = std::min(kPanelWidth, queries_.n_rows - first);
  const PairwiseLoops& loops = pairwise_loops();
  const SplitStorage panel(kPanelWidth, d);
  loops.split_queries(queries_.row(first), count, frame(), panel.points);

  const std::size_t end = pairs_ == Pairs::kEarlier ? first + count - 1 : n_references_;
  alignas(64) float tile[kTileHeight * kPanelWidth];
  for (std::size_t r = 0; r < end; r += kTileHeight) {
    const std::size_t height = std::min(kTileHeight, end - r);
    loops.fill_tile(panel.points, references_from(references_.points, r, d), d, height, tile);
    if (pairs_ != Pairs::kAll) leave_out(first, r, height, tile);
    reduce(tile, height);
  }
}

void Tiles::leave_out(std::size_t first_query, std::size_t first_reference, std::size_t height,
                      float* tile) const {
  const std::size_t end = std::min(first_reference + height, first_query + kPanelWidth);
  for (std::size_t reference = std::max(first_reference, first_query); reference < end; ++reference) {
    float* row = tile + (reference - first_reference) * kPanelWidth;
    float* itself = row + (reference - first_query);
    std::fill(pairs_ == Pairs::kEarlier ? row : itself, itself + 1, neutral_);
  }
}

}  // namespace bird
