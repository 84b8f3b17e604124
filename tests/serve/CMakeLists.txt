# Each test_NAME.py drives the built program from outside, on the control plane of tests/kube.
get_directory_property(shared_plane DIRECTORY ../kube DEFINITION shared_plane)
file(GLOB files CONFIGURE_DEPENDS test_*.py)
foreach(file IN LISTS files)
  cmake_path(GET file STEM name)
  string(REGEX REPLACE ^test_ serve/ name ${name})
  add_test(NAME ${name} COMMAND ${BERTH_PYTHON} -B ${file} --verbose
           WORKING_DIRECTORY ${PROJECT_SOURCE_DIR})
  set_tests_properties(${name} PROPERTIES
    FIXTURES_REQUIRED cluster RESOURCE_LOCK cluster SKIP_RETURN_CODE 77
    ENVIRONMENT "BERTH_PROGRAM=$<TARGET_FILE:berth>;BERTH_SHARED_PLANE=${shared_plane}")
endforeach()
