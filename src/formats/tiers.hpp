#pragma once

// A cluster's network tiers, as short forms, headings and YAML name them.

#include <cstdint>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "berth/formats/sheet.hpp"
#include "berth/formats/yaml_map.hpp"
#include "berth/model/cluster.hpp"

namespace berth {

/// Appends a tier to those of a cluster. Throws `BadValue` for a name that is taken or unfit.
void add_tier(std::vector<Tier>& tiers, std::string_view name);

/// Removes an ending such as "@100" and returns its GB/s. Throws `BadValue`.
std::optional<double> take_bandwidth(std::string_view& text);

/// YAML's `tiers`. Throws `InputError`.
std::vector<Tier> read_tier_list(const YamlEntry& list);

/// Whether a column of nodes would be a tier in a file that lists none.
bool is_tier_heading(std::string_view heading);

/// Fills the sheet's `tiers` and `domains` from its `others`. Throws `InputError`.
void find_tiers(Sheet& sheet);

/// A sentence to add to a message about a missing tier, which names the columns of a sheet of nodes
/// that may have been meant for it. Empty if there are none.
std::string ignored_as_tiers(const Sheet& sheet);

/// False, with nothing changed, if the node has another value for it.
bool add_label(Node& node, std::string_view key, std::string_view value);

/// `lines` says where each node came from. Throws `InputError` if the nodes of one domain differ in
/// a wider tier.
void check_nesting(const Cluster& cluster, std::string_view file,
                   std::span<const std::uint32_t> lines);

/// An NVLink tier that states no bandwidth has that of the NVSwitches in its nodes, if all have
/// them.
void imply_nvlink_bandwidth(Cluster& cluster);

}  // namespace berth
