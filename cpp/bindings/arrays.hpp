#pragma once

#include <pybind11/numpy.h>
#include <pybind11/pybind11.h>
#include <pybind11/stl.h>

#include <span>
#include <vector>

#include "core/matrix.hpp"

namespace bird::bindings {

namespace py = pybind11;

template <class T>
using Array = py::array_t<T, py::array::c_style | py::array::forcecast>;

template <class T>
Matrix<const T> matrix(const Array<T>& array) {
  require(array.ndim() == 2, "expected a 2-D array");
  return {array.data(), static_cast<std::size_t>(array.shape(0)), static_cast<std::size_t>(array.shape(1))};
}

template <class T>
Matrix<T> writable(Array<T>& array) {
  const Matrix<const T> view = matrix(array);
  return {array.mutable_data(), view.n_rows, view.n_columns};
}

template <class T>
std::span<const T> span(const Array<T>& array) {
  return {array.data(), static_cast<std::size_t>(array.size())};
}

template <class T>
std::vector<T> vector(const Array<T>& array) {
  return {array.data(), array.data() + array.size()};
}

template <class T>
Array<T> array(const std::vector<T>& values) {
  return Array<T>(static_cast<py::ssize_t>(values.size()), values.data());
}

// Calls `work` with the GIL released.
template <class Work>
auto released(Work&& work) {
  py::gil_scoped_release release;
  return work();
}

// An array in a dict, flattened.
template <class T>
std::vector<T> field(py::handle dict, const char* key) {
  return vector(dict[key].cast<Array<T>>());
}

// A new matrix that `fill` writes with the GIL released.
template <class Fill>
Array<double> sampled(std::size_t n_rows, std::size_t n_columns, Fill&& fill) {
  Array<double> rows({n_rows, n_columns});
  released([&, view = writable(rows)] { fill(view); });
  return rows;
}

// A new matrix like `evidence` and a log weight for each of its rows, which `fill` writes.
template <class Fill>
py::tuple weighted(const Array<double>& evidence, Fill&& fill) {
  std::vector<double> log_weights(matrix(evidence).n_rows);
  const auto rows = sampled(log_weights.size(), matrix(evidence).n_columns,
                            [&](Matrix<double> out) { fill(out, log_weights); });
  return py::make_tuple(rows, array(log_weights));
}

}  // namespace bird::bindings
