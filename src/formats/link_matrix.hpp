#pragma once

// The readers behind `parse_topology`, and what they share. All throw `InputError`.

#include <cstddef>
#include <optional>
#include <string_view>

#include <absl/functional/function_ref.h>

#include "berth/formats/message.hpp"
#include "berth/model/links.hpp"

namespace berth {

/// Of the JSON form.
inline constexpr int kTopologyVersion = 1;
/// As many as there can be GPUs.
inline constexpr std::size_t kMaxNics = 1024;
/// In GB/s. Far above any link's, and below the same in bytes a second.
inline constexpr double kMaxBandwidth = 1e6;
/// Leaves room for later GPUs, but not for a number that has run into the next cell.
inline constexpr int kMaxLanes = 99;
/// Of a GPU, a NIC, a CPU or a NUMA node.
inline constexpr int kMaxIndex = 999'999;

/// These give nothing if `text` has no matrix of their tool's.
std::optional<LinkGraph> parse_nvidia_smi(std::string_view file, std::string_view text);
std::optional<LinkGraph> parse_amd_smi(std::string_view file, std::string_view text);

LinkGraph parse_topology_json(std::string_view file, std::string_view text);

/// Removes what stands between cells: space, and the rules, quotes and marks that a paste gains.
void skip_gap(std::string_view& line);
/// Removes and returns the next cell; empty at the end. It has commas only within quotes, or if
/// `keep_commas`.
std::string_view take_cell(std::string_view& line, bool keep_commas = false);

/// Removes `word`, which is in upper case, if `text` starts with it in any case.
bool take_word(std::string_view& text, std::string_view word);
/// Removes a leading number up to `kMaxIndex`.
std::optional<int> take_index(std::string_view& text);
/// Removes a leading name such as "PIX" or "NV18", and returns its nominal link.
std::optional<Link> take_link(std::string_view& text);

/// Refuses none, and more than a node can have.
void check_gpus(const Location& where, std::size_t gpus);
/// Of so many GPUs, with nothing known of them yet.
LinkGraph blank_graph(const Location& where, std::size_t gpus);
/// `row` says where a GPU's links were given.
void check_symmetry(const LinkGraph& graph, absl::FunctionRef<Location(std::size_t)> row);
/// Whether some GPU's NVLinks add up to more than any GPU has, so that they must be the same ones.
bool needs_switches(const LinkGraph& graph);

}  // namespace berth
