#include "simd/vector.hpp"
