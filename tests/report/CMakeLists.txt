find_package(nlohmann_json REQUIRED)

berth_tests(report
  SOURCES summary_test.cpp
  LIBRARIES berth::formats berth::report nlohmann_json::nlohmann_json)
