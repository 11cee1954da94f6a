#include "core/chain/sampling.hpp"

#include <algorithm>
#include <cmath>
#include <limits>
#include <numeric>

#include "core/chain/block.hpp"
#include "core/parallel.hpp"
#include "core/random.hpp"
#include "core/search.hpp"

namespace bird {
namespace {

// A task takes its blocks through one link before the next, so that the link stays in the cache.
constexpr std::size_t kBlocksPerTask = 4;

// The scores that each row of a block may take in one column.
struct Bounds {
  Lanes low, high;
  bool any = false;

  Bounds() { std::ranges::fill(low.at, 2 * kGapScore), std::ranges::fill(high.at, kEdge); }
};

void fill_uniform(Random& random, Lanes& lanes) {
  for (float& u : lanes.at)
    u = (static_cast<float>(static_cast<std::int32_t>(random.bits() >> 41)) + 0.5f) * 0x1p-23f;
}

// Turns the chance of going right into that of a proposal which keeps to the bounds, and which leans to the
// side where more of the density's mass is allowed.
float steer(const Walk& walk, const Bounds& bounds, const Lanes* allowed, int i, float chance) {
  if (bounds.low.at[i] >= walk.threshold.at[i]) return 1;
  if (bounds.high.at[i] <= walk.threshold.at[i]) return 0;
  const auto allowed_share = [&](float begin, float end) {
    const float inside = std::min(end, allowed[1].at[i]) - std::max(begin, allowed[0].at[i]);
    return (std::max(inside, 0.0f) + kLeastMass) / (std::max(end - begin, 0.0f) + kLeastMass);
  };
  const float right = chance * allowed_share(walk.mass_middle.at[i], walk.mass_end.at[i]);
  return right / (right + (1 - chance) * allowed_share(walk.mass_begin.at[i], walk.mass_middle.at[i]));
}

// Narrows the bounds to one bin, and divides the weights by the density's mass there.
void choose_bins(const Link& link, const ChainBlock& block, const Density& density, Random& random,
                 Bounds& bounds, Values& weights) {
  Walk walk(link, block, density);
  Lanes allowed[2], chance, uniform;
  if (bounds.any) {
    density_loops().mass_below(density, bounds.low, allowed[0]);
    density_loops().mass_below(density, bounds.high, allowed[1]);
  }
  while (walk.next()) {
    link.trees.add_to(walk.features.data(), walk.odds);
    density_loops().logistic(walk.odds, chance);
    fill_uniform(random, uniform);
    for (int i = 0; i < kBlock; ++i) {
      if (!walk.is_active(i)) continue;
      const float p = std::min(chance.at[i], 1 - 1e-7f),
                  q = bounds.any ? steer(walk, bounds, allowed, i, p) : p;
      const bool right = uniform.at[i] < q;
      if (bounds.any) weights[i] *= right ? p / q : (1 - p) / (1 - q);
      walk.go(i, right);
    }
  }
  for (int i = 0; i < kBlock; ++i) {
    const float begin = link.edges[walk.begin[i]], end = link.edges[walk.end[i]];
    const bool is_cut = bounds.low.at[i] > begin || bounds.high.at[i] < end;
    bounds.low.at[i] = std::clamp(bounds.low.at[i], begin, end);
    bounds.high.at[i] = std::clamp(bounds.high.at[i], begin, end);
    // A negative weight marks a row whose whole bin is allowed, so that no mass is left to account for.
    weights[i] *=
        is_cut ? 1 / (std::max(walk.mass_end.at[i] - walk.mass_begin.at[i], 0.0f) + kLeastMass) : -1;
  }
}

// The density's mass in each stratum.
void measure_strata(const Density& density, std::span<const float> edges, std::vector<Lanes>& masses) {
  masses.resize(std::max(masses.size(), edges.size()));
  for (std::size_t k = 0; k < edges.size(); ++k) {
    Lanes edge;
    std::ranges::fill(edge.at, edges[k]);
    density_loops().mass_below(density, edge, masses[k]);
    for (int i = 0; i < kBlock && k > 0; ++i)
      masses[k - 1].at[i] = std::max(masses[k].at[i] - masses[k - 1].at[i], 0.0f) + kLeastMass;
  }
}

// Narrows free bounds to one stratum, and divides the weights by the chance of choosing it.
void choose_strata(const Density& density, std::span<const float> edges, const float* factors, Random& random,
                   Bounds& bounds, Values& weights, std::vector<Lanes>& scratch) {
  measure_strata(density, edges, scratch);
  const std::size_t n_strata = edges.size() - 1;
  Lanes totals{}, running{}, targets;
  for (std::size_t k = 0; k < n_strata; ++k) {
    for (int i = 0; i < kBlock; ++i) totals.at[i] += scratch[k].at[i] *= factors[k];
  }
  fill_uniform(random, targets);
  std::array<int, kBlock> chosen{};
  for (std::size_t k = 0; k + 1 < n_strata; ++k) {
    for (int i = 0; i < kBlock; ++i)
      chosen[i] += (running.at[i] += scratch[k].at[i]) <= targets.at[i] * totals.at[i];
  }
  for (int i = 0; i < kBlock; ++i) {
    bounds.low.at[i] = edges[chosen[i]], bounds.high.at[i] = edges[chosen[i] + 1];
    weights[i] *= totals.at[i] / scratch[chosen[i]].at[i];
  }
  bounds.any = true;
}

// The factors of a column that is tilted, or null.
const float* factors_of(Tilt tilt, int column) {
  if (tilt.factors.n_rows == 0) return nullptr;
  const float* factors = tilt.factors.row(column);
  return *std::max_element(factors, factors + tilt.factors.n_columns) > 0 ? factors : nullptr;
}

// Draws the link's column inside the bounds, and returns each row's importance weight.
Values draw_column(const Chain& chain, const Link& link, LinkDensity& link_density, const Bounds& allowed,
                   Tilt tilt, Random& random, ChainBlock& block, std::vector<Lanes>& scratch) {
  block.predict(chain, link);
  const Density& density = link_density.of(block, link.parameters.data());
  Bounds bounds = allowed;
  Values weights;
  weights.fill(1);
  if (const float* factors = factors_of(tilt, link.column); factors && !bounds.any)
    choose_strata(density, tilt.edges, factors, random, bounds, weights, scratch);
  if (link.trees.size() > 0) choose_bins(link, block, density, random, bounds, weights);
  Lanes uniform[2], scores, parts, masses;
  fill_uniform(random, uniform[0]), fill_uniform(random, uniform[1]);
  scratch.resize(std::max<std::size_t>(scratch.size(), link.n_parts()));
  density_loops().draw(density, bounds.low, bounds.high, uniform, scores, parts, masses, scratch.data());
  for (int i = 0; i < kBlock; ++i) {
    const int anchor = static_cast<int>(parts.at[i]) - link.n_bumps();
    block.values[link.column][i] = anchor >= 0 && anchor < link.n_exact
                                       ? block.anchor_value(chain, link, anchor, i)
                                       : chain.space[link.column].value(scores.at[i]);
    weights[i] = weights[i] < 0 ? -weights[i] : weights[i] * (masses.at[i] + 1e-20);
  }
  return weights;
}

// The particles of one block: `size` neighbouring lanes serve each row of the evidence.
class Particles {
 public:
  Particles(Rows low, Rows high, std::size_t first_row, int size)
      : low_(low), high_(high), first_row_(first_row), size_(size) {
    weights_.fill(1), log_means_.fill(0);
  }

