find_package(nlohmann_json REQUIRED)

berth_tests(report
  SOURCES chosen_test.cpp finding_test.cpp page_test.cpp summary_test.cpp
  LIBRARIES berth::formats berth::report nlohmann_json::nlohmann_json)

# Debian's Selenium is installed for Debian's Python, which need not be the first on PATH.
find_program(BERTH_PYTHON python3 HINTS /usr/bin)
add_test(NAME report/Browser
         COMMAND ${BERTH_PYTHON} -B ${CMAKE_CURRENT_SOURCE_DIR}/browser_test.py --verbose)
set_tests_properties(report/Browser PROPERTIES ENVIRONMENT BERTH_PROGRAM=$<TARGET_FILE:berth>)
