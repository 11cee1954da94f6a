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
      std::set<unsigned long>& threads;
      const unsigned long thread = PyThread_get_thread_ident();
      ~Busy() {
        threads.erase(thread);
        PyThreadState_SetAsyncExc(thread, nullptr);
      }
    } const busy{busy_};
    busy_.insert(busy.thread);
    py::object result;
    crew_.run([&] { result = job(); });
    return result;
  }

  void stop() {
    crew_.stop();
    for (const auto thread : busy_) PyThreadState_SetAsyncExc(thread, PyExc_KeyboardInterrupt);
  }

 private:
  Crew crew_;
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
