#include "core/parallel.hpp"

#include <dlfcn.h>
#include <omp.h>
#include <pthread.h>

#include <algorithm>
#include <chrono>

// Only LLVM's runtime has this. Conda environments put it in libgomp's place.
extern "C" [[gnu::weak]] int kmp_get_blocktime();

namespace bird {
namespace {

using Clock = std::chrono::steady_clock;
constexpr auto kPollInterval = std::chrono::milliseconds(50);
constexpr auto kSpinTime = std::chrono::microseconds(250);

std::atomic<bool (*)()> interrupt_check{nullptr};

// Looked up, not linked: PyTorch 2.2 loads a libgomp that lacks it, which would fail our import.
const auto kPause =
    reinterpret_cast<decltype(&omp_pause_resource_all)>(dlsym(RTLD_DEFAULT, "omp_pause_resource_all"));

// A runtime's idle threads do not exist in a forked child, which would wait for them forever. GNU's can be
// made to end them first. LLVM's cannot, and scikit-learn turns its remedy off, so the child goes without.
bool has_lost_threads = false;
[[maybe_unused]] const int kForkHandler =
    kmp_get_blocktime || !kPause ? pthread_atfork(nullptr, nullptr, [] { has_lost_threads = true; })
                                 : pthread_atfork([] { kPause(omp_pause_soft); }, nullptr, nullptr);

// Set while a thread works on a loop of several threads: whether that loop has failed.
thread_local const std::atomic<bool>* loop_failed = nullptr;
thread_local bool is_helper = false;
thread_local Crew* own_crew = nullptr;

// Only the calling thread sees signals, so it must not sleep in OpenMP's barrier while a helper works.
void poll_until_done(const std::atomic<int>& n_busy) {
  for (const auto start = Clock::now(); n_busy > 0; poll_for_interrupt()) {
    if (Clock::now() - start < kSpinTime) {
      std::this_thread::yield();
    } else {
      std::this_thread::sleep_for(kSpinTime / 5);
    }
  }
}

}  // namespace

void set_interrupt_check(bool (*interrupted)()) { interrupt_check = interrupted; }

// Loops inside a task come here too, so a long task that holds loops stops between their tasks.
void poll_for_interrupt() {
  if (loop_failed && *loop_failed) throw Cancelled();
  if (own_crew && own_crew->is_stopped()) throw Cancelled();
  if (is_helper || own_crew) return;
  thread_local Clock::time_point last_poll = Clock::now();
  const auto check = interrupt_check.load();
  if (!check || Clock::now() - last_poll < kPollInterval) return;
  last_poll = Clock::now();
  if (check()) throw Cancelled();
}

int thread_count() {
  if (has_lost_threads || omp_in_parallel()) return 1;
  return own_crew ? own_crew->share() : omp_get_max_threads();
}

// PyTorch may share the runtime, and so this setting.
void set_thread_count(int n_threads) { omp_set_num_threads(has_lost_threads ? 1 : n_threads); }

void parallel_for(std::size_t n_tasks, const std::function<void(std::size_t)>& task) {
  const int n_threads = static_cast<int>(std::min<std::size_t>(thread_count(), n_tasks));
  if (n_threads <= 1) {
    for (std::size_t index = 0; index < n_tasks; ++index) {
      poll_for_interrupt();
      task(index);
    }
    return;
  }
  std::atomic<std::size_t> next{0};
  std::atomic<bool> failed{false};
  std::atomic<int> n_busy{0};
  std::exception_ptr error;
#pragma omp parallel num_threads(n_threads)
  {
    loop_failed = &failed, is_helper = omp_get_thread_num() != 0;
    n_busy += is_helper;
    try {
      for (std::size_t index = next++; index < n_tasks; index = next++) {
        poll_for_interrupt();
        task(index);
      }
      if (!is_helper) poll_until_done(n_busy);
    } catch (...) {
      if (!failed.exchange(true)) error = std::current_exception();
    }
    n_busy -= is_helper;
    loop_failed = nullptr, is_helper = false;
  }
  if (error) std::rethrow_exception(error);
}

void parallel_blocks(std::size_t n, std::size_t block,
                     const std::function<void(std::size_t, std::size_t)>& task) {
  parallel_for((n + block - 1) / block,
               [&](std::size_t index) { task(index * block, std::min(n, (index + 1) * block)); });
}

void Crew::run(const std::function<void()>& job) {
  struct Membership {
    Crew& crew;
    explicit Membership(Crew& joined) : crew(joined) {
      const std::lock_guard lock(crew.mutex_);
      crew.members_.push_back(std::this_thread::get_id());
      own_crew = &crew;
    }
    ~Membership() {
      const std::lock_guard lock(crew.mutex_);
      std::erase(crew.members_, std::this_thread::get_id());
      own_crew = nullptr;
    }
  } const membership(*this);
  poll_for_interrupt();
  job();
}

int Crew::share() {
  const std::lock_guard lock(mutex_);
  // Earlier members, which have the longer jobs, get the remainder.
  const auto n_later = members_.end() - std::ranges::find(members_, std::this_thread::get_id()) - 1;
  return std::max(static_cast<int>((n_threads_ + n_later) / std::ssize(members_)), 1);
}

}  // namespace bird
