#pragma once

#include <cstdint>
#include <vector>

#include "core/matrix.hpp"

namespace bird {

// Picks one row in 2^n_halvings, so that the picked rows fill the cells of many random partitions in the same
// proportions as all the rows do, and so does every prefix of them. Returns their indices, in order.
//
// A halving walks through the rows in pairs, and keeps from each pair the row that evens out the counts so
// far. By symmetry each row is as likely to stay as its partner, so the rows' distribution does not change.
std::vector<std::uint32_t> thin(Matrix<const std::uint8_t> bins, int n_halvings, std::uint64_t seed);

}  // namespace bird
