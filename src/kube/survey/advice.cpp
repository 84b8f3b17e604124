#include "berth/kube/survey/advice.hpp"

#include <algorithm>

#include <fmt/format.h>

#include "berth/formats/text.hpp"

namespace berth::kube {
namespace {

/// The score's weight is above that of the default spread of one controller's pods, which is 2.
constexpr std::string_view kMostAllocated = R"(apiVersion: kubescheduler.config.k8s.io/v1
kind: KubeSchedulerConfiguration
profiles:
- schedulerName: "{}"
  plugins: {{score: {{enabled: [{{name: NodeResourcesFit, weight: 10}}]}}}}
  pluginConfig:
  - name: NodeResourcesFit
    args:
      scoringStrategy: {{type: MostAllocated, resources: [{{name: {}, weight: 1}}]}})";

/// Its weight is to outweigh `nodeorder`, which pulls the other way.
constexpr std::string_view kVolcanoBinpack = R"(- name: binpack
  arguments:
    binpack.weight: 10
    binpack.resources: {0}
    binpack.resources.{0}: 10)";

constexpr std::string_view kHamiBinpack = R"(scheduler:
  defaultSchedulerPolicy:
    nodeSchedulerPolicy: binpack
    gpuSchedulerPolicy: binpack)";

/// Anyone who makes a pod may write it, and the configuration is there to be copied.
bool is_fit_to_copy(std::string_view name) {
  return std::ranges::all_of(
      name, [](char c) { return is_letter(c) || is_digit(c) || c == '-' || c == '.' || c == '_'; });
}

}  // namespace

Snapshot::Scheduler advise(std::string_view name, const GpuPods& pods,
                           std::string_view gpu_resource) {
  const auto advice = [&](std::string_view words, std::string configuration = "") {
    return Snapshot::Scheduler{std::string(name), std::string(words), std::move(configuration)};
  };
  if (name == "berth") {
    return advice(
        "Run berth serve with its default --policy, and with --defrag to close the gaps.");
  }
  if (pods.by_claim > std::max(pods.by_resource, pods.through_hami)) {
    return advice(
        "Its pods get GPUs by ResourceClaims, which the scores of kube-scheduler 1.34 and Volcano "
        "do not see, so neither MostAllocated nor binpack on GPUs would help. berth serve packs "
        "claims.");
  }
  if (pods.through_hami > pods.by_resource) {
    return advice("To stop that, give HAMi's chart these values:", std::string(kHamiBinpack));
  }
  if (name.starts_with("volcano")) {
    return advice("To stop that, give its binpack plugin these, in volcano-scheduler-configmap:",
                  fmt::format(kVolcanoBinpack, gpu_resource));
  }
  if (!is_fit_to_copy(name)) return advice("Look in its manual for bin-packing.");
  return advice(name == "default-scheduler"
                    ? "To stop that, merge this into kube-scheduler's --config:"
                    : "If it is a kube-scheduler, merge this into its --config to stop that:",
                fmt::format(kMostAllocated, name, gpu_resource));
}

}  // namespace berth::kube
