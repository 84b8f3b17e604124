berth_tests(model
  SOURCES demand_test.cpp
  LIBRARIES berth::model)
