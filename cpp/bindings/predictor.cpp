#include "core/predictor.hpp"

#include "bindings/arrays.hpp"

namespace bird::bindings {
namespace {

Predictor make_predictor(const py::dict& state) {
  std::vector<Head> heads;
  for (const py::handle head : state["heads"]) {
    heads.push_back({static_cast<Head::Kind>(head["kind"].cast<int>()), field<float>(head, "points"),
                     head["n_tents"].cast<int>(), head["has_gaps"].cast<bool>(), head["mean"].cast<float>()});
  }
  return {std::move(heads), field<float>(state, "precision"), state["n_hidden"].cast<int>(),
          field<float>(state, "parameters")};
}

}  // namespace

void bind_predictor(py::module_& module) {
  py::class_<Predictor>(module, "Predictor")
      .def(py::init(&make_predictor))
      .def("train",
           [](const Predictor& predictor, const Array<double>& scores, int n_steps, double max_seconds,
              std::uint64_t seed) {
             return array(
                 released([&] { return predictor.train(matrix(scores), {n_steps, max_seconds, seed}); }));
           })
      .def("predict", [](const Predictor& predictor, const Array<double>& scores, float least_share) {
        const Rows rows = matrix(scores);
        return sampled(rows.n_rows, rows.n_columns,
                       [&](Matrix<double> out) { predictor.predict(rows, least_share, out); });
      });
}

}  // namespace bird::bindings
