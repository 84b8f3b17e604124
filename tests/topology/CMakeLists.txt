berth_tests(topology
  SOURCES
    network_test.cpp
  LIBRARIES berth::formats fmt::fmt rapidcheck)
