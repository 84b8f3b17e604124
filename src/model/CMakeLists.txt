berth_layer(model
  SOURCES demand.cpp devices.cpp named.cpp rules.cpp shared.cpp text.cpp
  PRIVATE absl::hash absl::int128 absl::strings fmt::fmt)
