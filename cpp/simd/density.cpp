#include "simd/density.hpp"

#include "simd/vector.hpp"

namespace bird::BIRD_ISA {
namespace {

constexpr float kNarrowest = 3e-4f, kWidest = 2.0f;
constexpr float kFar = 25.0f;  // logits are cut here, so that no product goes subnormal

Floats clamp(Floats x, float limit) { return min(max(x, splat(-limit)), splat(limit)); }
Floats sigmoid(Floats x) { return 1.0f / (1.0f + exp(-clamp(x, kFar))); }

// A bump's distribution function is sigmoid(bend(x)), which is within 2e-4 of a normal one, but cheaper.
constexpr float kBend = 0.0173f;
constexpr float kBumpEnd = 12.0f;

Floats bend(Floats x) { return x * (1.0f + kBend * x * x); }
Floats bend_slope(Floats x) { return 1.0f + 3 * kBend * x * x; }

Floats unbend(Floats y) {
  Floats x = y / sqrt(sqrt(1.0f + 2 * kBend * y * y));
  for (int step = 0; step < 3; ++step) x -= (bend(x) - y) / bend_slope(x);
  return x;
}

// One vector of rows of a prepared density.
struct View {
  const Density& d;
  int row;

  int n_parts() const { return d.n_bumps + d.n_points; }
  Floats output(int k) const { return load(d.outputs[k].at + row); }
  Floats share(int part) const { return output(part); }
  Floats centre(int part) const { return load(d.centres[part]->at + row); }
  Floats location(int bump) const { return output(n_parts() + bump); }
  Floats sharpness(int bump) const { return output(n_parts() + d.n_bumps + bump); }

  Floats point_mass(int part, Floats low, Floats high) const {
    return (centre(part) >= low) & (centre(part) <= high) ? share(part) : Floats{};
  }
};

// A bump's mass on an interval, as s(b) s(-a) (1 - exp(a - b)), which loses no digits on a short one.
struct BumpMass {
  Floats a, b, width, curve, above_a, below_b, gap, mass;

