find_package(ZLIB REQUIRED)

berth_layer(os
  SOURCES output_file.cpp read_file.cpp temporary_name.cpp terminal.cpp
  PRIVATE berth::model absl::strings fmt::fmt ZLIB::ZLIB)
