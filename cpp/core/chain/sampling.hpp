#pragma once

#include <span>

#include "core/chain/link.hpp"

namespace bird {

// Fills `rows` from the chain. The result does not depend on the thread count.
void sample(const Chain& chain, std::uint64_t seed, Matrix<double> rows);

// One row for each row of evidence (see bird.encoded.Evidence), by sequential importance sampling: each
// column is drawn inside its bounds, and the row's weight takes their probability. With several particles a
// row (a power of two up to kBlock) they are resampled on the way, and one is returned with their mean
// weight.
void sample_given(const Chain& chain, Rows low, Rows high, int n_particles, std::uint64_t seed,
                  Matrix<double> rows, std::span<double> log_weights);

}  // namespace bird
