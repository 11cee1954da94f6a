#pragma once

#include <atomic>
#include <cstddef>
#include <exception>
#include <functional>
#include <mutex>
#include <thread>
#include <vector>

namespace bird {

// Thrown by `parallel_for` once the interrupt check has returned true, or its crew has been stopped.
struct Cancelled : std::exception {
  const char* what() const noexcept override { return "cancelled"; }
};

// Installs the function that the calling thread of a loop polls between tasks, also those of inner loops.
void set_interrupt_check(bool (*interrupted)());

// Throws `Cancelled` if the work should stop. Loops call it between tasks, and a long task must do so itself.
void poll_for_interrupt();

// The number of threads that a loop started now, from this thread, would use.
int thread_count();
void set_thread_count(int n_threads);

// Runs task(0) ... task(n_tasks - 1), in any order and on any thread, and rethrows the first exception.
// Results must depend on the task's index alone. A loop inside a task runs on that task's thread.
void parallel_for(std::size_t n_tasks, const std::function<void(std::size_t)>& task);

// Runs task(begin, end) over [0, n) in blocks of a fixed size.
void parallel_blocks(std::size_t n, std::size_t block,
                     const std::function<void(std::size_t, std::size_t)>& task);

// Shares some threads out among jobs that run side by side. As jobs end, the others' loops get more.
class Crew {
 public:
  explicit Crew(int n_threads) : n_threads_(n_threads) {}

  // Runs a job on the calling thread, whose loops meanwhile take their thread count from the crew.
  void run(const std::function<void()>& job);

  // Makes running jobs throw `Cancelled` from their loops, and later jobs at once.
  void stop() { is_stopped_ = true; }
  bool is_stopped() const { return is_stopped_; }

  // The calling job's part of the threads.
  int share();

 private:
  const int n_threads_;
  std::atomic<bool> is_stopped_{false};
  std::mutex mutex_;
  std::vector<std::thread::id> members_;
};

}  // namespace bird
