#include "berth/formats/topology.hpp"

#include <algorithm>

#include <fmt/format.h>

#include "berth/formats/link_matrix.hpp"
#include "berth/formats/message.hpp"
#include "berth/formats/spelling.hpp"
#include "berth/formats/text.hpp"
#include "berth/model/input_error.hpp"
#include "berth/os/read_file.hpp"

namespace berth {
namespace {

/// Room for 64 bytes for each pair of `kMaxGpusPerNode`.
constexpr std::size_t kMaxFileMebibytes = 64;

/// Blanks a terminal's codes for underlining and colour. Pastes often lose or replace the escape
/// character that starts one, so it is known by the rest.
void blank_terminal_codes(std::string& text) {
  for (std::size_t at = text.find('['); at != std::string::npos; at = text.find('[', at + 1)) {
    std::string_view rest = std::string_view(text).substr(at + 1);
    const std::size_t length =
        take_while(rest, [](char c) { return is_digit(c) || c == ';'; }).size();
    if (!rest.starts_with('m')) continue;
    text.replace(at, length + 2, length + 2, ' ');
    if (at > 0 && text[at - 1] == '\x1b') text[at - 1] = ' ';
  }
}

/// An object or a list of lists, or one under some other text, which the message should then name.
bool is_json(std::string_view text) {
  text = trimmed(text);
  return take(text, "{") || (take(text, "[") && trimmed(text).starts_with('[')) ||
         text.find("\"bandwidth\":") != std::string_view::npos;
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

LinkGraph read_topology(const std::string& file_or_name) {
  if (const Machine* machine = find_machine(file_or_name)) return *machine->links();
  if (std::error_code error; !std::filesystem::exists(file_or_name, error) && !error) {
    throw InputError(fmt::format("{}: no such file or built-in machine; {}", file_or_name,
                                 suggest(file_or_name, machine_names())));
  }
  return parse_topology(read_file(file_or_name, kMaxFileMebibytes), file_or_name);
}

LinkGraph parse_topology(std::string_view text, std::string_view name) {
  std::string plain = decode(name, std::string(text));
  if (is_json(plain)) return parse_topology_json(name, plain);
  blank_terminal_codes(plain);
  if (std::optional<LinkGraph> graph = parse_nvidia_smi(name, plain)) return std::move(*graph);
  if (std::optional<LinkGraph> graph = parse_amd_smi(name, plain)) return std::move(*graph);
  refuse({name},
         "there is no matrix of links, or only its header; give the output of nvidia-smi topo -m, "
         "rocm-smi --showtopo "
         "or amd-smi topology, or JSON such as {\"bandwidth\": [[0, 50], [50, 0]]}");
}

}  // namespace berth
