#include "berth/cli/nvidia_smi.hpp"

#include <algorithm>
#include <stdexcept>

#include <absl/strings/ascii.h>
#include <fmt/format.h>

#include "berth/cli/nesting.hpp"
#include "berth/formats/text.hpp"
#include "berth/formats/topology.hpp"
#include "berth/model/input_error.hpp"
#include "berth/model/text.hpp"
#include "berth/os/programs.hpp"

namespace berth {
namespace {

constexpr const char* kProgram = "nvidia-smi";
constexpr const char* kName = "this machine";
/// In nvidia-smi's manual, "infoROM is corrupted". It is a warning beside a whole answer.
constexpr int kInfoRomStatus = 14;
constexpr std::size_t kLongestQuote = 200;

bool succeeded(const Output& output) {
  return output.status == 0 || output.status == kInfoRomStatus;
}

/// The first line, fit to print.
std::string gist(const Output& output) {
  std::string_view text = trimmed(output.text);
  std::string line(take_line(text).substr(0, kLongestQuote));
  std::ranges::replace_if(line, [](char c) { return !absl::ascii_isprint(c); }, '?');
  return line.empty() ? "it printed nothing" : '"' + line + '"';
}

[[noreturn]] void fail(const Output& output, std::string_view what, std::string_view remedy) {
  throw std::runtime_error(fmt::format("nvidia-smi gave no {} (exit status {}): {}; {}", what,
                                       output.status.value_or(0), gist(output), remedy));
}

std::vector<Output> run(const std::vector<Words>& calls, std::chrono::seconds limit) {
  std::vector<Output> outputs;
  try {
    outputs = run_together(calls, limit);
  } catch (const CannotRun& error) {
    // Not as it is, since that would pass for a fault in the user's command.
    throw std::runtime_error(fmt::format(
        "{}; put it on PATH, or describe the machine with --topology FILE|NAME", error.what()));
  }
  if (!std::ranges::all_of(outputs, [](const Output& out) { return out.status.has_value(); })) {
    throw std::runtime_error(
        fmt::format("nvidia-smi did not finish within {} s; check the driver, or raise "
                    "--smi-timeout if the machine is just slow",
                    limit.count()));
  }
  return outputs;
}

std::shared_ptr<const LinkGraph> links_from(const Output& output, std::size_t gpus) {
  // One GPU has no links, and not every driver can print the table.
  if (gpus == 1 && !succeeded(output)) {
    return std::make_shared<LinkGraph>(
        LinkGraph{.name = kName, .gpus = 1, .links = {Link{}}, .numa_nodes = {std::nullopt}});
  }
  constexpr std::string_view kRemedy = "give the links with --topology FILE|NAME";
  if (!succeeded(output)) fail(output, "table of links", kRemedy);
  try {
    LinkGraph links = parse_topology(output.text, "nvidia-smi topo -m");
    links.name = kName;
    return std::make_shared<LinkGraph>(std::move(links));
  } catch (const InputError& error) {
    throw std::runtime_error(fmt::format("{}; or {}", error.what(), kRemedy));
  }
}

}  // namespace

bool has_nvidia_smi() { return !check_program(kProgram); }

SmiReport ask_nvidia_smi(std::shared_ptr<const LinkGraph> links, std::chrono::seconds limit) {
  std::vector<Words> calls{{kProgram, kGpuQuery, kQueryFormat},
                           {kProgram, kProcessQuery, kQueryFormat}};
  if (!links) calls.push_back({kProgram, "topo", "-m"});
  const std::vector<Output> outputs = run(calls, limit);
  const Output& listed = outputs[0];
  const Output& processes = outputs[1];

  constexpr std::string_view kRemedy = "check the driver";
  const bool any_lost = mentions_lost_gpu(listed.text);
  if (!succeeded(listed) && !any_lost) fail(listed, "list of GPUs", kRemedy);
  std::vector<GpuStatus> gpus =
      parse_gpu_status(listed.text, processes.text, enclosing_processes());
  if (gpus.empty()) fail(listed, "list of GPUs", kRemedy);
  if (!succeeded(processes) && !mentions_lost_gpu(processes.text)) {
    fail(processes, "list of processes", kRemedy);
  }

  if (!links) links = links_from(outputs[2], gpus.size());
  const auto count = static_cast<std::size_t>(links->gpus);
  if (any_lost && gpus.size() < count) gpus.resize(count, lost_gpu());
  if (gpus.size() != count) {
    throw InputError(fmt::format(
        "{}: has links for {}, but nvidia-smi lists {}; give this machine's own with --topology",
        links->name, counted(links->gpus, "GPU"), gpus.size()));
  }
  return {std::move(links), std::move(gpus)};
}

}  // namespace berth
