#pragma once

// Merge patches for a ResourceClaim. Each fails with a conflict unless the claim is at `version`.

#include <span>
#include <string>

#include "berth/kube/objects/claim.hpp"

namespace berth::kube {

/// For the claim itself: adds `kClaimFinalizer` to those that it has.
std::string finalizer_patch(const std::string& version, std::span<const std::string> finalizers);

/// For its status: sets `reservedFor`, and the allocation too unless that is null.
std::string reservation_patch(const std::string& version, std::span<const ClaimUser> consumers,
                              const Allocation* allocation);

/// For its status: clears the allocation, `reservedFor` and `devices`.
std::string deallocation_patch(const std::string& version);

}  // namespace berth::kube
