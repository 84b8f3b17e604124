#pragma once

#include <memory_resource>
#include <string_view>

#include "berth/kube/cel/term.hpp"

namespace berth::kube::cel {

/// What does not depend on the device is worked out here, once. The term refers to `memory` but not
/// to `expression`. Types are left to the API server, which checks them before it stores anything,
/// and to evaluation. Throws `BadValue`.
Term parse(std::string_view expression, std::pmr::memory_resource& memory);

}  // namespace berth::kube::cel
