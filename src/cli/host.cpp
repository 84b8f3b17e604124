#include "berth/cli/host.hpp"

#include <algorithm>

#include <absl/strings/str_split.h>
#include <fmt/format.h>

#include "berth/cli/nvidia_smi.hpp"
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

void bar(GpuStatus& gpu, const char* reason) {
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
  const std::vector<bool> visible =
      visible_devices(*list, environment_variable(kOrder).value_or(""), gpus);
  for (std::size_t gpu = 0; gpu < gpus.size(); ++gpu) {
    if (!visible[gpu]) bar(gpus[gpu], "outside CUDA_VISIBLE_DEVICES");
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
  look_again();
}

bool GpuHost::is_here() const {
  return flags_.topology.empty() || !flags_.command.empty() || flags_.wait;
}

void GpuHost::look_again() {
  if (surveyed_) {
    Inventory inventory = ask_nvidia_smi(links_, std::chrono::seconds(flags_.smi_timeout));
    links_ = std::move(inventory.links);
    gpus_ = std::move(inventory.gpus);
  } else {
    gpus_.assign(links_->gpus, {});
  }
  if (flags_.by_number && std::ranges::any_of(gpus_, &GpuStatus::lost)) {
    throw InputError(
        "--by-number: CUDA may have shifted its numbers past a lost GPU; leave it out");
  }
  for (const std::string& list : flags_.busy) {
    for (const auto word : absl::StrSplit(list, absl::ByAnyChar(" \t\r\n;"), absl::SkipEmpty())) {
      bar_range({word.data(), word.size()}, gpus_);
    }
  }
  bar_invisible(gpus_);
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
