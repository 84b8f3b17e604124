berth_layer(model
  SOURCES demand.cpp named.cpp text.cpp
  PRIVATE absl::int128 absl::strings fmt::fmt)
