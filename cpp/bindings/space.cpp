#include "bindings/space.hpp"

namespace bird::bindings {
namespace {

// Binds a method that maps each cell of a matrix through its column's axis.
template <class Result, class Cell>
auto cellwise(Cell cell) {
  return [cell](const Space& space, const Array<double>& cells) {
    const Rows rows = matrix(cells);
    Array<Result> result({rows.n_rows, rows.n_columns});
    const Matrix<Result> out = writable(result);
    released([&] {
      for_each_cell(space, rows, [&](const Axis& axis, std::size_t i, std::size_t j) {
        out(i, j) = static_cast<Result>(cell(axis, rows(i, j)));
      });
    });
    return result;
  };
}

Space make_space(const py::list& axes) {
  Space space;
  for (const py::handle axis : axes) {
    space.emplace_back(field<double>(axis, "scores"), field<double>(axis, "values"),
                       axis["step"].cast<double>(), field<std::int32_t>(axis, "codes"));
  }
  return space;
}

py::tuple evidence_scores(const Space& space, const Array<double>& low, const Array<double>& high) {
  const Rows lows = matrix(low), highs = matrix(high);
  require(lows.n_rows == highs.n_rows && lows.n_columns == highs.n_columns, "the bounds differ in shape");
  Array<double> first({lows.n_rows, lows.n_columns}), last({lows.n_rows, lows.n_columns});
  const Matrix<double> firsts = writable(first), lasts = writable(last);
  released([&] {
    for_each_cell(space, lows, [&](const Axis& axis, std::size_t i, std::size_t j) {
      const Interval scores = axis.scores(lows(i, j), highs(i, j));
      firsts(i, j) = scores.low, lasts(i, j) = scores.high;
    });
  });
  return py::make_tuple(first, last);
}

}  // namespace

void bind_space(py::module_& module) {
  module.attr("PINNED") = kPinned;
  module.attr("EDGE") = kEdge;
  module.attr("GAP_SCORE") = kGapScore;
  py::class_<Space>(module, "Space")
      .def(py::init(&make_space))
      .def("values", cellwise<double>([](const Axis& axis, double x) { return axis.value(x); }))
      .def("scores", cellwise<double>([](const Axis& axis, double x) { return axis.score(x); }))
      .def("snap", cellwise<double>([](const Axis& axis, double x) { return axis.snap(x); }))
      .def("bins",
           cellwise<std::uint8_t>([](const Axis& axis, double x) { return axis.bin(x, axis.score(x)); }))
      .def("intervals", &evidence_scores);
}

}  // namespace bird::bindings
