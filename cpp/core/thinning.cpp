#include "core/thinning.hpp"

#include <algorithm>
#include <cstdlib>
#include <numeric>
#include <span>

#include "core/parallel.hpp"
#include "core/random.hpp"
#include "simd/block.hpp"

namespace bird {
namespace {

constexpr std::size_t kPartitions = 1024;
// A row's cells take a kilobyte, so they are found afresh for each halving, this many rows at a time.
constexpr std::size_t kChunkRows = 2048;
// The partitions take turns at each number of cuts up to this.
constexpr std::size_t kMaxCuts = 8;

std::size_t n_cuts(std::size_t partition) { return 1 + partition % kMaxCuts; }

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

using Partitions = std::vector<std::vector<Cut>>;

Partitions random_partitions(Matrix<const std::uint8_t> bins, Random& random) {
  Partitions partitions(kPartitions);
  for (std::size_t k = 0; k < kPartitions; ++k) {
    while (partitions[k].size() < n_cuts(k)) partitions[k].push_back(random_cut(bins, random));
  }
  return partitions;
}

// Writes each row's cell in each partition, row by row.
void find_cells(const Partitions& partitions, Matrix<const std::uint8_t> bins,
                std::span<const std::uint32_t> rows, std::uint8_t* cells) {
  parallel_blocks(rows.size(), kBlock, [&](std::size_t begin, std::size_t end) {
    std::vector<Bins> columns(bins.n_columns), found(kPartitions);
    for (std::size_t i = begin; i < end; ++i) {
      for (std::size_t j = 0; j < bins.n_columns; ++j) columns[j].at[i - begin] = bins(rows[i], j);
    }
    for (std::size_t k = 0; k < kPartitions; ++k) {
      Bins cell{};
      for (const Cut cut : partitions[k]) {
        for (int i = 0; i < kBlock; ++i) cell.at[i] = 2 * cell.at[i] + (columns[cut.column].at[i] > cut.last);
      }
      found[k] = cell;
    }
    for (std::size_t i = begin; i < end; ++i) {
      std::uint8_t* own = cells + i * kPartitions;
      const Bins* from = found.data();
      for (std::size_t k = 0; k < kPartitions; ++k) own[k] = from[k].at[i - begin];
    }
  });
}

// For each cell of each partition, the rows that were kept minus those that were dropped.
class Surplus {
 public:
  // Given the cells of two rows, counts the one that evens the surplus out as kept. Returns whether that is
  // the second.
  bool choose(const std::uint8_t* first, const std::uint8_t* second, Random& random) {
    std::int64_t lean = 0;
#pragma GCC unroll 8
    for (std::size_t k = 0; k < kPartitions; ++k) lean += at(k, first[k]) - at(k, second[k]);
    const bool keeps_second = lean == 0 ? random.bits() & 1 : lean > 0;
    if (keeps_second) std::swap(first, second);
#pragma GCC unroll 8
    for (std::size_t k = 0; k < kPartitions; ++k) ++at(k, first[k]), --at(k, second[k]);
    return keeps_second;
  }

 private:
  // The partitions of one turn lie side by side, like the levels of a heap.
  std::int16_t& at(std::size_t partition, std::uint8_t cell) {
    return counts_[partition / kMaxCuts * kTurnCells + (1 << n_cuts(partition)) + cell];
  }

  static constexpr std::size_t kTurnCells = 2 << kMaxCuts;
  std::vector<std::int16_t> counts_ = std::vector<std::int16_t>(kPartitions / kMaxCuts * kTurnCells);
};

}  // namespace

std::vector<std::uint32_t> thin(Matrix<const std::uint8_t> bins, int n_halvings, std::uint64_t seed) {
  std::vector<std::uint32_t> rows(bins.n_rows);
  std::iota(rows.begin(), rows.end(), 0);
  if (rows.empty() || bins.n_columns == 0) return rows;
  Random random(seed);
  const Partitions partitions = random_partitions(bins, random);
  std::vector<std::uint8_t> cells(kChunkRows * kPartitions);
  for (int halving = 0; halving < n_halvings; ++halving) {
    Surplus surplus;
    for (std::size_t first = 0; first < rows.size(); first += kChunkRows) {
      const std::size_t n = std::min(kChunkRows, rows.size() - first);
      find_cells(partitions, bins, std::span(rows).subspan(first, n), cells.data());
      for (std::size_t i = 0; i + 1 < n; i += 2) {
        const bool keeps_second =
            surplus.choose(&cells[i * kPartitions], &cells[(i + 1) * kPartitions], random);
        rows[(first + i) / 2] = rows[first + i + keeps_second];
      }
    }
    rows.resize(rows.size() / 2);
  }
  return rows;
}

}  // namespace bird
