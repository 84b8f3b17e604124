#pragma once

// Random manifests that the API server accepts, from few enough words that they often match.

#include <initializer_list>
#include <random>
#include <string>

#include <nlohmann/json.hpp>

namespace berth::kube {

class RandomObjects {
 public:
  using json = nlohmann::json;

  explicit RandomObjects(unsigned seed) : random_(seed) {}

  /// Not by a distribution, whose results differ between libraries.
  int below(int bound) { return static_cast<int>(random_() % bound); }
  bool one_in(int times) { return below(times) == 0; }
  std::string any(std::initializer_list<const char*> words) {
    return words.begin()[below(static_cast<int>(words.size()))];
  }

  /// Up to `most`, and at least `least`.
  template <class Make>
  json some(int least, int most, const Make& make) {
    json list = json::array();
    for (int left = least + below(most - least + 1); left > 0; --left) list.push_back(make());
    return list;
  }

  json labels() {
    json labels = json::object();
    for (const char* key : {"a", "b"}) {
      if (!one_in(4)) labels[key] = value();
    }
    return labels;
  }

  json requirement(bool may_compare) {
    const std::string op = may_compare && one_in(3)
                               ? any({"Gt", "Lt"})
                               : any({"In", "NotIn", "Exists", "DoesNotExist"});
    json made{{"key", any({"a", "b"})}, {"operator", op}};
    if (!op.ends_with("Exist") && op != "Exists") {
      made["values"] = some(1, op.ends_with("In") ? 3 : 1, [&] { return value(); });
    }
    return made;
  }

  json selector() {
    return {{"matchExpressions", some(0, 1, [&] { return requirement(false); })}};
  }

  json node_selector(const std::string& node) {
    return {{"nodeSelectorTerms", some(1, 2, [&] {
               json term{{"matchExpressions", some(0, 2, [&] { return requirement(true); })}};
               if (one_in(4)) {
                 term["matchFields"][0] = {{"key", "metadata.name"},
                                           {"operator", any({"In", "NotIn"})},
                                           {"values", {one_in(3) ? "other" : node}}};
               }
               return term;
             })}};
  }

  json taints() {
    json taints = json::array();
    for (const char* key : {"a", "b"}) {
      if (one_in(2))
        taints.push_back({{"key", key}, {"value", any({"", "1"})}, {"effect", effect()}});
    }
    return taints;
  }

  json toleration() {
    const std::string key = any({"a", "b", "a", "b", "", "node.kubernetes.io/unschedulable"});
    json made{{"key", key}};
    made["operator"] = key.empty() ? "Exists" : any({"", "Equal", "Exists"});
    if (made["operator"] != "Exists") made["value"] = any({"", "1"});
    if (one_in(3)) made["effect"] = effect();
    return made;
  }

  json resources() {
    json amounts = json::object();
    if (!one_in(4)) amounts["cpu"] = any({"0", "100m", "1m", "1.5", "2"});
    if (!one_in(4)) amounts["memory"] = any({"1500m", "0.1Ki", "1.1Gi", "129e6", "3M"});
    return amounts;
  }

  /// A spec with containers of every sort.
  json spec() {
    int count = 0;
    const auto container = [&] {
      json made{{"name", "c" + std::to_string(count++)}, {"image", "none"}};
      made["resources"][any({"requests", "limits"})] = resources();
      if (one_in(3)) made["resources"]["limits"]["nvidia.com/gpu"] = below(3);
      if (one_in(5)) made["resources"]["requests"]["ephemeral-storage"] = any({"1G", "0.3Mi"});
      return made;
    };
    json made{{"containers", some(1, 2, container)}, {"initContainers", some(0, 3, container)}};
    for (json& init : made["initContainers"]) {
      if (one_in(2)) init["restartPolicy"] = "Always";
    }
    if (one_in(4)) {
      made["resources"][any({"requests", "limits"})] =
          one_in(2) ? json{{"cpu", "10.5"}} : json{{"memory", "6Gi"}};
    }
    return made;
  }

  /// What a kubelet says of `spec` in the middle of a resize.
  json resizing(const json& spec) {
    json status = json::object();
    for (const std::string list : {"container", "initContainer"}) {
      for (const json& container : spec[list + "s"]) {
        json one{{"name", container["name"]}, {"allocatedResources", resources()}};
        if (!one_in(4)) one["resources"]["requests"] = resources();
        status[list + "Statuses"].push_back(one);
      }
    }
    status["conditions"][0] = {{"type", "PodResizePending"},
                               {"status", "True"},
                               {"reason", any({"Deferred", "Infeasible"})}};
    return status;
  }

 private:
  std::string value() { return any({"1", "2", "010", "x"}); }
  std::string effect() { return any({"NoSchedule", "NoExecute", "PreferNoSchedule"}); }

  std::mt19937 random_;
};

}  // namespace berth::kube
