find_package(nlohmann_json REQUIRED)

berth_tests(live
  SOURCES log_test.cpp server_test.cpp
  LIBRARIES berth::live nlohmann_json::nlohmann_json)
