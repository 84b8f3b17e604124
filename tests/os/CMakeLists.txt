berth_tests(os
  SOURCES board_test.cpp files_test.cpp programs_test.cpp
  LIBRARIES berth::os berth::model)
