#include "berth/inspect/findings.hpp"

#include "berth/inspect/replica.hpp"
#include "berth/sim/timeline.hpp"

namespace berth {

void Findings::Totals::add(const Node& node, const NodeUse& use) {
  if (node.gpus == 0) return;
  ++nodes;
  if (use.whole == node.gpus) ++free_nodes;
  gpus += node.gpus * kWholeGpu;
  free += use.free;
}

Findings inspect(const Snapshot& snapshot) {
  Replica replica(snapshot);
  const Ledger& ledger = replica.placer.ledger();
  Findings findings;
  findings.nodes.resize(snapshot.cluster.nodes.size());
  for (const NodeId id : findings.nodes.ids()) {
    const NodeState& state = ledger.index().cohort_of(id).state;
    findings.nodes[id] = {state.free_gpu(), state.whole, static_cast<int>(state.holes.size())};
    findings.all.add(snapshot.cluster[id], findings.nodes[id]);
  }
  for (const Snapshot::Closed& closed : snapshot.closed) {
    findings.nodes[closed.node].is_closed = true;
  }
  findings.frames.push_back(gpu_frame(ledger));
  findings.sizes = size_up(replica, findings);
  findings.packing = judge_packing(replica, findings);

  findings.waits = judge_waits(replica);
  for (const Findings::Wait& wait : findings.waits) {
    if (wait.state != Findings::Wait::State::kNever) findings.wanted += wait.gpus;
    if (wait.state == Findings::Wait::State::kHasRoom) findings.startable += wait.gpus;
  }
  plan_moves(replica, findings);
  if (!findings.plans.empty()) findings.frames.push_back(gpu_frame(ledger));
  return findings;
}

}  // namespace berth
