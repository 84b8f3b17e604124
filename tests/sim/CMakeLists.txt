find_package(TBB REQUIRED)

berth_tests(sim
  SOURCES experiment_test.cpp meter_test.cpp simulation_test.cpp
          generate_test.cpp reshape_test.cpp sweep_test.cpp
          footprint_test.cpp link_meter_test.cpp yardstick_test.cpp past_test.cpp
  LIBRARIES berth::formats TBB::tbb rapidcheck)
