cmake_minimum_required(VERSION 3.20...4.0)
project(bird LANGUAGES CXX)

option(BIRD_PYTHON "Build the Python extension" ON)
option(BIRD_TESTS "Build the C++ tests" OFF)
option(BIRD_SANITIZE "Check addresses and undefined behaviour at run time" OFF)
option(BIRD_WERROR "Treat warnings as errors" OFF)

set(CMAKE_CXX_STANDARD 20)
set(CMAKE_CXX_STANDARD_REQUIRED ON)
set(CMAKE_CXX_SCAN_FOR_MODULES OFF)
set(CMAKE_CXX_VISIBILITY_PRESET hidden)
set(CMAKE_POSITION_INDEPENDENT_CODE ON)
add_compile_options(-Wall -Wextra -fno-math-errno $<$<BOOL:${BIRD_WERROR}>:-Werror>)
include_directories(cpp)
if(BIRD_SANITIZE)
  add_compile_options(-O1 -g1 -fsanitize=address,undefined -fno-sanitize-recover=all -D_GLIBCXX_ASSERTIONS)
  add_link_options(-fsanitize=address,undefined)
endif()

if(BIRD_PYTHON)
  find_package(Python REQUIRED COMPONENTS Interpreter Development.Module)
else()
  find_package(Python REQUIRED COMPONENTS Interpreter)
endif()
find_package(OpenMP REQUIRED)

# A system Eigen wins; otherwise the one that the build requirements installed.
execute_process(
  COMMAND ${Python_EXECUTABLE} -c
          "from importlib.metadata import distribution as d; print(d('cmeel-eigen').locate_file('cmeel.prefix'))"
  OUTPUT_VARIABLE eigen_prefix OUTPUT_STRIP_TRAILING_WHITESPACE ERROR_QUIET)
find_package(Eigen3 3.4 REQUIRED NO_MODULE PATHS ${eigen_prefix})

file(GLOB_RECURSE core_sources CONFIGURE_DEPENDS cpp/core/*.cpp)
add_library(bird_core STATIC ${core_sources})
target_compile_definitions(bird_core PUBLIC EIGEN_DONT_PARALLELIZE)
target_link_libraries(bird_core PUBLIC OpenMP::OpenMP_CXX ${CMAKE_DL_LIBS} Eigen3::Eigen)

# The inner loops are compiled once for each instruction set, and chosen at run time.
file(GLOB simd_sources CONFIGURE_DEPENDS cpp/simd/*.cpp)
function(add_instruction_set name)
  add_library(bird_${name} OBJECT ${simd_sources})
  target_compile_definitions(bird_${name} PRIVATE BIRD_ISA=${name})
  target_compile_options(bird_${name} PRIVATE -ffp-contract=fast -fno-trapping-math -fopenmp-simd ${ARGN})
  target_sources(bird_core PRIVATE $<TARGET_OBJECTS:bird_${name}>)
endfunction()
add_instruction_set(baseline)
if(CMAKE_SYSTEM_PROCESSOR MATCHES "x86_64|AMD64")
  add_instruction_set(avx2 -mavx2 -mfma)
  add_instruction_set(avx512 -mavx512f -mavx512bw -mavx512dq -mavx512vl -mfma -mprefer-vector-width=512)
endif()

if(BIRD_PYTHON)
  find_package(pybind11 CONFIG REQUIRED)
  file(GLOB binding_sources CONFIGURE_DEPENDS cpp/bindings/*.cpp)
  pybind11_add_module(_core NO_EXTRAS ${binding_sources})
  target_link_libraries(_core PRIVATE bird_core)
  install(TARGETS _core DESTINATION bird)
endif()

if(BIRD_TESTS)
  enable_testing()
  file(GLOB test_sources CONFIGURE_DEPENDS cpp/tests/*.cpp)
  add_executable(bird_tests ${test_sources})
  target_link_libraries(bird_tests PRIVATE bird_core)
  add_test(NAME core COMMAND bird_tests)
endif()
