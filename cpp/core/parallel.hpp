#pragma once

#include <cstddef>
#include <exception>
#include <functional>

namespace bird {

// Thrown by `parallel_for` once the interrupt check has returned true.
struct Cancelled : std::exception {
  const char* what() const noexcept override { return "cancelled"; }
};

// Installs the function that the calling thread of a loop polls between tasks, also those of inner loops.
void set_interrupt_check(bool (*interrupted)());

// The number of threads that a loop started now, from this thread, would use.
int thread_count();
void set_thread_count(int n_threads);

// Runs task(0) ... task(n_tasks - 1), in any order and on any thread, and rethrows the first exception.
// Results must depend on the task's index alone. A loop inside a task runs on that task's thread.
void parallel_for(std::size_t n_tasks, const std::function<void(std::size_t)>& task);

// Runs task(begin, end) over [0, n) in blocks of a fixed size.
void parallel_blocks(std::size_t n, std::size_t block,
                     const std::function<void(std::size_t, std::size_t)>& task);

}  // namespace bird
