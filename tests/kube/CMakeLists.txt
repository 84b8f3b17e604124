find_package(CURL REQUIRED)
find_package(nlohmann_json REQUIRED)

berth_tests(kube
  SOURCES backoff_test.cpp
  LIBRARIES berth::kube fmt::fmt nlohmann_json::nlohmann_json)

set(control_plane_script ${PROJECT_SOURCE_DIR}/scripts/control-plane)
add_library(control_plane STATIC ../support/control_plane.cpp)
target_include_directories(control_plane PUBLIC ${PROJECT_SOURCE_DIR}/tests)
target_compile_definitions(control_plane PRIVATE BERTH_CONTROL_PLANE="${control_plane_script}")
target_link_libraries(control_plane PUBLIC berth::os nlohmann_json::nlohmann_json
                                    PRIVATE CURL::libcurl)

# The tests that need a real API server. Under CTest they take turns on one, which ends with CTest
# at the latest.
set(shared_plane ${CMAKE_CURRENT_BINARY_DIR}/control-plane)
add_test(NAME cluster/Start COMMAND ${control_plane_script} start ${shared_plane} --tied)
add_test(NAME cluster/Stop COMMAND ${control_plane_script} stop ${shared_plane})
set_tests_properties(cluster/Start PROPERTIES FIXTURES_SETUP cluster SKIP_RETURN_CODE 77)
set_tests_properties(cluster/Stop PROPERTIES FIXTURES_CLEANUP cluster)

berth_tests(cluster
  SOURCES control_plane_test.cpp
  LIBRARIES berth::kube control_plane fmt::fmt
  PROPERTIES FIXTURES_REQUIRED cluster RESOURCE_LOCK cluster
             ENVIRONMENT_MODIFICATION BERTH_SHARED_PLANE=set:${shared_plane})
