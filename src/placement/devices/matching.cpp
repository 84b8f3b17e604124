#include "berth/placement/devices/matching.hpp"

#include <algorithm>
#include <numeric>
#include <tuple>

#include "berth/placement/devices/inventory.hpp"

namespace berth {
namespace {

/// Eight GPUs, each tied to one of eight network cards, take under a hundred.
constexpr int kMostMatchingSteps = 10'000;

class Matching {
 public:
  struct Pick {
    DeviceId device{};
    const DeviceChoice* choice = nullptr;
    std::size_t item = 0;
  };

  Matching(const DeviceOrder& order, const Supply& supply) : order_(order), supply_(supply) {}

  bool run() {
    for (std::size_t item = 0; item < order_.items.size(); ++item) {
      auto& tasks = menus_.emplace_back();
      for (const DeviceChoice& choice : order_.items[item]) {
        Task task{&choice, item};
        if (list_open(task)) tasks.push_back(std::move(task));
      }
      if (tasks.empty()) return false;
    }
    chosen_.resize(menus_.size());
    while (!fill_chosen()) {
      if (!choose_next() || --steps_left_ < 0) return false;
    }
    return true;
  }

  std::span<const Pick> picks() const { return picks_; }
  int place_of(const DeviceChoice* choice, std::size_t item) const {
    return static_cast<int>(choice - order_.items[item].data());
  }
  int fallbacks() const {
    int sum = 0;
    for (const Task* task : tasks_) sum += place_of(task->choice, task->item);
    return sum;
  }

 private:
  /// One choice, with the devices that would have room for it alone.
  struct Task {
    const DeviceChoice* choice = nullptr;
    std::size_t item = 0;
    int count = 0;
    absl::InlinedVector<DeviceId, 8> open{};

    std::ptrdiff_t slack() const { return std::ssize(open) - count; }
  };

  bool list_open(Task& task) const {
    const DeviceChoice& choice = *task.choice;
    int candidates = 0;
    for (const DeviceId device : supply_.devices) {
      if (!choice.portion_of(device)) continue;
      ++candidates;
      if (may_pick(device, choice)) task.open.push_back(device);
    }
    task.count = choice.count.value_or(std::max(candidates, 1));
    return task.slack() >= 0;
  }

  bool may_pick(DeviceId device, const DeviceChoice& choice) const {
    Inventory::Use use = supply_.inventory ? supply_.inventory->use(device) : Inventory::Use{};
    for (const Pick& pick : picks_) {
      if (pick.device == device) use.add(*pick.choice->portion_of(device), 1);
    }
    return use.has_room_for(*choice.portion_of(device), supply_.cluster.devices[device]) &&
           std::ranges::all_of(choice.ties, [&](std::size_t tie) { return keeps(tie, device); });
  }

  bool keeps(std::size_t tie, DeviceId device) const {
    const DeviceTie& rule = order_.ties[tie];
    const std::uint32_t value = (*rule.values)[index_of(device)];
    return value != 0 && std::ranges::all_of(picks_, [&](const Pick& pick) {
             return std::ranges::count(pick.choice->ties, tie) == 0 ||
                    ((*rule.values)[index_of(pick.device)] == value) != rule.is_distinct;
           });
  }

  /// The last item gives way first.
  bool choose_next() {
    for (std::size_t item = menus_.size(); item-- > 0; chosen_[item] = 0) {
      if (++chosen_[item] < menus_[item].size()) return true;
    }
    return false;
  }

  /// Tasks that are tied go together, so that a wrong pick shows at once; and the tightest first.
  bool fill_chosen() {
    tasks_.clear();
    for (std::size_t item = 0; item < menus_.size(); ++item) {
      tasks_.push_back(&menus_[item][chosen_[item]]);
    }
    if (tasks_.size() > 1) {
      if (lacks_devices()) return false;
      std::ranges::sort(tasks_, {}, [&](const Task* task) {
        const std::vector<std::size_t>& ties = task->choice->ties;
        return std::tuple(task->slack() > 0, ties.empty() ? order_.ties.size() : ties.front(),
                          task->slack(), task->item);
      });
    }
    return fill(0, 0, 0);
  }

  /// Whether the tasks that take devices whole need more than they have among them. Trying would
  /// find that out only after every permutation.
  bool lacks_devices() const {
    absl::InlinedVector<DeviceId, 32> all;
    std::ptrdiff_t needed = 0;
    for (const Task* task : tasks_) {
      const auto is_whole = [](const Portion& it) { return it.kind == Portion::Kind::kWhole; };
      if (!std::ranges::all_of(task->choice->portions, is_whole)) continue;
      needed += task->count;
      all.insert(all.end(), task->open.begin(), task->open.end());
    }
    std::ranges::sort(all);
    return std::ranges::unique(all).begin() - all.begin() < needed;
  }

  /// Goes on with a task that has so many picks, the rest of which are not before `from`.
  // NOLINTNEXTLINE(misc-no-recursion): as deep as the order has devices and items.
  bool fill(std::size_t place, int picked, std::ptrdiff_t from) {
    if (place == tasks_.size()) return true;
    const Task& task = *tasks_[place];
    if (picked == task.count) return fill(place + 1, 0, 0);
    for (std::ptrdiff_t i = from; i <= task.slack() + picked && --steps_left_ >= 0; ++i) {
      if (!may_pick(task.open[i], *task.choice)) continue;
      picks_.push_back({task.open[i], task.choice, task.item});
      if (fill(place, picked + 1, i + 1)) return true;
      picks_.pop_back();
    }
    return false;
  }

  const DeviceOrder& order_;
  const Supply& supply_;
  /// For each item, the choices that could be filled alone, and which of them is being tried.
  absl::InlinedVector<absl::InlinedVector<Task, 1>, 2> menus_;
  absl::InlinedVector<std::size_t, 2> chosen_;
  absl::InlinedVector<const Task*, 2> tasks_;
  absl::InlinedVector<Pick, 8> picks_;
  int steps_left_ = kMostMatchingSteps;
};

}  // namespace

std::optional<Grants> match_devices(const DeviceOrder& order, const Supply& supply) {
  Matching matching(order, supply);
  if (!matching.run()) return std::nullopt;
  Grants grants;
  for (const auto& [device, choice, item] : matching.picks()) {
    grants.push_back({device, *choice->portion_of(device), static_cast<std::uint16_t>(item),
                      static_cast<std::uint16_t>(matching.place_of(choice, item))});
  }
  std::ranges::stable_sort(grants, {}, &Grant::item);
  return grants;
}

std::optional<int> count_fallbacks(const DeviceOrder& order, const Supply& supply) {
  Matching matching(order, supply);
  return matching.run() ? std::optional(matching.fallbacks()) : std::nullopt;
}

}  // namespace berth
