#include "bindings/arrays.hpp"
#include "core/dispatch.hpp"

namespace bird::bindings {

void bind_threads(py::module_& module);
void bind_kernels(py::module_& module);
void bind_space(py::module_& module);
void bind_trees(py::module_& module);
void bind_chain(py::module_& module);
void bind_forest(py::module_& module);
void bind_predictor(py::module_& module);

}  // namespace bird::bindings

PYBIND11_MODULE(_core, module) {
  using namespace bird::bindings;

  module.def("instruction_set", &bird::instruction_set_name);
  bind_threads(module);
  bind_kernels(module);
  bind_space(module);
  bind_trees(module);
  bind_chain(module);
  bind_forest(module);
  bind_predictor(module);
}