  Bounds bounds(const Axis& axis, int column) {
    Bounds bounds;
    for (int first = 0; first < kBlock; first += size_) {
      const double low = low_(row(first), column), high = high_(row(first), column);
      if (std::isinf(low) && std::isinf(high)) continue;
      const Interval scores = axis.allowed(low, high);
      if (scores.low > scores.high) {
        log_means_[first] = -std::numeric_limits<double>::infinity();
        continue;
      }
      bounds.any = true;
      std::fill_n(bounds.low.at + first, size_, static_cast<float>(scores.low));
      std::fill_n(bounds.high.at + first, size_, static_cast<float>(scores.high));
    }
    return bounds;
  }

  void hold(Values& values, int column) const {
    for (int i = 0; i < kBlock; ++i) values[i] = held(values[i], low_(row(i), column), high_(row(i), column));
  }

  void reweigh(const Values& factors, ChainBlock& block, Random& random) {
    for (int first = 0; first < kBlock; first += size_) {
      double* weights = &weights_[first];
      double mean = 1e-300, mean_square = 0;
      for (int k = 0; k < size_; ++k) mean += (weights[k] *= factors[first + k]) / size_;
      for (int k = 0; k < size_; ++k) weights[k] /= mean, mean_square += weights[k] * weights[k] / size_;
      log_means_[first] += std::log(mean);
      if (mean_square > 2) resample(first, block, random);  // under half of the particles still count
    }
  }

  void write(const ChainBlock& block, Random& random, Matrix<double> rows,
             std::span<double> log_weights) const {
    for (int first = 0; first < kBlock && first_row_ + first / size_ < rows.n_rows; first += size_) {
      Values totals;
      std::partial_sum(&weights_[first], &weights_[first] + size_, totals.begin());
      const std::size_t lane = first + pick(totals.data(), size_, random.uniform() * totals[size_ - 1]);
      for (std::size_t j = 0; j < rows.n_columns; ++j) rows(row(first), j) = block.values[j][lane];
      log_weights[row(first)] = log_means_[first];
    }
  }

 private:
  std::size_t row(int lane) const { return std::min(first_row_ + lane / size_, low_.n_rows - 1); }

  // Systematic resampling in place: survivors keep their lanes, and their copies take the others.
  void resample(int first, ChainBlock& block, Random& random) {
    std::array<int, kBlock> counts;
    double total = random.uniform();
    for (int k = 0; k < size_; ++k) {
      counts[k] = static_cast<int>(total + weights_[first + k]) - static_cast<int>(total);
      total += weights_[first + k];
    }
    for (int from = 0, to = 0; from < size_; ++from) {
      for (; counts[from] > 1; --counts[from]) {
        while (to < size_ && counts[to] > 0) ++to;
        if (to < size_) block.copy_row(first + from, first + to), counts[to] = 1;
      }
    }
    std::fill_n(&weights_[first], size_, 1.0);
  }

