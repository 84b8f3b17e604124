find_package(Boost REQUIRED CONFIG)
find_package(nlohmann_json REQUIRED)
find_package(simdjson REQUIRED)
find_package(yaml-cpp REQUIRED)
find_library(CSV_LIBRARY csv REQUIRED)

berth_layer(formats
  SOURCES column_names.cpp csv_reader.cpp csv_table.cpp date.cpp demands.cpp event_log.cpp
          fields.cpp gangs.cpp inputs.cpp jobs.cpp message.cpp named_resources.cpp nodes.cpp
          quantity.cpp queue_directory.cpp queue_file.cpp quotas.cpp record.cpp sheet.cpp span.cpp
          spelling.cpp splitter.cpp text.cpp yaml_map.cpp yaml_table.cpp yaml_tree.cpp
          amd_smi.cpp closeness.cpp link_matrix.cpp nvidia_smi.cpp paste.cpp short_form.cpp tiers.cpp
          topology.cpp topology_json.cpp topology_shelf.cpp topology_writer.cpp
          claim.cpp gpu_status.cpp visible_devices.cpp links_annotation.cpp
          dump_text.cpp
          closures.cpp fates.cpp latest_rows.cpp recording/cells.cpp recording/job_log.cpp
          recording/job_rows.cpp recording/node_log.cpp recording/recording.cpp
  PUBLIC absl::function_ref berth::os berth::sim berth::topology
  PRIVATE absl::civil_time absl::flat_hash_map absl::flat_hash_set
          absl::hash absl::strings absl::time Boost::headers fmt::fmt
          nlohmann_json::nlohmann_json yaml-cpp
          simdjson::simdjson ${CSV_LIBRARY})