  BumpMass(const View& view, int bump, Floats low, Floats high) {
    const Floats sharpness = view.sharpness(bump);
    a = clamp((low - view.location(bump)) * sharpness, kBumpEnd);
    b = clamp((high - view.location(bump)) * sharpness, kBumpEnd);
    width = min(max((high - low) * sharpness, splat(1e-9f)), splat(2 * kBumpEnd));
    curve = kBend * (a * a + a * b + b * b);
    above_a = sigmoid(-bend(a)), below_b = sigmoid(bend(b));
    const Floats bent = min(width * (1.0f + curve), splat(kFar));
    gap = bent < 0.03f ? bent * (1.0f - 0.5f * bent) : 1.0f - exp(-bent);
    mass = view.share(bump) * max(above_a * below_b * gap, splat(1e-20f));
  }
};

void prepare(const Density& d) {
  for (int row = 0; row < kBlock; row += kLanes) {
    const View view{d, row};
    const int n = view.n_parts();
    Floats top = view.output(0), total = {};
    for (int k = 1; k < n; ++k) top = max(top, view.output(k));
    for (int k = 0; k < n; ++k) {
      const Floats share = exp(max(view.output(k) - top, splat(-kFar)));
      store(d.outputs[k].at + row, share);
      total += share;
    }
    total = 1.0f / total;
    for (int k = 0; k < n; ++k) store(d.outputs[k].at + row, view.output(k) * total);
    for (int k = 0; k < d.n_bumps; ++k) {
      const Floats width = d.scales[k] * exp(clamp(view.sharpness(k), kFar));
      store(d.outputs[n + k].at + row, clamp(view.centre(k) + d.scales[k] * view.location(k), 10.0f));
      store(d.outputs[n + d.n_bumps + k].at + row, 1.0f / (kNarrowest + min(width, splat(kWidest))));
    }
  }
}

float loss(const Density& d, const Lanes& lows, const Lanes& highs, const Lanes& weights, Lanes* gradient) {
  Floats losses = {};
  for (int row = 0; row < kBlock; row += kLanes) {
    const View view{d, row};
    const int n = view.n_parts();
    const Floats low = load(lows.at + row), high = load(highs.at + row), weight = load(weights.at + row);
    Floats total = splat(1e-30f);
    for (int k = 0; k < n; ++k) {
      Floats mass = {};
      if (k < d.n_bumps) {
        const BumpMass m(view, k, low, high);
        const Floats by_b = bend_slope(m.b) * (1.0f - m.below_b), by_a = bend_slope(m.a) * (1.0f - m.above_a);
        const Floats by_gap = m.width * (1.0f - m.gap) / m.gap;
        const Floats by_shift =
            (by_b - by_a + by_gap * 3 * kBend * (m.a + m.b)) * view.sharpness(k) * d.scales[k];
        const Floats by_width = m.b * by_b - m.a * by_a + by_gap * (1.0f + 3.0f * m.curve);
        store(gradient[n + k].at + row, by_shift);
        store(gradient[n + d.n_bumps + k].at + row, by_width * (1.0f - kNarrowest * view.sharpness(k)));
        mass = m.mass;
      } else {
        mass = view.point_mass(k, low, high);
      }
      store(gradient[k].at + row, mass);
      total += mass;
    }
    losses -= weight * log(total);
    total = 1.0f / total;
    for (int k = 0; k < n; ++k) {
      const Floats blame = load(gradient[k].at + row) * total;
      store(gradient[k].at + row, weight * (view.share(k) - blame));
      if (k >= d.n_bumps) continue;
      for (int output = n + k; output < n + 2 * d.n_bumps; output += d.n_bumps) {
        store(gradient[output].at + row, weight * clamp(blame * load(gradient[output].at + row), 20.0f));
      }
    }
  }
  return sum(losses);
}

void mass_below(const Density& d, const Lanes& scores, Lanes& masses) {
  for (int row = 0; row < kBlock; row += kLanes) {
    const View view{d, row};
    const Floats score = load(scores.at + row);
    Floats mass = {};
    int k = 0;
    for (; k < d.n_bumps; ++k)
      mass += view.share(k) * sigmoid(bend((score - view.location(k)) * view.sharpness(k)));
    for (; k < view.n_parts(); ++k) mass += view.centre(k) < score ? view.share(k) : Floats{};
    store(masses.at + row, mass);
  }
}

void draw(const Density& d, const Lanes& lows, const Lanes& highs, const Lanes* uniform, Lanes& scores,
          Lanes& parts, Lanes& masses, Lanes* scratch) {
  for (int row = 0; row < kBlock; row += kLanes) {
    const View view{d, row};
    const Floats low = load(lows.at + row), high = load(highs.at + row);
    Floats total = {};
    for (int k = 0; k < view.n_parts(); ++k) {
      total += k < d.n_bumps ? BumpMass(view, k, low, high).mass : view.point_mass(k, low, high);
      store(scratch[k].at + row, total);
    }
    const Floats target = total * load(uniform[0].at + row), u = load(uniform[1].at + row);
    Floats part = splat(-1.0f), location = {}, sharpness = splat(1.0f);
    for (int k = view.n_parts() - 1; k >= 0; --k) {
      const Ints chosen = load(scratch[k].at + row) > target;
      part = chosen ? splat(static_cast<float>(k)) : part;
      location = chosen ? (k < d.n_bumps ? view.location(k) : view.centre(k)) : location;
      if (k < d.n_bumps) sharpness = chosen ? view.sharpness(k) : sharpness;
    }
    const Floats a = bend((low - location) * sharpness), b = bend((high - location) * sharpness);
    const Floats below = (1.0f - u) * sigmoid(a) + u * sigmoid(b);
    const Floats above = (1.0f - u) * sigmoid(-a) + u * sigmoid(-b);
    Floats score =
        part < static_cast<float>(d.n_bumps) ? location + unbend(log(below / above)) / sharpness : location;
    part = total > 1e-10f ? part : splat(-1.0f);
    const Floats near_low = min(max(low, splat(-5.0f)), high), near_high = max(min(high, splat(5.0f)), low);
    score = part < 0.0f ? near_low + u * (near_high - near_low) : score;
    const Floats margin = min(splat(1e-5f), 0.25f * (high - low));  // an edge belongs to the neighbour too
    store(scores.at + row, min(max(score, low + margin), high - margin));
    store(parts.at + row, part);
    store(masses.at + row, total);
  }
}

void log_ratio(const Lanes& a, const Lanes& b, Lanes& result) {
  for (int i = 0; i < kBlock; i += kLanes) store(result.at + i, log(load(a.at + i) / load(b.at + i)));
}

void logistic(const Lanes& x, Lanes& result) {
  for (int i = 0; i < kBlock; i += kLanes) store(result.at + i, sigmoid(load(x.at + i)));
}

}  // namespace

const DensityLoops density_loops = {prepare, loss, mass_below, draw, log_ratio, logistic};

}  // namespace bird::BIRD_ISA
