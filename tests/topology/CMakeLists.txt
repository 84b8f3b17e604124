berth_tests(topology
  SOURCES
    chooser_test.cpp
    network_test.cpp
    ring_test.cpp
  LIBRARIES berth::formats fmt::fmt rapidcheck)
