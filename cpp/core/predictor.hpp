#pragma once

// Predicts the hidden scores of a row from its known ones, whichever those are.
//
// The hidden scores first get their means under one normal distribution. Small networks then read that row,
// and each corrects its share of the columns. They learn on rows in which cells are hidden at random.

#include <cstdint>
#include <vector>

#include "core/matrix.hpp"

namespace bird {

// One column of a predictor.
struct Head {
  enum Kind : int {
    kSmooth,  // the median
    kSteps,   // the median of the points, which rise
    kLabels,  // the likeliest point
  };

  Kind kind;
  std::vector<float> points;  // scores that get a flag of their own
  int n_tents;                // inputs that each rise and fall over a stretch of the scores
  bool has_gaps;
  float mean;

  int n_inputs() const { return 2 + has_gaps + static_cast<int>(points.size()) + n_tents; }

  // Classes end with one for all other scores.
  int n_outputs() const { return kind == kSmooth ? 1 : static_cast<int>(points.size()) + 1; }
};

struct Lessons {
  int n_steps;
  double max_seconds;  // on the wall clock; the steps hurry to end by then
  std::uint64_t seed;
};

struct Predictor {
  static constexpr int kNetworks = 2;

  // Throws unless the parts fit each other. With no parameters, it is ready to be trained.
  Predictor(std::vector<Head> heads, std::vector<float> precision, int n_hidden,
            std::vector<float> parameters);

  // Returns parameters that are trained on whole rows of scores.
  std::vector<float> train(Rows scores, Lessons lessons) const;

  // A score for each cell of `scores`, in which a hidden one is NaN. A cell stays NaN where the answer may be
  // a class that has no point, or is a label with less than `least_share` of the chance.
  void predict(Rows scores, float least_share, Matrix<double> result) const;

  std::vector<Head> heads;
  std::vector<float> precision;  // of the scores, row by row
  int n_hidden;
  std::vector<float> parameters;  // of each network in turn
};

}  // namespace bird
