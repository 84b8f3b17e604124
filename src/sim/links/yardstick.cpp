#include "berth/sim/links/yardstick.hpp"

#include <algorithm>
#include <bit>
#include <limits>
#include <tuple>

#include <absl/container/node_hash_map.h>

#include "berth/placement/tiers/ranks.hpp"
#include "berth/sim/group_room.hpp"
#include "berth/sim/links/like_workers.hpp"
#include "berth/sim/links/unlike_workers.hpp"

namespace berth {
namespace {

/// The tables are a cache, which is emptied when it has about so many numbers: 32 MB.
constexpr std::size_t kMostCells = std::size_t{1} << 22;
/// What even the smallest tables take, in such numbers.
constexpr std::size_t kLeastCells = 256;

/// Like workers of so many GPUs that have room wherever the job does: as many as can be cut from
/// each of its own, with no other need than a constraint that those all share.
Demand loosened(const Demand& demand, int gpus) {
  Role like{.workers = 0, .request = {.gpus = gpus, .share = kWholeGpu}};
  for (const Role& role : demand.roles) {
    const Request& request = role.request;
    if (request.share != kWholeGpu || request.gpus < gpus) continue;
    const bool is_shared = like.workers == 0 || like.request.constraint == request.constraint;
    like.request.constraint = is_shared ? request.constraint : Constraint{};
    like.workers += role.workers * (request.gpus / gpus);
  }
  return {{like}, demand.closeness};
}

}  // namespace

struct Yardstick::Tables {
  /// All that they depend on, so that requests which differ in no way that counts share them: the
  /// most workers, the GPUs of each, the groups' size and level, and the room on each sort of node.
  using Key = std::tuple<int, int, int, std::optional<int>, std::vector<std::int64_t>>;

  absl::node_hash_map<Key, LikeWorkers> known;
  std::size_t cells = 0;
};

Yardstick::Yardstick(const Cluster& cluster, const Network& network, Bandwidths& bandwidths)
    : network_(network), bandwidths_(bandwidths), empty_(cluster) {}

Yardstick::~Yardstick() = default;

AlikeDomains& Yardstick::alike_for(const Demand& demand) {
  for (const Role& role : demand.roles) empty_.ask(role.request);
  if (alike_ && alike_->holds_for(empty_.catalog())) return *alike_;
  tables_ = std::make_unique<Tables>();
  return alike_.emplace(network_, empty_.catalog(), bandwidths_);
}

LikeWorkers& Yardstick::like_workers(const Demand& demand) {
  AlikeDomains& alike = alike_for(demand);
  const auto& [workers, request, elastic, groups] = demand.roles.front();
  // With a power of two of groups, all the sizes up to any one cost no more than a few of it.
  const auto most_groups = std::bit_ceil(static_cast<unsigned>(workers / groups.size));
  const Crew crew{&empty_.ask(request), static_cast<int>(most_groups) * groups.size, 0, groups};
  std::vector<std::int64_t> rooms;
  for (const auto [node, count] : alike.within(network_.root(), 0)) {
    rooms.push_back(room_in(empty_.index(), network_, node, crew));
  }
  const std::size_t cells =
      kLeastCells + rooms.size() + std::min<std::size_t>(crew.workers, network_.size());
  if (tables_->cells > kMostCells) *tables_ = {};
  const auto [entry, is_new] =
      tables_->known.try_emplace(Tables::Key{crew.workers, request.gpus, groups.size,
                                             groups.closeness.require, std::move(rooms)},
                                 network_, alike, bandwidths_, empty_.index(), crew);
  if (is_new) tables_->cells += cells;
  return entry->second;
}

std::vector<Placement> Yardstick::packings(const Demand& demand) {
  AlikeDomains& alike = alike_for(demand);
  const int widest = widest_level(demand);
  std::vector<Placement> found;
  for (const auto [scope, count] : alike.within(network_.root(), widest)) {
    for (int level = 0; level < std::max(widest, 1); ++level) {
      if (auto seats = pack(network_, alike, empty_, demand, scope, level)) {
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
      for (int level = 0; level < network_.top(); ++level) {
        fewest[level] = std::min(fewest[level], domains_spanned(network_, seats, level));
      }
    }
    return fewest;
  }
  LikeWorkers& like = like_workers(demand);
  const int widest = widest_level(demand);
  for (int level = 0; level < network_.top(); ++level) {
    fewest[level] = like.fewest(demand.roles.front().workers, widest, std::min(level, widest))
                        .value_or(fewest[level]);
  }
  return fewest;
}

Speed Yardstick::best_speed(const Demand& demand) {
  if (demand.roles.size() == 1) {
    return like_workers(demand).best_speed(demand.roles.front().workers, widest_level(demand));
  }
  Speed best{0, false};
  for (const Placement& seats : packings(demand)) {
    const Speed speed = bandwidths_.at_best(seats);
    best = {std::max(best.bandwidth, speed.bandwidth), best.on_fabric || speed.on_fabric};
  }
  return best;
}

DomainCounts Yardstick::bound_on_domains(const Demand& demand) {
  DomainCounts bound = fewest_domains(loosened(demand, 1));
  const auto raise_to = [&](const Demand& easier) {
    std::ranges::transform(bound, fewest_domains(easier), bound.begin(), std::ranges::max);
  };
  for (const Role& role : demand.roles) {
    raise_to({{role}, demand.closeness});
    if (role.request.gpus > 1) raise_to(loosened(demand, role.request.gpus));
  }
  return bound;
}

Speed Yardstick::bound_on_speed(const Demand& demand) { return best_speed(loosened(demand, 1)); }

}  // namespace berth
