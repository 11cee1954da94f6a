#pragma once

// Statistics over all pairs of rows, by Euclidean distance. Rows must be finite, and sets non-empty and of
// one width. Each result is the same at any thread count.
//
// Where `y` is optional, leaving it out pairs each row of x with the other rows of x.

#include <optional>
#include <span>
#include <vector>

#include "core/matrix.hpp"

namespace bird {

// For each row of x and each bandwidth h, the mean of exp(-|x - y|^2 / (2 h^2)) over y. Row-major.
std::vector<double> row_kernel_means(Rows x, Rows y, std::span<const double> bandwidths);

// The same mean over all pairs, for each bandwidth.
std::vector<double> kernel_means(Rows x, std::optional<Rows> y, std::span<const double> bandwidths);

// For each row of x, the rising distances to its k nearest rows of y. Row-major. A duplicate is at exactly 0.
std::vector<double> nearest(Rows x, std::optional<Rows> y, std::size_t k);

struct EnergyScores {
  std::vector<double> scores;      // mean |s - x| - mean |s - s'| / 2, over all l^2 pairs of samples
  std::vector<double> neighbours;  // the distance to the k-th nearest sample; empty if k is 0
};

EnergyScores energy_scores(Rows x, Rows samples, std::size_t k);

// For each row of x, 1 - the product over y of min(1, |x - y| / radius).
std::vector<double> support_probabilities(Rows x, Rows y, double radius);

// The median distance between unequal rows, or 0 if all are equal. Takes memory for every pair.
double median_distance(Rows x);

}  // namespace bird
