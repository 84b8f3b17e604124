berth_layer(topology
  SOURCES
    network.cpp
  PUBLIC berth::model absl::inlined_vector
  PRIVATE absl::flat_hash_map fmt::fmt)
