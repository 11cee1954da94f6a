#include <algorithm>
#include <chrono>
#include <cmath>
#include <cstring>
#include <numeric>

#include "core/parallel.hpp"
#include "core/random.hpp"
#include "core/trees/trees.hpp"
#include "simd/density.hpp"

namespace bird {
namespace {

// A gradient and its second derivative, added in one instruction.
using Slope = float __attribute__((vector_size(8)));

constexpr std::size_t kFeatureGroup = 4;
constexpr std::size_t kCellsWorthThreads = 100'000;

struct Member {
  std::uint32_t row;
  Slope slope;
};

struct Leaf {
  std::size_t begin = 0, end = 0;  // among the members
  Slope total = {};
  std::vector<Slope> histogram;
  Split best = {};
  float gain = 0;
};

// Grows one tree at a time, leaf by leaf, from histograms.
class Grower {
 public:
  Grower(const Examples& examples, const BoostSettings& settings)
      : examples_(examples),
        settings_(settings),
        n_rows_(examples.n_blocks() * kBlock),
        columns_(examples.n_features * n_rows_),
        offsets_(examples.n_features + 1),
        leaves_(settings.n_leaves),
        random_(settings.seed) {
    for (std::size_t j = 0; j < examples.n_features; ++j) {
      std::uint8_t* column = &columns_[j * n_rows_];
      for (std::size_t b = 0; b < examples.n_blocks(); ++b) {
        std::copy_n(examples.block(b)[j].at, kBlock, column + b * kBlock);
      }
      const auto [low, high] = std::ranges::minmax(std::span(column, n_rows_));
      offsets_[j + 1] = offsets_[j] + (high / kBinGroup + 1) * kBinGroup;
      if (low < high) varied_.push_back(j);
    }
  }

  double cells() const { return cells_; }

  // Appends a tree, or returns false if no split gains.
  bool grow(Trees& trees) {
    choose_rows_and_features();
    Leaf& root = leaves_[0];
    root.begin = 0, root.end = members_.size();
    count(root);
    find_split(root);
    int n = 1;
    for (; n < settings_.n_leaves; ++n) {
      const auto best = std::ranges::max_element(leaves_.begin(), leaves_.begin() + n, {}, &Leaf::gain);
      if (best->gain <= 0) break;
      best->best.leaf = static_cast<std::uint16_t>(best - leaves_.begin());
      trees.splits.push_back(best->best);
      divide(*best, leaves_[n]);
      if (n + 1 < settings_.n_leaves) {
        examine_children(*best, leaves_[n]);
      } else {
        total_children(*best, leaves_[n]);
      }
    }
    if (n == 1) return false;
    for (int k = 0; k < settings_.n_leaves; ++k) {
      const Slope total = k < n ? leaves_[k].total : Slope{};
      trees.values.push_back(settings_.rate *
                             std::clamp(-total[0] / (total[1] + settings_.penalty), -4.0f, 4.0f));
      if (k >= n) trees.splits.push_back({static_cast<std::uint16_t>(k), 0, 0, 0});  // moves no row
    }
    return true;
  }

 private:
  void choose_rows_and_features() {
    members_.clear();
    for (std::size_t b = 0; b < examples_.n_blocks(); ++b) {
      const Lanes &weights = examples_.weights[b], &labels = examples_.labels[b];
      Lanes p, chance;
      std::uint16_t lots[kBlock];
      density_loops().logistic(examples_.margins[b], p);
      for (int i = 0; i < kBlock; i += 4) {
        const std::uint64_t bits = random_.bits();
        std::memcpy(lots + i, &bits, sizeof bits);
      }
      const float per_gradient = 1 / settings_.sure_gradient;
      std::uint8_t is_drawn[kBlock], drawn[kBlock + 1];
      for (int i = 0; i < kBlock; ++i) {
        chance.at[i] = std::min(1.0f, std::abs(p.at[i] - labels.at[i]) * weights.at[i] * per_gradient);
        is_drawn[i] = (lots[i] + 0.5f) * 0x1p-16f < chance.at[i];
      }
      int n_drawn = 0;
      for (std::uint8_t i = 0; i < kBlock; ++i) drawn[n_drawn] = i, n_drawn += is_drawn[i];
      for (const int i : std::span(drawn, n_drawn)) {
        const Slope slope = {p.at[i] - labels.at[i], p.at[i] * (1 - p.at[i])};
        members_.push_back(
            {static_cast<std::uint32_t>(b * kBlock + i), slope * (weights.at[i] / chance.at[i])});
      }
    }
    cells_ += 4.0 * n_rows_ + 4.0 * members_.size();
    features_ = varied_;
    random_.shuffle(features_);
    const auto wanted = static_cast<std::size_t>(std::ceil(settings_.feature_share * features_.size()));
    features_.resize(
        std::min(features_.size(), (wanted + kFeatureGroup - 1) / kFeatureGroup * kFeatureGroup));
  }

