#include "berth/sim/yardstick.hpp"

#include <algorithm>
#include <functional>
#include <limits>
#include <set>

#include "berth/sim/like_workers.hpp"
#include "berth/sim/packing.hpp"

namespace berth {

Yardstick::Yardstick(const Cluster& cluster, const Network& network, Bandwidths& bandwidths)
    : network_(network), bandwidths_(bandwidths), empty_(cluster) {}

Likeness& Yardstick::likeness_for(const Demand& demand) {
  for (const Role& role : demand.roles) empty_.ask(role.request);
  if (likeness_ && likeness_->holds_for(empty_.catalog())) return *likeness_;
  return likeness_.emplace(network_, empty_.catalog(), bandwidths_);
}

std::vector<Placement> Yardstick::packings(const Demand& demand) {
  Likeness& likeness = likeness_for(demand);
  const int widest = widest_level(demand);
  std::vector<Placement> found;
  for (const auto [scope, count] : likeness.within(network_.root(), widest)) {
    for (int level = 0; level < std::max(widest, 1); ++level) {
      if (auto seats = pack(network_, likeness, empty_, demand, scope, level)) {
        found.push_back(*std::move(seats));
      }
    }
  }
  return found;
}

DomainCounts Yardstick::fewest_domains(const Demand& demand) {
  DomainCounts fewest(network_.top(), std::numeric_limits<int>::max());
  if (demand.roles.size() > 1) {
    for (const Placement& seats : packings(demand)) {
      std::ranges::transform(fewest, domains_spanned(network_, seats), fewest.begin(),
                             std::ranges::min);
    }
    return fewest;
  }
  Likeness& likeness = likeness_for(demand);
  const Role& role = demand.roles.front();
  LikeWorkers workers(network_, likeness, empty_, role, empty_.ask(role.request));
  const int widest = widest_level(demand);
  for (const auto [scope, count] : likeness.within(network_.root(), widest)) {
    for (int level = 0; level < network_.top(); ++level) {
      const std::optional<int> domains = workers.fewest(scope, std::min(level, widest));
      fewest[level] = std::min(fewest[level], domains.value_or(fewest[level]));
    }
  }
  return fewest;
}

Speed Yardstick::best_speed(const Demand& demand) {
  Speed best{0, false};
  if (demand.roles.size() > 1) {
    for (const Placement& seats : packings(demand)) {
      const Speed speed = bandwidths_.at_best(seats);
      best = {std::max(best.bandwidth, speed.bandwidth), best.on_fabric || speed.on_fabric};
    }
    return best;
  }
  Likeness& likeness = likeness_for(demand);
  const Role& role = demand.roles.front();
  LikeWorkers workers(network_, likeness, empty_, role, empty_.ask(role.request));
  for (int level = 0; level <= widest_level(demand); ++level) {
    const auto speed_on = [&](NodeId node, int seated) {
      return bandwidths_.at_best(node, seated * role.request.gpus, level);
    };
    const auto fit_where = [&](auto is_enough) {
      const auto allows = [&](NodeId node, int seated) {
        return is_enough(speed_on(node, seated));
      };
      return std::ranges::any_of(
          likeness.within(network_.root(), level),
          [&](const Likeness::Alike& scope) { return workers.fit(scope.sample, allows); });
    };
    best.on_fabric = best.on_fabric || fit_where([](Speed speed) { return speed.on_fabric; });

    // A ring is as fast as its slowest node allows, so the best is one of the nodes' own speeds.
    std::set<double, std::greater<>> speeds;
    for (const auto [node, count] : likeness.within(network_.root(), 0)) {
      for (auto seated = static_cast<int>(workers.room(node)); seated > 0; --seated) {
        speeds.insert(speed_on(network_.nodes(node).front(), seated).bandwidth);
      }
    }
    for (const double least : speeds) {
      if (least <= best.bandwidth) break;
      if (fit_where([&](Speed speed) { return speed.bandwidth >= least; })) best.bandwidth = least;
    }
  }
  return best;
}

}  // namespace berth
