berth_layer(model
  SOURCES demand.cpp text.cpp
  PRIVATE absl::int128 absl::strings fmt::fmt)
