find_package(CURL 7.83 REQUIRED)
find_package(nlohmann_json REQUIRED)
find_package(PkgConfig REQUIRED)
find_package(simdjson REQUIRED)
pkg_check_modules(RE2 REQUIRED IMPORTED_TARGET re2)
pkg_check_modules(YAML REQUIRED IMPORTED_TARGET yaml-0.1)

berth_layer(kube
  SOURCES client/answers.cpp client/backoff.cpp client/call.cpp client/client.cpp client/config.cpp
          client/credentials.cpp client/election.cpp client/event_loop.cpp client/kubeconfig.cpp
          client/transfer.cpp client/transport.cpp client/url.cpp client/watch.cpp
          objects/amounts.cpp objects/disruption.cpp objects/json.cpp objects/labels.cpp
          objects/membership.cpp objects/meta.cpp objects/network_tiers.cpp objects/node.cpp
          objects/node_filter.cpp objects/pod.cpp objects/pod_group.cpp objects/pod_rules.cpp
          objects/quantity.cpp objects/queue_tree.cpp objects/request.cpp objects/storage.cpp
          objects/volume_filter.cpp objects/volume_writes.cpp
          serve/archive.cpp serve/bind_rounds.cpp serve/binder.cpp serve/census.cpp
          serve/dispatcher.cpp serve/draft.cpp serve/engine.cpp serve/evictor.cpp serve/feeds.cpp
          serve/formation.cpp serve/lessons.cpp serve/muster.cpp serve/outlet.cpp serve/phases.cpp
          serve/reporter.cpp serve/seats.cpp serve/serve.cpp serve/shadow.cpp serve/sieves.cpp
          serve/standings.cpp serve/start_mark.cpp serve/terrain.cpp serve/tracker.cpp
          serve/translator.cpp serve/vocabulary.cpp serve/volumes.cpp serve/wishes.cpp
          serve/writes.cpp
          objects/hami.cpp objects/hami_node.cpp objects/node_links.cpp
          objects/claim.cpp objects/claim_patches.cpp objects/device.cpp cel/expression.cpp
          cel/functions.cpp cel/parser.cpp cel/term.cpp cel/tokens.cpp cel/value.cpp cel/version.cpp
          serve/bind_claims.cpp serve/moves.cpp serve/protection.cpp serve/tracker_claims.cpp
          serve/devices/claim_writer.cpp serve/devices/claims.cpp serve/devices/handover.cpp
          serve/devices/last_look.cpp serve/devices/needs.cpp serve/devices/node_locks.cpp
          serve/devices/outfitter.cpp serve/devices/stock.cpp objects/claim_protobuf.cpp
          survey/advice.cpp survey/closures.cpp survey/running.cpp survey/survey.cpp
          survey/surveyor.cpp survey/collections.cpp survey/dump.cpp survey/haul.cpp
          survey/json_extent.cpp survey/listing.cpp survey/shredder.cpp survey/yaml_as_json.cpp
          record/chronicle.cpp record/likeness.cpp record/record.cpp record/sighting.cpp
          record/telling.cpp
  PUBLIC absl::flat_hash_map absl::flat_hash_set absl::function_ref absl::node_hash_map
         absl::node_hash_set berth::formats berth::live berth::os berth::queueing simdjson::simdjson
  PRIVATE absl::strings absl::time CURL::libcurl fmt::fmt
          nlohmann_json::nlohmann_json PkgConfig::RE2 PkgConfig::YAML)
set_property(SOURCE client/transfer.cpp PROPERTY COMPILE_DEFINITIONS
                                                 BERTH_VERSION="${PROJECT_VERSION}")
