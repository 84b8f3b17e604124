#pragma once

#include <optional>
#include <string>

#include "berth/model/ids.hpp"

namespace berth {

/// Why a job cannot start.
struct Blocker {
  /// It would not fit even if nothing else ran.
  bool never = false;
  /// Empty if nothing but the queue stands in its way.
  std::string reason{};
};

/// WHERE, as queueing sees it. What a demand asks for and what a job holds stay behind this
/// interface, so that one queueing layer serves any kind of cluster.
class Placer {
 public:
  virtual ~Placer() = default;

  /// Tells the policy that a job has arrived. Returns false if it can never fit.
  virtual bool admit(DemandId demand) = 0;
  /// A lesser demand, which has room whenever this one does and stands so for many: one test of it
  /// can rule them all out. A family may have a family in turn. It is never a job's own demand.
  virtual std::optional<DemandId> family(DemandId demand) = 0;
  /// False only if `try_place` would fail.
  virtual bool has_room(DemandId demand) = 0;
  /// Gives `job` room for all its workers, or changes nothing. Until something is released, a
  /// demand that has failed will fail again.
  virtual bool try_place(JobId job, DemandId demand) = 0;
  /// Frees what a job that ran was holding.
  virtual void release(JobId job) = 0;
  /// Frees what was held for a job that never ran.
  virtual void retract(JobId job) = 0;
  /// For people: it reads every distinct node state.
  virtual Blocker blocker(DemandId demand) = 0;
};

}  // namespace berth
