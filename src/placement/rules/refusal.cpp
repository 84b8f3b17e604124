#include "berth/placement/rules/refusal.hpp"

#include <algorithm>
#include <functional>

#include "berth/placement/explain.hpp"
#include "berth/placement/rules/choice.hpp"
#include "berth/placement/seating.hpp"

namespace berth {
namespace {

bool awaits_partner(const Crew& crew) {
  return crew.ask->terms != nullptr && crew.ask->terms->awaits_partner();
}

}  // namespace

Crews partners_first(std::span<const Crew> crews) {
  Crews sorted(crews.begin(), crews.end());
  std::ranges::stable_partition(sorted, std::not_fn(awaits_partner));
  return sorted;
}

std::optional<Blocker> find_refusal(Ledger& ledger, const Network& network,
                                    std::span<const Crew> crews) {
  const Ledger::Transaction never_committed(ledger);
  for (const Crew& crew : partners_first(crews)) {
    const Ask& ask = *crew.ask;
    const std::vector<NodeId> nodes = allowed_nodes(ledger, network, ask, network.root());
    for (int seated = 0; seated < crew.workers; ++seated) {
      const auto node =
          std::ranges::find_if(nodes, [&](NodeId it) { return takes(ledger, it, ask); });
      if (node == nodes.end()) {
        return Blocker{false, explain_refusal(ledger, crew, seated),
                       awaits_partner(crew) ? Blocker::Cause::kOtherJobs : Blocker::Cause::kRoom};
      }
      take_seat(ledger, *node, ask, nullptr);
    }
  }
  return std::nullopt;
}

}  // namespace berth
