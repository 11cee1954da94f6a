#include "bindings/arrays.hpp"

namespace bird::bindings {

void bind_kernels(py::module_&) {}

}  // namespace bird::bindings
