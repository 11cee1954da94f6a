#pragma once

#include "core/dispatch.hpp"
#include "simd/block.hpp"

namespace bird {

// For each row of a block, a mixture over one column's scores: near-normal bumps, then point masses.
//
// A network's outputs are the logits of all the parts, then each bump's shift from its centre, then each
// bump's log width, both in units of its scale.
struct Density {
  int n_bumps, n_points;
  const float* scales;          // a bump
  const Lanes* const* centres;  // a part
  Lanes* outputs;
};

struct DensityLoops {
  // Turns the outputs, in place, into shares, locations and inverse widths. The other loops need it done.
  void (*prepare)(const Density& density);

  // The weighted sum of minus the log mass of [low, high], and its gradient for the network's outputs.
  float (*loss)(const Density& density, const Lanes& low, const Lanes& high, const Lanes& weights,
                Lanes* gradient);

  void (*mass_below)(const Density& density, const Lanes& score, Lanes& mass);

  // A score in [low, high] from two uniform draws, the part that gave it (-1: none has mass there), and the
  // interval's mass. `scratch` holds one Lanes a part.
  void (*draw)(const Density& density, const Lanes& low, const Lanes& high, const Lanes* uniform,
               Lanes& score, Lanes& part, Lanes& mass, Lanes* scratch);

  // log(a / b), and the logistic function.
  void (*log_ratio)(const Lanes& a, const Lanes& b, Lanes& result);
  void (*logistic)(const Lanes& x, Lanes& result);
};

BIRD_DISPATCH(DensityLoops, density_loops)

}  // namespace bird
