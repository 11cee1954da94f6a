#include "core/pairwise.hpp"

#include <algorithm>
#include <limits>

#include "core/random.hpp"
#include "core/simplex.hpp"
#include "tests/harness.hpp"

namespace bird {
namespace {

struct Cloud {
  Cloud(std::size_t n_rows, std::size_t n_columns) : values(n_rows * n_columns) {
    Random random(n_rows, n_columns);
    for (double& value : values) value = 1e6 + random.uniform();
    rows = {values.data(), n_rows, n_columns};
  }

  std::vector<double> values;
  Rows rows;
};

std::vector<double> sorted_distances(const double* point, Rows others) {
  std::vector<double> distances(others.n_rows);
  for (std::size_t j = 0; j < others.n_rows; ++j) {
    for (std::size_t c = 0; c < others.n_columns; ++c) {
      distances[j] = std::hypot(distances[j], point[c] - others(j, c));
    }
  }
  std::ranges::sort(distances);
  return distances;
}

TEST("every distance is right on both sides of each tile edge") {
  for (const std::size_t n : {1, 63, 64, 65}) {
    for (const std::size_t m : {2, 5, 6, 7, 47, 48, 49}) {
      for (const std::size_t d : {1, 3, 17}) {
        const Cloud x(n, d), y(m, d);
        const std::vector<double> found = nearest(x.rows, y.rows, m);
        for (std::size_t i = 0; i < n; ++i) {
          const std::vector<double> expected = sorted_distances(x.rows.row(i), y.rows);
          for (std::size_t j = 0; j < m; ++j) CHECK_NEAR(found[i * m + j], expected[j], 2e-5 * expected[j]);
        }
      }
    }
  }
}

TEST("the triangle of one set counts each pair once") {
  const double bandwidth[] = {0.5};
  for (const std::size_t n : {2, 48, 49, 64, 65, 97, 193}) {
    const Cloud x(n, 4);
    const double with_diagonal = kernel_means(x.rows, x.rows, bandwidth)[0];
    CHECK_NEAR(kernel_means(x.rows, std::nullopt, bandwidth)[0], (with_diagonal * n - 1) / (n - 1), 1e-6);
  }
}

TEST("rows that are not finite or do not match are refused") {
  Cloud x(9, 3);
  CHECK_THROWS(std::invalid_argument, nearest(x.rows, Cloud(9, 2).rows, 1));
  CHECK_THROWS(std::invalid_argument, nearest(x.rows, std::nullopt, 9));
  x.values[13] = -std::numeric_limits<double>::quiet_NaN();
  CHECK_THROWS(std::invalid_argument, median_distance(x.rows));
}

TEST("the QP of an identity matrix projects onto the simplex") {
  const double identity[] = {1, 0, 0, 0, 1, 0, 0, 0, 1}, point[] = {0.9, -1, 0.5};
  const std::vector<double> weights = simplex_qp({identity, 3, 3}, point);
  CHECK_NEAR(weights[0], 0.7, 1e-14);
  CHECK(weights[1] == 0);
}

}  // namespace
}  // namespace bird
