#include "bindings/space.hpp"
#include "bindings/trees.hpp"
#include "core/chain/misses.hpp"
#include "core/chain/sampling.hpp"
#include "core/chain/training.hpp"

namespace bird::bindings {
namespace {

Link read_link(py::handle link) {
  std::vector<Anchor> anchors;
  for (const py::handle anchor : link["anchors"]) {
    anchors.push_back({anchor["is_product"].cast<bool>(), anchor["constant"].cast<double>(),
                       field<std::int32_t>(anchor, "columns"), field<double>(anchor, "factors")});
  }
  return {.column = link["column"].cast<int>(),
          .inputs = field<std::int32_t>(link, "inputs"),
          .linear = field<float>(link, "linear"),
          .anchors = std::move(anchors),
          .n_exact = link["n_exact"].cast<int>(),
          .centres = field<std::int32_t>(link, "centres"),
          .scales = field<float>(link, "scales"),
          .points = field<float>(link, "points"),
          .n_flags = link["n_flags"].cast<int>(),
          .n_tents = link["n_tents"].cast<int>(),
          .value_centre = link["value_centre"].cast<double>(),
          .value_scale = link["value_scale"].cast<double>(),
          .surprise_scale = link["surprise_scale"].cast<float>(),
          .n_hidden = link["n_hidden"].cast<int>(),
          .parameters = field<float>(link, "parameters"),
          .edges = field<float>(link, "edges"),
          .context = field<std::int32_t>(link, "context"),
          .trees = read_trees(link["trees"])};
}

Chain make_chain(const Space& space, const py::list& links) {
  std::vector<Link> read;
  for (const py::handle link : links) read.push_back(read_link(link));
  return {space, std::move(read)};
}

Array<float> features(const ChainRows& rows) {
  Array<float> result({rows.n_rows, rows.n_slots});
  const Matrix<float> out = writable(result);
  for (std::size_t i = 0; i < rows.n_rows; ++i) {
    const ChainBlock& block = rows.blocks[i % rows.blocks.size()];
    for (std::size_t k = 0; k < rows.n_slots; ++k) out(i, k) = block.features[k].at[i / rows.blocks.size()];
  }
  return result;
}

std::vector<Losses> descend_links(const Chain& chain, const ChainRows& training, const ChainRows& validation,
                                  const py::list& jobs) {
  std::vector<Descent> descents;
  for (const py::handle job : jobs) {
    require(py::isinstance<Array<float>>(job["state"]), "the optimiser's state must be contiguous float32");
    auto state = job["state"].cast<Array<float>>();
    descents.push_back({job["link"].cast<std::size_t>(),
                        {state.mutable_data(), static_cast<std::size_t>(state.size())},
                        job["first_step"].cast<int>(),
                        job["n_steps"].cast<int>(),
                        job["rate"].cast<float>(),
                        job["decay"].cast<float>(),
                        job["lasso"].cast<float>(),
                        job["skip_lasso"].cast<float>(),
                        job["memory"].cast<float>(),
                        job["seed"].cast<std::uint64_t>()});
  }
  return released([&] { return descend(chain, training, validation, descents); });
}

py::list correct_links(const Chain& chain, const ChainRows& training, const ChainRows& validation,
                       const py::list& jobs) {
  std::vector<Correction> corrections;
  for (const py::handle job : jobs)
    corrections.push_back({job["link"].cast<std::size_t>(), read_settings(job)});
  py::list results;
  for (const Boosted& boosted : released([&] { return correct(chain, training, validation, corrections); })) {
    results.append(write_boosted(boosted));
  }
  return results;
}

// A tilt is its edges and its factors.
py::tuple given(const Chain& chain, const Array<double>& low, const Array<double>& high, int n_particles,
                std::uint64_t seed, const std::optional<std::pair<Array<float>, Array<float>>>& tilt) {
  const Tilt view = tilt ? Tilt{span(tilt->first), matrix(tilt->second)} : Tilt{};
  return weighted(low, [&](Matrix<double> rows, std::span<double> log_weights) {
    sample_given(chain, matrix(low), matrix(high), n_particles, view, seed, rows, log_weights);
  });
}

Array<float> masses_of(const Chain& chain, const Array<double>& rows, const Array<float>& edges) {
  Array<float> masses({rows.size(), edges.size() - 1});
  released([&, view = writable(masses)] { strata_masses(chain, matrix(rows), span(edges), view); });
  return masses;
}

}  // namespace

void bind_chain(py::module_& module) {
  module.def("count_misses", [](const Array<float>& goals, const Array<float>& terms, float reach) {
    Array<float> misses({matrix(goals).n_rows, matrix(terms).n_columns});
    released([&, view = writable(misses)] { count_misses(matrix(goals), matrix(terms), reach, view); });
    return misses;
  });
  py::class_<ChainRows>(module, "ChainRows").def("features", &features);
  py::class_<Chain>(module, "Chain")
      .def(py::init(&make_chain))
      .def("prepare",
           [](const Chain& chain, const Array<double>& rows, const Array<double>& weights) {
             return released([&] { return ChainRows(chain, matrix(rows), span(weights)); });
           })
      .def("descend", &descend_links)
      .def("correct", &correct_links)
      .def("sample",
           [](const Chain& chain, std::size_t n, std::uint64_t seed) {
             return sampled(n, chain.space.size(), [&](Matrix<double> rows) { sample(chain, seed, rows); });
           })
      .def("sample_given", &given, py::arg("low"), py::arg("high"), py::arg("n_particles"), py::arg("seed"),
           py::arg("tilt") = py::none())
      .def("strata_masses", &masses_of);
}

}  // namespace bird::bindings
