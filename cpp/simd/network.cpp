#include "simd/network.hpp"

#include "simd/vector.hpp"

namespace bird::BIRD_ISA {
namespace {

// c (m x n) = a (m x k, any strides) * b (k x n), where n is a multiple of 16.
struct Product {
  float* c;
  const float* a;
  int a_row_stride, a_inner_stride;
  const float* b;
  int m, n, k;
};

template <int kRows, int kVectors>
void multiply_tile(Product p, int row, int column) {
  Floats sums[kRows][kVectors] = {};
  const float* a = p.a + row * p.a_row_stride;
  const float* b = p.b + column;
  for (int inner = 0; inner < p.k; ++inner, a += p.a_inner_stride, b += p.n) {
    Floats right[kVectors];
#pragma GCC unroll 4
    for (int v = 0; v < kVectors; ++v) right[v] = load(b + v * kLanes);
#pragma GCC unroll 6
    for (int r = 0; r < kRows; ++r) {
#pragma GCC unroll 4
      for (int v = 0; v < kVectors; ++v) sums[r][v] += a[r * p.a_row_stride] * right[v];
    }
  }
#pragma GCC unroll 6
  for (int r = 0; r < kRows; ++r) {
#pragma GCC unroll 4
    for (int v = 0; v < kVectors; ++v) store(p.c + (row + r) * p.n + column + v * kLanes, sums[r][v]);
  }
}

template <int kVectors = kLanes == 16 ? 4 : 2>
void multiply(const Product& p, int column = 0) {
  for (; column + kVectors * kLanes <= p.n; column += kVectors * kLanes) {
    int row = 0;
    for (; row + 6 <= p.m; row += 6) multiply_tile<6, kVectors>(p, row, column);
    if (row + 4 <= p.m) multiply_tile<4, kVectors>(p, row, column), row += 4;
    if (row + 2 <= p.m) multiply_tile<2, kVectors>(p, row, column), row += 2;
    if (row < p.m) multiply_tile<1, kVectors>(p, row, column);
  }
  if constexpr (kVectors > 1) multiply<kVectors / 2>(p, column);
}

void apply_layer(const float* weights, const Lanes* in, int n_in, Lanes* out, int n_out) {
  multiply({out->at, weights, 1, n_out, in->at, n_out, kBlock, n_in});
}

void activate(Lanes* units, int n, Lanes* slopes) {
  float* cells = reinterpret_cast<float*>(units);
  for (int i = 0; i < n * kBlock; i += kLanes) {
    const Floats x = max(load(cells + i), splat(-20.0f)), gate = 1.0f / (1.0f + exp(-x));
    store(cells + i, x * gate);
    if (slopes) store(reinterpret_cast<float*>(slopes) + i, gate * (1.0f + x * (1.0f - gate)));
  }
}

void forward(NetworkShape shape, const float* parameters, Lanes* units, Lanes* outputs, Lanes* slopes) {
  const int d = shape.n_inputs, h = shape.n_hidden;
  Lanes *h2 = units, *x = units + h, *h1 = x + d;
  apply_layer(parameters, x, d, h1, h);
  activate(h1, h, slopes);
  apply_layer(parameters + d * h, h1 - 1, h + 1, h2, h);
  activate(h2, h, slopes ? slopes + h : nullptr);
  apply_layer(parameters + (d + h + 1) * h, h2, h + d, outputs, shape.n_outputs);
}

// Transposes by rounds of interleaving: each round rotates one bit of the lane into the register's index.
void transpose_square(const float* from, int from_stride, float* to, int to_stride) {
  Ints front, back;
  for (int i = 0; i < kLanes; ++i) front[i] = i / 2 + (i % 2) * kLanes, back[i] = front[i] + kLanes / 2;
  Floats rows[kLanes], mixed[kLanes];
#pragma GCC unroll 16
  for (int r = 0; r < kLanes; ++r) rows[r] = load(from + r * from_stride);
#pragma GCC unroll 4
  for (int round = 1; round < kLanes; round *= 2) {
#pragma GCC unroll 8
    for (int r = 0; r < kLanes / 2; ++r) {
      mixed[2 * r] = __builtin_shuffle(rows[r], rows[r + kLanes / 2], front);
      mixed[2 * r + 1] = __builtin_shuffle(rows[r], rows[r + kLanes / 2], back);
    }
#pragma GCC unroll 16
    for (int r = 0; r < kLanes; ++r) rows[r] = mixed[r];
  }
#pragma GCC unroll 16
  for (int r = 0; r < kLanes; ++r) store(to + r * to_stride, rows[r]);
}

void weight_gradient(const Lanes* in, int n_in, const Lanes* out, int n_out, float* gradient,
                     Lanes* scratch) {
  float* by_row = reinterpret_cast<float*>(scratch);
  for (int unit = 0; unit < n_out; unit += kLanes) {
    for (int row = 0; row < kBlock; row += kLanes) {
      transpose_square(out[unit].at + row, kBlock, by_row + row * n_out + unit, n_out);
    }
  }
  multiply({gradient, in->at, kBlock, 1, by_row, n_in, n_out, kBlock});
}

void unit_gradient(const float* weights, const Lanes* out, int n_out, const Lanes* slopes, Lanes* in,
                   int n_in) {
  multiply({in->at, weights, n_out, 1, out->at, n_in, kBlock, n_out});
  for (int unit = 0; unit < n_in; ++unit) {
    for (int row = 0; row < kBlock; ++row) in[unit].at[row] *= slopes[unit].at[row];
  }
}

void backward(NetworkShape shape, const float* parameters, const Lanes* units, const Lanes* slopes,
              const Lanes* output_gradient, float* gradient, Lanes* scratch) {
  const int d = shape.n_inputs, h = shape.n_hidden, second = d * h, third = (d + h + 1) * h;
  Lanes *to_h1 = scratch, *to_h2 = scratch + h, *spare = scratch + 2 * h;
  unit_gradient(parameters + third, output_gradient, shape.n_outputs, slopes + h, to_h2, h);
  unit_gradient(parameters + second + h, to_h2, h, slopes, to_h1, h);
  weight_gradient(units, h + d, output_gradient, shape.n_outputs, gradient + third, spare);
  weight_gradient(units + h + d - 1, h + 1, to_h2, h, gradient + second, spare);
  weight_gradient(units + h, d, to_h1, h, gradient, spare);
}

void descend(float* state, const float* gradient, int n, DescentStep step) {
  for (int i = 0; i < n; i += kLanes) {
    float* at = state + i;
    const Floats g = load(gradient + i) + 1e-12f;  // keeps the moments of unused inputs from going subnormal
    const Floats first = 0.9f * load(at + n) + 0.1f * g, second = 0.99f * load(at + 2 * n) + 0.01f * g * g;
    const Floats old = load(at), average = load(at + 3 * n);
    const Floats now = old - step.rate * (first / (quick_sqrt(second * step.second_moment_scale) + 1e-2f) +
                                          (i < step.n_decayed ? step.decay : 0.0f) * old);
    store(at, now);
    store(at + n, first);
    store(at + 2 * n, second);
    store(at + 3 * n, average + step.average_rate * (now - average));
  }
}

void shrink_rows(float* weights, int n_rows, int n_columns, float amount) {
  for (float* row = weights; row < weights + n_rows * n_columns; row += n_columns) {
    Floats squares = {};
    for (int i = 0; i < n_columns; i += kLanes) squares += load(row + i) * load(row + i);
    const float length = __builtin_sqrtf(sum(squares)), kept = length > amount ? 1 - amount / length : 0;
    for (int i = 0; i < n_columns; i += kLanes) store(row + i, load(row + i) * kept);
  }
}

void gather(const Lanes* features, const std::int32_t* slots, int n, Lanes* to) {
  for (int k = 0; k < n; ++k) {
    for (int i = 0; i < kBlock; i += kLanes) store(to[k].at + i, load(features[slots[k]].at + i));
  }
}

}  // namespace

const NetworkLoops network_loops = {forward, backward, descend, shrink_rows, apply_layer, gather};

}  // namespace bird::BIRD_ISA
