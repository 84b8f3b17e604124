berth_layer(topology
  SOURCES
    densest.cpp
    densest/branch_and_bound.cpp
    densest/greedy.cpp
    machines.cpp
    network.cpp
    twins.cpp
  PUBLIC berth::model absl::inlined_vector
  PRIVATE absl::flat_hash_map fmt::fmt)
