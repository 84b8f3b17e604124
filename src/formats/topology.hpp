#pragma once

// A machine's links, from its name or from what its tools print. docs/machines.md has the forms.

#include <filesystem>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "berth/model/links.hpp"
#include "berth/topology/machines.hpp"

namespace berth {

/// The built-in machine of this name, in any letter case and punctuation, or null.
const Machine* find_machine(std::string_view name);
std::vector<std::string_view> machine_names();

/// The file `name` in `folder`, as `parse_topology` takes it; nothing if there is no such file. The
/// graph's name leaves out the folder. Throws `InputError`.
std::optional<LinkGraph> read_topology_file(std::string_view name,
                                            const std::filesystem::path& folder = {});

/// A built-in machine, or else a file. Throws `InputError`.
LinkGraph read_topology(const std::string& file_or_name);

/// The output of `nvidia-smi topo -m`, `rocm-smi --showtopo` or `amd-smi topology`, or JSON.
/// Messages call it `name`, and so does the graph unless JSON names it. Throws `InputError`.
LinkGraph parse_topology(std::string_view text, std::string_view name);

/// What `parse_topology` reads back as an equal graph. It ends in a line break.
std::string topology_json(const LinkGraph& graph);

}  // namespace berth
