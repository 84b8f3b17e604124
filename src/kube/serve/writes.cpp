#include "berth/kube/serve/writes.hpp"

#include <algorithm>

#include <absl/time/clock.h>
#include <absl/time/time.h>
#include <fmt/format.h>
#include <nlohmann/json.hpp>

#include "berth/kube/serve/start_mark.hpp"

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

Request bind_request(const Meta& pod, const std::string& node, const std::string& mark,
                     Time timeout) {
  nlohmann::json binding;
  binding["apiVersion"] = "v1";
  binding["kind"] = "Binding";
  binding["metadata"]["name"] = pod.name;
  binding["metadata"]["uid"] = pod.uid;
  if (!mark.empty()) binding["metadata"]["annotations"][std::string(kStartMark)] = mark;
  binding["target"]["kind"] = "Node";
  binding["target"]["name"] = node;
  return {.lane = Lane::kBind,
          .method = Method::kPost,
          .path = path_of_pod(pod, "/binding"),
          .body = body_of(binding),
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
  nlohmann::json event;
  event["apiVersion"] = "events.k8s.io/v1";
  event["kind"] = "Event";
  event["metadata"]["name"] = fmt::format("{}.{:x}", stem, absl::ToUnixNanos(now));
  event["eventTime"] = absl::FormatTime("%Y-%m-%dT%H:%M:%E6SZ", now, absl::UTCTimeZone());
  event["reportingController"] = "berth";
  event["reportingInstance"] = reporter.substr(0, kLongestReporter);
  event["type"] = kind.type;
  event["reason"] = kind.reason;
  event["action"] = kind.action;
  event["note"] = note.substr(0, kLongestNote);
  nlohmann::json& regarding = event["regarding"];
  regarding["apiVersion"] = "v1";
  regarding["kind"] = "Pod";
  regarding["namespace"] = pod.ns;
  regarding["name"] = pod.name;
  regarding["uid"] = pod.uid;
  return {.lane = Lane::kEvent,
          .method = Method::kPost,
          .path = fmt::format("/apis/events.k8s.io/v1/namespaces/{}/events", pod.ns),
          .body = body_of(event)};
}

}  // namespace berth::kube
