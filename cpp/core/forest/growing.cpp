#include <algorithm>
#include <array>
#include <bit>
#include <cmath>
#include <numeric>
#include <utility>

#include "core/forest/forest.hpp"
#include "core/search.hpp"

namespace bird {
namespace {

struct RealCell {
  float score, variance;  // of the value's interval
  float low, high;        // of its stretch
  bool is_discrete;
};

// The real rows, then the fake ones.
struct Table {
  Table(const Space& space, Rows real, std::span<const double> row_weights, Rows fake)
      : n_real(real.n_rows),
        n_columns(space.size()),
        bins(2 * n_real * n_columns),
        cells(n_real * n_columns),
        weights(row_weights),
        totals(n_real) {
    for_each_cell(space, real, [&](const Axis& axis, std::size_t i, std::size_t j) {
      const Interval scores = axis.scores(real(i, j));
      const double score = axis.middle(scores), width = std::min(scores.high - scores.low, 1.0);
      bins[j * 2 * n_real + i] = axis.bin(real(i, j), score);
      bins[j * 2 * n_real + n_real + i] = axis.bin(fake(i, j), axis.score(fake(i, j)));
      const Interval stretch = axis.stretch(score);
      cells[i * n_columns + j] = {static_cast<float>(score), static_cast<float>(width * width / 12),
                                  static_cast<float>(stretch.low), static_cast<float>(stretch.high),
                                  axis.is_discrete(real(i, j))};
    });
    std::partial_sum(weights.begin(), weights.end(), totals.begin());
  }

  const std::uint8_t* column(std::size_t j) const { return &bins[j * 2 * n_real]; }

  std::size_t n_real, n_columns;
  std::vector<std::uint8_t> bins;
  std::vector<RealCell> cells;
  std::span<const double> weights;
  std::vector<double> totals;
};

// In-bag real rows, in-bag fake rows, and all real rows.
using Counts = float __attribute__((vector_size(16)));

struct Member {
  std::uint32_t row;
  std::uint32_t n_drawn;  // by the bootstrap; rows out of the bag ride along with 0
};

struct Tree {
  Leaves leaves;
  std::vector<float> votes;  // a row: its leaf's lean to "real" if it is out of the bag, or else 0
  std::vector<std::uint32_t> real_rows;  // leaf by leaf
  std::vector<std::uint32_t> leaf_ends;  // among them
};

class Grower {
 public:
  Grower(const Table& table, const ForestSettings& settings, Random random)
      : table_(table),
        settings_(settings),
        random_(random),
        members_(2 * table.n_real),
        bounds_(table.n_columns, {0, 256}),
        columns_(table.n_columns) {
    std::iota(columns_.begin(), columns_.end(), 0);
    const std::size_t n = table.n_real;
    for (std::uint32_t i = 0; i < 2 * n; ++i) members_[i] = {i, 0};
    for (std::size_t k = 0; k < n; ++k) {
      ++members_[pick(table.totals.data(), n, random_.uniform() * table.totals.back())].n_drawn;
      ++members_[n + random_.below(n)].n_drawn;
    }
    tree_.votes.resize(2 * n);
  }

  Tree grow() && {
    divide(members_, 0);
    return std::move(tree_);
  }

 private:
  static constexpr int kMaxDepth = 200;

  // A leaf's rows that share a discrete value or a stretch.
  struct Group {
    float key;
    const RealCell* cell;
    int n = 0;
    double weight = 0, sum = 0, squares = 0;
  };

  struct Cut {
    std::size_t column = 0;
    int bin = 0;  // the first on the right
    float purity = 0;
  };

  Counts counts(Member member) const {
    const auto n = static_cast<float>(member.n_drawn);
    return member.row < table_.n_real ? Counts{n, 0, 1, 0} : Counts{0, n, 0, 0};
  }

  static float purity(Counts c) { return (c[0] * c[0] + c[1] * c[1]) / (c[0] + c[1] + 1e-9f); }

  // A side may also hold no real row: that carves empty space away.
  bool is_allowed(Counts side) const {
    return side[2] >= settings_.min_leaf || (side[2] == 0 && side[1] >= settings_.min_leaf);
  }