  template <std::size_t kCount>
  void count_features(Leaf& leaf, const std::size_t* features) const {
    const std::uint8_t* columns[kCount];
    Slope* sums[kCount];
    for (std::size_t k = 0; k < kCount; ++k) {
      columns[k] = &columns_[features[k] * n_rows_], sums[k] = &leaf.histogram[offsets_[features[k]]];
      std::fill(sums[k], leaf.histogram.data() + offsets_[features[k] + 1], Slope{});
    }
    for (const Member member : std::span(members_).subspan(leaf.begin, leaf.end - leaf.begin)) {
      for (std::size_t k = 0; k < kCount; ++k) sums[k][columns[k][member.row]] += member.slope;
    }
  }

  void count(Leaf& leaf) {
    leaf.histogram.resize(offsets_.back());
    const auto group = [&](std::size_t index) {
      const std::size_t first = index * kFeatureGroup;
      if (first + kFeatureGroup <= features_.size())
        return count_features<kFeatureGroup>(leaf, &features_[first]);
      for (std::size_t k = first; k < features_.size(); ++k) count_features<1>(leaf, &features_[k]);
    };
    const std::size_t n_groups = (features_.size() + kFeatureGroup - 1) / kFeatureGroup;
    const std::size_t cells = (leaf.end - leaf.begin) * features_.size();
    cells_ += static_cast<double>(cells);
    if (cells >= kCellsWorthThreads) {
      parallel_for(n_groups, group);
    } else {
      for (std::size_t index = 0; index < n_groups; ++index) group(index);
    }
    leaf.total = Slope{};
    if (features_.empty()) return;
    for (std::size_t k = offsets_[features_[0]]; k < offsets_[features_[0] + 1]; ++k)
      leaf.total += leaf.histogram[k];
  }

  void find_split(Leaf& leaf) {
    const float g = leaf.total[0], h = leaf.total[1], whole = g * g / (h + settings_.penalty);
    SplitSearch search{g, h, settings_.penalty, whole * 1.001f + 1e-3f, 0, 0};
    leaf.gain = 0;
    for (const std::size_t j : features_) {
      const auto n = static_cast<int>(offsets_[j + 1] - offsets_[j]);
      if (tree_loops().improve_split(reinterpret_cast<const float*>(&leaf.histogram[offsets_[j]]), n,
                                     search)) {
        leaf.gain = search.score - whole;
        leaf.best = {0, static_cast<std::uint16_t>(j), search.low, search.high};
      }
      cells_ += 3.0 * n;
    }
  }

  // The bins are read in a pass of their own, since each place to write waits for all the bins before it.
  void divide(Leaf& parent, Leaf& moved) {
    const std::size_t n = parent.end - parent.begin;
    const std::uint8_t* column = &columns_[parent.best.feature * n_rows_];
    const unsigned low = parent.best.low, width = parent.best.high - low;
    spare_.resize(members_.size() + 1), moves_.resize(members_.size());
    Member *const members = members_.data() + parent.begin, *staying = members, *moving = spare_.data();
    std::uint8_t* const moves = moves_.data();
    for (std::size_t i = 0; i < n; ++i) moves[i] = column[members[i].row] - low <= width;
    for (std::size_t i = 0; i < n; ++i) {
      const std::size_t step = moves[i];
      *staying = *moving = members[i];
      staying += 1 - step, moving += step;
    }
    std::copy(spare_.data(), moving, staying);
    cells_ += 2.0 * n;
    moved.end = parent.end, moved.begin = parent.end = staying - members_.data();
  }

