#include "berth/kube/serve/devices/needs.hpp"

#include <algorithm>
#include <map>
#include <set>
#include <utility>

#include <absl/container/flat_hash_set.h>
#include <fmt/format.h>

#include "berth/formats/message.hpp"
#include "berth/placement/devices/bounds.hpp"
#include "berth/placement/devices/matching.hpp"

namespace berth::kube {
namespace {

/// Numbers the distinct values that it is given, from one.
template <class Value>
class Numbering {
 public:
  std::uint32_t of(const Value& value) {
    const auto [place, is_new] = numbers_.try_emplace(value, values.size() + 1);
    if (is_new) values.push_back(value);
    return place->second;
  }

  std::vector<Value> values;

 private:
  std::map<Value, std::uint32_t> numbers_;
};

class NeedCompiler {
 public:
  NeedCompiler(const Stock& stock, const Cluster& cluster, const Mirror& mirror, Screens& screens)
      : stock_(stock), cluster_(cluster), mirror_(mirror), screens_(screens) {}

  DeviceNeed compile(const DeviceAsk& ask) && {
    if (ask.hami) add_hami(*ask.hami);
    for (const Shared<ClaimSpec>& claim : ask.claims) add_claim(*claim);
    if (!need_.problem.empty()) return std::move(need_);

    NodeSet able;
    for (const NodeId id : stock_.shelves().ids()) {
      if (stock_.shelves()[id].is_in_pool && can_fill(id)) able.insert(id);
    }
    const OrderBounds bounds = bounds_of(order_, cluster_, able);
    order_.most_gpu = bounds.most_gpu;
    need_.gpus = bounds.gpus;
    need_.share = bounds.share;
    need_.is_plain = bounds.is_plain;
    if (order_.items.size() == 1 && memories_.size() == 1 && bounds.gpus == 1 &&
        bounds.share < kWholeGpu) {
      need_.gpu_memory = *memories_.begin();
    }
    need_.nodes = berth::Shared(std::move(able));
    need_.order = berth::Shared(std::move(order_));
    need_.lack = ask.claims.empty() ? "has too few GPUs of HAMi's that suit the pod"
                                    : "has no devices that satisfy the pod's claims";
    if (!unusable_.empty())
      need_.lack += fmt::format(" (somewhere, a device that would suit {})", unusable_);
    return std::move(need_);
  }

 private:
  /// `take(device)` gives what would be taken of a device that `suits`, if that is not too much. It
  /// is asked once for each model.
  template <class Suits, class Take>
  DeviceChoice choose(std::optional<std::int64_t> count, const Suits& suits, const Take& take) {
    DeviceTable candidates(stock_.items().size());
    Numbering<Portion> portions;
    std::optional<std::uint32_t> model;
    std::uint32_t place = 0;
    for (const DeviceId id : stock_.items().ids()) {
      const Stock::Item& item = stock_.items()[id];
      if ((item.node && !stock_.shelves()[*item.node].is_in_pool) || !suits(id)) continue;
      if (std::exchange(model, item.model) != item.model) {
        const std::optional<Portion> portion = take(id);
        place = portion ? portions.of(*portion) : 0;
      }
      if (place == 0) continue;
      note_candidate(item, portions.values[place - 1]);
      candidates[index_of(id)] = item.problem.empty() ? place : 0;
      // All of a node's devices cannot be had if one of them cannot.
      if (!item.problem.empty() && !count) spoilers_.insert(id);
    }
    devices_ += std::min<std::int64_t>(count.value_or(kMaxGpusPerNode), kMaxGpusPerNode);
    const auto most = std::int64_t{kMaxGpusPerNode} + 1;
    return {berth::Shared(std::move(candidates)), std::move(portions.values),
            count ? std::optional(static_cast<int>(std::min(*count, most))) : std::nullopt};
  }

  void note_candidate(const Stock::Item& item, const Portion& portion) {
    if (!item.problem.empty()) unusable_ = item.problem;
    if (!item.device) return;
    need_.claims_gpus |= item.is_gpu && portion.kind != Portion::Kind::kNothing;
    need_.may_be_local |= item.node.has_value();
    need_.may_be_bounded |= item.device->reach != Reach{};
  }