  // Returns whether the column varies among the members.
  bool try_column(std::span<const Member> members, std::size_t j, Counts total, Cut& best) {
    const std::uint8_t* column = table_.column(j);
    std::array<std::uint64_t, 4> occupied = {};
    for (const Member member : members) {
      const std::uint8_t bin = column[member.row];
      histogram_[bin] += counts(member);
      occupied[bin / 64] |= std::uint64_t{1} << (bin % 64);
    }
    Counts left = {};
    int previous = -1, n_bins = 0;
    for (int word = 0; word < 4; ++word) {
      for (std::uint64_t bits = occupied[word]; bits; bits &= bits - 1, ++n_bins) {
        const int bin = 64 * word + std::countr_zero(bits);
        const float both = purity(left) + purity(total - left);
        if (both > best.purity && is_allowed(left) && is_allowed(total - left)) {
          best = {j, previous == 0 ? 1 : (previous + bin + 1) / 2, both};
        }
        left += std::exchange(histogram_[bin], Counts{});
        previous = bin;
      }
    }
    return n_bins > 1;
  }

  void divide(std::span<Member> members, int depth) {
    Counts total = {};
    for (const Member member : members) total += counts(member);
    Cut best{.purity = purity(total) * 1.00001f};
    if (total[0] > 0 && total[1] > 0 && depth < kMaxDepth) {
      auto n_wanted = static_cast<int>(std::sqrt(table_.n_columns));
      for (std::size_t k = 0; k < columns_.size() && n_wanted > 0; ++k) {
        std::swap(columns_[k], columns_[k + random_.below(columns_.size() - k)]);
        n_wanted -= try_column(members, columns_[k], total, best);
      }
    }
    if (best.bin == 0) return add_leaf(members, total);
    const std::uint8_t* column = table_.column(best.column);
    std::size_t n_left = 0;
    for (Member& member : members) {
      const bool is_left = column[member.row] < best.bin;
      std::swap(member, members[n_left]);
      n_left += is_left;
    }
    const std::array<int, 2> outer = bounds_[best.column];
    bounds_[best.column] = {outer[0], best.bin};
    divide(members.first(n_left), depth + 1);
    bounds_[best.column] = {best.bin, outer[1]};
    divide(members.subspan(n_left), depth + 1);
    bounds_[best.column] = outer;
  }

  void add_leaf(std::span<const Member> members, Counts total) {
    const std::size_t first = tree_.real_rows.size();
    double coverage = 0;
    for (const Member member : members) {
      if (member.n_drawn == 0)
        tree_.votes[member.row] = (total[0] - total[1]) / (total[0] + total[1] + 1e-9f);
      if (member.row < table_.n_real)
        tree_.real_rows.push_back(member.row), coverage += table_.weights[member.row];
    }
    if (tree_.real_rows.size() == first) return;
    tree_.leaf_ends.push_back(static_cast<std::uint32_t>(tree_.real_rows.size()));
    tree_.leaves.coverage.push_back(coverage);
    for (std::size_t j = 0; j < table_.n_columns; ++j)
      add_cell(std::span(tree_.real_rows).subspan(first), j, coverage);
  }

  // A point mass for each discrete value, and a truncated normal for each stretch between wide point masses.
  void add_cell(std::span<const std::uint32_t> rows, std::size_t j, double coverage) {
    groups_.clear();
    for (const std::uint32_t row : rows) {
      const RealCell& cell = table_.cells[row * table_.n_columns + j];
      const float key = cell.is_discrete ? cell.score : cell.low;
      const auto same = std::ranges::find(groups_, key, &Group::key);
      Group& group = same == groups_.end() ? groups_.emplace_back(Group{key, &cell}) : *same;
      const double w = table_.weights[row] / coverage, score = cell.score;
      ++group.n, group.weight += w, group.sum += w * score,
          group.squares += w * (score * score + cell.variance);
    }
    // In order of value, since the order of arrival would tell which cells shared a row.
    std::ranges::sort(groups_, {}, &Group::key);
    float total = 0;
    for (const Group& group : groups_) {
      total += static_cast<float>(group.weight);
      tree_.leaves.pieces.push_back(group.cell->is_discrete ? Piece{total, group.key, 0, 0, 0}
                                                            : normal(group, j, total));
    }
    tree_.leaves.cell_ends.push_back(static_cast<std::uint32_t>(tree_.leaves.pieces.size()));
  }

  Piece normal(const Group& group, std::size_t j, float total) const {
    const float low = std::max<float>(bin_edge(bounds_[j][0]), group.cell->low);
    const float high = std::max(low, std::min<float>(bin_edge(bounds_[j][1]), group.cell->high));
    // The moments of too few rows would give their values away.
    if (group.n < std::max(settings_.min_count, 2)) return {total, std::clamp(0.0f, low, high), 1, low, high};
    const double mean = group.sum / group.weight, variance = group.squares / group.weight - mean * mean;
    const double deviation = std::sqrt(std::max(variance, 1e-6) * group.n / (group.n - 1));
    return {total, static_cast<float>(mean), static_cast<float>(deviation), low, high};
  }

