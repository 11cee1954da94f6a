#pragma once

namespace bird {

enum class InstructionSet { kBaseline, kAvx2, kAvx512 };

// The widest set that the CPU has, or a narrower one named by the environment variable BIRD_SIMD.
InstructionSet instruction_set();

// "baseline", "avx2" or "avx512"; "neon" is the baseline of aarch64.
const char* instruction_set_name();

}  // namespace bird

// Inside namespace bird, declares `const Loops& name()`: the table of function pointers that a file in
// cpp/simd defines as `name` in namespace bird::BIRD_ISA, for the instruction set in use.
// clang-format off
#if defined(BIRD_ISA)
#define BIRD_DISPATCH(Loops, name) namespace BIRD_ISA { extern const Loops name; }
#elif defined(__x86_64__)
#define BIRD_DISPATCH(Loops, name)                                                                          \
  namespace baseline { extern const Loops name; }                                                           \
  namespace avx2 { extern const Loops name; }                                                               \
  namespace avx512 { extern const Loops name; }                                                             \
  inline const Loops& name() {                                                                              \
    const InstructionSet set = instruction_set();                                                           \
    return set == InstructionSet::kAvx512 ? avx512::name                                                    \
         : set == InstructionSet::kAvx2 ? avx2::name : baseline::name;                                      \
  }
#else
#define BIRD_DISPATCH(Loops, name)                                                                          \
  namespace baseline { extern const Loops name; }                                                           \
  inline const Loops& name() { return baseline::name; }
#endif
// clang-format on