  Rows low_, high_;
  std::size_t first_row_;
  int size_;
  Values weights_, log_means_;
};

// Takes blocks [begin, end) along the chain. step(index, link, draw, block, random) sets the link's column by
// calling draw(bounds, tilt), and finish(index, block, random) reads the rows.
template <class Step, class Finish>
void run_blocks(const Chain& chain, std::uint64_t seed, std::size_t begin, std::size_t end, Step step,
                Finish finish) {
  std::vector<ChainBlock> blocks(end - begin, ChainBlock(chain));
  std::vector<Lanes> scratch;
  Random random(seed, begin);
  for (const Link& link : chain.links) {
    LinkDensity density(link);
    for (std::size_t index = 0; index < blocks.size(); ++index) {
      ChainBlock& block = blocks[index];
      const auto draw = [&](const Bounds& bounds, Tilt tilt) {
        return draw_column(chain, link, density, bounds, tilt, random, block, scratch);
      };
      step(index, link, draw, block, random);
      block.observe(chain, link);
    }
  }
  for (std::size_t index = 0; index < blocks.size(); ++index) finish(index, blocks[index], random);
}

}  // namespace

void sample(const Chain& chain, std::uint64_t seed, Matrix<double> rows) {
  require(rows.n_columns == chain.space.size(), "the rows do not fit the chain");
  const Bounds everything;
  parallel_blocks(
      (rows.n_rows + kBlock - 1) / kBlock, kBlocksPerTask, [&](std::size_t begin, std::size_t end) {
        run_blocks(
            chain, seed, begin, end,
            [&](std::size_t, const Link&, auto draw, ChainBlock&, Random&) { draw(everything, {}); },
            [&](std::size_t index, const ChainBlock& block, Random&) {
              const std::size_t first = (begin + index) * kBlock;
              for (std::size_t i = first; i < std::min(first + kBlock, rows.n_rows); ++i) {
                for (std::size_t j = 0; j < rows.n_columns; ++j) rows(i, j) = block.values[j][i - first];
              }
            });
      });
}

void sample_given(const Chain& chain, Rows low, Rows high, int n_particles, Tilt tilt, std::uint64_t seed,
                  Matrix<double> rows, std::span<double> log_weights) {
  require(n_particles > 0 && kBlock % n_particles == 0, "the particle count must divide the block size");
  for (const Rows bounds : {low, high}) {
    require(bounds.n_rows == rows.n_rows && bounds.n_columns == chain.space.size(),
            "the evidence has the wrong shape");
  }
  require(tilt.factors.n_rows == 0 || (tilt.factors.n_rows == chain.space.size() && tilt.edges.size() > 1 &&
                                       tilt.factors.n_columns == tilt.edges.size() - 1),
          "the tilt has the wrong shape");
  const std::size_t per_block = kBlock / n_particles, n_blocks = (rows.n_rows + per_block - 1) / per_block;
  parallel_blocks(n_blocks, kBlocksPerTask, [&](std::size_t begin, std::size_t end) {
    std::vector<Particles> particles;
    for (std::size_t b = begin; b < end; ++b) particles.emplace_back(low, high, b * per_block, n_particles);
    run_blocks(
        chain, seed, begin, end,
        [&](std::size_t index, const Link& link, auto draw, ChainBlock& block, Random& random) {
          const Bounds bounds = particles[index].bounds(chain.space[link.column], link.column);
          const Values weights = draw(bounds, tilt);
          if (!bounds.any && !factors_of(tilt, link.column)) return;
          particles[index].hold(block.values[link.column], link.column);
          particles[index].reweigh(weights, block, random);
        },
        [&](std::size_t index, const ChainBlock& block, Random& random) {
          particles[index].write(block, random, rows, log_weights);
        });
  });
}

void strata_masses(const Chain& chain, Rows rows, std::span<const float> edges, Matrix<float> masses) {
  require(rows.n_columns == chain.space.size() && edges.size() > 1, "the rows do not fit the chain");
  parallel_blocks(rows.n_rows, kBlock, [&](std::size_t begin, std::size_t end) {
    ChainBlock block(chain);
    std::vector<Lanes> found;
    for (const Link& link : chain.links) {
      for (int i = 0; i < kBlock; ++i)
        block.values[link.column][i] = rows(std::min(begin + i, end - 1), link.column);
      block.predict(chain, link);
      measure_strata(LinkDensity(link).of(block, link.parameters.data()), edges, found);
      for (std::size_t i = begin; i < end; ++i) {
        for (std::size_t k = 0; k < masses.n_columns; ++k)
          masses(i * rows.n_columns + link.column, k) = found[k].at[i - begin];
      }
      block.observe(chain, link);
    }
  });
}

}  // namespace bird
