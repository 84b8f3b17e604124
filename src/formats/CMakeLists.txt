find_package(Boost REQUIRED CONFIG)
find_package(yaml-cpp REQUIRED)
find_library(CSV_LIBRARY csv REQUIRED)

berth_layer(formats
  SOURCES csv_reader.cpp csv_table.cpp date.cpp demands.cpp fields.cpp inputs.cpp jobs.cpp
          message.cpp named_resources.cpp nodes.cpp quantity.cpp record.cpp sheet.cpp span.cpp
          spelling.cpp splitter.cpp text.cpp yaml_table.cpp yaml_tree.cpp
  PUBLIC berth::model berth::sim
  PRIVATE berth::os absl::civil_time absl::flat_hash_map absl::flat_hash_set absl::function_ref
          absl::strings Boost::headers fmt::fmt yaml-cpp ${CSV_LIBRARY})
