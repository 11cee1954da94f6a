#pragma once

#include <span>

#include "core/chain/link.hpp"

namespace bird {

// Fills `rows` from the chain. The result does not depend on the thread count.
void sample(const Chain& chain, std::uint64_t seed, Matrix<double> rows);

// Leans a proposal towards some scores. Strata of scores lie between `edges`, and `factors` has a row for
// each column: a stratum is proposed by its mass times its factor. A column whose factors are all 0 is left
// alone.
struct Tilt {
  std::span<const float> edges;
  Matrix<const float> factors;
};

// One row for each row of evidence (see bird.encoded.Evidence), by sequential importance sampling: each
// column is drawn inside its bounds, and the row's weight takes their probability and undoes the tilt. With
// several particles a row (a power of two up to kBlock) they are resampled on the way, and one is returned
// with their mean weight.
void sample_given(const Chain& chain, Rows low, Rows high, int n_particles, Tilt tilt, std::uint64_t seed,
                  Matrix<double> rows, std::span<double> log_weights);

// For each cell, row by row, the masses that its network gives the strata, given the row's earlier columns.
void strata_masses(const Chain& chain, Rows rows, std::span<const float> edges, Matrix<float> masses);

}  // namespace bird
