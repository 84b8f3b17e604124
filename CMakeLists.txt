cmake_minimum_required(VERSION 3.25)
project(berth VERSION 0.1.0 DESCRIPTION "A GPU scheduler" LANGUAGES CXX)

option(BERTH_TESTS "Build the tests and benchmarks" OFF)
option(BERTH_BENCHMARKS "Whether BERTH_TESTS brings the benchmarks" ON)
option(BERTH_WERROR "Treat compiler warnings as errors" OFF)

set(CMAKE_CXX_STANDARD 20)
set(CMAKE_CXX_STANDARD_REQUIRED ON)
set(CMAKE_CXX_EXTENSIONS OFF)
set(CMAKE_RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/bin)
set(CMAKE_COMPILE_WARNING_AS_ERROR ${BERTH_WERROR})
# Fused multiply-adds would move ties, and with them decisions, from one processor to another.
add_compile_options(-Wall -Wextra -Wpedantic -Wshadow -ffp-contract=off)
if(CMAKE_CXX_COMPILER_ID STREQUAL GNU AND CMAKE_CXX_COMPILER_VERSION VERSION_LESS 13)
  # When optimising, GCC 12 raises both about sound code in its own string and vector.
  add_compile_options(-Wno-restrict -Wno-maybe-uninitialized)
endif()
add_link_options(LINKER:--as-needed)

find_package(absl REQUIRED)
find_package(fmt REQUIRED)

include(cmake/layer.cmake)
foreach(layer model topology placement queueing sim inspect os formats live report kube cli)
  add_subdirectory(src/${layer})
endforeach()

if(BERTH_TESTS)
  enable_testing()
  add_subdirectory(tests)
  if(BERTH_BENCHMARKS)
    add_subdirectory(bench)
  endif()
endif()
