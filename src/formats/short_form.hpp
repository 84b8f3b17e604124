#pragma once

#include <optional>
#include <string_view>

#include "berth/model/cluster.hpp"

namespace berth {

/// The cluster of "128x8" or "32xdgx-h100,leaf=16@100", or nothing if `text` is no short form.
/// Throws `InputError` for a short form that is wrong, out of range or not supported.
std::optional<Cluster> short_form_cluster(std::string_view text);

}  // namespace berth
