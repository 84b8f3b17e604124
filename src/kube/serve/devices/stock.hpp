#pragma once

#include <cstdint>
#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <tuple>
#include <vector>

#include <absl/container/flat_hash_map.h>

#include "berth/kube/objects/claim.hpp"
#include "berth/kube/serve/mirror.hpp"
#include "berth/kube/serve/settings.hpp"

namespace berth::kube {

/// The devices that drivers and HAMi's plugin have published, numbered as the engine has them.
/// Nodes are numbered in the mirror's order. It refers to nothing that it was made from.
class Stock {
 public:
  struct Item {
    /// Both null for one of HAMi's.
    std::shared_ptr<const ResourceSlice> slice{};
    const Device* device = nullptr;
    const HamiGpu* hami = nullptr;
    /// Nothing for one that is attached by a network, or whose node there is not.
    std::optional<NodeId> node{};
    /// Why it may not be handed out, or empty. It follows "the device".
    std::string_view problem{};
    bool is_gpu = false;
    /// Equal for devices of which any request takes the same.
    std::uint32_t model = 0;

    /// Its UUID, or else its name.
    std::string_view label() const;
  };

  /// What one node has.
  struct Shelf {
    enum class Source : std::uint8_t { kPlugin, kClaims, kHami };

    std::shared_ptr<const Node> node{};
    bool is_in_pool = false;
    std::vector<DeviceId> devices{};
    /// Who hands out its GPUs. Under any but the device plugin, berth chooses which.
    Source source = Source::kPlugin;
    /// Those that may be used. It has none outside the pool.
    int gpus = 0;
    /// Of the largest, or zero.
    Bytes gpu_memory{};
    /// Whether a pod that asks for the GPU resource can have them.
    bool serves_resource = true;
    /// It offers the same GPUs to claims and through the device plugin.
    bool is_double_offer = false;
  };

  Stock(const Mirror& mirror, const Settings& settings);

  const IdVector<DeviceId, Item>& items() const { return items_; }
  const IdVector<DeviceId, berth::Device>& devices() const { return devices_; }
  const IdVector<NodeId, Shelf>& shelves() const { return shelves_; }
  std::optional<NodeId> find_node(std::string_view name) const;

  bool has_double_offers() const { return has_double_offers_; }

  /// Nothing if the device is not published, or nothing is taken of it.
  std::optional<Grant> grant_of(const DeviceResult& result) const;
  std::optional<Grant> grant_of(const HamiShare& share, NodeId node) const;

  /// `consumed` is what a share takes, or empty for all of the device.
  Portion portion_of(DeviceId device, const Portions& consumed) const;
  Portion portion_of(DeviceId device, const HamiShare& share) const;

 private:
  void add_hami(NodeId id);
  void add_slices(const Mirror& mirror);
  void add_device(const std::shared_ptr<const ResourceSlice>& slice, const Device& device,
                  std::string_view problem);
  void number_models();
  void number_gpus(NodeId id, const Settings& settings);

  IdVector<DeviceId, Item> items_;
  IdVector<DeviceId, berth::Device> devices_;
  IdVector<NodeId, Shelf> shelves_;
  absl::flat_hash_map<std::string_view, NodeId> nodes_;
  /// By driver, pool and name.
  absl::flat_hash_map<std::tuple<std::string_view, std::string_view, std::string_view>, DeviceId>
      ids_;
  bool has_double_offers_ = false;
};

/// Its attribute of that name, in its driver's domain unless the name has one. Empty if it has
/// none, or it is no string.
std::string_view text_attribute(const Stock::Item& item, std::string_view name);

/// What a share consumes of a capacity, which either may spell with the driver's domain or without.
Quantity consumed_of(const Portions& consumed, std::string_view capacity, std::string_view driver);

/// Of its capacity `memory`, or zero.
Bytes memory_in(const Portions& portions);

}  // namespace berth::kube