  // All that the last split needs.
  void total_children(Leaf& parent, Leaf& moved) const {
    moved.total = Slope{};
    for (std::size_t i = moved.begin; i < moved.end; ++i) moved.total += members_[i].slope;
    parent.total -= moved.total;
  }

  // Only the smaller child is counted; the other's histogram is what remains of the parent's.
  void examine_children(Leaf& parent, Leaf& moved) {
    const bool moved_is_smaller = moved.end - moved.begin < parent.end - parent.begin;
    if (!moved_is_smaller) parent.histogram.swap(moved.histogram), moved.total = parent.total;
    Leaf &small = moved_is_smaller ? moved : parent, &large = moved_is_smaller ? parent : moved;
    count(small);
    large.total -= small.total;
    for (const std::size_t j : features_) {
      for (std::size_t k = offsets_[j]; k < offsets_[j + 1]; ++k) large.histogram[k] -= small.histogram[k];
    }
    find_split(small), find_split(large);
  }

  const Examples& examples_;
  const BoostSettings& settings_;
  std::size_t n_rows_;
  std::vector<std::uint8_t> columns_, moves_;
  std::vector<std::size_t> offsets_, varied_, features_;
  std::vector<Member> members_, spare_;
  std::vector<Leaf> leaves_;
  Random random_;
  double cells_ = 0;
};

double mean_loss(const Examples& examples) {
  double loss = 0, total = 1e-30;
  for (std::size_t b = 0; b < examples.n_blocks(); ++b) {
    Lanes chance, one, losses;
    for (int i = 0; i < kBlock; ++i) {
      chance.at[i] = examples.margins[b].at[i] * (2 * examples.labels[b].at[i] - 1), one.at[i] = 1;
    }
    density_loops().logistic(chance, chance);
    density_loops().log_ratio(one, chance, losses);
    const float* weights = examples.weights[b].at;
    loss += std::inner_product(weights, weights + kBlock, losses.at, 0.0f);
    total += std::accumulate(weights, weights + kBlock, 0.0f);
  }
  return loss / total;
}

void add_last_tree(const Trees& trees, Examples& examples) {
  parallel_blocks(examples.n_blocks(), 1024, [&](std::size_t begin, std::size_t end) {
    for (std::size_t b = begin; b < end; ++b)
      trees.add_to(examples.block(b), examples.margins[b], trees.size() - 1);
  });
}

}  // namespace

Boosted boost(Examples training, Examples validation, const BoostSettings& settings) {
  require(settings.n_leaves >= 2 && settings.n_leaves <= 256 && settings.penalty > 0,
          "bad boosting settings");
  require(validation.n_features == training.n_features && training.n_features < 65536,
          "training and validation rows need the same features");
  Boosted result;
  Trees& trees = result.trees;
  trees.n_leaves = settings.n_leaves;
  if (training.n_blocks() == 0) return result;
  Grower grower(training, settings);
  const auto priced_loss = [&] {
    if (validation.n_blocks() == 0) return 0.0;
    const double unseen = mean_loss(validation);
    return unseen + (settings.memory_price > 0 ? settings.memory_price * (unseen - mean_loss(training)) : 0);
  };
  const double first_loss = priced_loss();
  int n_best = 0;
  const auto has_time = [&, start = std::chrono::steady_clock::now()] {
    return std::chrono::duration<double>(std::chrono::steady_clock::now() - start).count() <
           settings.max_seconds;
  };
  while (trees.size() < settings.max_trees && trees.size() - n_best < settings.patience && has_time() &&
         grower.grow(trees)) {
    add_last_tree(trees, training), add_last_tree(trees, validation);
    const double gain = first_loss - priced_loss();
    if (gain > result.gain || validation.n_blocks() == 0) result.gain = gain, n_best = trees.size();
  }
  trees.values.resize(n_best * trees.n_leaves), trees.splits.resize(n_best * (trees.n_leaves - 1));
  result.cells = grower.cells();
  return result;
}

}  // namespace bird
