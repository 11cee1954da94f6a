#include "bindings/arrays.hpp"
#include "core/dispatch.hpp"
#include "core/parallel.hpp"

namespace bird::bindings {

void bind_kernels(py::module_& module);
void bind_space(py::module_& module);
void bind_trees(py::module_& module);
void bind_chain(py::module_& module);
void bind_forest(py::module_& module);

}  // namespace bird::bindings

PYBIND11_MODULE(_core, module) {
  using namespace bird::bindings;

  bird::set_interrupt_check([] {
    py::gil_scoped_acquire acquire;
    return PyErr_CheckSignals() != 0;
  });
  py::register_local_exception_translator([](std::exception_ptr error) {
    try {
      std::rethrow_exception(error);
    } catch (const bird::Cancelled&) {
      // The signal handler's own exception is already set.
    }
  });

  module.def("instruction_set", &bird::instruction_set_name);
  module.def("thread_count", &bird::thread_count);
  module.def("set_thread_count", &bird::set_thread_count);
  bind_kernels(module);
  bind_space(module);
  bind_trees(module);
  bind_chain(module);
  bind_forest(module);
}
