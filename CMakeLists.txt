cmake_minimum_required(VERSION 3.25)
project(berth VERSION 0.1.0 DESCRIPTION "A GPU scheduler" LANGUAGES CXX)

option(BERTH_TESTS "Build the tests and benchmarks" ${PROJECT_IS_TOP_LEVEL})
option(BERTH_WERROR "Treat compiler warnings as errors" OFF)

set(CMAKE_CXX_STANDARD 20)
set(CMAKE_CXX_STANDARD_REQUIRED ON)
set(CMAKE_CXX_EXTENSIONS OFF)
set(CMAKE_RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/bin)
set(CMAKE_COMPILE_WARNING_AS_ERROR ${BERTH_WERROR})
# Fused multiply-adds would move ties, and with them decisions, from one processor to another.
add_compile_options(-Wall -Wextra -Wpedantic -Wshadow -ffp-contract=off)
add_link_options(LINKER:--as-needed)

find_package(absl REQUIRED)
find_package(fmt REQUIRED)

include(cmake/layer.cmake)
foreach(layer model placement queueing sim os formats report cli)
  if(EXISTS ${PROJECT_SOURCE_DIR}/src/${layer}/CMakeLists.txt)
    add_subdirectory(src/${layer})
  endif()
endforeach()

if(BERTH_TESTS)
  enable_testing()
  add_subdirectory(tests)
endif()
