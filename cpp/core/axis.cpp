#include "core/axis.hpp"

#include <algorithm>
#include <cmath>
#include <limits>

#include "core/search.hpp"

namespace bird {
namespace {

constexpr double kNaN = std::numeric_limits<double>::quiet_NaN();
constexpr double kInfinity = std::numeric_limits<double>::infinity();

constexpr double kWidePointMass = 0.1;

bool rises(const std::vector<double>& knots, double limit) {
  return std::is_sorted(knots.begin(), knots.end()) &&
         std::all_of(knots.begin(), knots.end(), [limit](double x) { return std::abs(x) < limit; });
}

std::size_t count_below(const std::vector<double>& knots, double x) {
  return count_leading(knots.data(), knots.size(), [x](double knot) { return knot < x; });
}

std::size_t count_up_to(const std::vector<double>& knots, double x) {
  return count_leading(knots.data(), knots.size(), [x](double knot) { return knot <= x; });
}

}  // namespace

Axis::Axis(std::vector<double> scores, std::vector<double> values, double step,
           std::vector<std::int32_t> codes)
    : scores_(std::move(scores)),
      values_(std::move(values)),
      step_(step),
      codes_(std::move(codes)),
      ranks_(codes_.size(), -1) {
  require(scores_.size() == values_.size() && rises(scores_, kEdge) && rises(values_, kInfinity),
          "a column's knots must be finite, paired and in order");
  require(step_ >= 0 && std::isfinite(step_), "a column's step must be finite and not negative");
  for (std::size_t rank = 0; rank < codes_.size(); ++rank) {
    const auto code = static_cast<std::size_t>(codes_[rank]);
    require(code < codes_.size() && ranks_[code] < 0, "a category must list each code once");
    ranks_[code] = static_cast<std::int32_t>(rank);
  }
  require(
      !is_category() || values_.empty() ||
          (step_ == 1 && values_.front() >= 0 && values_.back() <= static_cast<double>(codes_.size() - 1)),
      "a category's knots must lie among its ranks");
  stretch_ends_.push_back(-kEdge);
  for (std::size_t k = 1; k < scores_.size(); ++k) {
    if (values_[k] != values_[k - 1] || scores_[k] - scores_[k - 1] < kWidePointMass) continue;
    stretch_ends_.insert(stretch_ends_.end(), {scores_[k - 1], scores_[k]});
  }
  stretch_ends_.push_back(kEdge);
  for (const std::int32_t code : codes_) rank_scores_.push_back(middle(this->scores(code)));
}

double Axis::position(double value) const {
  if (!is_category()) return value;
  return ranks_[static_cast<std::size_t>(std::clamp(value, 0.0, static_cast<double>(codes_.size() - 1)) +
                                         0.5)];
}

double Axis::on_grid(double position) const {
  return step_ > 0 ? std::rint(position / step_) * step_ + 0.0 : position;
}

double Axis::score_between(std::size_t next, double position) const {
  if (next == 0) return -kEdge;
  if (next == values_.size()) return kEdge;
  const double share = (position - values_[next - 1]) / (values_[next] - values_[next - 1]);
  return scores_[next - 1] + share * (scores_[next] - scores_[next - 1]);
}

double Axis::value(double score) const {
  if (!(score >= -kEdge) || scores_.empty()) return kNaN;
  const std::size_t next = count_up_to(scores_, score);
  double position = values_[next ? next - 1 : 0];
  if (next > 0 && next < scores_.size() && values_[next] != position) {
    position +=
        (score - scores_[next - 1]) / (scores_[next] - scores_[next - 1]) * (values_[next] - position);
    position = on_grid(position);
  }
  return is_category() ? codes_[static_cast<std::size_t>(position)] : position;
}

Interval Axis::scores(double value) const {
  if (std::isnan(value) || scores_.empty()) return {kGapScore, kGapScore};
  const double at = std::clamp(position(value), values_.front(), values_.back());
  const double low = at - step_ / 2, high = at + step_ / 2;
  const std::size_t first = count_below(values_, low);
  std::size_t last = first;
  while (last < values_.size() && values_[last] <= high) ++last;
  return {score_between(first, low), score_between(last, high)};
}

Interval Axis::scores(double low, double high) const {
  constexpr Interval kNone{kEdge, -kEdge};
  if (std::isnan(low)) return {kGapScore, kGapScore};
  if (low == -kInfinity && high == kInfinity) return {kGapScore, kEdge};
  if (scores_.empty()) return kNone;
  if (low == high) return scores(low);  // a known cell may lie beyond the line, and then counts as its end
  if (is_category()) return {-kEdge, kEdge};
  if (step_ > 0) {
    constexpr double kRounding = 1e-6;
    low = std::max(low, values_.front() - step_), high = std::min(high, values_.back() + step_);
    low = (std::ceil(low / step_ - kRounding) - 0.5) * step_;
    high = (std::floor(high / step_ + kRounding) + 0.5) * step_;
  }
  const Interval found{score_between(count_below(values_, low), low),
                       score_between(count_up_to(values_, high), high)};
  return found.low < found.high ? found : kNone;
}

Interval Axis::allowed(double low, double high) const {
  const Interval found = scores(low, high);
  if (low < high) return found;
  if (found.high < -kEdge) return {kGapScore - 1, kGapScore + 1};
  const double spare = std::max(0.0, kPinned - (found.high - found.low) / 2);
  return {found.low - spare, found.high + spare};
}

double Axis::middle(Interval interval) const {
  if (interval.high < -kEdge) return kGapScore;
  return (std::max(interval.low, scores_.front()) + std::min(interval.high, scores_.back())) / 2;
}

double Axis::score(double value) const {
  if (is_category() && !std::isnan(value)) return rank_scores_[static_cast<std::size_t>(position(value))];
  return middle(scores(value));
}

bool Axis::is_discrete(double value) const {
  if (std::isnan(value) || is_category()) return true;
  const std::size_t first = count_below(values_, value - step_ / 4);
  return first + 1 < values_.size() && values_[first] == values_[first + 1] &&
         values_[first] <= value + step_ / 4;
}

Interval Axis::stretch(double score) const {
  const std::size_t first = std::min(
      (std::max<std::size_t>(count_up_to(stretch_ends_, score), 1) - 1) / 2 * 2, stretch_ends_.size() - 2);
  return {stretch_ends_[first], stretch_ends_[first + 1]};
}

double Axis::snap(double value) const {
  if (std::isnan(value) || scores_.empty()) return kNaN;
  const double at = on_grid(std::clamp(position(value), values_.front(), values_.back()));
  const std::size_t next = std::min(count_below(values_, at), values_.size() - 1);
  double nearest = at;
  if (next > 0 && scores_[next] == scores_[next - 1]) {  // the line jumps here: no value lies between
    nearest = at - values_[next - 1] < values_[next] - at ? values_[next - 1] : values_[next];
  }
  return is_category() ? codes_[static_cast<std::size_t>(nearest)] : nearest;
}

std::uint8_t Axis::bin(double value, double score) const {
  if (score < -kEdge) return 0;
  if (is_category() && codes_.size() < 256) return static_cast<std::uint8_t>(1 + position(value));
  // Near the normal distribution function, but with finer bins in the tails.
  return static_cast<std::uint8_t>(128.5 + 127.5 * score / std::sqrt(2 + score * score));
}

double bin_edge(int bin) {
  const double squashed = (bin - 128.5) / 127.5;
  if (std::abs(squashed) >= 1) return std::copysign(kEdge, squashed);
  return squashed * std::sqrt(2 / (1 - squashed * squashed));
}

}  // namespace bird
