#include "berth/kube/objects/device.hpp"

#include <algorithm>
#include <utility>

#include <fmt/format.h>

#include "berth/formats/message.hpp"
#include "berth/formats/text.hpp"
#include "berth/kube/objects/json.hpp"

namespace berth::kube {
namespace {

/// Only the first reason is kept.
void withhold(Device& device, std::string_view trait) {
  if (device.problem.empty())
    device.problem = fmt::format("{}, which berth does not implement", trait);
}

/// What a slice or a device says of its nodes. Saying nothing is not saying all.
void read_reach(std::string_view key, const Json& value, std::optional<Reach>& reach) {
  if (key == "nodeName" && !value.is_empty_text()) reach = {.node = std::string(value.text())};
  if (key == "nodeSelector") reach = {.selector = read_node_selector(value)};
  if (key == "allNodes" && value.flag()) reach = Reach{};
}

bool is_of_reach(std::string_view key) {
  return key == "nodeName" || key == "nodeSelector" || key == "allNodes";
}

void read_device_attribute(std::string_view name, const Json& json, Device& device) {
  std::optional<AttributeValue> found;
  json.fields([&](std::string_view kind, const Json& value) {
    if (kind == "bool") found.emplace(value.flag());
    if (kind == "int") found.emplace(value.integer());
    if (kind == "string") found.emplace(std::string(value.text()));
    if (kind == "version") found.emplace(VersionText{std::string(value.text())});
  });
  if (found) {
    device.attributes.push_back({std::string(name), std::move(*found)});
  } else {
    withhold(device, fmt::format("has the attribute {} as a list or another new type", echo(name)));
  }
}

/// Whether all of it is understood.
bool read_request_policy(const Json& json, RequestPolicy& policy) {
  bool is_understood = true;
  const auto bound = [&](std::string_view key, const Json& value) {
    if (key == "min") {
      policy.least = read_quantity(value);
    } else if (key == "max") {
      policy.most = read_quantity(value);
    } else if (key == "step") {
      policy.step = read_quantity(value);
    } else {
      is_understood = false;
    }
  };
  json.fields([&](std::string_view key, const Json& value) {
    if (key == "default") {
      policy.fallback = read_quantity(value);
    } else if (key == "validValues") {
      policy.values = value.list(read_quantity);
    } else if (key == "validRange") {
      value.fields(bound);
    } else {
      is_understood = false;
    }
  });
  std::ranges::sort(policy.values);
  return is_understood && policy.step != Quantity{};
}

void read_device_capacity(std::string_view name, const Json& json, Device& device) {
  Capacity capacity{.name = std::string(name)};
  json.fields([&](std::string_view key, const Json& value) {
    if (key == "value") {
      const std::string_view text = value.scalar();
      const std::optional<Quantity> amount = to_quantity(text);
      capacity.value = amount.value_or(Quantity{});
      if (amount && is_in_thousandths(text)) return;
      withhold(device, fmt::format("has {} of the capacity {}", echo(text), echo(name)));
    } else if (key != "requestPolicy" || !read_request_policy(value, capacity.policy)) {
      withhold(device, fmt::format("has a rule for the capacity {}", echo(name)));
    }
  });
  device.capacities.push_back(std::move(capacity));
}

void read_device_taint(const Json& json, Device& device) {
  std::string_view effect;
  json.field("effect", [&](const Json& value) { effect = value.text(); });
  if (effect != "None") withhold(device, "has a taint");
}

/// A device, until the rest of its slice has been read.
struct Listing {
  Device device{};
  std::optional<Reach> reach{};
  bool binds_to_node = false;
};

Listing read_listing(const Json& json) {
  Listing listing;
  Device& device = listing.device;
  json.fields([&](std::string_view key, const Json& value) {
    if (key == "name") {
      device.name = value.text();
    } else if (key == "attributes") {
      value.fields([&](auto name, const Json& one) { read_device_attribute(name, one, device); });
    } else if (key == "capacity") {
      value.fields([&](auto name, const Json& one) { read_device_capacity(name, one, device); });
    } else if (key == "allowMultipleAllocations") {
      device.is_shareable = value.flag();
    } else if (is_of_reach(key)) {
      read_reach(key, value, listing.reach);
    } else if (key == "bindsToNode") {
      listing.binds_to_node = value.flag();
    } else if (key == "taints") {
      value.items([&](const Json& taint) { read_device_taint(taint, device); });
    } else if (key == "consumesCounters") {
      value.items([&](const Json&) { withhold(device, "consumes shared counters"); });
    } else if (key == "bindingConditions" || key == "bindingFailureConditions") {
      value.items([&](const Json&) { withhold(device, "has binding conditions"); });
    } else {
      withhold(device, "has the field " + echo(key));
    }
  });
  return listing;
}

Device finish_listing(Listing listing, const std::string& driver, const std::optional<Reach>& all) {
  Device device = std::move(listing.device);
  if (!listing.reach) listing.reach = all;
  if (!listing.reach) withhold(device, "names its nodes in a new way");
  device.reach = std::move(listing.reach).value_or(Reach{});
  // A device of one node is bound to it in any case.
  if (listing.binds_to_node && device.reach.node.empty()) withhold(device, "has bindsToNode");

  for (Attribute& attribute : device.attributes) {
    if (attribute.name.find('/') == std::string::npos)
      attribute.name = driver + '/' + attribute.name;
  }
  std::ranges::sort(device.attributes, {}, &Attribute::name);
  std::ranges::sort(device.capacities, {}, &Capacity::name);
  const auto twice = std::ranges::adjacent_find(device.attributes, {}, &Attribute::name);
  if (twice != device.attributes.end()) {
    withhold(device, fmt::format("has {} both with and without its domain", echo(twice->name)));
  }
  return device;
}

void read_slice_pool(const Json& json, ResourceSlice& slice) {
  json.fields([&](std::string_view key, const Json& value) {
    if (key == "name") slice.pool = value.text();
    if (key == "generation") slice.generation = value.integer();
    if (key == "resourceSliceCount") slice.slices = value.integer();
  });
}

void read_slice_spec(const Json& json, ResourceSlice& slice) {
  std::vector<Listing> listings;
  std::optional<Reach> reach;
  std::string_view unknown;
  json.fields([&](std::string_view key, const Json& value) {
    if (key == "driver") {
      slice.driver = value.text();
    } else if (key == "pool") {
      read_slice_pool(value, slice);
    } else if (key == "devices") {
      listings = value.list(read_listing);
    } else if (is_of_reach(key)) {
      read_reach(key, value, reach);
    } else if (key != "perDeviceNodeSelection" && key != "sharedCounters" &&
               key != "partitionTypeAttribute") {
      // Those three bear only on devices that say so themselves.
      unknown = key;
    }
  });
  slice.devices.reserve(listings.size());
  for (Listing& listing : listings) {
    if (!unknown.empty()) withhold(listing.device, "is in a slice with the field " + echo(unknown));
    slice.devices.push_back(finish_listing(std::move(listing), slice.driver, reach));
  }
}

std::string read_class_config(const Json& json) {
  std::string opaque;
  json.field("opaque", [&](const Json& value) { opaque = value.raw(); });
  if (opaque.empty()) json.note("is not opaque, the only kind that berth implements");
  return opaque;
}

void read_class_spec(const Json& json, DeviceClass& device_class) {
  json.fields([&](std::string_view key, const Json& value) {
    if (key == "selectors") {
      device_class.selectors = value.list(read_device_selector);
    } else if (key == "config") {
      device_class.configs = value.list(read_class_config);
    } else if (!key.starts_with("extendedResource")) {
      // Those bear on no claim that names the class.
      value.note_unimplemented();
    }
  });
}

/// Nothing if the policy allows no amount as large.
std::optional<Quantity> allowed_amount(const RequestPolicy& policy, Quantity asked) {
  if (!policy.values.empty()) {
    const auto next = std::ranges::lower_bound(policy.values, asked);
    return next == policy.values.end() ? std::nullopt : std::optional(*next);
  }
  const Quantity least = policy.least.value_or(Quantity{});
  Quantity amount = std::max(asked, least);
  if (const Quantity::Wide step = policy.step.value_or(Quantity{}).thousandths; step > 0) {
    const Quantity::Wide steps = (amount.thousandths - least.thousandths + step - 1) / step;
    amount = least + Quantity{steps * step};
  }
  if (policy.most && amount > *policy.most) return std::nullopt;
  return amount;
}

}  // namespace

const AttributeValue* Device::attribute(std::string_view full_name) const {
  const auto found = std::ranges::lower_bound(attributes, full_name, std::less{}, &Attribute::name);
  return found != attributes.end() && found->name == full_name ? &found->value : nullptr;
}

std::optional<Portions> consumption(const Device& device, const Portions& asked) {
  for (const auto& [name, amount] : asked) {
    const auto had = std::ranges::find(device.capacities, name, &Capacity::name);
    if (had == device.capacities.end() || had->value < amount) return std::nullopt;
  }
  Portions taken;
  if (!device.is_shareable) return taken;
  taken.reserve(device.capacities.size());
  for (const Capacity& capacity : device.capacities) {
    const auto wish = std::ranges::find(asked, capacity.name, &Portions::value_type::first);
    const std::optional<Quantity> amount = wish == asked.end()
                                               ? capacity.policy.fallback.value_or(capacity.value)
                                               : allowed_amount(capacity.policy, wish->second);
    if (!amount || *amount > capacity.value) return std::nullopt;
    taken.emplace_back(capacity.name, *amount);
  }
  return taken;
}

bool is_in_thousandths(std::string_view amount) {
  take_while(amount, [](char c) { return is_digit(c) || c == '+' || c == '-'; });
  const std::int64_t places = take(amount, ".") ? std::ssize(take_while(amount, is_digit)) : 0;
  if (amount == "n" || amount == "u") return false;
  if (amount == "m") return places == 0;
  if (take(amount, "e-") || take(amount, "E-")) return to_integer(amount).value_or(4) <= 3 - places;
  return places <= 3;
}

std::string read_device_selector(const Json& json) {
  std::string expression;
  const auto read = [&](const Json& value) { expression = value.text(); };
  json.field("cel", [&](const Json& value) { value.field("expression", read); });
  if (expression.empty()) json.note("is not a CEL expression, the only kind that berth implements");
  return expression;
}

void read_object(const Json& json, ResourceSlice& slice) {
  json.fields([&](std::string_view key, const Json& value) {
    if (key == "metadata") read_meta(value, slice.meta);
    if (key == "spec") read_slice_spec(value, slice);
  });
}

void read_object(const Json& json, DeviceClass& device_class) {
  json.fields([&](std::string_view key, const Json& value) {
    if (key == "metadata") read_meta(value, device_class.meta);
    if (key == "spec") read_class_spec(value, device_class);
  });
}

}  // namespace berth::kube
