// NVIDIA's CUDA Programming Guide gives the forms, and that an invalid entry ends the list. The
// rest is as PyTorch has it, whose parser is written to match CUDA's.

#include "berth/formats/visible_devices.hpp"

#include <algorithm>
#include <cstdlib>
#include <numeric>
#include <optional>
#include <string>

#include <fmt/format.h>

#include "berth/formats/message.hpp"
#include "berth/formats/text.hpp"
#include "berth/model/input_error.hpp"

namespace berth {
namespace {

/// Whatever follows the digits is ignored.
std::optional<std::size_t> by_number(std::string_view entry, std::span<const std::size_t> order) {
  const std::string text(entry);
  char* end = nullptr;
  const std::size_t number = std::strtoul(text.c_str(), &end, 10);
  if (end == text.c_str() || number >= order.size()) return std::nullopt;
  return order[number];
}

/// Any start of a UUID will do that only one GPU has.
std::optional<std::size_t> by_uuid(std::string_view entry, std::span<const GpuStatus> gpus) {
  const auto matches = [entry](const GpuStatus& gpu) { return gpu.uuid.starts_with(entry); };
  if (!entry.starts_with("GPU-") || std::ranges::count_if(gpus, matches) != 1) return std::nullopt;
  return std::ranges::find_if(gpus, matches) - gpus.begin();
}

/// Why CUDA's numbers may not follow the bus. Empty if they do.
std::string doubt_about_numbers(std::string_view order, std::span<const GpuStatus> gpus) {
  if (const std::string_view gap = gap_in_numbers(gpus); !gap.empty()) {
    return fmt::format(
        "has numbers, which CUDA may have shifted past {}; list UUIDs from nvidia-smi -L", gap);
  }
  const auto like_first = [&](const GpuStatus& gpu) { return gpu.model == gpus.front().model; };
  if (order == "PCI_BUS_ID" || std::ranges::all_of(gpus, like_first)) return "";
  return "has numbers, which CUDA gives to unlike GPUs by its own guess at their speed; set "
         "CUDA_DEVICE_ORDER=PCI_BUS_ID, or list UUIDs from nvidia-smi -L";
}

}  // namespace

std::vector<std::size_t> in_bus_order(std::span<const GpuStatus> gpus) {
  std::vector<std::size_t> order(gpus.size());
  std::iota(order.begin(), order.end(), 0);
  // Addresses are hexadecimal of one width, so they sort as text.
  std::ranges::stable_sort(order, {},
                           [&](std::size_t gpu) { return std::string_view(gpus[gpu].bus_id); });
  return order;
}

std::string_view gap_in_numbers(std::span<const GpuStatus> gpus) {
  if (std::ranges::any_of(gpus, &GpuStatus::lost)) return "a lost GPU";
  return std::ranges::any_of(gpus, &GpuStatus::split) ? "a GPU split by MIG" : "";
}

VisibleDevices visible_devices(std::string_view list, std::string_view order,
                               std::span<const GpuStatus> gpus) {
  const auto refusal = [list](std::string_view problem) {
    return InputError(fmt::format("CUDA_VISIBLE_DEVICES: {} {}", echo(list), problem));
  };
  if (list.starts_with("MIG-")) {
    throw refusal("names a MIG instance, and berth places whole GPUs; run the command directly");
  }
  // The first entry sets the form of all.
  const bool uuids = list.starts_with("GPU-");
  if (uuids && std::ranges::all_of(gpus, &std::string::empty, &GpuStatus::uuid)) {
    throw refusal("has UUIDs, which a topology alone does not know; unset it, or list numbers");
  }
  const std::vector<std::size_t> bus_order = in_bus_order(gpus);
  std::vector<bool> visible(gpus.size());
  std::string remark;
  const auto result = [&] {
    return VisibleDevices{visible,
                          fmt::format("outside CUDA_VISIBLE_DEVICES={}{}", echo(list), remark)};
  };
  for (std::string_view rest = list; !rest.empty();) {
    const std::string_view entry = take_until(rest, ',');
    const std::optional<std::size_t> gpu =
        uuids ? by_uuid(entry, gpus) : by_number(entry, bus_order);
    if (!gpu) {
      remark += fmt::format(", which ends at {}: that is not the {} of one GPU", echo(entry),
                            uuids ? "UUID" : "number");
      break;
    }
    if (visible[*gpu]) {
      remark = fmt::format(", which is void: {} repeats a GPU", echo(entry));
      visible.assign(gpus.size(), false);
      return result();
    }
    if (!uuids && remark.empty() && !plain_integer(trimmed(entry))) {
      remark = fmt::format(", where {} counts only as its first number", echo(entry));
    }
    visible[*gpu] = true;
  }
  const auto shown = std::count(visible.begin(), visible.end(), true);
  if (!uuids && shown > 0 && shown < std::ssize(gpus)) {
    const std::string doubt = doubt_about_numbers(order, gpus);
    if (!doubt.empty()) throw refusal(doubt);
  }
  return result();
}

}  // namespace berth
