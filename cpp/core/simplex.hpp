#pragma once

#include <span>
#include <vector>

#include "core/matrix.hpp"

namespace bird {

// The weights w >= 0, summing to 1, that minimise w'Kw - 2f'w.
//
// If K is positive semi-definite, singular or not, this is a global minimum. Otherwise the weights still meet
// the optimality conditions, are a minimum on their face of the simplex, and do no worse than any vertex.
std::vector<double> simplex_qp(Rows gram, std::span<const double> linear);

}  // namespace bird
