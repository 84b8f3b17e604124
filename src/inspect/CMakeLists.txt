berth_layer(inspect
  SOURCES findings.cpp moves.cpp replica.cpp sizes.cpp spreading.cpp waits.cpp
  PUBLIC berth::sim
  PRIVATE absl::flat_hash_map absl::flat_hash_set fmt::fmt)
