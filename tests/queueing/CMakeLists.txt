berth_tests(queueing
  SOURCES berth_order_test.cpp contention_test.cpp network_test.cpp properties_test.cpp
    live_test.cpp live_properties_test.cpp real_nodes_test.cpp rules_test.cpp scenarios_test.cpp scheduler_test.cpp
  LIBRARIES berth::formats rapidcheck)
