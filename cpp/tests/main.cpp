#include <cstdio>

#include "core/dispatch.hpp"
#include "tests/harness.hpp"

int main() {
  const auto& tests = bird::testing::tests();
  std::size_t n_passed = 0;
  for (const auto& test : tests) {
    try {
      test.run();
      ++n_passed;
    } catch (const std::exception& error) {
      std::printf("FAILED: %s\n  %s\n", test.name, error.what());
    }
  }
  std::printf("%zu of %zu tests passed on %s\n", n_passed, tests.size(), bird::instruction_set_name());
  return !tests.empty() && n_passed == tests.size() ? 0 : 1;
}
