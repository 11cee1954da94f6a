#include "core/chain/training.hpp"

#include <algorithm>
#include <cmath>
#include <numeric>

#include "core/parallel.hpp"
#include "core/random.hpp"

namespace bird {
namespace {

constexpr int kWarmUpSteps = 20;
constexpr int kLassoSteps = 2;

const Link& link_of(const Chain& chain, std::size_t index, const ChainRows& a, const ChainRows& b) {
  for (const ChainRows* rows : {&a, &b}) {
    require(rows->n_slots == static_cast<std::size_t>(chain.n_slots) && rows->n_columns == chain.links.size(),
            "the rows were prepared for another chain");
  }
  return chain.links.at(index);
}

double mean_loss(const Link& link, const float* parameters, const ChainRows& rows, std::size_t n_blocks) {
  LinkDensity density(link);
  std::vector<Lanes> unused(link.shape().n_outputs);
  double loss = 0, total = 1e-30;
  for (std::size_t b = 0; b < std::min(n_blocks, rows.blocks.size()); ++b) {
    const ChainRows::Target& target = rows.targets[b][link.column];
    loss += density_loops().loss(density.of(rows.blocks[b], parameters), target.low, target.high,
                                 rows.weights[b], unused.data());
    total += std::accumulate(rows.weights[b].at, rows.weights[b].at + kBlock, 0.0f);
  }
  return loss / total;
}

void run(const Link& link, const ChainRows& rows, const Descent& descent) {
  const NetworkShape shape = link.shape();
  const int n = static_cast<int>(link.n_parameters());
  LinkDensity density(link);
  std::vector<Lanes> slopes(2 * shape.n_hidden), by_output(shape.n_outputs), gradient(n / kBlock + 1);
  std::vector<Lanes> scratch(2 * shape.n_hidden + std::max(shape.n_hidden, shape.n_outputs));
  std::vector<std::size_t> order(rows.blocks.size());
  // A copy, since vectors that straddle cache lines would halve the optimiser's speed.
  std::vector<Lanes> aligned(descent.state.size() / kBlock);
  float* state = reinterpret_cast<float*>(aligned.data());
  std::ranges::copy(descent.state, state);
  for (int step = descent.first_step; step < descent.first_step + descent.n_steps; ++step) {
    if (step == descent.first_step || step % order.size() == 0) {
      std::iota(order.begin(), order.end(), 0);
      Random(descent.seed, step / order.size()).shuffle(order);
    }
    const std::size_t b = order[step % order.size()];
    const ChainRows::Target& target = rows.targets[b][link.column];
    density_loops().loss(density.of(rows.blocks[b], state, slopes.data()), target.low, target.high,
                         rows.weights[b], by_output.data());
    float* by_parameter = reinterpret_cast<float*>(gradient.data());
    network_loops().backward(shape, state, density.units(), slopes.data(), by_output.data(), by_parameter,
                             scratch.data());
    const auto done = static_cast<float>(step + 1);
    network_loops().descend(
        state, by_parameter, n,
        {descent.rate * std::min(1.0f, done / kWarmUpSteps), descent.decay,
         1 / std::min(descent.memory, 1 + done / 8), 1 / (1 - std::pow(0.99f, done)), n - shape.n_outputs});
    if (step % kLassoSteps != 0) continue;
    const int n_inputs = shape.n_inputs - 2 - static_cast<int>(link.anchors.size());  // of other columns
    const float amount = kLassoSteps * descent.rate;
    network_loops().shrink_rows(state, n_inputs, shape.n_hidden,
                                amount * descent.lasso * std::sqrt(shape.n_hidden));
    network_loops().shrink_rows(state + n - shape.n_inputs * shape.n_outputs, n_inputs, shape.n_outputs,
                                amount * descent.skip_lasso * std::sqrt(link.n_parts() + 2 * link.n_bumps()));
  }
  std::copy_n(state, descent.state.size(), descent.state.begin());
}

// One example for each node on each row's way to its bin.
Examples node_examples(const Link& link, const ChainRows& rows) {
  Examples examples(kNodeFeatures + link.context.size());
  LinkDensity density(link);
  for (std::size_t b = 0; b < rows.blocks.size(); ++b) {
    const ChainRows::Target& target = rows.targets[b][link.column];
    Walk walk(link, rows.blocks[b], density.of(rows.blocks[b], link.parameters.data()));
    while (walk.next()) {
      Lanes labels{}, weights{};
      for (int i = 0; i < kBlock; ++i) {
        if (!walk.is_active(i)) continue;
        const bool right = (target.low.at[i] + target.high.at[i]) / 2 >= walk.threshold.at[i];
        labels.at[i] = right, weights.at[i] = rows.weights[b].at[i];
        walk.go(i, right);
      }
      examples.features.insert(examples.features.end(), walk.features.begin(), walk.features.end());
      examples.labels.push_back(labels), examples.weights.push_back(weights),
          examples.margins.push_back(walk.odds);
    }
  }
  return examples;
}

}  // namespace

ChainRows::ChainRows(const Chain& chain, Rows rows, std::span<const double> row_weights)
    : n_rows(rows.n_rows),
      n_slots(chain.n_slots),
      n_columns(chain.space.size()),
      blocks((n_rows + kBlock - 1) / kBlock, ChainBlock(chain)),
      targets(blocks.size(), std::vector<Target>(n_columns)),
      weights(blocks.size()) {
  require(rows.n_columns == n_columns && row_weights.size() == n_rows, "the rows do not fit the chain");
  parallel_for(blocks.size(), [&](std::size_t b) {
    // Rows are dealt round the blocks, so that each step of descent sees about as many.
    const auto row = [&](int i) { return i * blocks.size() + b; };
    for (int i = 0; i < kBlock; ++i) weights[b].at[i] = row(i) < n_rows ? row_weights[row(i)] : 0;
    for (const Link& link : chain.links) {
      Target& target = targets[b][link.column];
      for (int i = 0; i < kBlock; ++i) {
        const double value = blocks[b].values[link.column][i] = rows(row(i) % n_rows, link.column);
        const Interval scores = chain.space[link.column].allowed(value, value);
        target.low.at[i] = static_cast<float>(scores.low),
        target.high.at[i] = static_cast<float>(scores.high);
      }
      blocks[b].predict(chain, link);
      blocks[b].observe(chain, link);
    }
  });
}

std::vector<Losses> descend(const Chain& chain, const ChainRows& training, const ChainRows& validation,
                            const std::vector<Descent>& descents) {
  require(training.n_rows > 0, "there are no rows to train on");
  std::vector<Losses> losses(descents.size());
  parallel_for(descents.size(), [&](std::size_t index) {
    const Descent& descent = descents[index];
    const Link& link = link_of(chain, descent.link, training, validation);
    require(descent.state.size() == 4 * link.n_parameters(), "the optimiser's state has the wrong size");
    run(link, training, descent);
    const float* average = descent.state.data() + 3 * link.n_parameters();
    const std::size_t n_blocks = validation.blocks.size();
    losses[index] = {mean_loss(link, average, training, n_blocks),
                     mean_loss(link, average, validation, n_blocks)};
  });
  return losses;
}

std::vector<Boosted> correct(const Chain& chain, const ChainRows& training, const ChainRows& validation,
                             const std::vector<Correction>& corrections) {
  std::vector<Boosted> results(corrections.size());
  parallel_for(corrections.size(), [&](std::size_t index) {
    const Link& link = link_of(chain, corrections[index].link, training, validation);
    results[index] =
        boost(node_examples(link, training), node_examples(link, validation), corrections[index].settings);
  });
  return results;
}

}  // namespace bird
