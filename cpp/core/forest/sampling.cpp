#include <algorithm>
#include <cmath>
#include <cstring>
#include <numeric>

#include "core/forest/forest.hpp"
#include "core/normal.hpp"
#include "core/search.hpp"

namespace bird {
namespace {

// A known cell that no leaf expects must not rule them all out.
constexpr double kLeastKnownMass = 1e-9;
// A leaf this much less likely than the best so far cannot matter.
constexpr double kNegligible = 1e-12;
// A leaf misses a known cell if it gives it less than this.
constexpr double kMissed = 1e-6;
// Weights start here, which leaves room for a product over hundreds of columns.
constexpr double kFullWeight = 1e290;

double below(const Piece& piece, double score) { return normal_cdf((score - piece.mean) / piece.deviation); }

double quantile(const Piece& piece, double first, double last, Random& random) {
  return piece.mean + piece.deviation * normal_quantile(first + random.uniform() * (last - first));
}

void check(const Leaves& leaves, std::size_t n_columns) {
  require(!leaves.coverage.empty() && leaves.cell_ends.size() == leaves.coverage.size() * n_columns &&
              n_columns > 0 && leaves.cell_ends.front() > 0 &&
              leaves.cell_ends.back() == leaves.pieces.size() &&
              std::ranges::adjacent_find(leaves.cell_ends, std::greater_equal()) == leaves.cell_ends.end(),
          "the forest's cells do not match its leaves");
  for (const double share : leaves.coverage)
    require(share > 0 && share < 1e15, "a leaf's coverage is out of range");
  for (const Piece& p : leaves.pieces) {
    require(p.total > 0 && p.total < 2 && p.mean >= kGapScore && p.mean < kEdge && p.deviation >= 0 &&
                p.deviation < kEdge && p.low >= -kEdge && p.low <= p.high && p.high <= kEdge,
            "a leaf's density is out of range");
  }
}

}  // namespace

Forest::Forest(Space space, Leaves leaves)
    : space_(std::move(space)),
      leaves_(std::move(leaves)),
      totals_(leaves_.coverage.size()),
      shortcuts_(leaves_.pieces.size()) {
  check(leaves_, n_columns());
  std::partial_sum(leaves_.coverage.begin(), leaves_.coverage.end(), totals_.begin());
  parallel_blocks(leaves_.cell_ends.size(), 4096, [&](std::size_t begin, std::size_t end) {
    for (std::size_t index = begin; index < end; ++index) {
      for (const Piece& piece : cell(index / n_columns(), index % n_columns())) {
        Shortcut& shortcut = shortcuts_[&piece - leaves_.pieces.data()];
        if (piece.is_point()) {
          shortcut.value = space_[index % n_columns()].value(piece.mean);
        } else {
          shortcut.below[0] = below(piece, piece.low), shortcut.below[1] = below(piece, piece.high);
        }
      }
    }
  });
}

std::span<const Piece> Forest::cell(std::size_t leaf, std::size_t column) const {
  const std::size_t index = leaf * n_columns() + column, first = index ? leaves_.cell_ends[index - 1] : 0;
  return std::span(leaves_.pieces).subspan(first, leaves_.cell_ends[index] - first);
}

double Forest::draw(std::size_t leaf, std::size_t column, Random& random) const {
  const std::span<const Piece> pieces = cell(leaf, column);
  const double u = random.uniform();
  const Piece& piece =
      pieces[count_leading(pieces.data(), pieces.size() - 1, [u](auto& p) { return p.total <= u; })];
  if (piece.is_point()) return shortcut(piece).value;
  const auto [first, last] = shortcut(piece).below;
  return space_[column].value(std::max(quantile(piece, first, last, random), -kEdge));
}

void Forest::sample(std::uint64_t seed, Matrix<double> rows) const {
  constexpr std::size_t kRows = 512, kAhead = 4;
  parallel_blocks(rows.n_rows, kRows, [&](std::size_t begin, std::size_t end) {
    Random random(seed, begin);
    std::size_t leaves[kRows + 2 * kAhead] = {};
    for (std::size_t i = begin; i < end; ++i) {
      leaves[i - begin] = pick(totals_.data(), totals_.size(), random.uniform() * totals_.back());
    }
    for (std::size_t i = begin; i < end; ++i) {
      // A forest is far larger than the cache, and each row reads one leaf.
      __builtin_prefetch(&leaves_.cell_ends[leaves[i - begin + 2 * kAhead] * n_columns()]);
      const std::size_t soon = leaves[i - begin + kAhead];
      for (const Piece* p = cell(soon, 0).data(); p <= &cell(soon, n_columns() - 1).back(); p += 3) {
        __builtin_prefetch(p), __builtin_prefetch(&shortcut(*p));
      }
      for (std::size_t j = 0; j < n_columns(); ++j) rows(i, j) = draw(leaves[i - begin], j, random);
    }
  });
}

double Forest::mass(const Piece* piece, bool is_first, Interval scores) const {
  const double share = piece->total - (is_first ? 0 : piece[-1].total);
  if (piece->is_point()) return piece->mean >= scores.low && piece->mean <= scores.high ? share : 0;
  const double low = std::max<double>(scores.low, piece->low),
               high = std::min<double>(scores.high, piece->high);
  if (low >= high) return 0;
  const auto [first, last] = shortcut(*piece).below;
  return share * (below(*piece, high) - below(*piece, low)) / (last - first + 1e-30);
}

std::vector<Forest::Bound> Forest::bounds(const double* low, const double* high) const {
  std::vector<Bound> result;
  for (std::size_t j = 0; j < n_columns(); ++j) {
    if (std::isinf(low[j]) && std::isinf(high[j])) continue;
    result.push_back({j, space_[j].allowed(low[j], high[j]), low[j] == high[j] ? kLeastKnownMass : 0});
  }
  return result;
}

const Reach& Forest::reach() const {
  const std::lock_guard lock(reach_->mutex);
  if (reach_->index) return *reach_->index;
  Reach index(totals_.size(), n_columns());
  parallel_blocks(totals_.size(), 8 * Reach::kWord, [&](std::size_t begin, std::size_t end) {
    for (std::size_t j = 0; j < n_columns(); ++j) {
      for (std::size_t leaf = begin; leaf < end; ++leaf) {
        for (const Piece& p : cell(leaf, j)) {
          index.add(leaf, j, p.is_point() ? Interval{p.mean, p.mean} : Interval{p.low, p.high});
        }
      }
    }
  });
  return reach_->index.emplace(std::move(index));
}

// Leaves are read in order of how many bounds they surely miss, until the rest miss more than one that was
// read.
Forest::Weighed Forest::reweigh(const Reach& index, const std::vector<Bound>& bounds) const {
  Tally sure_misses(totals_.size());
  for (const Bound& bound : bounds) sure_misses.add(index.missing(bound.column, bound.scores));
  Weighed result;
  double total = 0;
  std::size_t fewest = std::ranges::count(bounds, kLeastKnownMass, &Bound::least_mass);
  for (std::size_t tier = 0; tier <= fewest; ++tier) {
    sure_misses.for_each(tier, [&](std::size_t leaf) {
      double weight = kFullWeight * (leaves_.coverage[leaf] / totals_.back());
      std::size_t n_missed = 0;
      for (const Bound& bound : bounds) {
        const std::span<const Piece> pieces = cell(leaf, bound.column);
        double inside = bound.least_mass;
        for (const Piece& piece : pieces) inside += mass(&piece, &piece == pieces.data(), bound.scores);
        if (!((weight *= inside) > kNegligible * total)) return;
        n_missed += bound.least_mass > 0 && inside < kMissed;
      }
      fewest = std::min(fewest, n_missed);
      result.leaves.push_back(leaf), result.totals.push_back(total += weight);
    });
  }
  return result.leaves.empty() ? Weighed{{0}, {0.0}} : result;
}

double Forest::draw_within(std::size_t leaf, const Bound& bound, Random& random) const {
  const std::span<const Piece> pieces = cell(leaf, bound.column);
  const Piece* chosen = pieces.data();
  double total = 0;
  for (const Piece& piece : pieces) {
    const double inside = mass(&piece, &piece == pieces.data(), bound.scores);
    if (random.uniform() * (total += inside) < inside) chosen = &piece;
  }
  if (chosen->is_point()) return space_[bound.column].value(chosen->mean);
  const double low = std::max<double>(bound.scores.low, chosen->low);
  const double high = std::min<double>(bound.scores.high, chosen->high);
  const double score = quantile(*chosen, below(*chosen, low), below(*chosen, high), random);
  return space_[bound.column].value(std::min(std::max(score, low + 1e-9), high - 1e-9));
}

void Forest::sample_given(Rows low, Rows high, std::uint64_t seed, Matrix<double> rows,
                          std::span<double> log_weights) const {
  for (const Rows ends : {low, high}) {
    require(ends.n_rows == rows.n_rows && ends.n_columns == n_columns(), "the evidence has the wrong shape");
  }
  // Reweighing reads many leaves, so a run of equal evidence shares it.
  std::vector<std::size_t> runs;
  const std::size_t n_bytes = n_columns() * sizeof(double);
  for (std::size_t i = 0; i < rows.n_rows; ++i) {
    if (i % 16384 == 0 || std::memcmp(low.row(i), low.row(i - 1), n_bytes) ||
        std::memcmp(high.row(i), high.row(i - 1), n_bytes)) {
      runs.push_back(i);
    }
  }
  runs.push_back(rows.n_rows);
  const Reach& index = reach();
  parallel_for(runs.size() - 1, [&](std::size_t run) {
    Random random(seed, runs[run]);
    const std::vector<Bound> known = bounds(low.row(runs[run]), high.row(runs[run]));
    const auto [open, totals] = reweigh(index, known);
    const double log_probability = std::log(totals.back()) - std::log(kFullWeight);
    for (std::size_t i = runs[run]; i < runs[run + 1]; ++i) {
      const std::size_t leaf = open[pick(totals.data(), totals.size(), random.uniform() * totals.back())];
      for (std::size_t j = 0; j < n_columns(); ++j) rows(i, j) = draw(leaf, j, random);
      for (const Bound& bound : known) {
        const std::size_t j = bound.column;
        rows(i, j) = held(draw_within(leaf, bound, random), low(i, j), high(i, j));
      }
      log_weights[i] = log_probability;
    }
  });
}

}  // namespace bird
