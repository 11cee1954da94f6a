#pragma once

#include "bindings/arrays.hpp"
#include "core/trees/trees.hpp"

namespace bird::bindings {

// Trees travel as {"splits": trees x (leaves - 1) x 4, "values": trees x leaves}.
Trees read_trees(py::handle trees);
BoostSettings read_settings(py::handle settings);

// (trees, gain, cells)
py::tuple write_boosted(const Boosted& boosted);

}  // namespace bird::bindings
