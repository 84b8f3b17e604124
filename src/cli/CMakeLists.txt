find_package(CLI11 REQUIRED)

berth_layer(cli
  SOURCES
    command_line.cpp
    host.cpp nesting.cpp nvidia_smi.cpp place.cpp place_flags.cpp turn.cpp
    conflicts.cpp plan.cpp prepare.cpp simulate.cpp simulate_flags.cpp
  PUBLIC berth::sim
  PRIVATE absl::strings berth::formats berth::os berth::report CLI11::CLI11 fmt::fmt)
set_source_files_properties(command_line.cpp PROPERTIES COMPILE_DEFINITIONS
                                                        BERTH_VERSION="${PROJECT_VERSION}")

add_executable(berth main.cpp)
target_link_libraries(berth PRIVATE berth::cli berth::os)
