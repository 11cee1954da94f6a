#include "core/chain/block.hpp"

#include <algorithm>
#include <bit>
#include <cmath>

namespace bird {
namespace {

float bounded(double x, double limit) { return static_cast<float>(std::clamp(x, -limit, limit)); }

// Linear near 0, and like a root far out, so that no outlier swamps a network.
float squashed(double x) {
  x = std::clamp(x, -100.0, 100.0);
  return static_cast<float>(x / std::sqrt(1 + std::abs(x) / 2));
}

}  // namespace

ChainBlock::ChainBlock(const Chain& chain)
    : values(chain.space.size()), bins(chain.space.size()), features(chain.n_slots) {
  std::ranges::fill(features[0].at, 1.0f);
}

double ChainBlock::anchor_value(const Chain& chain, const Link& link, int index, int row) const {
  const Anchor& anchor = link.anchors[index];
  double result = anchor.constant;
  for (std::size_t k = 0; k < anchor.columns.size(); ++k) {
    const double value = values[anchor.columns[k]][row], factor = anchor.factors[k];
    result = !anchor.is_product ? result + factor * value : factor > 0 ? result * value : result / value;
  }
  const Axis& axis = chain.space[link.column];
  return std::isfinite(result) ? axis.snap(result) : axis.value(features[link.first_slot].at[row]);
}

void ChainBlock::predict(const Chain& chain, const Link& link) {
  Lanes prediction{};
  for (std::size_t k = 0; k < link.inputs.size(); ++k) {
    const float factor = link.linear[k];
    const Lanes& input = features[link.inputs[k]];
    if (factor == 0) continue;
    for (int i = 0; i < kBlock; ++i) prediction.at[i] += factor * input.at[i];
  }
  for (int i = 0; i < kBlock; ++i)
    features[link.first_slot].at[i] = std::clamp(prediction.at[i], -5.0f, 5.0f);
  const Axis& axis = chain.space[link.column];
  for (int k = 0; k < static_cast<int>(link.anchors.size()); ++k) {
    Lanes& scores = features[link.first_slot + 1 + k];
    for (int i = 0; i < kBlock; ++i)
      scores.at[i] = static_cast<float>(axis.score(anchor_value(chain, link, k, i)));
  }
}

void ChainBlock::observe(const Chain& chain, const Link& link) {
  const Axis& axis = chain.space[link.column];
  Lanes* slots = &features[link.score_slot()];
  Lanes scores;
  for (int i = 0; i < kBlock; ++i) {
    const double value = values[link.column][i], score = axis.score(value);
    const bool is_gap = score < -kEdge;
    scores.at[i] = static_cast<float>(score);
    bins[link.column].at[i] = axis.bin(value, score);
    slots[0].at[i] = is_gap ? 0 : scores.at[i];
    slots[1].at[i] = is_gap ? 0 : squashed((value - link.value_centre) / link.value_scale);
    slots[2].at[i] = is_gap ? 0 : bounded((score - features[link.first_slot].at[i]) / link.surprise_scale, 5);
  }
  for (int k = 0; k < link.n_exact + link.n_flags; ++k) {
    Lanes mark = features[link.first_slot + 1 + std::min(k, link.n_exact)];
    if (k >= link.n_exact) std::ranges::fill(mark.at, link.points[k - link.n_exact]);
    const float reach = k < link.n_exact ? kPinned : 1e-6f;
    for (int i = 0; i < kBlock; ++i) slots[3 + k].at[i] = std::abs(scores.at[i] - mark.at[i]) <= reach;
  }
  // Tents along the column let a small network see fine detail.
  Lanes place, *tents = slots + 3 + link.n_exact + link.n_flags;
  for (int i = 0; i < kBlock && link.n_tents > 0; ++i) {
    const float score = slots[0].at[i];
    place.at[i] = link.n_tents * (0.5f + 0.5f * score / std::sqrt(1.3f + score * score)) - 0.5f;
  }
  for (int k = 0; k < link.n_tents; ++k) {
    for (int i = 0; i < kBlock; ++i) tents[k].at[i] = std::max(0.0f, 2 - 2 * std::abs(place.at[i] - k));
  }
}

void ChainBlock::copy_row(int from, int to) {
  for (Values& column : values) column[to] = column[from];
  for (Bins& column : bins) column.at[to] = column.at[from];
  for (Lanes& feature : features) feature.at[to] = feature.at[from];
}

LinkDensity::LinkDensity(const Link& link)
    : link_(link),
      units_(link.inputs.size() + 2 * link.n_hidden),
      outputs_(link.shape().n_outputs),
      points_(link.points.size()),
      centres_(link.n_parts()) {
  for (std::size_t k = 0; k < points_.size(); ++k) {
    std::ranges::fill(points_[k].at, link.points[k]);
    centres_[link.n_bumps() + link.n_exact + k] = &points_[k];
  }
}

const Density& LinkDensity::of(const ChainBlock& block, const float* parameters, Lanes* slopes) {
  const int n_bumps = link_.n_bumps();
  const Lanes* predictions = &block.features[link_.first_slot];
  for (int k = 0; k < n_bumps; ++k) centres_[k] = predictions + link_.centres[k];
  for (int k = 0; k < link_.n_exact; ++k) centres_[n_bumps + k] = predictions + 1 + k;
  network_loops().gather(block.features.data(), link_.inputs.data(), link_.shape().n_inputs,
                         &units_[link_.n_hidden]);
  network_loops().forward(link_.shape(), parameters, units_.data(), outputs_.data(), slopes);
  density_ = {n_bumps, link_.n_parts() - n_bumps, link_.scales.data(), centres_.data(), outputs_.data()};
  density_loops().prepare(density_);
  return density_;
}

Walk::Walk(const Link& link, const ChainBlock& block, const Density& density)
    : mass_begin{}, features(kNodeFeatures + link.context.size()), link_(link), density_(density) {
  begin.fill(0), end.fill(link.n_bins());
  std::ranges::fill(mass_end.at, 1.0f);
  for (std::size_t k = 0; k < link.context.size(); ++k)
    features[kNodeFeatures + k] = block.bins[link.context[k]];
}

bool Walk::next() {
  int n_active = 0;
  for (int i = 0; i < kBlock; ++i) n_active += is_active(i);
  if (n_active == 0) return false;
  for (int i = 0; i < kBlock; ++i) threshold.at[i] = link_.edges[middle(i)];
  density_loops().mass_below(density_, threshold, mass_middle);
  Lanes left, right;
  for (int i = 0; i < kBlock; ++i) {
    left.at[i] = std::max(mass_middle.at[i] - mass_begin.at[i], 0.0f) + kLeastMass;
    right.at[i] = std::max(mass_end.at[i] - mass_middle.at[i], 0.0f) + kLeastMass;
  }
  density_loops().log_ratio(right, left, odds);
  const int shift = std::max(0, static_cast<int>(std::bit_width(static_cast<unsigned>(link_.n_bins()))) - 8);
  for (int i = 0; i < kBlock; ++i) {
    features[0].at[i] = static_cast<std::uint8_t>(middle(i) >> shift);
    features[1].at[i] = depth_;
    features[2].at[i] = static_cast<std::uint8_t>(32 + 4 * std::clamp(odds.at[i], -7.9f, 7.9f));
    features[3].at[i] = static_cast<std::uint8_t>(middle(i) & ((1 << shift) - 1));
  }
  ++depth_;
  return true;
}

}  // namespace bird
