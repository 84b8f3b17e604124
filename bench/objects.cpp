// The CPU time and memory to read and keep a large cluster's pods and nodes, and to filter nodes.
//
//   bench_objects [PODS_A_JOB]     8 by default; with 1, no two pods share a template

#include <ctime>
#include <string>
#include <vector>

#include <fmt/format.h>
#include <simdjson.h>
#include <sys/resource.h>

#include "berth/kube/objects/reader.hpp"

namespace berth::kube {
namespace {

constexpr int kPods = 50'000;
constexpr int kNodes = 5'000;

/// `pattern` for each number below `count`, with commas between.
std::string repeated(int count, std::string_view pattern) {
  std::string text;
  for (int i = 0; i < count; ++i)
    text += (i > 0 ? "," : "") + fmt::format(fmt::runtime(pattern), i);
  return text;
}

/// A running worker of an indexed Job, with `@` for its job's number and `#` for its rank.
std::string pod_pattern() {
  const std::string amounts = R"({"cpu":"8","memory":"@Mi","nvidia.com/gpu":"1"})";
  const std::string resources =
      R"("resources":{"limits":)" + amounts + R"(,"requests":)" + amounts + "}";
  return R"({"metadata":{"name":"training-run-@-#-x7k2p","namespace":"research",
    "uid":"6f1c2a9e-0b7d-4c55-@-#","resourceVersion":"48151623","creationTimestamp":"2026-01-01T00:00:00Z",
    "labels":{"batch.kubernetes.io/controller-uid":"0e9d1c3b-5a44-4f0e-9c1d-@","job-name":"training-run-@",
      "batch.kubernetes.io/job-completion-index":"#","batch.kubernetes.io/job-name":"training-run-@",
      "controller-uid":"0e9d1c3b-5a44-4f0e-9c1d-@","team":"vision"},
    "annotations":{"batch.kubernetes.io/job-completion-index":"#","berth/gang-size":"8"},
    "ownerReferences":[{"apiVersion":"batch/v1","kind":"Job","name":"training-run-@",
      "uid":"0e9d1c3b-5a44-4f0e-9c1d-@","controller":true}],
    "managedFields":[{"manager":"kubelet","fieldsV1":{)" +
         repeated(50,
                  R"("k:{{\"name\":\"SETTING_{}\"}}":{{".":{{}},"f:name":{{}},"f:value":{{}}}})") +
         R"(}}]},
    "spec":{"containers":[{"name":"main","image":"example.test/train:1","command":["python","train.py"],
      "env":[)" +
         repeated(30, R"({{"name":"SETTING_{}","value":"some-value-of-some-length"}})") + "]," +
         resources + R"(}],
    "volumes":[{"name":"data","persistentVolumeClaim":{"claimName":"shared-training-data"}},{"name":"shm","emptyDir":{}}],
    "nodeName":"gpu-node-in-some-zone-@","schedulerName":"berth","priority":0,"nodeSelector":{"pool":"gpu"},
    "affinity":{"nodeAffinity":{"requiredDuringSchedulingIgnoredDuringExecution":{"nodeSelectorTerms":[
      {"matchExpressions":[{"key":"topology.kubernetes.io/zone","operator":"In","values":["a","b"]}]}]}}},
    "tolerations":[{"key":"nvidia.com/gpu","operator":"Exists"},
      {"key":"node.kubernetes.io/not-ready","operator":"Exists","effect":"NoExecute"},
      {"key":"node.kubernetes.io/unreachable","operator":"Exists","effect":"NoExecute"}]},
    "status":{"phase":"Running","startTime":"2026-01-01T00:00:05Z","conditions":[)" +
         repeated(
             5,
             R"({{"type":"Stage{}","status":"True","lastTransitionTime":"2026-01-01T00:00:05Z"}})") +
         R"(],"containerStatuses":[{"name":"main","ready":true,"allocatedResources":)" + amounts +
         "," + resources + "}]}}";
}

/// With as many labels as node feature discovery gives, and a kubelet's list of images.
std::string node_pattern() {
  return R"({"metadata":{"name":"gpu-node-in-some-zone-@","uid":"9a1c2a9e-0b7d-4c55-8d2f-@","labels":{)" +
         repeated(100, R"("feature.node.kubernetes.io/cpu-cpuid.FLAG{}":"true")") +
         R"(,"kubernetes.io/hostname":"gpu-node-in-some-zone-@","pool":"gpu","topology.kubernetes.io/zone":"a"}},
    "spec":{"taints":[{"key":"nvidia.com/gpu","effect":"NoSchedule"}]},
    "status":{"allocatable":{"cpu":"191","memory":"2113469420Ki","nvidia.com/gpu":"8","pods":"110"},
      "conditions":[{"type":"Ready","status":"True"}],"images":[)" +
         repeated(
             50,
             R"({{"names":["example.test/a/long/path/to/an/image:version-{}"],"sizeBytes":1234567890}})") +
         "]}}";
}

std::string filled(std::string_view pattern, int group, int rank) {
  std::string text;
  for (const char character : pattern) {
    if (character != '@' && character != '#') {
      text += character;
    } else {
      text += std::to_string(character == '@' ? group : rank);
    }
  }
  return text;
}

double cpu_seconds() { return static_cast<double>(std::clock()) / CLOCKS_PER_SEC; }

template <class Object>
std::vector<Object> read_all(std::string_view noun, std::string_view pattern, int count,
                             int alike) {
  Reader reader;
  simdjson::ondemand::parser parser;
  std::vector<Object> objects;
  objects.reserve(count);
  double seconds = 0;
  double bytes = 0;
  for (int i = 0; i < count; ++i) {
    const simdjson::padded_string text(filled(pattern, i / alike, i % alike));
    const double start = cpu_seconds();
    simdjson::ondemand::document document = parser.iterate(text);
    simdjson::ondemand::object object = document.get_object();
    objects.push_back(reader.read<Object>(object));
    seconds += cpu_seconds() - start;
    bytes += static_cast<double>(text.size());
    if (!objects.back().meta.problem.empty()) throw std::runtime_error(objects.back().meta.problem);
  }
  fmt::print("{} {}: {:.0f} MB of JSON in {:.2f} CPU s\n", count, noun, bytes / 1e6, seconds);
  return objects;
}

void run(int pods_a_job) {
  const auto nodes = read_all<Node>("nodes", node_pattern(), kNodes, 1);
  const auto pods = read_all<Pod>("pods", pod_pattern(), kPods, pods_a_job);
  rusage usage{};
  ::getrusage(RUSAGE_SELF, &usage);
  fmt::print("peak memory: {} MB\n", usage.ru_maxrss * 1024 / 1'000'000);

  const double start = cpu_seconds();
  const auto allowed =
      std::ranges::count_if(nodes, [&](const Node& node) { return pods[0].filter->allows(node); });
  fmt::print("one filter allows {} nodes in {:.2f} CPU ms\n", allowed,
             (cpu_seconds() - start) * 1e3);
}

}  // namespace
}  // namespace berth::kube

int main(int argc, char** argv) try {
  berth::kube::run(argc > 1 ? std::max(std::stoi(argv[1]), 1) : 8);
} catch (const std::exception& error) {
  std::fputs(error.what(), stderr);
  return 1;
}
