#pragma once

#include <algorithm>
#include <cmath>

#include "core/matrix.hpp"

namespace bird {

// For the search for anchors: by how much each column of `terms` misses each row of `goals`, as the sum of
// their distances cell by cell. A cell counts as `reach` at most, and so does a gap.
inline void count_misses(Matrix<const float> goals, Matrix<const float> terms, float reach,
                         Matrix<float> misses) {
  require(goals.n_columns == terms.n_rows, "the goals and the terms differ in length");
  for (std::size_t i = 0; i < goals.n_rows; ++i) {
    float* sums = misses.row(i);
    std::fill_n(sums, terms.n_columns, 0.0f);
    for (std::size_t k = 0; k < terms.n_rows; ++k) {
      const float goal = goals(i, k), *cells = terms.row(k);
      for (std::size_t j = 0; j < terms.n_columns; ++j) sums[j] += std::min(reach, std::abs(goal - cells[j]));
    }
  }
}

}  // namespace bird
