// A bind and an event are made for every pod, so they are written out without a tree. The server
// allows nothing that needs escaping in a name or a uid; all other text goes through `body_of`.

#include "berth/kube/serve/writes.hpp"

#include <algorithm>

#include <absl/time/clock.h>
#include <absl/time/time.h>
#include <fmt/format.h>
#include <nlohmann/json.hpp>

namespace berth::kube {
namespace {

/// The API server's limits: 1,024 bytes of note, less room to mend a character that is cut; 253 of
/// a name, less room for the time; and 128 of a reporter's name.
constexpr std::size_t kLongestNote = 1020;
constexpr std::size_t kLongestStem = 230;
constexpr std::size_t kLongestReporter = 128;

std::string path_of_pod(const Meta& pod, std::string_view rest = "") {
  return fmt::format("/api/v1/namespaces/{}/pods/{}{}", pod.ns, pod.name, rest);
}

std::string body_of(const nlohmann::json& object) {
  return object.dump(-1, ' ', false, nlohmann::json::error_handler_t::replace);
}

std::string this_second() {
  return absl::FormatTime("%Y-%m-%dT%H:%M:%SZ", absl::Now(), absl::UTCTimeZone());
}

Request status_request(const Meta& pod, nlohmann::json status) {
  nlohmann::json patch;
  patch["metadata"]["resourceVersion"] = pod.version;
  patch["status"] = std::move(status);
  return {.lane = Lane::kStatus,
          .method = Method::kStrategicPatch,
          .path = path_of_pod(pod, "/status"),
          .body = body_of(patch)};
}

}  // namespace

Request lock_request(const std::string& node, const std::string& version, const std::string& lock) {
  nlohmann::json patch;
  patch["metadata"]["resourceVersion"] = version;
  nlohmann::json& value = patch["metadata"]["annotations"][std::string(kHamiLock)];
  if (!lock.empty()) value = lock;
  return {.lane = Lane::kBind,
          .method = Method::kMergePatch,
          .path = "/api/v1/nodes/" + node,
          .body = body_of(patch)};
}

Request bind_request(const Meta& pod, const std::string& node, const Annotations& annotations,
                     Time timeout) {
  nlohmann::json object;
  for (const auto& [key, value] : annotations) object[key] = value;
  const std::string more = annotations.empty() ? "" : R"(,"annotations":)" + body_of(object);
  return {.lane = Lane::kBind,
          .method = Method::kPost,
          .path = path_of_pod(pod, "/binding"),
          .body = fmt::format(R"({{"apiVersion":"v1","kind":"Binding",)"
                              R"("metadata":{{"name":"{}","uid":"{}"{}}},)"
                              R"("target":{{"kind":"Node","name":"{}"}}}})",
                              pod.name, pod.uid, more, node),
          .timeout = timeout};
}

Request read_request(const Meta& pod) { return {.path = path_of_pod(pod), .persist = false}; }

Request eviction_request(const Meta& pod) {
  nlohmann::json eviction;
  eviction["apiVersion"] = "policy/v1";
  eviction["kind"] = "Eviction";
  eviction["metadata"]["name"] = pod.name;
  eviction["deleteOptions"]["preconditions"]["uid"] = pod.uid;
  return {.lane = Lane::kBind,
          .method = Method::kPost,
          .path = path_of_pod(pod, "/eviction"),
          .body = body_of(eviction),
          .persist = false};
}

Request verdict_request(const Pod& pod, const Verdict& verdict, const std::string& nominee) {
  nlohmann::json status;
  nlohmann::json& condition = status["conditions"][0];
  condition["type"] = "PodScheduled";
  condition["status"] = "False";
  condition["reason"] = verdict.reason;
  condition["message"] = verdict.message;
  if (pod.verdict->reason.empty()) condition["lastTransitionTime"] = this_second();
  if (nominee != pod.nominated_node) status["nominatedNodeName"] = nominee;
  return status_request(pod.meta, std::move(status));
}

Request gang_started_request(const Meta& pod, bool is_whole) {
  return status_request(pod,
                        {{"conditions",
                          {{{"type", kGangStarted},
                            {"status", is_whole ? "True" : "False"},
                            {"message", is_whole ? "" : "only part of its gang has been bound"},
                            {"lastTransitionTime", this_second()}}}}});
}

Request phase_request(const Meta& group, const PodGroup::Status& status,
                      const std::string& why_not) {
  nlohmann::json patch;
  patch["metadata"]["resourceVersion"] = group.version;
  patch["status"] = {{"phase", status.phase},
                     {"running", status.running},
                     {"succeeded", status.succeeded},
                     {"failed", status.failed},
                     {"conditions", nlohmann::json::array()}};
  if (!why_not.empty() || status.phase != "Inqueue") {
    patch["status"]["conditions"].push_back(
        {{"type", why_not.empty() ? "Scheduled" : "Unschedulable"},
         {"status", "True"},
         {"reason",
          why_not.empty() ? "tasks in gang are ready to be scheduled" : "NotEnoughResources"},
         {"message", why_not},
         {"transitionID", group.version},
         {"lastTransitionTime", this_second()}});
  }
  // The definition has no status subresource.
  return {.lane = Lane::kStatus,
          .method = Method::kMergePatch,
          .path = fmt::format("/apis/scheduling.volcano.sh/v1beta1/namespaces/{}/podgroups/{}",
                              group.ns, group.name),
          .body = body_of(patch)};
}

Request event_request(const Meta& pod, const EventKind& kind, std::string_view note,
                      std::string_view reporter) {
  const absl::Time now = absl::Now();
  std::string_view stem = std::string_view(pod.name).substr(0, kLongestStem);
  stem = stem.substr(0, stem.find_last_not_of("-.") + 1);
  std::string event = fmt::format(
      R"({{"apiVersion":"events.k8s.io/v1","kind":"Event","metadata":{{"name":"{}.{:x}"}},)"
      R"("eventTime":"{}","reportingController":"berth","reportingInstance":{},)"
      R"("type":"{}","reason":"{}","action":"{}","note":{},)"
      R"("regarding":{{"apiVersion":"v1","kind":"Pod","namespace":"{}","name":"{}","uid":"{}"}}}})",
      stem, absl::ToUnixNanos(now),
      absl::FormatTime("%Y-%m-%dT%H:%M:%E6SZ", now, absl::UTCTimeZone()),
      body_of(reporter.substr(0, kLongestReporter)), kind.type, kind.reason, kind.action,
      body_of(note.substr(0, kLongestNote)), pod.ns, pod.name, pod.uid);
  return {.lane = Lane::kEvent,
          .method = Method::kPost,
          .path = fmt::format("/apis/events.k8s.io/v1/namespaces/{}/events", pod.ns),
          .body = std::move(event)};
}

}  // namespace berth::kube
