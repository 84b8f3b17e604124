berth_tests(placement
  SOURCES baselines_test.cpp berth_policy_test.cpp properties_test.cpp tiers_properties_test.cpp devices_test.cpp
    links_test.cpp rules_properties_test.cpp
  LIBRARIES berth::formats fmt::fmt rapidcheck)
