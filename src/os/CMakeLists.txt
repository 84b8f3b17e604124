find_package(ZLIB REQUIRED)

berth_layer(os
  SOURCES board.cpp descriptor.cpp output_file.cpp process.cpp programs.cpp read_file.cpp
          temporary_name.cpp terminal.cpp input_file.cpp
          growing_file.cpp
  PRIVATE berth::model absl::strings fmt::fmt ZLIB::ZLIB)
