#include "berth/kube/objects/claim.hpp"

#include <algorithm>
#include <utility>

#include "berth/kube/objects/json.hpp"

namespace berth::kube {
namespace {

Portions read_portions(const Json& json) {
  Portions portions;
  json.fields([&](std::string_view name, const Json& value) {
    portions.emplace_back(name, read_quantity(value));
  });
  std::ranges::sort(portions);
  return portions;
}

Portions read_capacity_requests(const Json& json) {
  Portions portions;
  json.fields([&](std::string_view key, const Json& value) {
    if (key == "requests") {
      portions = read_portions(value);
    } else {
      value.note_unimplemented();
    }
  });
  return portions;
}

DeviceOption read_device_option(const Json& json) {
  DeviceOption option;
  bool takes_all = false;
  json.fields([&](std::string_view key, const Json& value) {
    if (key == "name") {
      option.name = value.text();
    } else if (key == "deviceClassName") {
      option.device_class = value.text();
    } else if (key == "selectors") {
      option.selectors = value.list(read_device_selector);
    } else if (key == "allocationMode") {
      takes_all = value.one_of<bool>({{"ExactCount", false}, {"All", true}});
    } else if (key == "count") {
      option.count = value.integer();
    } else if (key == "capacity") {
      option.capacity = read_capacity_requests(value);
    } else if (key == "adminAccess") {
      option.admin_access = value.flag();
    } else if (key == "tolerations") {
      option.tolerations = value.raw();
    } else {
      value.note_unimplemented();
    }
  });
  if (takes_all) option.count.reset();
  if (option.count.value_or(1) < 1) json.note("has a count below 1");
  if (option.device_class.empty()) json.note("has no deviceClassName");
  return option;
}

DeviceRequest read_device_request(const Json& json) {
  DeviceRequest request;
  json.fields([&](std::string_view key, const Json& value) {
    if (key == "name") {
      request.name = value.text();
    } else if (key == "exactly") {
      request.options.push_back(read_device_option(value));
    } else if (key == "firstAvailable") {
      value.items([&](const Json& one) { request.options.push_back(read_device_option(one)); });
    } else {
      value.note_unimplemented();
    }
  });
  if (request.options.empty()) json.note("has neither exactly nor firstAvailable");
  for (DeviceOption& option : request.options) {
    option.name = option.name.empty() ? request.name : request.name + '/' + option.name;
  }
  return request;
}

DeviceConstraint read_device_constraint(const Json& json) {
  DeviceConstraint constraint;
  int kinds = 0;
  json.fields([&](std::string_view key, const Json& value) {
    if (key == "requests") {
      constraint.requests = value.texts();
    } else if (key == "matchAttribute" || key == "distinctAttribute") {
      constraint.attribute = value.text();
      constraint.is_distinct = key == "distinctAttribute";
      ++kinds;
    } else {
      value.note_unimplemented();
    }
  });
  if (kinds != 1) json.note("needs one of matchAttribute and distinctAttribute");
  return constraint;
}

DeviceConfig read_claim_config(const Json& json) {
  DeviceConfig config;
  json.fields([&](std::string_view key, const Json& value) {
    if (key == "requests") config.requests = value.texts();
    if (key == "opaque") config.opaque = value.raw();
  });
  if (config.opaque.empty()) json.note("is not opaque, the only kind that berth implements");
  return config;
}

void read_claim_spec(const Json& json, ClaimSpec& spec) {
  const auto part = [&](std::string_view key, const Json& value) {
    if (key == "requests") {
      spec.requests = value.list(read_device_request);
    } else if (key == "constraints") {
      spec.constraints = value.list(read_device_constraint);
    } else if (key == "config") {
      spec.configs = value.list(read_claim_config);
    } else {
      value.note_unimplemented();
    }
  };
  json.fields([&](std::string_view key, const Json& value) {
    key == "devices" ? value.fields(part) : value.note_unimplemented();
  });
}

DeviceResult read_device_result(const Json& json) {
  DeviceResult result;
  json.fields([&](std::string_view key, const Json& value) {
    if (key == "request") result.request = value.text();
    if (key == "driver") result.driver = value.text();
    if (key == "pool") result.pool = value.text();
    if (key == "device") result.device = value.text();
    if (key == "adminAccess") result.admin_access = value.flag();
    if (key == "shareID") result.share_id = value.text();
    if (key == "consumedCapacity") result.consumed = read_portions(value);
    // Another scheduler allocated it, and no pod may be bound until they are met.
    if (key == "bindingConditions") value.items([&](const Json&) { value.note_unimplemented(); });
  });
  return result;
}

Allocation read_allocation(const Json& json) {
  Allocation allocation;
  const auto results = [&](const Json& all) { allocation.results = all.list(read_device_result); };
  json.fields([&](std::string_view key, const Json& value) {
    if (key == "devices") value.field("results", results);
    if (key == "nodeSelector") allocation.nodes = read_node_selector(value);
  });
  return allocation;
}

ClaimUser read_claim_user(const Json& json) {
  ClaimUser user;
  json.fields([&](std::string_view key, const Json& value) {
    if (key == "apiGroup") user.api_group = value.text();
    if (key == "resource") user.resource = value.text();
    if (key == "name") user.name = value.text();
    if (key == "uid") user.uid = value.text();
  });
  return user;
}

}  // namespace

bool covers(const std::vector<std::string>& requests, const DeviceRequest& request,
            const DeviceOption& option) {
  return requests.empty() || std::ranges::any_of(requests, [&](const std::string& name) {
           return name == request.name || name == option.name;
         });
}

void read_object(const Json& json, ResourceClaim& claim, Pool<ClaimSpec>& specs) {
  ClaimSpec spec;
  const auto finalizers = [&](const Json& value) { claim.finalizers = value.texts(); };
  const auto meta = [&](const Json& all) {
    claim.owner = read_meta(all, claim.meta).controller.uid;
  };
  const auto status = [&](std::string_view key, const Json& value) {
    if (key == "allocation") claim.allocation = read_allocation(value);
    if (key == "reservedFor") claim.consumers = value.list(read_claim_user);
  };
  json.fields([&](std::string_view key, const Json& value) {
    if (key == "metadata") value.field_apart("finalizers", finalizers, meta);
    if (key == "spec") read_claim_spec(value, spec);
    if (key == "status") value.fields(status);
  });
  claim.spec = specs.share(std::move(spec));
}

}  // namespace berth::kube
