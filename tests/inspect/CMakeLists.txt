berth_tests(inspect SOURCES findings_test.cpp LIBRARIES berth::inspect rapidcheck)
