#include "berth/formats/topology.hpp"

#include <algorithm>

#include <fmt/format.h>

#include "berth/formats/link_matrix.hpp"
#include "berth/formats/message.hpp"
#include "berth/formats/paste.hpp"
#include "berth/formats/spelling.hpp"
#include "berth/formats/text.hpp"
#include "berth/model/input_error.hpp"
#include "berth/os/read_file.hpp"

namespace berth {
namespace {

/// Room for 64 bytes for each pair of `kMaxGpusPerNode`.
constexpr std::size_t kMaxTopologyMebibytes = 64;

/// An object or a list of lists, or one under some other text, which the message should then name.
bool is_json(std::string_view text) {
  text = trimmed(text);
  return take(text, "{") || (take(text, "[") && trimmed(text).starts_with('[')) ||
         text.find("\"bandwidth\":") != std::string_view::npos;
}

LinkGraph parse(std::string bytes, std::string_view name) {
  std::string plain = decode(name, std::move(bytes));
  if (is_json(plain)) return parse_topology_json(name, plain);
  blank_terminal_codes(plain);
  blank_log_prefixes(plain);
  if (std::optional<LinkGraph> graph = parse_nvidia_smi(name, plain)) return std::move(*graph);
  if (std::optional<LinkGraph> graph = parse_amd_smi(name, plain)) return std::move(*graph);
  refuse({name},
         "there is no matrix of links, or only its header; give the output of nvidia-smi topo -m, "
         "rocm-smi --showtopo "
         "or amd-smi topology, or JSON such as {\"bandwidth\": [[0, 50], [50, 0]]}");
}

}  // namespace

const Machine* find_machine(std::string_view name) {
  // Those are paths.
  if (name.find_first_of("./") != std::string_view::npos) return nullptr;
  const auto found = std::ranges::find(machines(), squashed(name),
                                       [](const Machine& known) { return squashed(known.name); });
  return found == machines().end() ? nullptr : &*found;
}

std::vector<std::string_view> machine_names() {
  std::vector<std::string_view> names;
  for (const Machine& machine : machines()) names.push_back(machine.name);
  return names;
}

std::optional<LinkGraph> read_topology_file(std::string_view name,
                                            const std::filesystem::path& folder) {
  const std::filesystem::path path = folder / name;
  if (std::error_code error; !std::filesystem::exists(path, error) && !error) return std::nullopt;
  LinkGraph graph = parse(read_file(path, kMaxTopologyMebibytes), path.native());
  // Results do not depend on where berth is run from.
  if (graph.name == path.native()) graph.name = name;
  return graph;
}

LinkGraph read_topology(const std::string& file_or_name) {
  if (const Machine* machine = find_machine(file_or_name)) return *machine->links();
  if (std::optional<LinkGraph> graph = read_topology_file(file_or_name)) return std::move(*graph);
  throw InputError(fmt::format("{}: no such file or built-in machine; {}", file_or_name,
                               suggest(file_or_name, machine_names())));
}

LinkGraph parse_topology(std::string_view text, std::string_view name) {
  return parse(std::string(text), name);
}

}  // namespace berth
