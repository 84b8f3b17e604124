find_package(CLI11 REQUIRED)

berth_layer(cli
  SOURCES
    choices.cpp command_line.cpp
    host.cpp nesting.cpp nvidia_smi.cpp place.cpp place_flags.cpp turn.cpp
    conflicts.cpp plan.cpp prepare.cpp simulate.cpp simulate_flags.cpp present.cpp
  PUBLIC berth::sim
  PRIVATE absl::strings berth::formats berth::os berth::report CLI11::CLI11 fmt::fmt)
set_source_files_properties(command_line.cpp PROPERTIES COMPILE_DEFINITIONS
                                                        BERTH_VERSION="${PROJECT_VERSION}")

add_executable(berth main.cpp)
target_link_libraries(berth PRIVATE berth::cli)

find_package(PkgConfig REQUIRED)
pkg_check_modules(RE2 REQUIRED IMPORTED_TARGET re2)

berth_layer(cli_live
  SOURCES kube_names.cpp serve.cpp serve_flags.cpp serve_settings.cpp trial_report.cpp
          inspect.cpp inspect_flags.cpp record.cpp simulate_dump.cpp
  PUBLIC berth::cli berth::kube
  PRIVATE absl::strings berth::report fmt::fmt PkgConfig::RE2)

add_executable(berth-live live_main.cpp)
target_link_libraries(berth-live PRIVATE berth::cli_live)

# libcurl allocates so much for each request that this saves some 7% of the CPU time for a pod. The
# sanitizers need their own allocator.
find_package(mimalloc REQUIRED)
target_link_libraries(berth-live PRIVATE $<$<CONFIG:Release>:mimalloc>)
