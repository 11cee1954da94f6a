#include "bindings/arrays.hpp"
#include "core/pairwise.hpp"
#include "core/simplex.hpp"

namespace bird::bindings {
namespace {

using Doubles = Array<double>;

std::optional<Rows> optional_rows(const std::optional<Doubles>& rows) {
  return rows ? std::optional(matrix(*rows)) : std::nullopt;
}

}  // namespace

void bind_kernels(py::module_& module) {
  module.def(
      "kernel_means", [](const Doubles& x, const std::optional<Doubles>& y, const Doubles& bandwidths) {
        return array(released([&] { return kernel_means(matrix(x), optional_rows(y), span(bandwidths)); }));
      });
  module.def("row_kernel_means", [](const Doubles& x, const Doubles& y, const Doubles& bandwidths) {
    return array(released([&] { return row_kernel_means(matrix(x), matrix(y), span(bandwidths)); }));
  });
  module.def("nearest", [](const Doubles& x, const std::optional<Doubles>& y, std::size_t k) {
    return array(released([&] { return nearest(matrix(x), optional_rows(y), k); }));
  });
  module.def("energy_scores", [](const Doubles& x, const Doubles& samples, std::size_t k) {
    const EnergyScores result = released([&] { return energy_scores(matrix(x), matrix(samples), k); });
    return py::make_tuple(array(result.scores), array(result.neighbours));
  });
  module.def("support_probabilities", [](const Doubles& x, const Doubles& y, double radius) {
    return array(released([&] { return support_probabilities(matrix(x), matrix(y), radius); }));
  });
  module.def("median_distance",
             [](const Doubles& x) { return released([&] { return median_distance(matrix(x)); }); });
  module.def("simplex_qp", [](const Doubles& gram, const Doubles& linear) {
    return array(released([&] { return simplex_qp(matrix(gram), span(linear)); }));
  });
}

}  // namespace bird::bindings
