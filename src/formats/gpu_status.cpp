#include "berth/formats/gpu_status.hpp"

#include <algorithm>
#include <array>
#include <optional>
#include <stdexcept>

#include <absl/strings/ascii.h>
#include <fmt/format.h>

#include "berth/formats/message.hpp"
#include "berth/formats/text.hpp"
#include "berth/model/cluster.hpp"

namespace berth {
namespace {

// These five are judgements, not NVIDIA's figures. Memory is in MiB.

/// More than an idle display server and the driver keep on a GPU.
constexpr double kIdleMemory = 1024;
/// Of its memory, what a desktop may use of a GPU that drives a display.
constexpr double kDesktopShare = 0.25;
/// Browsers and remote desktops open compute contexts too, but small ones.
constexpr double kDesktopProcessMemory = 512;
/// A GPU so active is at work, unless it holds no more memory than this: it also reads as active
/// while the driver scrubs its memory.
constexpr double kWorkingPercent = 20;
constexpr double kNoContextMemory = 64;

/// Only the last cell, a name, may hold commas.
template <std::size_t Count>
std::array<std::string_view, Count> cells_of(std::string_view row) {
  if (static_cast<std::size_t>(std::ranges::count(row, ',')) < Count - 1) {
    throw std::runtime_error(fmt::format(
        "nvidia-smi gave the row {}, where {} fields were asked for", echo(row), Count));
  }
  std::array<std::string_view, Count> cells;
  for (std::string_view& cell : cells) {
    cell = trimmed(&cell == &cells.back() ? row : take_until(row, ','));
  }
  return cells;
}

bool is_uuid(std::string_view text) {
  return take(text, "GPU-") && !text.empty() &&
         std::ranges::all_of(text, [](char c) { return c == '-' || absl::ascii_isalnum(c); });
}

/// nvidia-smi puts such an error in place of a value. "[N/A]" and the like are no fault.
bool is_fault(std::string_view cell) {
  return cell == "[GPU is lost]" || cell == "[GPU requires reset]" || cell == "[Unknown Error]";
}

struct GpuRow {
  GpuStatus status = lost_gpu();
  bool display = false;
  double used = 0;
  double total = 0;
  double percent = 0;
};

/// In a container, nvidia-smi may list no processes, so memory and activity must tell.
std::string unseen_use(const GpuRow& row) {
  if (row.used > std::max(kIdleMemory, row.display ? kDesktopShare * row.total : 0)) {
    return fmt::format("{:.0f} MiB in use", row.used);
  }
  if (!row.display && row.used > kNoContextMemory && row.percent >= kWorkingPercent) {
    return fmt::format("{:.0f}% active", row.percent);
  }
  return "";
}

void read_gpu(std::string_view line, std::vector<GpuRow>& rows) {
  auto cells = cells_of<11>(line);
  auto& [index, uuid, bus_id, used, total, percent, mode, mig, display, power, model] = cells;
  const std::optional<double> number = plain_integer(index);
  if (!number || *number >= kMaxGpusPerNode || *number < static_cast<double>(rows.size())) {
    throw std::runtime_error(fmt::format("nvidia-smi gave the index {} out of turn", echo(index)));
  }
  rows.resize(static_cast<std::size_t>(*number) + 1);
  // A GPU that works may still fail to give this one figure.
  if (percent == "[Unknown Error]") percent = "[N/A]";
  if (std::ranges::any_of(cells, is_fault)) return;

  GpuRow& row = rows.back();
  row.display = display == "Enabled";
  row.status = {is_uuid(uuid) ? std::string(uuid) : "", std::string(bus_id), std::string(model)};
  if (row.status.uuid.empty()) row.status.barred = "nvidia-smi gives no UUID";
  if (mode == "Prohibited") row.status.barred = "compute is prohibited";
  row.status.split = mig == "Enabled";
  if (row.status.split) row.status.barred = "split by MIG";
  const auto amount = [](std::string_view cell) { return plain_integer(cell).value_or(0); };
  row.used = amount(used);
  row.total = amount(total);
  row.percent = amount(percent);
}

void read_process(std::string_view line, std::span<const int> excused, std::vector<GpuRow>& rows) {
  const auto [uuid, pid, memory, path] = cells_of<4>(line);
  // The MPS server stays on its GPUs while it has no clients.
  if (path.ends_with("nvidia-cuda-mps-server")) return;
  // Where no process's memory is given, as under WSL, the GPU's own total decides for a desktop.
  const bool small = plain_integer(memory).value_or(0) < kDesktopProcessMemory;
  const std::optional<double> id = plain_integer(pid);
  const bool is_excused = std::ranges::any_of(excused, [&](int each) { return id == each; });
  for (GpuRow& row : rows) {
    if (row.status.uuid != uuid) continue;
    if (is_excused) {
      // Any of the activity may be its own, and so may any memory if it has no figure.
      row.used -= plain_integer(memory).value_or(row.used);
      row.percent = 0;
    } else if (!row.display || !small) {
      row.status.busy = id ? fmt::format("used by process {}", pid) : "in use";
    }
  }
}

}  // namespace

bool mentions_lost_gpu(std::string_view output) {
  return output.find("Unable to determine the device handle") != std::string_view::npos ||
         output.find("GPU is lost") != std::string_view::npos;
}

GpuStatus lost_gpu() { return {.lost = true, .barred = "lost, or in need of a reset"}; }

std::vector<GpuStatus> parse_gpu_status(std::string_view gpus, std::string_view processes,
                                        std::span<const int> excused) {
  std::vector<GpuRow> rows;
  while (!gpus.empty()) {
    const std::string_view line = trimmed(take_line(gpus));
    if (!line.empty() && is_digit(line.front())) read_gpu(line, rows);
  }
  while (!processes.empty()) {
    const std::string_view line = trimmed(take_line(processes));
    if (line.starts_with("GPU-")) read_process(line, excused, rows);
  }
  std::vector<GpuStatus> statuses;
  statuses.reserve(rows.size());
  for (GpuRow& row : rows) {
    if (row.status.busy.empty()) row.status.busy = unseen_use(row);
    statuses.push_back(std::move(row.status));
  }
  return statuses;
}

}  // namespace berth
