#include "core/trees/trees.hpp"

#include <algorithm>

#include "core/forest/forest.hpp"
#include "core/random.hpp"
#include "core/thinning.hpp"
#include "tests/harness.hpp"

namespace bird {
namespace {

// The label is 1 where the first bin is high and the second is exactly 3.
struct Labelled {
  explicit Labelled(std::size_t n) : cells(3 * n), labels(n), weights(n, 1.0f), bins{cells.data(), n, 3} {
    Random random(n);
    for (std::size_t k = 0; k < cells.size(); ++k) cells[k] = random.below(k % 3 == 1 ? 5 : 256);
    for (std::size_t i = 0; i < n; ++i) labels[i] = bins(i, 0) > 99 && bins(i, 1) == 3;
  }

  Examples examples() const { return {bins, labels, weights}; }

  std::vector<std::uint8_t> cells;
  std::vector<float> labels, weights;
  Matrix<const std::uint8_t> bins;
};

float walk_one_row(const Trees& trees, const std::uint8_t* row) {
  float sum = 0;
  for (int t = 0; t < trees.size(); ++t) {
    int leaf = 0;
    for (int k = 1; k < trees.n_leaves; ++k) {
      const Split& split = trees.splits[t * (trees.n_leaves - 1) + k - 1];
      if (split.leaf == leaf && row[split.feature] >= split.low && row[split.feature] <= split.high) leaf = k;
    }
    sum += trees.values[t * trees.n_leaves + leaf];
  }
  return sum;
}

TEST("boosted trees learn a rule, and a block of rows gets what each would alone") {
  const Labelled training(4001), unseen(997);
  for (const int n_leaves : {4, 5, 8, 16, 32}) {
    const Boosted boosted =
        boost(training.examples(), unseen.examples(), {40, n_leaves, 5, 0.3f, 1, 1, 0, 0.8f, INFINITY, 7});
    const std::vector<float> sums = boosted.trees.predict(unseen.bins);
    CHECK(boosted.gain > 0.6);
    for (std::size_t i = 0; i < sums.size(); ++i) {
      CHECK_NEAR(sums[i], walk_one_row(boosted.trees, unseen.bins.row(i)), 1e-4);
      CHECK((sums[i] > 0) == (unseen.labels[i] > 0));
    }
  }
}

TEST("boosting begins no tree once its time is up") {
  const auto n_trees = [](double seconds) {
    return boost(Labelled(999).examples(), Examples(3), {9, 4, 5, 0.1f, 1, 1, 0, 0.8f, seconds, 7})
        .trees.size();
  };
  CHECK(n_trees(0) == 0 && n_trees(INFINITY) == 9);
}

TEST("trees that read a feature which is not there are refused") {
  const Trees trees{2, {{0, 3, 0, 9}}, {0.0f, 1.0f}};
  CHECK_THROWS(std::invalid_argument, trees.predict(Labelled(5).bins));
}

TEST("thinned rows keep the shares of all the rows far better than chance would") {
  const Labelled all(8000);
  const std::vector<std::uint32_t> kept = thin(all.bins, 3, 0);
  CHECK(kept.size() == 1000 && std::ranges::is_sorted(kept));
  for (int level = 0; level < 5; ++level) {
    double surplus = 0;
    for (std::size_t i = 0; i < 8000; ++i) surplus -= (all.bins(i, 1) == level) / 8.0;
    for (const std::uint32_t i : kept) surplus += all.bins(i, 1) == level;
    CHECK(std::abs(surplus) < 4);  // chance has a standard deviation of 12
  }
}

TEST("a forest learns that two columns go together, with and without evidence") {
  const Space space(2, Axis({-4, 4}, {-4, 4}, 0, {}));
  constexpr std::size_t kRows = 1000;
  std::vector<double> real(2 * kRows), fake(2 * kRows), made(2 * kRows), log_weights(kRows), low, high;
  Random random(0);
  for (std::size_t i = 0; i < kRows; ++i) {
    real[2 * i] = real[2 * i + 1] = fake[2 * i] = 2 * random.uniform() - 1,
             fake[2 * i + 1] = 2 * random.uniform() - 1;
    low.insert(low.end(), {0.5, -INFINITY}), high.insert(high.end(), {3, INFINITY});
  }
  const ForestRound round = grow_forest(space, {real.data(), kRows, 2}, std::vector<double>(kRows, 1),
                                        {fake.data(), kRows, 2}, {8, 5, 5, 0});
  CHECK(round.accuracy > 0.9);
  const Forest forest(space, round.leaves);
  const auto mean_distance = [&] {
    double total = 0;
    for (std::size_t i = 0; i < kRows; ++i) total += std::abs(made[2 * i] - made[2 * i + 1]) / kRows;
    return total;
  };
  forest.sample(1, {made.data(), kRows, 2});
  CHECK(mean_distance() < 0.1);
  forest.sample_given({low.data(), kRows, 2}, {high.data(), kRows, 2}, 1, {made.data(), kRows, 2},
                      log_weights);
  CHECK(mean_distance() < 0.1 && *std::ranges::min_element(made) > 0);
  CHECK_NEAR(std::exp(log_weights[0]), 0.25, 0.04);
}

}  // namespace
}  // namespace bird
