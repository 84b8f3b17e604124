# berth_layer(<name> SOURCES <file>... [PUBLIC <library>...] [PRIVATE <library>...])
#
# Makes the current folder the library berth::<name>. Its headers are reachable as
# "berth/<name>/..." only from targets that link it, so an include against the layers fails to
# compile.
function(berth_layer name)
  cmake_parse_arguments(PARSE_ARGV 1 arg "" "" "SOURCES;PUBLIC;PRIVATE")
  set(headers ${PROJECT_BINARY_DIR}/include/${name})
  file(MAKE_DIRECTORY ${headers}/berth)
  file(CREATE_LINK ${CMAKE_CURRENT_SOURCE_DIR} ${headers}/berth/${name} SYMBOLIC)

  add_library(berth_${name} STATIC ${arg_SOURCES})
  add_library(berth::${name} ALIAS berth_${name})
  target_include_directories(berth_${name} PUBLIC ${headers})
  target_link_libraries(berth_${name} PUBLIC ${arg_PUBLIC} PRIVATE ${arg_PRIVATE})
  # GCC stops inlining when a unit has grown by 40%. A whole layer gets there while hot calls remain,
  # which made a simulation of the Philly trace up to 9% slower than with the files apart.
  target_compile_options(berth_${name} PRIVATE
    $<$<CXX_COMPILER_ID:GNU>:--param=inline-unit-growth=200>)
  berth_precompile(berth_${name} layers)
endfunction()

# berth_precompile(<target> <group> [<header>...])
#
# Parsing the common headers takes a second or two for each unit. The first target of a group
# does it once for all of them. The release preset does without: clang-tidy reads its commands, and
# when optimising with them GCC 12 raises false warnings about its own string.
function(berth_precompile target group)
  # Some libraries bring this flag, and GCC refuses headers that were precompiled without it.
  target_compile_options(${target} PRIVATE -pthread)
  get_property(owner GLOBAL PROPERTY berth_precompiled_${group})
  if(owner)
    target_precompile_headers(${target} REUSE_FROM ${owner})
    return()
  endif()
  set_property(GLOBAL PROPERTY berth_precompiled_${group} ${target})
  target_precompile_headers(${target} PRIVATE
    <algorithm> <chrono> <cmath> <filesystem> <functional> <map> <memory> <numeric> <optional>
    <random> <ranges> <set> <span> <string> <vector> <absl/container/flat_hash_map.h>
    <absl/container/inlined_vector.h> ${ARGN})
endfunction()
