berth_layer(topology
  SOURCES
    atlas.cpp
    chooser.cpp
    closeness.cpp
    cycles.cpp
    densest.cpp
    densest/branch_and_bound.cpp
    densest/greedy.cpp
    densest/parts.cpp
    machines.cpp
    network.cpp
    reasons.cpp
    ring.cpp
    survey.cpp
    twins.cpp
    walks.cpp
  PUBLIC berth::model absl::inlined_vector
  PRIVATE absl::fixed_array absl::flat_hash_map fmt::fmt)
