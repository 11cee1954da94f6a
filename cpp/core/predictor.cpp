#include "core/predictor.hpp"

#include <algorithm>
#include <chrono>
#include <cmath>

#include "core/axis.hpp"
#include "core/normal_fill.hpp"
#include "core/parallel.hpp"
#include "core/random.hpp"
#include "simd/density.hpp"
#include "simd/network.hpp"

namespace bird {
namespace {

constexpr float kRate = 5e-3f, kDecay = 0.01f, kWarmUpSteps = 30;
// Errors in the scores below this count by their squares, which steadies the descent.
constexpr float kSmallError = 0.05f;

// The last block of a matrix is filled up with its first rows.
Columns block_of(Rows scores, std::size_t first_row) {
  Columns block(scores.n_columns);
  for (std::size_t j = 0; j < block.size(); ++j) {
    for (int i = 0; i < kBlock; ++i) block[j].at[i] = scores((first_row + i) % scores.n_rows, j);
  }
  return block;
}

NetworkShape shape_of(const Predictor& predictor, int network) {
  int n_inputs = 1, n_outputs = 0;
  for (std::size_t j = 0; j < predictor.heads.size(); ++j) {
    n_inputs += predictor.heads[j].n_inputs();
    if (static_cast<int>(j % Predictor::kNetworks) == network) n_outputs += predictor.heads[j].n_outputs();
  }
  return {n_inputs, predictor.n_hidden, (n_outputs + 15) / 16 * 16};
}

std::size_t first_parameter(const Predictor& predictor, int network) {
  return network ? first_parameter(predictor, network - 1) + shape_of(predictor, network - 1).n_parameters()
                 : 0;
}

// One network's way through block after block.
class Pass {
 public:
  Pass(const Predictor& predictor, int network)
      : shape(shape_of(predictor, network)),
        units(shape.n_inputs + 2 * shape.n_hidden),
        heads_(predictor.heads),
        network_(network),
        fill_(predictor.precision.data(), heads_.size()),
        is_free_(heads_.size()),
        filled_(heads_.size()),
        outputs_(shape.n_outputs) {}

  // Calls use(j, first output, outputs) for the network's columns, with a smooth one's score or the classes'
  // shares.
  template <class Use>
  void run(const Columns& scores, const float* parameters, Lanes* slopes, Use use) {
    read(scores);
    network_loops().forward(shape, parameters, units.data(), outputs_.data(), slopes);
    int first = 0;
    for (std::size_t j = network_; j < heads_.size(); j += Predictor::kNetworks) {
      Lanes* outputs = &outputs_[first];
      if (heads_[j].kind == Head::kSmooth) {
        for (int i = 0; i < kBlock; ++i) outputs->at[i] += filled_[j].at[i] + heads_[j].mean;
      } else {
        density_loops().prepare({0, heads_[j].n_outputs(), nullptr, nullptr, outputs});
      }
      use(j, first, outputs);
      first += heads_[j].n_outputs();
    }
  }

  const NetworkShape shape;
  Columns units;

 private:
  void read(const Columns& scores) {
    for (std::size_t j = 0; j < heads_.size(); ++j) {
      const float mean = heads_[j].mean;
      for (int i = 0; i < kBlock; ++i) {
        const float score = scores[j].at[i];
        is_free_[j].at[i] = score > static_cast<float>(-kEdge) ? 0.0f : 1.0f;
        filled_[j].at[i] = (score > static_cast<float>(-kEdge) ? score : mean) - mean;
      }
    }
    fill_(is_free_, filled_);
    Lanes* inputs = &units[shape.n_hidden];
    for (std::size_t j = 0; j < heads_.size(); inputs += heads_[j++].n_inputs())
      describe(j, scores[j], inputs);
    std::ranges::fill(inputs->at, 1.0f);
  }

