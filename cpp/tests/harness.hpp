#pragma once

// TEST("a sentence that holds") { CHECK(...); } in any file of this folder registers a test.

#include <cmath>
#include <stdexcept>
#include <string>
#include <vector>

namespace bird::testing {

struct Test {
  const char* name;
  void (*run)();
};

inline std::vector<Test>& tests() {
  static std::vector<Test> registered;
  return registered;
}

inline void check(bool holds, const char* claim, const char* file, int line) {
  if (!holds) throw std::runtime_error(std::string(file) + ":" + std::to_string(line) + ": " + claim);
}

template <class Error, class Work>
bool throws(Work work) {
  try {
    work();
  } catch (const Error&) {
    return true;
  }
  return false;
}

}  // namespace bird::testing

#define BIRD_JOIN_NOW(a, b) a##b
#define BIRD_JOIN(a, b) BIRD_JOIN_NOW(a, b)

#define TEST(name)                                                                  \
  static void BIRD_JOIN(test_, __LINE__)();                                         \
  [[maybe_unused]] static const bool BIRD_JOIN(registered_, __LINE__) =             \
      (bird::testing::tests().push_back({name, BIRD_JOIN(test_, __LINE__)}), true); \
  static void BIRD_JOIN(test_, __LINE__)()

#define CHECK(...) bird::testing::check(static_cast<bool>(__VA_ARGS__), #__VA_ARGS__, __FILE__, __LINE__)
#define CHECK_NEAR(a, b, tolerance) CHECK(std::abs((a) - (b)) <= (tolerance))
#define CHECK_THROWS(Error, ...) CHECK(bird::testing::throws<Error>([&] { __VA_ARGS__; }))
