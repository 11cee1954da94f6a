#pragma once

#include <cstddef>

#include "core/dispatch.hpp"
#include "simd/block.hpp"

namespace bird {

// A small perceptron: h1 = silu(W1 x), h2 = silu(W2 [1, h1]), out = W3 [h2, x]. The last input is the
// constant 1. The parameters are W1, W2 and W3 in turn, each input by input. Hidden and output counts are
// multiples of 16.
struct NetworkShape {
  int n_inputs, n_hidden, n_outputs;

  std::size_t n_parameters() const {
    const std::size_t d = n_inputs, h = n_hidden;
    return (d + h + 1) * h + (h + d) * n_outputs;
  }
};

struct DescentStep {
  float rate, decay, average_rate;
  float second_moment_scale;  // undoes Adam's bias in the first steps
  int n_decayed;              // the output biases, which come last, hold rare levels' odds and do not decay
};

struct NetworkLoops {
  // `units` holds h2, x and h1 in turn; x comes filled. When training, `slopes` receives the derivatives of
  // h1 and h2.
  void (*forward)(NetworkShape shape, const float* parameters, Lanes* units, Lanes* outputs, Lanes* slopes);

  // The gradient of the parameters from that of the outputs.
  // `scratch` holds 2 n_hidden + max(n_hidden, n_outputs).
  void (*backward)(NetworkShape shape, const float* parameters, const Lanes* units, const Lanes* slopes,
                   const Lanes* output_gradient, float* gradient, Lanes* scratch);

  // One step of AdamW. `state` holds n parameters, their two moments and their running average, in turn.
  void (*descend)(float* state, const float* gradient, int n, DescentStep step);

  // Shortens each of `n_rows` rows of weights by `amount`, down to zero: the proximal step of the group
  // lasso.
  void (*shrink_rows)(float* weights, int n_rows, int n_columns, float amount);

  // One linear layer alone, whose weights come input by input.
  void (*apply_layer)(const float* weights, const Lanes* in, int n_in, Lanes* out, int n_out);

  // Copies the features in `slots` side by side.
  void (*gather)(const Lanes* features, const std::int32_t* slots, int n, Lanes* to);
};

BIRD_DISPATCH(NetworkLoops, network_loops)

}  // namespace bird
