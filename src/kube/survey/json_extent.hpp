#pragma once

#include <cstddef>
#include <optional>
#include <string_view>

namespace berth::kube {

/// The length of the JSON value with which `text` begins, or nothing if it may go on beyond the
/// text. It finds the end and checks nothing: that is for whoever parses the value.
std::optional<std::size_t> json_extent(std::string_view text);

}  // namespace berth::kube
