berth_layer(topology
  SOURCES
    atlas.cpp
    chooser.cpp
    cycles.cpp
    densest.cpp
    densest/branch_and_bound.cpp
    densest/greedy.cpp
    densest/parts.cpp
    gpu_list.cpp
    machines.cpp
    network.cpp
    proximity.cpp
    reasons.cpp
    ring.cpp
    survey.cpp
    twins.cpp
    walks.cpp
  PUBLIC berth::model absl::inlined_vector
  PRIVATE absl::fixed_array absl::flat_hash_map fmt::fmt)
