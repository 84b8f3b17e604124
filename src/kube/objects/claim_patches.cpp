#include "berth/kube/objects/claim_patches.hpp"

#include <algorithm>
#include <array>
#include <string_view>
#include <vector>

#include <fmt/format.h>
#include <nlohmann/json.hpp>

namespace berth::kube {
namespace {

/// An object's text with one more field, whose value is text too. What users wrote is passed on as
/// it came: parsing it could round its numbers, or fail on them.
std::string with_field(std::string object, std::string_view name, std::string_view value) {
  object.pop_back();
  return fmt::format(R"({}{}"{}":{}}})", object, object == "{" ? "" : ",", name, value);
}

std::string list_text(const std::vector<std::string>& items) {
  return fmt::format("[{}]", fmt::join(items, ","));
}

/// "30Gi", "3", "500m".
std::string amount_text(Quantity amount) {
  if (amount.thousandths % 1000 != 0) return fmt::format("{}m", amount.thousandths);
  static constexpr auto kSuffixes = std::to_array<std::string_view>({"", "Ki", "Mi", "Gi", "Ti"});
  Quantity::Wide number = amount.whole();
  std::size_t suffix = 0;
  for (; number > 0 && number % 1024 == 0 && suffix + 1 < kSuffixes.size(); ++suffix)
    number /= 1024;
  return fmt::format("{}{}", number, kSuffixes[suffix]);
}

nlohmann::json requirement_json(const Requirement& requirement) {
  static constexpr auto kOperators =
      std::to_array({"In", "NotIn", "Exists", "DoesNotExist", "Gt", "Lt"});
  nlohmann::json json;
  json["key"] = requirement.key;
  json["operator"] = kOperators[static_cast<std::size_t>(requirement.op)];
  if (!requirement.values.empty()) json["values"] = requirement.values;
  return json;
}

std::string node_selector_text(const NodeSelector& selector) {
  nlohmann::json terms = nlohmann::json::array();
  for (const NodeTerm& term : selector.terms) {
    nlohmann::json& json = terms.emplace_back(nlohmann::json::object());
    for (const Requirement& label : term.labels.requirements) {
      json["matchExpressions"].push_back(requirement_json(label));
    }
    for (const Requirement& name : term.fields)
      json["matchFields"].push_back(requirement_json(name));
  }
  return with_field("{}", "nodeSelectorTerms", terms.dump());
}

std::string result_text(const DeviceResult& result) {
  nlohmann::json json;
  json["request"] = result.request;
  json["driver"] = result.driver;
  json["pool"] = result.pool;
  json["device"] = result.device;
  if (result.admin_access) json["adminAccess"] = true;
  if (!result.share_id.empty()) json["shareID"] = result.share_id;
  for (const auto& [name, amount] : result.consumed) {
    json["consumedCapacity"][name] = amount_text(amount);
  }
  if (result.tolerations.empty()) return json.dump();
  return with_field(json.dump(), "tolerations", result.tolerations);
}

std::string config_text(const DeviceConfig& config, const char* source) {
  nlohmann::json json;
  json["source"] = source;
  if (!config.requests.empty()) json["requests"] = config.requests;
  return with_field(json.dump(), "opaque", config.opaque);
}

std::string allocation_text(const Allocation& allocation) {
  std::vector<std::string> results(allocation.results.size());
  std::ranges::transform(allocation.results, results.begin(), result_text);
  std::vector<std::string> configs;
  configs.reserve(allocation.class_configs.size() + allocation.claim_configs.size());
  for (const auto& one : allocation.class_configs) configs.push_back(config_text(one, "FromClass"));
  for (const auto& one : allocation.claim_configs) configs.push_back(config_text(one, "FromClaim"));

  std::string devices = with_field("{}", "results", list_text(results));
  if (!configs.empty()) devices = with_field(devices, "config", list_text(configs));
  std::string text = with_field("{}", "devices", devices);
  if (allocation.nodes)
    text = with_field(text, "nodeSelector", node_selector_text(*allocation.nodes));
  return text;
}

std::string claim_status_patch(const std::string& version, std::string_view status) {
  nlohmann::json patch;
  patch["metadata"]["resourceVersion"] = version;
  return with_field(patch.dump(), "status", status);
}

}  // namespace

std::string finalizer_patch(const std::string& version, std::span<const std::string> finalizers) {
  std::vector<std::string> all(finalizers.begin(), finalizers.end());
  if (std::ranges::find(all, kClaimFinalizer) == all.end()) all.emplace_back(kClaimFinalizer);
  nlohmann::json patch;
  patch["metadata"]["resourceVersion"] = version;
  patch["metadata"]["finalizers"] = all;
  return patch.dump();
}

std::string reservation_patch(const std::string& version, std::span<const ClaimUser> consumers,
                              const Allocation* allocation) {
  nlohmann::json users = nlohmann::json::array();
  for (const ClaimUser& consumer : consumers) {
    nlohmann::json& user = users.emplace_back();
    if (!consumer.api_group.empty()) user["apiGroup"] = consumer.api_group;
    user["resource"] = consumer.resource;
    user["name"] = consumer.name;
    user["uid"] = consumer.uid;
  }
  std::string status = with_field("{}", "reservedFor", users.dump());
  if (allocation) status = with_field(status, "allocation", allocation_text(*allocation));
  return claim_status_patch(version, status);
}

std::string deallocation_patch(const std::string& version) {
  return claim_status_patch(version, R"({"allocation":null,"reservedFor":null,"devices":null})");
}

}  // namespace berth::kube
