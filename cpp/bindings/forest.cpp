#include "core/forest/forest.hpp"

#include "bindings/space.hpp"

namespace bird::bindings {
namespace {

constexpr std::size_t kPieceFloats = sizeof(Piece) / sizeof(float);

// (leaves, accuracy, the next fake rows)
py::tuple grow(const Space& space, const Array<double>& real, const Array<double>& weights,
               const Array<double>& fake, int n_trees, int min_leaf, int min_count, std::uint64_t seed) {
  Array<double> next({matrix(fake).n_rows, matrix(fake).n_columns}, fake.data());
  const ForestRound round = released([&, out = writable(next)] {
    return grow_forest(space, matrix(real), span(weights), out, {n_trees, min_leaf, min_count, seed});
  });
  py::dict leaves;
  leaves["coverage"] = array(round.leaves.coverage);
  leaves["cell_ends"] = array(round.leaves.cell_ends);
  leaves["pieces"] = Array<float>({round.leaves.pieces.size(), kPieceFloats},
                                  reinterpret_cast<const float*>(round.leaves.pieces.data()));
  return py::make_tuple(leaves, round.accuracy, next);
}

Forest make_forest(const Space& space, const py::dict& leaves) {
  const auto flat = leaves["pieces"].cast<Array<float>>();
  const auto* pieces = reinterpret_cast<const Piece*>(flat.data());
  return {space,
          {field<double>(leaves, "coverage"),
           field<std::uint32_t>(leaves, "cell_ends"),
           {pieces, pieces + flat.size() / kPieceFloats}}};
}

}  // namespace

void bind_forest(py::module_& module) {
  module.def("grow_forest", &grow);
  py::class_<Forest>(module, "Forest")
      .def(py::init(&make_forest))
      .def("sample",
           [](const Forest& forest, std::size_t n, std::uint64_t seed) {
             return sampled(n, forest.n_columns(), [&](Matrix<double> rows) { forest.sample(seed, rows); });
           })
      .def("sample_given",
           [](const Forest& forest, const Array<double>& low, const Array<double>& high, std::uint64_t seed) {
             return weighted(low, [&](Matrix<double> rows, std::span<double> log_weights) {
               forest.sample_given(matrix(low), matrix(high), seed, rows, log_weights);
             });
           });
}

}  // namespace bird::bindings
