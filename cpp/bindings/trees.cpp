#include "bindings/trees.hpp"

#include "core/thinning.hpp"

namespace bird::bindings {
namespace {

py::tuple boost_rows(const Array<std::uint8_t>& bins, const Array<float>& labels, const Array<float>& weights,
                     const py::dict& options) {
  const BoostSettings settings = read_settings(options);
  return write_boosted(released([&] {
    const Matrix<const std::uint8_t> rows = matrix(bins);
    return boost({rows, span(labels), span(weights)}, Examples(rows.n_columns), settings);
  }));
}

}  // namespace

Trees read_trees(py::handle trees) {
  const auto values = trees["values"].cast<Array<float>>();
  const std::vector<std::uint16_t> flat = field<std::uint16_t>(trees, "splits");
  Trees result{static_cast<int>(matrix(values).n_columns), {}, vector(values)};
  for (std::size_t k = 0; k + 4 <= flat.size(); k += 4) {
    result.splits.push_back({flat[k], flat[k + 1], flat[k + 2], flat[k + 3]});
  }
  return result;
}

BoostSettings read_settings(py::handle settings) {
  return {settings["max_trees"].cast<int>(),      settings["n_leaves"].cast<int>(),
          settings["patience"].cast<int>(),       settings["rate"].cast<float>(),
          settings["penalty"].cast<float>(),      settings["feature_share"].cast<float>(),
          settings["memory_price"].cast<float>(), settings["sure_gradient"].cast<float>(),
          settings["max_seconds"].cast<double>(), settings["seed"].cast<std::uint64_t>()};
}

py::tuple write_boosted(const Boosted& boosted) {
  const Trees& trees = boosted.trees;
  py::dict arrays;
  arrays["splits"] = Array<std::uint16_t>({trees.size(), trees.n_leaves - 1, 4},
                                          reinterpret_cast<const std::uint16_t*>(trees.splits.data()));
  arrays["values"] = Array<float>({trees.size(), trees.n_leaves}, trees.values.data());
  return py::make_tuple(arrays, boosted.gain, boosted.cells);
}

void bind_trees(py::module_& module) {
  module.def("boost", &boost_rows);
  module.def("thin", [](const Array<std::uint8_t>& bins, int n_halvings, std::uint64_t seed) {
    return array(released([&] { return thin(matrix(bins), n_halvings, seed); }));
  });
  module.def("predict_trees", [](const py::dict& arrays, const Array<std::uint8_t>& bins) {
    const Trees trees = read_trees(arrays);
    return array(released([&] { return trees.predict(matrix(bins)); }));
  });
}

}  // namespace bird::bindings