  /// `value(item)` gives something that can be compared, or nothing.
  template <class Value, class Read>
  std::size_t add_tie(bool is_distinct, const Read& value) {
    DeviceTable values(stock_.items().size());
    Numbering<Value> numbers;
    for (const DeviceId id : stock_.items().ids()) {
      if (const Value* its = value(stock_.items()[id])) values[index_of(id)] = numbers.of(*its);
    }
    order_.ties.push_back({berth::Shared(std::move(values)), is_distinct});
    return order_.ties.size() - 1;
  }

  void add_hami(const HamiRequest& request) {
    for (const HamiItem& item : items_of(request)) {
      const std::int64_t gpus = request.containers[item.containers.front()].gpus;
      const auto suits = [&](DeviceId id) {
        const HamiGpu* const gpu = stock_.items()[id].hami;
        return gpu != nullptr && request.accepts(*gpu);
      };
      DeviceChoice choice = choose(gpus, suits, [&](DeviceId id) -> std::optional<Portion> {
        const HamiGpu* const gpu = stock_.items()[id].hami;
        const HamiShare share = item.share_of(*gpu, request);
        if (share.memory_mib > gpu->memory_mib || share.cores > gpu->cores) return std::nullopt;
        memories_.insert(share.memory_mib * kMebibyte);
        return stock_.portion_of(id, share);
      });
      const auto numa_of = [](const Stock::Item& it) { return it.hami ? &it.hami->numa : nullptr; };
      if (request.binds_numa) choice.ties.push_back(add_tie<int>(false, numa_of));
      order_.items.push_back({std::move(choice)});
    }
  }

  void add_claim(const ClaimSpec& claim) {
    const std::size_t first_tie = order_.ties.size();
    for (const DeviceConstraint& constraint : claim.constraints) {
      add_tie<AttributeValue>(constraint.is_distinct, [&](const Stock::Item& item) {
        return item.device ? item.device->attribute(constraint.attribute) : nullptr;
      });
    }
    claims_.emplace_back(order_.items.size(), order_.items.size() + claim.requests.size());
    for (const DeviceRequest& request : claim.requests) {
      std::vector<DeviceChoice>& item = order_.items.emplace_back();
      for (const DeviceOption& option : request.options) {
        DeviceChoice& choice = item.emplace_back(choice_for(option));
        for (std::size_t i = 0; i < claim.constraints.size(); ++i) {
          if (covers(claim.constraints[i].requests, request, option)) {
            choice.ties.push_back(first_tie + i);
          }
        }
      }
    }
  }

  DeviceChoice choice_for(const DeviceOption& option) {
    const std::vector<Screen*> screens = screens_for(option);
    const auto suits = [&](DeviceId id) {
      return stock_.items()[id].device != nullptr && need_.problem.empty() && passes(id, screens);
    };
    return choose(option.count, suits, [&](DeviceId id) -> std::optional<Portion> {
      const Stock::Item& item = stock_.items()[id];
      const std::optional<Portions> consumed = consumption(*item.device, option.capacity);
      if (!consumed) return std::nullopt;
      if (option.admin_access) return Portion{Portion::Kind::kNothing};
      memories_.insert(memory_in(*consumed));
      return stock_.portion_of(id, *consumed);
    });
  }

  /// The class's come first.
  std::vector<Screen*> screens_for(const DeviceOption& option) {
    std::vector<Screen*> screens;
    const auto found = mirror_.device_classes.find(option.device_class);
    const std::string name = echo(option.device_class);
    if (found == mirror_.device_classes.end()) {
      need_.awaits_class = need_.problem.empty() || need_.awaits_class;
      note(fmt::format("the pod waits for the DeviceClass {}, which does not exist", name));
      return screens;
    }
    const DeviceClass& device_class = found->second;
    if (!device_class.meta.problem.empty()) {
      note(fmt::format("DeviceClass {}: {}", name, device_class.meta.problem));
    }
    for (const auto* texts : {&device_class.selectors, &option.selectors}) {
      for (const std::string& text : *texts) {
        Screen& screen = screens_.try_emplace(text, text, stock_).first->second;
        screens.push_back(&screen);
        if (screen.problem().empty()) continue;
        note(
            fmt::format("the device selector {} cannot be used: {}", echo(text), screen.problem()));
      }
    }
    return screens;
  }

