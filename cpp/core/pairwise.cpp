#include "core/pairwise.hpp"

#include <algorithm>
#include <bit>
#include <cmath>
#include <cstdint>
#include <limits>
#include <numbers>
#include <numeric>

#include "core/pairwise_tiles.hpp"

namespace bird {
namespace {

using std::size_t;

constexpr float kFar = std::numeric_limits<float>::infinity();

// The factor that turns a tile's value into weight * (distance / length)^2. It is never 0 or infinite, since
// tiles hold both.
float rate(const Tiles& tiles, double length, double weight) {
  using Limits = std::numeric_limits<float>;
  const double ratio = tiles.unit() / length;
  return static_cast<float>(std::clamp<double>(weight * ratio * ratio, Limits::min(), Limits::max()));
}

// Row-major: n_queries x bandwidths.
std::vector<double> kernel_sums(const Tiles& tiles, size_t n_queries, std::span<const double> bandwidths) {
  std::vector<float> rates;
  for (const double bandwidth : bandwidths) {
    require(bandwidth > 0 && std::isfinite(bandwidth), "bandwidths must be positive and finite");
    rates.push_back(-rate(tiles, bandwidth, std::numbers::log2e / 2));
  }
  const size_t n_rates = rates.size();
  std::vector<double> result(n_queries * n_rates);
  tiles.for_each_panel([&](size_t first, size_t count) {
    std::vector<double> sums(n_rates * kPanelWidth);
    tiles.sweep(first, [&](const float* tile, size_t height) {
      for (size_t b = 0; b < n_rates; ++b) {
        pairwise_loops().add_exponentials(tile, height, rates[b], &sums[b * kPanelWidth]);
      }
    });
    for (size_t q = 0; q < count; ++q) {
      for (size_t b = 0; b < n_rates; ++b) result[(first + q) * n_rates + b] = sums[b * kPanelWidth + q];
    }
  });
  return result;
}

// Each query's sum of distances and, unless k is 0, its k-th smallest distance.
EnergyScores distance_sums(const Tiles& tiles, size_t n_queries, size_t k) {
  EnergyScores result{std::vector<double>(n_queries), std::vector<double>(k ? n_queries : 0)};
  tiles.for_each_panel([&](size_t first, size_t count) {
    double sums[kPanelWidth] = {};
    std::vector<float> smallest(k * kPanelWidth, kFar);
    tiles.sweep(first, [&](const float* tile, size_t height) {
      pairwise_loops().add_roots(tile, height, sums);
      if (k) pairwise_loops().keep_smallest(tile, height, k, smallest.data());
    });
    for (size_t q = 0; q < count; ++q) {
      result.scores[first + q] = tiles.unit() * sums[q];
      if (k) result.neighbours[first + q] = tiles.distance(smallest[(k - 1) * kPanelWidth + q]);
    }
  });
  return result;
}

// The two middle values among the positive ones, or zeros. Counting by leading bits first leaves the
// selection, whose branches are unpredictable, a few percent of the values.
std::pair<float, float> middle_of_positive(std::vector<float>& values) {
  const auto bin = [](float value) { return std::bit_cast<std::uint32_t>(value) >> 19 & 0xfff; };
  std::vector<std::uint32_t> ends(0x1000);
  for (const float value : values) ++ends[bin(value)];
  std::partial_sum(ends.begin(), ends.end(), ends.begin());
  const size_t n_zeros = ends[0];
  if (n_zeros == values.size()) return {0, 0};
  const size_t lower_rank = (n_zeros + values.size() - 1) / 2, upper_rank = (n_zeros + values.size()) / 2;
  const size_t first_bin = std::ranges::upper_bound(ends, lower_rank) - ends.begin();
  const size_t last_bin = std::ranges::upper_bound(ends, upper_rank) - ends.begin();
  auto end = values.begin();
  for (const float value : values) {
    *end = value;
    end += bin(value) - first_bin <= last_bin - first_bin;
  }
  const auto upper = values.begin() + (upper_rank - ends[first_bin - 1]);
  std::nth_element(values.begin(), upper, end);
  return {lower_rank == upper_rank ? *upper : *std::max_element(values.begin(), upper), *upper};
}

}  // namespace

std::vector<double> row_kernel_means(Rows x, Rows y, std::span<const double> bandwidths) {
  std::vector<double> means = kernel_sums(Tiles(x, y), x.n_rows, bandwidths);
  for (double& mean : means) mean /= y.n_rows;
  return means;
}

std::vector<double> kernel_means(Rows x, std::optional<Rows> y, std::span<const double> bandwidths) {
  require(y || x.n_rows > 1, "a mean over pairs needs at least 2 rows");
  if (y && y->n_rows > x.n_rows) std::swap(x, *y);  // more queries fill more lanes and threads
  const Tiles tiles(x, y.value_or(x), y ? Pairs::kAll : Pairs::kEarlier, kFar);
  const std::vector<double> sums = kernel_sums(tiles, x.n_rows, bandwidths);
  const double n_pairs = x.n_rows * (y ? y->n_rows : (x.n_rows - 1) / 2.0);
  std::vector<double> means(bandwidths.size());
  for (size_t b = 0; b < means.size(); ++b) {
    double total = 0;
    for (size_t i = 0; i < x.n_rows; ++i) total += sums[i * means.size() + b];
    means[b] = total / n_pairs;
  }
  return means;
}

std::vector<double> nearest(Rows x, std::optional<Rows> y, size_t k) {
  const Tiles tiles(x, y.value_or(x), y ? Pairs::kAll : Pairs::kOthers, kFar);
  require(k > 0 && k <= (y ? y->n_rows : x.n_rows - 1), "k must be from 1 to the number of neighbours");
  std::vector<double> distances(x.n_rows * k);
  tiles.for_each_panel([&](size_t first, size_t count) {
    std::vector<float> smallest(k * kPanelWidth, kFar);
    tiles.sweep(first, [&](const float* tile, size_t height) {
      pairwise_loops().keep_smallest(tile, height, k, smallest.data());
    });
    for (size_t q = 0; q < count; ++q) {
      for (size_t rank = 0; rank < k; ++rank) {
        distances[(first + q) * k + rank] = tiles.distance(smallest[rank * kPanelWidth + q]);
      }
    }
  });
  return distances;
}

EnergyScores energy_scores(Rows x, Rows samples, size_t k) {
  require(k <= samples.n_rows, "k must not exceed the number of samples");
  EnergyScores result = distance_sums(Tiles(x, samples), x.n_rows, k);
  const std::vector<double> within =
      distance_sums(Tiles(samples, samples, Pairs::kEarlier), samples.n_rows, 0).scores;
  const double n_samples = samples.n_rows;
  const double half_spread = std::accumulate(within.begin(), within.end(), 0.0) / (n_samples * n_samples);
  for (double& score : result.scores) score = score / n_samples - half_spread;
  return result;
}

std::vector<double> support_probabilities(Rows x, Rows y, double radius) {
  require(radius >= 0 && std::isfinite(radius), "the radius must be finite and not negative");
  const Tiles tiles(x, y);
  const float slope = rate(tiles, radius, 1);
  std::vector<double> probabilities(x.n_rows);
  tiles.for_each_panel([&](size_t first, size_t count) {
    std::vector<float> squared_misses(kPanelWidth, 1);
    tiles.sweep(first, [&](const float* tile, size_t height) {
      pairwise_loops().multiply_ramps(tile, height, slope, squared_misses.data());
    });
    for (size_t q = 0; q < count; ++q) probabilities[first + q] = 1 - std::sqrt(squared_misses[q]);
  });
  return probabilities;
}

double median_distance(Rows x) {
  const Tiles tiles(x, x, Pairs::kEarlier);
  // A panel's values follow those of the panels before it. Pairs that are left out stay at zero.
  const auto start = [](size_t first) { return first * (first + kPanelWidth) / 2; };
  std::vector<float> values(start((x.n_rows + kPanelWidth - 1) / kPanelWidth * kPanelWidth));
  tiles.for_each_panel([&](size_t first, size_t count) {
    float* out = &values[start(first)];
    tiles.sweep(first, [&](const float* tile, size_t height) {
      for (size_t r = 0; r < height; ++r) out = std::copy_n(tile + r * kPanelWidth, count, out);
    });
  });
  const auto [lower, upper] = middle_of_positive(values);
  return (tiles.distance(lower) + tiles.distance(upper)) / 2;
}

}  // namespace bird