  const Table& table_;
  const ForestSettings& settings_;
  Random random_;
  std::vector<Member> members_;
  std::vector<std::array<int, 2>> bounds_;  // a column: the node's bins, half open
  std::vector<std::size_t> columns_;
  std::array<Counts, 256> histogram_ = {};
  std::vector<Group> groups_;
  Tree tree_;
};

double accuracy(const Table& table, const std::vector<Tree>& trees) {
  double right = 0, total = 1e-30;
  for (std::size_t i = 0; i < 2 * table.n_real; ++i) {
    float lean = 0;
    for (const Tree& tree : trees) lean += tree.votes[i];
    const bool is_real = i < table.n_real;
    const double weight = is_real ? table.weights[i] : table.totals.back() / table.n_real;
    if (lean != 0) total += weight, right += weight * ((lean > 0) == is_real);
  }
  return right / total;
}

Leaves join(const std::vector<Tree>& trees) {
  Leaves all;
  for (const Tree& tree : trees) {
    const auto offset = static_cast<std::uint32_t>(all.pieces.size());
    require(all.pieces.size() + tree.leaves.pieces.size() < (1u << 31), "the forest is too large");
    for (const std::uint32_t end : tree.leaves.cell_ends) all.cell_ends.push_back(offset + end);
    all.coverage.insert(all.coverage.end(), tree.leaves.coverage.begin(), tree.leaves.coverage.end());
    all.pieces.insert(all.pieces.end(), tree.leaves.pieces.begin(), tree.leaves.pieces.end());
  }
  return all;
}

void redraw(const Table& table, const std::vector<Tree>& trees, Rows real, std::uint64_t seed,
            Matrix<double> fake) {
  std::vector<std::vector<double>> totals(trees.size(), std::vector<double>(table.n_real));
  parallel_for(trees.size(), [&](std::size_t t) {
    double total = 0;
    for (std::size_t k = 0; k < table.n_real; ++k)
      totals[t][k] = total += table.weights[trees[t].real_rows[k]];
  });
  parallel_blocks(fake.n_rows, 1024, [&](std::size_t begin, std::size_t end) {
    Random random(~seed, begin);
    for (std::size_t i = begin; i < end; ++i) {
      const std::size_t t = i * trees.size() / fake.n_rows;
      const Tree& tree = trees[t];
      const std::size_t place = pick(totals[t].data(), table.n_real, random.uniform() * totals[t].back());
      const std::size_t leaf = pick(tree.leaf_ends.data(), tree.leaf_ends.size(), static_cast<double>(place));
      const std::size_t first = leaf ? tree.leaf_ends[leaf - 1] : 0, n = tree.leaf_ends[leaf] - first;
      const double base = first ? totals[t][first - 1] : 0, span = totals[t][first + n - 1] - base;
      for (std::size_t j = 0; j < fake.n_columns; ++j) {
        fake(i, j) =
            real(tree.real_rows[first + pick(&totals[t][first], n, base + random.uniform() * span)], j);
      }
    }
  });
}

}  // namespace

ForestRound grow_forest(const Space& space, Rows real, std::span<const double> weights, Matrix<double> fake,
                        const ForestSettings& settings) {
  require(real.n_rows > 0 && real.n_columns > 0, "there are no rows to grow a forest on");
  require(weights.size() == real.n_rows && fake.n_rows == real.n_rows && fake.n_columns == real.n_columns,
          "each real row needs one weight and one fake row");
  require(std::ranges::all_of(weights, [](double w) { return w > 0 && std::isfinite(w); }),
          "weights must be positive and finite");
  require(settings.n_trees > 0 && settings.min_leaf > 0,
          "the counts of trees and of rows in a leaf must be positive");
  const Table table(space, real, weights, {fake.data, fake.n_rows, fake.n_columns});
  std::vector<Tree> trees(settings.n_trees);
  parallel_for(trees.size(),
               [&](std::size_t t) { trees[t] = Grower(table, settings, Random(settings.seed, t)).grow(); });
  redraw(table, trees, real, settings.seed, fake);
  return {join(trees), accuracy(table, trees)};
}

}  // namespace bird
