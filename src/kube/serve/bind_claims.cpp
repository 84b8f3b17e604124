// A start's ResourceClaims. All are written before any pod is bound, because a claim can be taken
// back and a bind cannot.

#include <algorithm>

#include <fmt/format.h>

#include "berth/kube/serve/binder.hpp"

namespace berth::kube {
namespace {

/// Another scheduler may have allocated a claim that its pods share with berth's.
bool is_as_planned(const TrackedClaim& claim, const PlannedAllocation* plan) {
  const Allocation* const allocation = claim.allocation();
  return allocation != nullptr &&
         (plan == nullptr || std::ranges::equal(allocation->results, plan->allocation.results, {},
                                                device_name, device_name));
}

}  // namespace

void Binder::mind_claims(std::span<const std::string> keys) {
  claim_writer_.resume();
  for (const std::string& key : keys) claim_writer_.reconcile(key);
}

void Binder::set_awaits_claims(const Attempt& attempt, bool awaits) {
  std::vector<const TrackedClaim*> claims;
  for (const Bind& bind : attempt.binds) {
    Tracked* const tracked = tracker_.find(bind.pod.uid);
    if (!tracked) continue;
    tracked->awaits_claims = awaits;
    std::ranges::remove_copy(tracked->claims, std::back_inserter(claims), nullptr);
  }
  for (const TrackedClaim* claim : claims) claim_writer_.reconcile(claim->key);
}

/// Unless it finds a fault.
bool Binder::has_claims_written(Attempt& attempt) {
  bool are_written = true;
  for (const Bind& bind : attempt.binds) {
    const Tracked* const tracked = tracker_.find(bind.pod.uid);
    if (!tracked || tracked->claims.size() != bind.plans.size()) {
      attempt.fault = fmt::format("the pod {} has gone", bind.pod.name);
      return false;
    }
    for (std::size_t i = 0; i < bind.plans.size(); ++i) {
      const TrackedClaim& claim = *tracked->claims[i];
      if (!claim.writing.fault.empty()) {
        attempt.fault = fmt::format("the ResourceClaim {} could not be written: {}", claim.key,
                                    claim.writing.fault);
      } else if (!is_as_planned(claim, bind.plans[i].get())) {
        attempt.fault = fmt::format("the ResourceClaim {} has changed", claim.key);
      }
      are_written = are_written && ClaimWriter::is_written(claim, *tracked);
    }
  }
  return are_written && attempt.fault.empty();
}

void Binder::check_claims() {
  for (const Handle attempt : std::exchange(awaiting_claims_, {})) {
    std::string& fault = attempt->fault;
    if (has_claims_written(*attempt)) {
      fault = obstacle_to(*attempt).value_or("");
      fault.empty() ? begin_binds(attempt) : give_up(attempt, std::string(fault));
    } else if (!fault.empty()) {
      give_up(attempt, std::string(fault));
    } else if (wall_time() >= attempt->since + settings_.bind_timeout) {
      give_up(attempt, "its ResourceClaims were not written in time");
    } else {
      awaiting_claims_.push_back(attempt);
    }
  }
}

}  // namespace berth::kube
