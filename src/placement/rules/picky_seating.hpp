#pragma once

#include <span>
#include <vector>

#include "berth/placement/rules/choice.hpp"
#include "berth/placement/tiers/gang.hpp"
#include "berth/placement/tiers/vacancies.hpp"

namespace berth {

/// Seats a gang whose terms may refuse nodes, within one domain. Each seat can change which nodes
/// admit the next worker, so room cannot be counted beforehand: the workers are seated one by one.
///
/// That finds room whenever there is any for like workers with node sets, ports and one more rule.
/// With more it is greedy, as kube-scheduler is.
class PickySeating {
 public:
  struct Options {
    /// Without one the fullest nodes are taken, and the answer depends only on the ledger.
    Policy* policy = nullptr;
    /// Whether being in few domains of the network comes before the policy's costs.
    bool gathers = false;
  };

  /// The first three must outlive the seating.
  PickySeating(Ledger& ledger, const Vacancies& vacancies, const Gang& gang, Options options)
      : ledger_(ledger),
        vacancies_(vacancies),
        network_(vacancies.network()),
        gang_(gang),
        options_(options) {}

  /// Seats all the workers, or changes nothing.
  bool seat(DomainId domain, Placement& placement);

 private:
  /// The least goes first.
  struct Offer {
    /// A seat that its spread counts can close its domain, and so the nodes there that it does not
    /// count. Without a policy those are taken first, which closes nothing.
    bool tilts = false;
    /// See `Terms::fallbacks_on`.
    int fallbacks = 0;
    /// The level at which it joins the gang's first seat.
    int distance = 0;
    /// Minus the room in its domains of the second and first tiers.
    std::int64_t wide_lack = 0;
    std::int64_t lack = 0;
    DomainId domain{};
    double cost = 0;
    std::int64_t dislike = 0;
    NodeId node{};

    auto operator<=>(const Offer&) const = default;
  };
  using NodesFor = absl::FunctionRef<std::span<const NodeId>(std::size_t crew)>;

  bool seat_crews(NodesFor nodes_for, Placement& placement);
  /// These add to `taken`, or change nothing.
  bool seat_crew(const Crew& crew, std::span<const NodeId> nodes, Placement& taken);
  bool seat_workers(const Ask& ask, int workers, std::span<const NodeId> nodes, Placement& taken);
  std::vector<Offer> offers(const Ask& ask, std::span<const NodeId> nodes) const;
  double cost(const Ask& ask, NodeId node) const;

  Ledger& ledger_;
  const Vacancies& vacancies_;
  const Network& network_;
  const Gang& gang_;
  Options options_;
  /// Where the gang's first worker sits.
  std::optional<NodeId> anchor_;
};

}  // namespace berth
