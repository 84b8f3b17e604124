find_package(CURL REQUIRED)
find_package(nlohmann_json REQUIRED)
find_package(yaml-cpp REQUIRED)

add_library(mock_server STATIC mock_server.cpp)
target_include_directories(mock_server PUBLIC ${PROJECT_SOURCE_DIR}/tests)
target_link_libraries(mock_server PUBLIC berth::kube PRIVATE fmt::fmt)

berth_tests(kube
  SOURCES backoff_test.cpp client_test.cpp config_test.cpp watch_test.cpp
          objects/filters_test.cpp objects/gangs_test.cpp objects/pod_test.cpp
          objects/hami_test.cpp objects/node_links_test.cpp
          objects/devices_test.cpp cel_test.cpp
  LIBRARIES absl::strings berth::kube fmt::fmt mock_server nlohmann_json::nlohmann_json rapidcheck)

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
  SOURCES control_plane_test.cpp election_test.cpp real_client_test.cpp
          objects/differential_test.cpp objects/round_trip_test.cpp
  LIBRARIES absl::strings berth::kube control_plane fmt::fmt mock_server yaml-cpp
  PROPERTIES FIXTURES_REQUIRED cluster RESOURCE_LOCK cluster
             ENVIRONMENT_MODIFICATION BERTH_SHARED_PLANE=set:${shared_plane})

berth_tests(served
  SOURCES serve/churn_test.cpp serve/stored_test.cpp serve/device_churn_test.cpp
          serve/record_test.cpp
  LIBRARIES berth::kube fmt::fmt rapidcheck)
