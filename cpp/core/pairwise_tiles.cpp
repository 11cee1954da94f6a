#include "core/pairwise_tiles.hpp"

#include <Eigen/Core>
#include <algorithm>
#include <array>
#include <cmath>
#include <numbers>

#include "core/parallel.hpp"

namespace bird {
namespace {

// Multiply-adds that make it worth waking a thread.
constexpr std::size_t kTaskWork = 1 << 22;

struct alignas(64) CacheLine {
  float values[kGroupWidth];
};

// A rough median, which no outlier drags away from the bulk of the points.
std::vector<double> centre_of(Rows points) {
  const auto median = [](double a, double b, double c) {
    return std::max(std::min(a, b), std::min(std::max(a, b), c));
  };
  std::array<const double*, 27> rows;
  for (std::size_t i = 0; i < rows.size(); ++i) rows[i] = points.row(i * points.n_rows / rows.size());
  std::vector<double> centre(points.n_columns);
  for (std::size_t c = 0; c < points.n_columns; ++c) {
    std::array<double, 27> values;
    for (std::size_t i = 0; i < rows.size(); ++i) values[i] = rows[i][c];
    for (std::size_t n = 9; n > 0; n /= 3) {
      for (std::size_t i = 0; i < n; ++i) values[i] = median(values[i], values[i + n], values[i + 2 * n]);
    }
    centre[c] = values[0];
  }
  return centre;
}

double largest_magnitude(Rows points) {
  const Eigen::Map<const Eigen::ArrayXd> values(points.data, points.n_rows * points.n_columns);
  require((values * 0).sum() == 0, "the rows hold NaN or infinite values; drop or fill them first");
  return values.abs().maxCoeff();
}

// A power of two that brings coordinates to about 2^40, so that squares neither overflow nor vanish as
// floats.
double scale_for(double magnitude) {
  require(magnitude < 1e300, "the rows hold values beyond 1e300; rescale them first");
  return std::ldexp(1.0, 40 - std::ilogb(std::max(magnitude, 1e-250)));
}

}  // namespace

Tiles::Tiles(Rows queries, Rows references, Pairs pairs, float neutral)
    : queries_(queries), n_references_(references.n_rows), pairs_(pairs), neutral_(neutral) {
  const std::size_t d = queries.n_columns;
  require(d == references.n_columns, "both sets of rows need the same number of columns");
  require(d > 0 && queries.n_rows > 0 && references.n_rows > 0, "a set of rows is empty");
  scale_ = scale_for(std::max(largest_magnitude(queries), largest_magnitude(references)));
  centre_ = centre_of(queries);

  const std::size_t padded = n_references_ + kStripHeight;
  high_.resize(padded * d);
  low_.resize(padded * d);
  half_norms_.resize(padded);
  parallel_blocks(n_references_, 1 + kTaskWork / (64 * d), [&](std::size_t begin, std::size_t end) {
    for (std::size_t i = begin; i < end; ++i) {
      half_norms_[i] = split(references.row(i), &high_[i * d], &low_[i * d], 1);
    }
  });
}

double Tiles::unit() const { return std::numbers::sqrt2 / scale_; }

float Tiles::split(const double* point, float* high, float* low, std::size_t stride) const {
  double norm = 0;
  for (std::size_t c = 0; c < centre_.size(); ++c) {
    const double value = (point[c] - centre_[c]) * scale_;
    high[c * stride] = static_cast<float>(value);
    low[c * stride] = static_cast<float>(value - high[c * stride]);
    norm += value * value;
  }
  return static_cast<float>(norm / 2);
}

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
  std::vector<CacheLine> storage(2 * d * kPanelWidth / kGroupWidth);
  float* high = reinterpret_cast<float*>(storage.data());
  float* low = high + d * kPanelWidth;
  alignas(64) float half_norms[kPanelWidth] = {};
  for (std::size_t q = 0; q < count; ++q) {
    const std::size_t offset = query_offset(q, d);
    half_norms[q] = split(queries_.row(first + q), high + offset, low + offset, kGroupWidth);
  }

  const PairwiseLoops& loops = pairwise_loops();
  const std::size_t end = pairs_ == Pairs::kEarlier ? first + count - 1 : n_references_;
  alignas(64) float tile[kTileHeight * kPanelWidth];
  for (std::size_t r = 0; r < end; r += kTileHeight) {
    const std::size_t height = std::min(kTileHeight, end - r);
    loops.fill_tile({high, low, half_norms}, {&high_[r * d], &low_[r * d], &half_norms_[r]}, d, height, tile);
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
