find_package(GTest REQUIRED)
find_package(rapidcheck REQUIRED)
include(GoogleTest)

# The tests' own code takes longer to optimise than to run. The layers that they link keep -O3.
add_compile_options($<$<CONFIG:Release>:-O1>)

# berth_tests(<layer> SOURCES <file>... LIBRARIES <library>... [PROPERTIES <name> <value>...])
#
# One test program a layer.
function(berth_tests layer)
  cmake_parse_arguments(PARSE_ARGV 1 arg "" "" "SOURCES;LIBRARIES;PROPERTIES")
  add_executable(${layer}_tests ${arg_SOURCES})
  target_include_directories(${layer}_tests PRIVATE ${PROJECT_SOURCE_DIR}/tests)
  target_link_libraries(${layer}_tests PRIVATE ${arg_LIBRARIES} GTest::gmock GTest::gtest_main)
  berth_precompile(${layer}_tests tests <gmock/gmock.h>)
  set_target_properties(${layer}_tests PROPERTIES RUNTIME_OUTPUT_DIRECTORY
                                                  ${PROJECT_BINARY_DIR}/tests)
  gtest_discover_tests(
    ${layer}_tests
    TEST_PREFIX ${layer}/
    WORKING_DIRECTORY ${PROJECT_SOURCE_DIR}
    DISCOVERY_MODE PRE_TEST
    PROPERTIES ENVIRONMENT RC_PARAMS=seed=1 ${arg_PROPERTIES})
endfunction()

foreach(layer model topology placement queueing sim inspect os formats live report kube cli serve)
  add_subdirectory(${layer})
endforeach()
