#pragma once

#include <optional>
#include <string_view>
#include <vector>

#include "berth/formats/sheet.hpp"
#include "berth/model/cluster.hpp"

namespace berth {

/// The nodes of "128x8", or nothing if `text` is no short form. Throws `InputError` for a short
/// form that is out of range or not supported.
std::optional<std::vector<Node>> short_form_nodes(std::string_view text);

/// Throws `InputError`.
std::vector<Node> read_nodes(const Sheet& sheet);

}  // namespace berth
