#include "core/dispatch.hpp"

#include <algorithm>
#include <cstdlib>
#include <cstring>
#include <stdexcept>

namespace bird {
namespace {

constexpr const char* kNames[] = {"baseline", "avx2", "avx512"};

InstructionSet widest_supported() {
#if defined(__x86_64__)
  if (__builtin_cpu_supports("avx512f") && __builtin_cpu_supports("avx512bw") &&
      __builtin_cpu_supports("avx512dq") && __builtin_cpu_supports("avx512vl")) {
    return InstructionSet::kAvx512;
  }
  if (__builtin_cpu_supports("avx2") && __builtin_cpu_supports("fma")) return InstructionSet::kAvx2;
#endif
  return InstructionSet::kBaseline;
}

InstructionSet choose() {
  const char* wanted = std::getenv("BIRD_SIMD");
  if (!wanted || !*wanted) return widest_supported();
  for (int level = 0; level < 3; ++level) {
    if (std::strcmp(wanted, kNames[level]) == 0) {
      return std::min(static_cast<InstructionSet>(level), widest_supported());
    }
  }
  throw std::invalid_argument("BIRD_SIMD must be baseline, avx2 or avx512");
}

}  // namespace

InstructionSet instruction_set() {
  static const InstructionSet chosen = choose();
  return chosen;
}

const char* instruction_set_name() {
#if defined(__aarch64__)
  return "neon";
#else
  return kNames[static_cast<int>(instruction_set())];
#endif
}

}  // namespace bird
