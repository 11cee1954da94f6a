#pragma once

#include <algorithm>
#include <vector>

#include "simd/network.hpp"

namespace bird {

// Some rows, column by column.
using Columns = std::vector<Lanes>;

// Moves the free cells of centred rows to their conditional means under a normal distribution, by a few steps
// of conjugate gradients on each row.
class NormalFill {
 public:
  // Borrows the d x d precision matrix.
  NormalFill(const float* precision, std::size_t d)
      : precision_(precision), d_(d), residual_(d), direction_(d), image_(d) {}

  // `is_free` holds 1 for a free cell, and 0 for a known one.
  void operator()(const Columns& is_free, Columns& rows) {
    multiply(is_free, rows, residual_);
    direction_ = residual_;
    Lanes size = dot(residual_, residual_);
    for (std::size_t step = 0; step < std::min(kSteps, d_ - 1); ++step) {
      multiply(is_free, direction_, image_);
      const Lanes length = ratio(size, dot(direction_, image_));
      for (std::size_t j = 0; j < d_; ++j) {
        for (int i = 0; i < kBlock; ++i) rows[j].at[i] -= length.at[i] * direction_[j].at[i];
        for (int i = 0; i < kBlock; ++i) residual_[j].at[i] -= length.at[i] * image_[j].at[i];
      }
      const Lanes next_size = dot(residual_, residual_), turn = ratio(next_size, size);
      size = next_size;
      for (std::size_t j = 0; j < d_; ++j) {
        for (int i = 0; i < kBlock; ++i)
          direction_[j].at[i] = residual_[j].at[i] + turn.at[i] * direction_[j].at[i];
      }
    }
  }

 private:
  static constexpr std::size_t kSteps = 8;

  static Lanes dot(const Columns& a, const Columns& b) {
    Lanes total{};
    for (std::size_t j = 0; j < a.size(); ++j) {
      for (int i = 0; i < kBlock; ++i) total.at[i] += a[j].at[i] * b[j].at[i];
    }
    return total;
  }

  static Lanes ratio(const Lanes& above, const Lanes& below) {
    Lanes result;
    for (int i = 0; i < kBlock; ++i) result.at[i] = above.at[i] / (below.at[i] + 1e-9f);
    return result;
  }

  // The precision times each row, in its free cells.
  void multiply(const Columns& is_free, const Columns& in, Columns& out) const {
    network_loops().apply_layer(precision_, in.data(), d_, out.data(), d_);
    for (std::size_t j = 0; j < d_; ++j) {
      for (int i = 0; i < kBlock; ++i) out[j].at[i] *= is_free[j].at[i];
    }
  }

  const float* precision_;
  std::size_t d_;
  Columns residual_, direction_, image_;
};

}  // namespace bird
