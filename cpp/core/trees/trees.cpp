#include "core/trees/trees.hpp"

#include <algorithm>
#include <cmath>

#include "core/parallel.hpp"

namespace bird {
namespace {

void fill_block(Matrix<const std::uint8_t> bins, std::size_t first, Bins* features) {
  const std::size_t n = std::min<std::size_t>(kBlock, bins.n_rows - first);
  for (std::size_t j = 0; j < bins.n_columns; ++j) {
    for (std::size_t i = 0; i < n; ++i) features[j].at[i] = bins(first + i, j);
  }
}

}  // namespace

void Trees::check(std::size_t n_features) const {
  require(n_leaves >= 1 && n_leaves <= 256 && values.size() % n_leaves == 0 &&
              splits.size() == static_cast<std::size_t>(size()) * (n_leaves - 1),
          "the trees' splits and values do not match");
  for (const Split& split : splits)
    require(split.feature < n_features, "a tree splits on an unknown feature");
  for (const float value : values) require(std::abs(value) < 1e6f, "a tree's value is out of range");
}

std::vector<float> Trees::predict(Matrix<const std::uint8_t> bins) const {
  check(bins.n_columns);
  std::vector<float> result(bins.n_rows);
  parallel_blocks(bins.n_rows, 16 * kBlock, [&](std::size_t begin, std::size_t end) {
    std::vector<Bins> features(bins.n_columns);
    for (std::size_t first = begin; first < end; first += kBlock) {
      Lanes sums{};
      fill_block(bins, first, features.data());
      add_to(features.data(), sums);
      std::copy_n(sums.at, std::min<std::size_t>(kBlock, end - first), result.data() + first);
    }
  });
  return result;
}

Examples::Examples(Matrix<const std::uint8_t> bins, std::span<const float> row_labels,
                   std::span<const float> row_weights)
    : n_features(bins.n_columns) {
  require(row_labels.size() == bins.n_rows && row_weights.size() == bins.n_rows,
          "each row needs one label and one weight");
  const std::size_t n = (bins.n_rows + kBlock - 1) / kBlock;
  features.resize(n * n_features), labels.resize(n), weights.resize(n), margins.resize(n);
  for (std::size_t block = 0; block < n; ++block)
    fill_block(bins, block * kBlock, &features[block * n_features]);
  for (std::size_t i = 0; i < bins.n_rows; ++i) {
    labels[i / kBlock].at[i % kBlock] = row_labels[i];
    weights[i / kBlock].at[i % kBlock] = row_weights[i];
  }
}

}  // namespace bird