  bool passes(DeviceId id, std::span<Screen* const> screens) {
    for (Screen* screen : screens) {
      const Screen::Result result = screen->test(id);
      if (result == Screen::Result::kError) {
        // One that is withheld may lack attributes that berth could not read, and so might pass.
        if (!stock_.items()[id].problem.empty()) return true;
        failures_.try_emplace(id, screen);
      }
      if (result != Screen::Result::kPasses) return false;
    }
    return true;
  }

  void note(std::string problem) {
    if (need_.problem.empty()) need_.problem = std::move(problem);
  }

  bool can_fill(NodeId node) {
    const std::vector<DeviceId>& devices = cluster_[node].devices;
    for (const DeviceId id : devices) {
      const auto failure = failures_.find(id);
      if (failure == failures_.end()) continue;
      need_.faults.emplace_back(
          node, fmt::format("a selector of the pod's claims fails on the device {} of {}: {}",
                            stock_.items()[id].device->name, cluster_[node].name,
                            failure->second->error_on(id)));
      return false;
    }
    if (std::ranges::any_of(devices, [&](DeviceId id) { return spoilers_.contains(id); })) {
      return false;
    }
    if (std::cmp_less_equal(devices_, kMostResults)) return can_match(order_, {cluster_, devices});
    const std::optional<Grants> grants = match_devices(order_, {cluster_, devices});
    return grants && std::ranges::all_of(claims_, [&](const auto& items) {
             const auto is_its = [&](const Grant& grant) {
               return grant.item >= items.first && grant.item < items.second;
             };
             return std::cmp_less_equal(std::ranges::count_if(*grants, is_its), kMostResults);
           });
  }

  const Stock& stock_;
  const Cluster& cluster_;
  const Mirror& mirror_;
  Screens& screens_;
  DeviceNeed need_;
  DeviceOrder order_;
  /// The first item of each, and the one after its last.
  std::vector<std::pair<std::size_t, std::size_t>> claims_;
  /// The distinct amounts of GPU memory that it would take of a device.
  std::set<Bytes> memories_;
  absl::flat_hash_map<DeviceId, const Screen*> failures_;
  absl::flat_hash_set<DeviceId> spoilers_;
  std::string_view unusable_;
  /// The most that all its choices together could come to.
  std::int64_t devices_ = 0;
};

}  // namespace

HamiShare HamiItem::share_of(const HamiGpu& gpu, const HamiRequest& request) const {
  HamiShare most{gpu.uuid};
  for (const std::size_t container : containers) {
    const HamiShare its = request.containers[container].share_of(gpu);
    most.memory_mib = std::max(most.memory_mib, its.memory_mib);
    most.cores = std::max(most.cores, its.cores);
  }
  return most;
}

std::vector<HamiItem> items_of(const HamiRequest& request) {
  const std::vector<HamiContainer>& all = request.containers;
  const auto ends_first = [&](std::size_t i) { return all[i].is_init && !all[i].is_sidecar; };
  const auto to_lend = [&](const HamiItem& item) {
    const HamiContainer& first = all[item.containers.front()];
    return first.is_sidecar ? 0 : first.gpus;
  };
  std::vector<HamiItem> items;
  for (std::size_t i = 0; i < all.size(); ++i) {
    if (all[i].gpus > 0 && !ends_first(i)) items.push_back({{i}});
  }
  for (std::size_t i = 0; i < all.size(); ++i) {
    if (all[i].gpus == 0 || !ends_first(i)) continue;
    const auto host = std::ranges::max_element(items, {}, to_lend);
    const bool has_host = host != items.end() && to_lend(*host) > 0;
    std::vector<std::size_t>& users = (has_host ? *host : items.emplace_back()).containers;
    users.push_back(i);
    if (all[i].gpus > all[users.front()].gpus) std::swap(users.front(), users.back());
  }
  return items;
}

DeviceNeed compile_need(const DeviceAsk& ask, const Stock& stock, const Cluster& cluster,
                        const Mirror& mirror, Screens& screens) {
  return NeedCompiler(stock, cluster, mirror, screens).compile(ask);
}

}  // namespace berth::kube
