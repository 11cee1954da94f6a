#pragma once

// An index of which leaves have any mass near a score, so that a row of evidence need not read them all.

#include <algorithm>
#include <bit>
#include <cstdint>
#include <vector>

#include "core/axis.hpp"

namespace bird {

// A set of leaves, one bit each.
using LeafSet = std::vector<std::uint64_t>;

// A column's scores are cut into slots, each with the set of leaves that reach it.
class Reach {
 public:
  static constexpr std::size_t kWord = 64;

  Reach(std::size_t n_leaves, std::size_t n_columns)
      : n_words_((n_leaves + kWord - 1) / kWord), sets_(n_columns * kSlots * n_words_) {}

  // Threads may add leaves of different words at once.
  void add(std::size_t leaf, std::size_t column, Interval scores) {
    for (std::size_t s = slot(scores.low), last = slot(scores.high); s <= last; ++s) {
      sets_[(column * kSlots + s) * n_words_ + leaf / kWord] |= std::uint64_t{1} << (leaf % kWord);
    }
  }

  // Leaves that surely have no mass in the scores. A wide interval is not worth the search, and gives none.
  LeafSet missing(std::size_t column, Interval scores) const {
    const std::size_t first = slot(scores.low), last = slot(scores.high);
    if (last > first + kSlots / 2) return LeafSet(n_words_);
    LeafSet result(n_words_, ~std::uint64_t{0});
    for (std::size_t s = first; s <= last; ++s) {
      const std::uint64_t* set = &sets_[(column * kSlots + s) * n_words_];
      for (std::size_t w = 0; w < result.size(); ++w) result[w] &= ~set[w];
    }
    return result;
  }

 private:
  static constexpr std::size_t kSlots = 128;
  static constexpr double kTail = 3;  // the outer slots hold all scores beyond it

  // Slot 0 is the gap.
  static std::size_t slot(double score) {
    if (!(score >= -kEdge)) return 0;
    return 1 + static_cast<std::size_t>((std::clamp(score / kTail, -1.0, 1.0) + 1) / 2 * (kSlots - 2));
  }

  std::size_t n_words_;
  std::vector<std::uint64_t> sets_;  // column by column, slot by slot
};

// For each leaf, the number of sets that held it. It is kept as one set for each binary digit.
class Tally {
 public:
  explicit Tally(std::size_t n_leaves) : n_leaves_(n_leaves) {}

  void add(LeafSet carry) {
    if (std::has_single_bit(++n_added_)) digits_.emplace_back(carry.size());
    for (LeafSet& digit : digits_) {
      for (std::size_t w = 0; w < carry.size(); ++w) {
        digit[w] ^= carry[w];
        carry[w] &= ~digit[w];
      }
    }
  }

  // Calls visit(leaf) for the leaves with this count, in order. The count is at most the number of sets.
  template <class Visit>
  void for_each(std::size_t count, Visit visit) const {
    for (std::size_t w = 0; w * Reach::kWord < n_leaves_; ++w) {
      std::uint64_t bits = ~std::uint64_t{0};
      for (std::size_t d = 0; d < digits_.size(); ++d)
        bits &= count >> d & 1 ? digits_[d][w] : ~digits_[d][w];
      for (; bits; bits &= bits - 1) {
        if (const std::size_t leaf = w * Reach::kWord + std::countr_zero(bits); leaf < n_leaves_) visit(leaf);
      }
    }
  }

 private:
  std::size_t n_leaves_, n_added_ = 0;
  std::vector<LeafSet> digits_;
};

}  // namespace bird
