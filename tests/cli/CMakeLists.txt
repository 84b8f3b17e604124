find_package(nlohmann_json REQUIRED)

berth_tests(cli
  SOURCES place_test.cpp place_turns_test.cpp simulate_test.cpp
  LIBRARIES berth::cli berth::os nlohmann_json::nlohmann_json)
add_dependencies(cli_tests berth)
target_compile_definitions(cli_tests PRIVATE BERTH_PROGRAM="$<TARGET_FILE:berth>")

berth_tests(cli_live SOURCES serve_test.cpp LIBRARIES berth::cli_live)
