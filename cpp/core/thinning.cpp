#include "core/thinning.hpp"

#include <algorithm>
#include <array>
#include <cstdlib>
#include <numeric>

#include "core/parallel.hpp"
#include "core/random.hpp"
#include "simd/block.hpp"

namespace bird {
namespace {

constexpr std::size_t kPartitions = 1024;
constexpr int kMinDepth = 1, kMaxDepth = 5;

struct Cut {
  std::size_t column;
  std::uint8_t last;  // the last bin on the low side
};

// Cuts between the bins of two random rows, so that a cut falls where the rows are, and divides them.
Cut random_cut(Matrix<const std::uint8_t> bins, Random& random) {
  Cut cut{};
  for (int attempt = 0; attempt < 20; ++attempt) {
    cut.column = random.below(bins.n_columns);
    const std::uint8_t a = bins(random.below(bins.n_rows), cut.column),
                       b = bins(random.below(bins.n_rows), cut.column);
    cut.last = static_cast<std::uint8_t>(std::min(a, b) + random.below(std::abs(a - b)));
    if (a != b) break;
  }
  return cut;
}

// Each row's cell in each partition.
std::vector<std::uint8_t> cells_of(Matrix<const std::uint8_t> bins, Random& random) {
  std::vector<std::vector<Cut>> partitions(kPartitions);
  for (std::size_t k = 0; k < kPartitions; ++k) {
    for (std::size_t depth = 0; depth < kMinDepth + k % (kMaxDepth - kMinDepth + 1); ++depth)
      partitions[k].push_back(random_cut(bins, random));
  }
  std::vector<std::uint8_t> cells(bins.n_rows * kPartitions);
  parallel_blocks(bins.n_rows, kBlock, [&](std::size_t begin, std::size_t end) {
    std::vector<Bins> columns(bins.n_columns);
    for (std::size_t i = begin; i < end; ++i) {
      for (std::size_t j = 0; j < bins.n_columns; ++j) columns[j].at[i - begin] = bins(i, j);
    }
    for (std::size_t k = 0; k < kPartitions; ++k) {
      Bins cell{};
      for (const Cut cut : partitions[k]) {
        for (int i = 0; i < kBlock; ++i) cell.at[i] = 2 * cell.at[i] + (columns[cut.column].at[i] > cut.last);
      }
      for (std::size_t i = begin; i < end; ++i) cells[i * kPartitions + k] = cell.at[i - begin];
    }
  });
  return cells;
}

}  // namespace

std::vector<std::uint32_t> thin(Matrix<const std::uint8_t> bins, int n_halvings, std::uint64_t seed) {
  std::vector<std::uint32_t> rows(bins.n_rows);
  std::iota(rows.begin(), rows.end(), 0);
  if (rows.empty() || bins.n_columns == 0) return rows;
  Random random(seed);
  const std::vector<std::uint8_t> cells = cells_of(bins, random);
  for (int halving = 0; halving < n_halvings; ++halving) {
    std::vector<std::int16_t> surplus(kPartitions << kMaxDepth);  // kept minus dropped, for each cell
    for (std::size_t pair = 0; pair < rows.size() / 2; ++pair) {
      const std::uint8_t *a = &cells[rows[2 * pair] * kPartitions],
                         *b = &cells[rows[2 * pair + 1] * kPartitions];
      std::int64_t lean = 0;
      for (std::size_t k = 0; k < kPartitions; ++k)
        lean += surplus[k << kMaxDepth | a[k]] - surplus[k << kMaxDepth | b[k]];
      const bool keeps_second = lean == 0 ? random.bits() & 1 : lean > 0;
      if (keeps_second) std::swap(a, b);
      for (std::size_t k = 0; k < kPartitions; ++k)
        ++surplus[k << kMaxDepth | a[k]], --surplus[k << kMaxDepth | b[k]];
      rows[pair] = rows[2 * pair + keeps_second];
    }
    rows.resize(rows.size() / 2);
  }
  return rows;
}

}  // namespace bird
