#include "simd/network.hpp"

#include <algorithm>

#include "core/normal.hpp"
#include "core/random.hpp"
#include "simd/density.hpp"
#include "tests/harness.hpp"

namespace bird {
namespace {

// A network with three bumps and one point mass on its outputs.
struct Example {
  static constexpr NetworkShape kShape{7, 16, 16};

  Example() : parameters((7 + 17) * 16 + 23 * 16), units(7 + 32), slopes(32), outputs(16), by_output(16) {
    Random random(1);
    for (float& parameter : parameters) parameter = 0.6f * (random.uniform() - 0.5);
    for (int i = 0; i < kBlock; ++i) {
      for (int k = 0; k < 7; ++k) units[16 + k].at[i] = k < 6 ? 2 * random.uniform() - 1 : 1;
      centre.at[i] = random.uniform() - 0.5, point.at[i] = 0.25f, weights.at[i] = 0.5 + random.uniform();
      low.at[i] = 3 * random.uniform() - 2, high.at[i] = low.at[i] + (i % 2 ? 0.002f : 1.0f);
    }
  }

  float loss() {
    network_loops().forward(kShape, parameters.data(), units.data(), outputs.data(), slopes.data());
    density_loops().prepare(density());
    return density_loops().loss(density(), low, high, weights, by_output.data());
  }

  Density density() { return {3, 1, scales, centres, outputs.data()}; }

  std::vector<float> parameters;
  std::vector<Lanes> units, slopes, outputs, by_output;
  Lanes centre, point, low, high, weights;
  const float scales[3] = {0.3f, 0.4f, 0.5f};
  const Lanes* centres[4] = {&centre, &centre, &centre, &point};
};

TEST("the gradient of a network's loss is that of finite differences") {
  Example example;
  example.loss();
  std::vector<float> gradient(example.parameters.size());
  std::vector<Lanes> scratch(48);
  network_loops().backward(Example::kShape, example.parameters.data(), example.units.data(),
                           example.slopes.data(), example.by_output.data(), gradient.data(), scratch.data());
  CHECK(*std::ranges::max_element(gradient) > 1);
  for (std::size_t k = 0; k < gradient.size(); ++k) {
    constexpr float kStep = 0.01f;
    example.parameters[k] += kStep;
    const float above = example.loss();
    example.parameters[k] -= 2 * kStep;
    const float below = example.loss();
    example.parameters[k] += kStep;
    CHECK_NEAR(gradient[k], (above - below) / (2 * kStep), 0.03 + 0.01 * std::abs(gradient[k]));
  }
}

TEST("draws from a density keep to their interval and follow its distribution function") {
  Example example;
  example.loss();
  Lanes low, middle, high, mass[3], uniform[2], score, part, total, scratch[4];
  std::ranges::fill(low.at, -1.0f), std::ranges::fill(middle.at, 0.3f), std::ranges::fill(high.at, 2.0f);
  density_loops().mass_below(example.density(), low, mass[0]);
  density_loops().mass_below(example.density(), middle, mass[1]);
  density_loops().mass_below(example.density(), high, mass[2]);
  Random random(2);
  std::vector<double> below(kBlock);
  for (int draw = 0; draw < 4000; ++draw) {
    for (int i = 0; i < kBlock; ++i) uniform[0].at[i] = random.uniform(), uniform[1].at[i] = random.uniform();
    density_loops().draw(example.density(), low, high, uniform, score, part, total, scratch);
    for (int i = 0; i < kBlock; ++i) {
      CHECK(score.at[i] > -1 && score.at[i] < 2);
      below[i] += (score.at[i] < 0.3f) / 4000.0;
    }
  }
  for (int i = 0; i < kBlock; ++i) {
    CHECK_NEAR(total.at[i], mass[2].at[i] - mass[0].at[i], 1e-4);
    CHECK_NEAR(below[i], (mass[1].at[i] - mass[0].at[i]) / total.at[i], 0.04);
  }
}

TEST("the normal quantile inverts the distribution function") {
  for (double z = -5; z <= 5; z += 0.037) CHECK_NEAR(normal_quantile(normal_cdf(z)), z, 1e-4);
}

}  // namespace
}  // namespace bird
