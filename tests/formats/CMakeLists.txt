find_package(ZLIB REQUIRED)

berth_tests(formats
  SOURCES files_test.cpp inputs_test.cpp jobs_test.cpp queue_file_test.cpp traces_test.cpp
          values_test.cpp topology_test.cpp tiers_test.cpp mangled_test.cpp
          gpu_status_test.cpp recording_test.cpp
  LIBRARIES absl::strings berth::formats fmt::fmt rapidcheck ZLIB::ZLIB)