  // A column's inputs: its filled score, whether that was hidden, flags, and tents that overlap along the
  // squashed score. A hidden cell lies under no tent.
  void describe(std::size_t j, const Lanes& scores, Lanes* inputs) const {
    const Head& head = heads_[j];
    const auto flag = [&](float point) {
      for (int i = 0; i < kBlock; ++i) inputs->at[i] = scores.at[i] == point ? 1.0f : 0.0f;
      ++inputs;
    };
    *inputs++ = filled_[j], *inputs++ = is_free_[j];
    if (head.has_gaps) flag(kGapScore);
    for (const float point : head.points) flag(point);
    Lanes place;
    for (int i = 0; i < kBlock && head.n_tents > 0; ++i) {
      const float score = filled_[j].at[i];
      place.at[i] = head.n_tents * (0.5f + 0.5f * score / std::sqrt(1.3f + score * score)) - 0.5f -
                    1e3f * is_free_[j].at[i];
    }
    for (int k = 0; k < head.n_tents; ++k) {
      for (int i = 0; i < kBlock; ++i) {
        const float height = 1 - std::abs(place.at[i] - k);
        inputs[k].at[i] = height + std::abs(height);
      }
    }
  }

  const std::vector<Head>& heads_;
  int network_;
  NormalFill fill_;
  Columns is_free_, filled_, outputs_;
};

// Hides a share of each row's cells, mostly a small one, and at least one of the network's own.
void hide(Columns& scores, int network, Random& random) {
  std::uint8_t shares[kBlock], draws[kBlock];
  const std::size_t n_own = (scores.size() - network - 1) / Predictor::kNetworks + 1;
  for (int i = 0; i < kBlock; ++i) {
    const float u = (i + 0.5f) / kBlock;
    shares[i] = static_cast<std::uint8_t>(256 * u * (0.3f + 0.7f * u * u * u * u));
    scores[network + Predictor::kNetworks * random.below(n_own)].at[i] = NAN;
  }
  std::rotate(shares, shares + random.below(kBlock), shares + kBlock);
  for (Lanes& column : scores) {
    for (int i = 0; i < kBlock; i += 8) {
      const std::uint64_t bits = random.bits();
      for (int k = 0; k < 8; ++k) draws[i + k] = static_cast<std::uint8_t>(bits >> 8 * k);
    }
    for (int i = 0; i < kBlock; ++i) column.at[i] = draws[i] < shares[i] ? NAN : column.at[i];
  }
}

// The gradient of the absolute error, or of the classes' log loss, in the cells that are hidden and no gaps.
void blame(const Head& head, const Lanes& truth, const Lanes& shown, const Lanes* outputs, Lanes* gradient) {
  Lanes counts, others;
  for (int i = 0; i < kBlock; ++i)
    counts.at[i] = std::isnan(shown.at[i]) & (truth.at[i] > static_cast<float>(-kEdge)) ? 1.0f : 0.0f;
  if (head.kind == Head::kSmooth) {
    for (int i = 0; i < kBlock; ++i) {
      const float error = outputs->at[i] - truth.at[i];
      gradient->at[i] = counts.at[i] * error / std::sqrt(error * error + kSmallError * kSmallError);
    }
    return;
  }
  others = counts;
  for (const float point : head.points) {
    for (int i = 0; i < kBlock; ++i) {
      const float hit = truth.at[i] == point ? counts.at[i] : 0.0f;
      gradient->at[i] = counts.at[i] * outputs->at[i] - hit;
      others.at[i] -= hit;
    }
    ++gradient, ++outputs;
  }
  for (int i = 0; i < kBlock; ++i) gradient->at[i] = counts.at[i] * outputs->at[i] - others.at[i];
}

// The optimiser's state, with random hidden layers and outputs of zero.
std::vector<float> first_state(NetworkShape shape, std::size_t n_columns, Random& random) {
  std::vector<float> state(4 * shape.n_parameters());
  const int h = shape.n_hidden, n_first = shape.n_inputs * h;
  for (int k = 0; k < n_first + (h + 1) * h; ++k)
    state[k] = (2 * random.uniform() - 1) / std::sqrt(1.0 * (k < n_first ? 3 * n_columns : h));
  return state;
}

void train_network(const Predictor& predictor, int network, const std::vector<Columns>& blocks,
                   Lessons lessons, float* parameters) {
  const auto start = std::chrono::steady_clock::now();
  Pass pass(predictor, network);
  Random random(lessons.seed, network);
  const NetworkShape shape = pass.shape;
  const int n = static_cast<int>(shape.n_parameters());
  std::vector<float> state = first_state(shape, predictor.heads.size(), random);
  Columns shown, slopes(2 * shape.n_hidden), by_output(shape.n_outputs), gradient(n / kBlock + 1);
  Columns scratch(2 * shape.n_hidden + std::max(shape.n_hidden, shape.n_outputs));
  float* by_parameter = reinterpret_cast<float*>(gradient.data());
  for (int step = 1;; ++step) {
    const std::chrono::duration<double> spent = std::chrono::steady_clock::now() - start;
    const float left = 1 - std::max((step - 1.0) / lessons.n_steps, spent.count() / lessons.max_seconds);
    if (!(left > 0)) break;
    poll_for_interrupt();
    const Columns& whole = blocks[step % blocks.size()];
    shown = whole;
    hide(shown, network, random);
    pass.run(shown, state.data(), slopes.data(), [&](std::size_t j, int first, const Lanes* outputs) {
      blame(predictor.heads[j], whole[j], shown[j], outputs, &by_output[first]);
    });
    network_loops().backward(shape, state.data(), pass.units.data(), slopes.data(), by_output.data(),
                             by_parameter, scratch.data());
    const float unbias = 1 / (1 - std::pow(0.99f, static_cast<float>(step)));
    const float rate = kRate * std::min(left, step / kWarmUpSteps);
    network_loops().descend(state.data(), by_parameter, n, {rate, kDecay, 1, unbias, n - shape.n_outputs});
  }
  std::copy_n(state.begin(), n, parameters);
}

float answer(const Head& head, const Lanes* outputs, int row, float least_share) {
  if (head.kind == Head::kSmooth) return outputs->at[row];
  std::size_t best = 0;
  float below = 0;
  for (std::size_t k = 1; k <= head.points.size(); ++k) {
    below += outputs[k - 1].at[row];
    if (head.kind == Head::kSteps ? below < 0.5f : outputs[k].at[row] > outputs[best].at[row]) best = k;
  }
  const bool is_sure = head.kind == Head::kSteps || outputs[best].at[row] >= least_share;
  return is_sure && best < head.points.size() ? head.points[best] : NAN;
}

}  // namespace

Predictor::Predictor(std::vector<Head> heads_, std::vector<float> precision_, int n_hidden_,
                     std::vector<float> parameters_)
    : heads(std::move(heads_)),
      precision(std::move(precision_)),
      n_hidden(n_hidden_),
      parameters(std::move(parameters_)) {
  const auto is_sound = [](const Head& head) {
    return head.kind >= Head::kSmooth && head.kind <= Head::kLabels && head.n_tents >= 0 &&
           head.n_tents <= 256 && head.points.size() <= 256;
  };
  require(heads.size() >= kNetworks && heads.size() <= 4096 && std::ranges::all_of(heads, is_sound) &&
              precision.size() == heads.size() * heads.size() && n_hidden > 0 && n_hidden <= 1024 &&
              n_hidden % 16 == 0 &&
              (parameters.empty() || parameters.size() == first_parameter(*this, kNetworks)),
          "the predictor's parts do not fit each other");
}

std::vector<float> Predictor::train(Rows scores, Lessons lessons) const {
  require(scores.n_columns == heads.size() && scores.n_rows >= kBlock, "the rows do not fit the predictor");
  std::vector<Columns> blocks;
  for (std::size_t row = 0; row + kBlock <= scores.n_rows; row += kBlock)
    blocks.push_back(block_of(scores, row));
  std::vector<float> trained(first_parameter(*this, kNetworks));
  if (thread_count() < kNetworks) lessons.max_seconds /= kNetworks;  // they take turns
  parallel_for(kNetworks, [&](std::size_t network) {
    train_network(*this, network, blocks, lessons, &trained[first_parameter(*this, network)]);
  });
  return trained;
}

void Predictor::predict(Rows scores, float least_share, Matrix<double> result) const {
  require(scores.n_columns == heads.size() && !parameters.empty(), "the rows do not fit the predictor");
  parallel_blocks(scores.n_rows, 32 * kBlock, [&](std::size_t begin, std::size_t end) {
    for (int network = 0; network < kNetworks; ++network) {
      Pass pass(*this, network);
      const float* own = &parameters[first_parameter(*this, network)];
      for (std::size_t first = begin; first < end; first += kBlock) {
        pass.run(block_of(scores, first), own, nullptr, [&](std::size_t j, int, const Lanes* outputs) {
          for (std::size_t i = first; i < std::min(first + kBlock, end); ++i)
            result(i, j) =
                std::isnan(scores(i, j)) ? answer(heads[j], outputs, i - first, least_share) : scores(i, j);
        });
      }
    }
  });
}

}  // namespace bird
