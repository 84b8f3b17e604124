find_package(CLI11 REQUIRED)

berth_layer(cli
  SOURCES conflicts.cpp plan.cpp prepare.cpp simulate.cpp
  PUBLIC berth::sim
  PRIVATE absl::strings berth::formats berth::os berth::report fmt::fmt)

add_executable(berth main.cpp)
target_compile_definitions(berth PRIVATE BERTH_VERSION="${PROJECT_VERSION}")
target_link_libraries(berth PRIVATE berth::cli CLI11::CLI11 fmt::fmt)
