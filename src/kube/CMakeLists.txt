find_package(CURL 7.83 REQUIRED)
find_package(nlohmann_json REQUIRED)
find_package(simdjson REQUIRED)

berth_layer(kube
  SOURCES client/answers.cpp client/backoff.cpp client/call.cpp client/client.cpp client/config.cpp
          client/credentials.cpp client/election.cpp client/event_loop.cpp client/kubeconfig.cpp
          client/transfer.cpp client/transport.cpp client/url.cpp client/watch.cpp
  PUBLIC berth::formats berth::os simdjson::simdjson
  PRIVATE absl::flat_hash_map absl::flat_hash_set absl::strings absl::time CURL::libcurl fmt::fmt
          nlohmann_json::nlohmann_json)
set_property(SOURCE client/transfer.cpp PROPERTY COMPILE_DEFINITIONS
                                                 BERTH_VERSION="${PROJECT_VERSION}")
