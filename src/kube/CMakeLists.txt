find_package(CURL 7.77 REQUIRED)
find_package(nlohmann_json REQUIRED)
find_package(simdjson REQUIRED)

berth_layer(kube
  SOURCES client/backoff.cpp
  PUBLIC berth::formats berth::os simdjson::simdjson
  PRIVATE absl::flat_hash_map absl::flat_hash_set absl::strings absl::time CURL::libcurl fmt::fmt
          nlohmann_json::nlohmann_json)
