berth_tests(os
  SOURCES files_test.cpp
  LIBRARIES berth::os berth::model)
