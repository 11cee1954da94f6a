#include "core/parallel.hpp"

#include <omp.h>

#include <atomic>
#include <cmath>
#include <latch>
#include <limits>
#include <thread>

#include "core/random.hpp"
#include "core/trees/trees.hpp"
#include "tests/harness.hpp"

namespace bird {
namespace {

// While it lives, loops have `n_threads`, and a signal is pending.
struct Interrupted {
  int before = thread_count();
  explicit Interrupted(int n_threads) {
    set_thread_count(n_threads);
    set_interrupt_check([] { return true; });
  }
  ~Interrupted() {
    set_thread_count(before);
    set_interrupt_check(nullptr);
  }
};

void loop_forever() {
  parallel_for(std::numeric_limits<std::size_t>::max(), [](std::size_t) {});
}

TEST("a task's error reaches the caller, and the next loop runs every task once") {
  CHECK_THROWS(std::invalid_argument, parallel_for(101, [](std::size_t k) { require(k != 97, "97"); }));
  std::atomic<std::size_t> sum{0};
  parallel_for(101, [&](std::size_t k) { sum += k; });
  CHECK(sum == 5050);
}

TEST("an interrupt stops a helper's endless task, also once the calling thread has run out of tasks") {
  const Interrupted interrupted(2);
  std::atomic<bool> has_started{false};
  CHECK_THROWS(Cancelled, parallel_for(2, [&](std::size_t) {
                 if (omp_get_thread_num() != 0) has_started = true, loop_forever();
                 while (!has_started) continue;
               }));
}

TEST("an interrupt stops the booster, alone or inside a loop") {
  constexpr std::size_t kRows = 4000;
  Random random(0);
  std::vector<std::uint8_t> bins(4 * kRows);
  std::vector<float> labels(kRows), weights(kRows, 1);
  for (auto& bin : bins) bin = static_cast<std::uint8_t>(255 * random.uniform());
  for (auto& label : labels) label = random.uniform() < 0.5;
  const Examples noise({bins.data(), kRows, 4}, labels, weights);
  const auto endless = [&](std::size_t) {
    boost(noise, Examples(4), {1 << 30, 2, 1, 0, 1, 1, 0, 0.8f, INFINITY, 0});
  };
  for (const int n_threads : {1, 2}) {
    const Interrupted interrupted(n_threads);
    CHECK_THROWS(Cancelled, parallel_for(2, endless));
  }
}

TEST("a crew shares its threads out, gives them all to its last job, and stops that job's loop") {
  Crew crew(5);
  std::latch joined(2), counted(2), first_gone(1), recounted(1);
  std::atomic<int> n_together{0}, n_alone{0};
  const auto count = [&] {
    joined.arrive_and_wait();
    n_together += thread_count();
    counted.arrive_and_wait();
  };
  bool was_cancelled = false;
  std::thread last([&] {
    try {
      crew.run([&] {
        count();
        first_gone.wait();
        n_alone = thread_count();
        recounted.count_down();
        loop_forever();
      });
    } catch (const Cancelled&) {
      was_cancelled = true;
    }
  });
  crew.run(count);
  first_gone.count_down();
  recounted.wait();
  crew.stop();
  last.join();
  CHECK(n_together == 5 && n_alone == 5 && was_cancelled);
  CHECK_THROWS(Cancelled, crew.run([] {}));
}

}  // namespace
}  // namespace bird
