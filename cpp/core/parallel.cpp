#include "core/parallel.hpp"

#include <omp.h>
#include <pthread.h>

#include <algorithm>
#include <atomic>
#include <chrono>

namespace bird {
namespace {

using Clock = std::chrono::steady_clock;
constexpr auto kPollInterval = std::chrono::milliseconds(50);

std::atomic<bool (*)()> interrupt_check{nullptr};

// libgomp's idle threads do not exist in a forked child, which would wait for them forever.
[[maybe_unused]] const int kForkHandler =
    pthread_atfork([] { omp_pause_resource_all(omp_pause_soft); }, nullptr, nullptr);

void poll_for_interrupt() {
  thread_local Clock::time_point last_poll = Clock::now();
  const auto check = interrupt_check.load();
  if (!check || Clock::now() - last_poll < kPollInterval) return;
  last_poll = Clock::now();
  if (check()) throw Cancelled();
}

}  // namespace

void set_interrupt_check(bool (*interrupted)()) { interrupt_check = interrupted; }

int thread_count() { return omp_in_parallel() ? 1 : omp_get_max_threads(); }

void parallel_for(std::size_t n_tasks, const std::function<void(std::size_t)>& task) {
  const bool outermost = !omp_in_parallel();
  const int n_threads = static_cast<int>(std::min<std::size_t>(thread_count(), n_tasks));
  if (n_threads <= 1) {
    for (std::size_t index = 0; index < n_tasks; ++index) {
      if (outermost) poll_for_interrupt();
      task(index);
    }
    return;
  }
  std::atomic<std::size_t> next{0};
  std::atomic<bool> failed{false};
  std::exception_ptr error;
#pragma omp parallel num_threads(n_threads)
  try {
    for (std::size_t index = next++; index < n_tasks && !failed; index = next++) {
      if (omp_get_thread_num() == 0) poll_for_interrupt();
      task(index);
    }
  } catch (...) {
    if (!failed.exchange(true)) error = std::current_exception();
  }
  if (error) std::rethrow_exception(error);
}

void parallel_blocks(std::size_t n, std::size_t block,
                     const std::function<void(std::size_t, std::size_t)>& task) {
  parallel_for((n + block - 1) / block,
               [&](std::size_t index) { task(index * block, std::min(n, (index + 1) * block)); });
}

}  // namespace bird
