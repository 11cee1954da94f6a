// An active-set method that starts at the best vertex and keeps two invariants on the support: the gradient
// is level across it, and the objective is strictly convex on its face. So each system solved is regular,
// whatever K is: a direction without positive curvature always runs into the boundary, which drops an index.

#include "core/simplex.hpp"

#include <Eigen/LU>
#include <cmath>
#include <limits>

namespace bird {
namespace {

using Eigen::Index;
using Eigen::MatrixXd;
using Eigen::VectorXd;
using Support = std::vector<Index>;

constexpr double kTolerance = 1e-13;  // on gradients, once the largest coefficient is 1

// Raises the weight of `entering` at unit rate, while the sum stays 1 and the gradient level on the support.
VectorXd direction(const MatrixXd& gram, const Support& support, Index entering) {
  const Index n = std::ssize(support);
  MatrixXd system = MatrixXd::Ones(n + 1, n + 1);
  system.topLeftCorner(n, n) = gram(support, support);
  system(n, n) = 0;
  VectorXd target = VectorXd::Constant(n + 1, -1);
  for (Index i = 0; i < n; ++i) target[i] = -gram(support[i], entering);
  const VectorXd solution = system.partialPivLu().solve(target);
  VectorXd result = VectorXd::Unit(gram.rows(), entering);
  for (Index i = 0; i < n; ++i) result[support[i]] = solution[i];
  return result;
}

// Moves weight to `entering` for as long as that helps, dropping the indices whose weight runs out.
void admit(const MatrixXd& gram, const VectorXd& linear, Index entering, Support& support,
           VectorXd& weights) {
  while (!support.empty()) {
    const VectorXd move = direction(gram, support, entering);
    const double slope = move.dot(gram * weights - linear);
    const double curvature = move.dot(gram * move);
    double step = curvature > 0 ? std::max(-slope / curvature, 0.0) : std::numeric_limits<double>::infinity();
    Index blocking = -1;
    for (const Index i : support) {
      if (move[i] < 0 && weights[i] <= -move[i] * step) {
        step = weights[i] / -move[i];
        blocking = i;
      }
    }
    weights = (weights + step * move).cwiseMax(0);
    if (blocking < 0) break;
    weights[blocking] = 0;
    std::erase(support, blocking);
  }
  support.push_back(entering);
}

}  // namespace

std::vector<double> simplex_qp(Rows gram_rows, std::span<const double> linear_terms) {
  const Index n = std::ssize(linear_terms);
  require(n > 0 && gram_rows.n_rows == linear_terms.size() && gram_rows.n_columns == linear_terms.size(),
          "K must be square, with one row for each entry of f, and not empty");
  const Eigen::Map<const MatrixXd> given(gram_rows.data, n, n);
  MatrixXd gram = given / 2 + given.transpose() / 2;
  VectorXd linear = Eigen::Map<const VectorXd>(linear_terms.data(), n);
  require(gram.allFinite() && linear.allFinite(), "K and f must hold no NaN or infinite value");

  // Constants change nothing on the simplex, and a wide kernel's entries are mostly constant.
  gram.array() -= gram.mean();
  linear.array() -= linear.mean();
  const double largest = std::max(gram.cwiseAbs().maxCoeff(), linear.cwiseAbs().maxCoeff());
  if (largest > 0) {
    gram /= largest;
    linear /= largest;
  }

  Index entering;
  (gram.diagonal() - 2 * linear).minCoeff(&entering);
  Support support{entering};
  VectorXd weights = VectorXd::Unit(n, entering);
  // Each round lowers the objective; the cap only guards against cycling in the last bits.
  for (Index round = 0; round < 100 * n; ++round) {
    VectorXd gradient = gram * weights - linear;
    const double level = gradient.dot(weights);
    for (const Index i : support) gradient[i] = level;
    if (gradient.minCoeff(&entering) >= level - kTolerance) break;
    admit(gram, linear, entering, support, weights);
  }
  weights /= weights.sum();
  return {weights.begin(), weights.end()};
}

}  // namespace bird
