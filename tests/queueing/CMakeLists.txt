berth_tests(queueing
  SOURCES scheduler_test.cpp
  LIBRARIES berth::queueing rapidcheck)
