# Each test_NAME.py drives the built program from outside, on a control plane that it borrows.
file(GLOB files CONFIGURE_DEPENDS test_*.py)
foreach(file IN LISTS files)
  cmake_path(GET file STEM name)
  string(REGEX REPLACE ^test_ serve/ name ${name})
  add_test(NAME ${name} COMMAND ${BERTH_PYTHON} -B ${file} --verbose
           WORKING_DIRECTORY ${PROJECT_SOURCE_DIR})
  set_tests_properties(${name} PROPERTIES SKIP_RETURN_CODE 77 ENVIRONMENT
    "BERTH_PROGRAM=$<TARGET_FILE:berth>;BERTH_PLANES=${CMAKE_CURRENT_BINARY_DIR}/planes")
endforeach()

# These wait out timeouts and leases, so they start first and leave the cores to the rest.
set_tests_properties(serve/soak serve/faults serve/failover serve/claim_faults PROPERTIES COST 60)
