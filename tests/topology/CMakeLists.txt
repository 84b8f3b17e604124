find_package(nlohmann_json REQUIRED)

berth_tests(topology
  SOURCES
    chooser_test.cpp
    densest_test.cpp
    network_test.cpp
    ring_test.cpp
  LIBRARIES berth::formats fmt::fmt nlohmann_json::nlohmann_json rapidcheck)
