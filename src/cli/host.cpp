#include "berth/cli/host.hpp"

#include <algorithm>
#include <utility>

#include <absl/strings/str_split.h>
#include <fmt/format.h>

#include "berth/cli/command_line.hpp"
#include "berth/cli/nvidia_smi.hpp"
#include "berth/cli/retry.hpp"
#include "berth/formats/message.hpp"
#include "berth/formats/text.hpp"
#include "berth/formats/topology.hpp"
#include "berth/formats/visible_devices.hpp"
#include "berth/model/input_error.hpp"
#include "berth/os/programs.hpp"

namespace berth {
namespace {

constexpr const char* kVisible = "CUDA_VISIBLE_DEVICES";
constexpr const char* kOrder = "CUDA_DEVICE_ORDER";
/// Long enough for a driver to be reloaded or a GPU reset.
constexpr std::chrono::minutes kPatience{5};
constexpr std::chrono::seconds kRetryPause{2};

void bar(GpuStatus& gpu, std::string_view reason) {
  if (gpu.barred.empty()) gpu.barred = reason;
}

/// "3", "GPU3" or "4-7".
void bar_range(std::string_view word, std::vector<GpuStatus>& gpus) {
  const auto number = [](std::string_view text) {
    if (!take(text, "GPU")) take(text, "gpu");
    return plain_integer(text);
  };
  const std::size_t dash = word.find('-');
  const std::optional<double> first = number(word.substr(0, dash));
  const std::optional<double> last =
      dash == std::string_view::npos ? first : number(word.substr(dash + 1));
  if (!first || !last || *first > *last || *last >= static_cast<double>(gpus.size())) {
    throw InputError(fmt::format("--busy: {} is not a GPU or a range of them; use 0 to {}",
                                 echo(word), gpus.size() - 1));
  }
  for (auto gpu = static_cast<std::size_t>(*first); gpu <= static_cast<std::size_t>(*last); ++gpu) {
    bar(gpus[gpu], "named by --busy");
  }
}

void bar_invisible(std::vector<GpuStatus>& gpus) {
  const std::optional<std::string> list = environment_variable(kVisible);
  if (!list) return;
  const auto [shown, reason] =
      visible_devices(*list, environment_variable(kOrder).value_or(""), gpus);
  for (std::size_t gpu = 0; gpu < gpus.size(); ++gpu) {
    if (!shown[gpu]) bar(gpus[gpu], reason);
  }
}

/// AMD's runtime reads numbers in CUDA_VISIBLE_DEVICES too, but these renumber or overrule them.
void refuse_amd_limits() {
  for (const char* name : {"ROCR_VISIBLE_DEVICES", "HIP_VISIBLE_DEVICES", "GPU_DEVICE_ORDINAL"}) {
    if (!environment_variable(name)) continue;
    throw InputError(fmt::format(
        "{} is set, so the command would number GPUs otherwise than the topology does; unset it, "
        "and name the GPUs to leave alone with --busy",
        name));
  }
}

bool is_amd(const LinkGraph& graph) {
  return std::ranges::find(graph.links, Path::kXgmi, &Link::path) != graph.links.end();
}

}  // namespace

GpuHost::GpuHost(const PlaceFlags& flags) : flags_(flags) {
  if (!flags.topology.empty()) {
    links_ = std::make_shared<LinkGraph>(read_topology(flags.topology));
    surveyed_ = is_here() && !is_amd(*links_) && has_nvidia_smi();
  }
  if (!surveyed_ && !flags.command.empty()) refuse_amd_limits();
  look(std::chrono::minutes(0));
}

bool GpuHost::is_here() const {
  return flags_.topology.empty() || !flags_.command.empty() || flags_.wait;
}

void GpuHost::look_again() { look(kPatience); }

void GpuHost::look(std::chrono::minutes patience) {
  if (surveyed_) {
    const auto ask = [this] {
      return ask_nvidia_smi(links_, std::chrono::seconds(flags_.smi_timeout));
    };
    const auto note = [&](const std::runtime_error& error) {
      if (flags_.quiet || std::exchange(has_noted_failure_, true)) return;
      print_note(fmt::format("{}. Still waiting, and trying again for up to {} minutes",
                             error.what(), patience.count()));
    };
    SmiReport inventory = keep_trying(patience, kRetryPause, ask, note);
    links_ = std::move(inventory.links);
    gpus_ = std::move(inventory.gpus);
  } else {
    gpus_.assign(links_->gpus, {});
  }
  if (const std::string_view gap = gap_in_numbers(gpus_); flags_.by_number && !gap.empty()) {
    throw InputError(
        fmt::format("--by-number: CUDA may have shifted its numbers past {}; leave it out", gap));
  }
  for (const std::string& list : flags_.busy) {
    for (const auto word : absl::StrSplit(list, absl::ByAnyChar(" \t\r\n;"), absl::SkipEmpty())) {
      bar_range({word.data(), word.size()}, gpus_);
    }
  }
  // A file may be a saved copy of this machine's links, but a name alone is only an example.
  if (is_here() || !find_machine(flags_.topology)) bar_invisible(gpus_);
}

void GpuHost::show_only(GpuSpan chosen) const {
  const std::vector<std::size_t> order = in_bus_order(gpus_);
  std::vector<std::string> names;
  for (const std::size_t gpu : chosen) {
    names.push_back(names_by_number()
                        ? std::to_string(std::ranges::find(order, gpu) - order.begin())
                        : gpus_[gpu].uuid);
  }
  set_environment_variable(kVisible, fmt::to_string(fmt::join(names, ",")));
  if (names_by_number()) set_environment_variable(kOrder, "PCI_BUS_ID");
}

}  // namespace berth
