#include "berth/placement/tiers/explain_domains.hpp"

#include <algorithm>

#include <fmt/format.h>

#include "berth/model/text.hpp"
#include "berth/placement/tiers/ranks.hpp"

namespace berth {
namespace {

/// "node", "leaf domain".
std::string noun_for(const Cluster& cluster, int level) {
  return fmt::format("{}{}", cluster.name_of_level(level), level == 0 ? "" : " domain");
}

}  // namespace

std::string explain_confinement(Vacancies& vacancies, const Gang& gang) {
  const Cluster& cluster = vacancies.ledger().catalog().cluster();
  const Network& network = vacancies.network();
  const int widest = gang.widest(network);
  for (const Crew& crew : gang.crews) {
    const Vacancies::Table& room = vacancies.room(crew);
    const DomainId best = std::ranges::max(network.within(gang.scope, widest), {},
                                           [&](DomainId domain) { return room[domain]; });
    if (room[best] >= crew.workers) continue;
    std::string text =
        fmt::format("room for {} of {}", room[best], counted(crew.workers, "worker"));
    if (widest < network.top()) {
      text += fmt::format(" within {} {} ({})", gang.near.empty() ? "one" : "its gang's",
                          noun_for(cluster, widest), network.name(best));
    }
    if (const std::optional<int> level = crew.groups.closeness.require) {
      text += fmt::format(", in groups of {} that each keep to one {}", crew.groups.size,
                          noun_for(cluster, *level));
    }
    return text;
  }
  return "room for each kind of worker, but not for all as close together as they must be";
}

std::string explain_span(const Cluster& cluster, const Network& network,
                         std::span<const Seat> seats, int tightest) {
  int level = 0;
  std::string text;
  for (int domains = 0; (domains = domains_spanned(network, seats, level)) > 1; ++level) {
    text +=
        fmt::format("{}{}", level == 0 ? "" : " in ", counted(domains, noun_for(cluster, level)));
  }
  if (level < network.top()) {
    text += fmt::format("{}{} {}", level == 0 ? "" : " of ", cluster.name_of_level(level),
                        network.name(network.domain_of(seats.front().node, level)));
  }
  if (level == 0) return text;
  if (level <= tightest)
    return fmt::format("{}: no one {} could hold it", text, noun_for(cluster, level - 1));
  return fmt::format("{}: no one {} had room", text, noun_for(cluster, level - 1));
}

}  // namespace berth
