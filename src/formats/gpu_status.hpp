#pragma once

// What nvidia-smi's queries say of this machine's GPUs, and what that means for a new command.
// docs/place.md gives the rules.

#include <span>
#include <string>
#include <string_view>
#include <vector>

namespace berth {

/// `pstate` is there only for its faults: a GPU that needs a reset says so in that field, while the
/// others may just read "[N/A]".
inline constexpr const char* kGpuQuery =
    "--query-gpu=index,uuid,pci.bus_id,memory.used,memory.total,utilization.gpu,compute_mode,"
    "mig.mode.current,display_active,pstate,name";
inline constexpr const char* kProcessQuery =
    "--query-compute-apps=gpu_uuid,pid,used_gpu_memory,process_name";
inline constexpr const char* kQueryFormat = "--format=csv,noheader,nounits";

struct GpuStatus {
  /// "GPU-" and hexadecimal digits. These three are empty where they are not known.
  std::string uuid{};
  std::string bus_id{};
  std::string model{};
  /// The driver cannot reach it, or it needs a reset.
  bool lost = false;
  /// MIG is on.
  bool split = false;
  /// Why no wait would make it usable; empty if nothing bars it.
  std::string barred{};
  /// Why it is in use now; empty if it is not.
  std::string busy{};
};

/// Whether nvidia-smi says that it cannot reach some GPU. It may still list the others.
bool mentions_lost_gpu(std::string_view output);

/// By nvidia-smi's index, from its answers to the two queries. Lines that are not rows, such as
/// warnings, are passed over. Throws `std::runtime_error` for a row that it cannot read.
/// The processes with the ids in `excused` make no GPU busy, nor does their memory.
std::vector<GpuStatus> parse_gpu_status(std::string_view gpus, std::string_view processes,
                                        std::span<const int> excused = {});

/// Stands for a GPU that nvidia-smi leaves out.
GpuStatus lost_gpu();

}  // namespace berth
