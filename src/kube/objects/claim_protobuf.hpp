#pragma once

// Writes to a ResourceClaim in Kubernetes' protobuf, for when JSON will not do.
//
// The server keeps opaque parameters byte for byte, but writes them compactly in JSON. If they were
// sent with spaces, a write in JSON therefore counts as a change to the spec, or to the allocation
// that has a copy, and neither may change.

#include <optional>
#include <span>
#include <string>
#include <string_view>

#include "berth/kube/objects/claim.hpp"

namespace berth::kube {

/// Each makes the body of a PUT from the claim as it was read, or nothing if that is malformed. The
/// PUT fails with a conflict unless the claim is at `version`.
std::optional<std::string> with_finalizer(std::string_view claim, const std::string& version);
std::optional<std::string> with_users(std::string_view claim, const std::string& version,
                                      std::span<const ClaimUser> users);

}  // namespace berth::kube
