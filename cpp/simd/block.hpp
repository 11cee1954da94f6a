#pragma once

#include <cstdint>

namespace bird {

// Networks and trees work on blocks of rows, stored feature by feature so that a vector holds many rows.
constexpr int kBlock = 64;

struct alignas(64) Lanes {
  float at[kBlock];
};

struct alignas(64) Bins {
  std::uint8_t at[kBlock];
};

}  // namespace bird
