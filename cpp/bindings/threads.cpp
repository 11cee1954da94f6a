#include <pybind11/eval.h>

#include <set>

#include "bindings/arrays.hpp"
#include "core/parallel.hpp"

namespace bird::bindings {
namespace {

// A crew whose jobs are Python functions. Stopping it interrupts them as Ctrl-C does the main thread.
// The GIL guards `busy_`, so no interrupt can land outside a job.
class PythonCrew {
 public:
  explicit PythonCrew(int n_threads) : crew_(n_threads) {}

  py::object run(const py::function& job) {
    struct Busy {
      PythonCrew& crew;
      ~Busy() { crew.leave(); }
    } const busy{*this};
    busy_.insert(PyThread_get_thread_ident());
    py::object result;
    crew_.run([&] { result = job(); });
    return result;
  }

  void stop() {
    crew_.stop();
    for (const auto thread : busy_) PyThreadState_SetAsyncExc(thread, PyExc_KeyboardInterrupt);
  }

 private:
  // An interrupt that came too late for its job lands in an empty function. Withdrawing it instead would
  // leave Python 3.11 looking for it ever after, which hangs profilers and debuggers.
  void leave() {
    busy_.erase(PyThread_get_thread_ident());
    if (!crew_.is_stopped()) return;
    Py_XDECREF(PyObject_CallNoArgs(do_nothing_.ptr()));
    PyErr_Clear();
  }

  Crew crew_;
  const py::object do_nothing_ = py::eval("lambda: None", py::dict());
  std::set<unsigned long> busy_;
};

}  // namespace

void bind_threads(py::module_& module) {
  set_interrupt_check([] {
    py::gil_scoped_acquire acquire;
    return PyErr_CheckSignals() != 0;
  });
  py::register_local_exception_translator([](std::exception_ptr error) {
    try {
      std::rethrow_exception(error);
    } catch (const Cancelled&) {
      // After a signal, its handler's own exception is already set.
      if (!PyErr_Occurred()) PyErr_SetNone(PyExc_KeyboardInterrupt);
    }
  });

  module.def("thread_count", &thread_count);
  module.def("set_thread_count", &set_thread_count);
  py::class_<PythonCrew>(module, "Crew")
      .def(py::init<int>())
      .def("run", &PythonCrew::run)
      .def("stop", &PythonCrew::stop);
}

}  // namespace bird::bindings
