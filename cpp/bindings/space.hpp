#pragma once

#include "bindings/arrays.hpp"
#include "core/axis.hpp"

PYBIND11_MAKE_OPAQUE(bird::Space)
