#pragma once

#include <chrono>
#include <memory>
#include <string>
#include <vector>

#include "berth/cli/place.hpp"
#include "berth/formats/gpu_status.hpp"
#include "berth/model/links.hpp"
#include "berth/topology/gpu_list.hpp"

namespace berth {

/// The machine that `berth place` chooses on: this one, or one that is only described.
class GpuHost {
 public:
  /// `flags` must outlive the host.
  explicit GpuHost(const PlaceFlags& flags);

  /// Whether it is this machine, so that other commands' claims count.
  bool is_here() const;
  /// Whether nvidia-smi tells of it. If not, nothing is known of a GPU but its links.
  bool is_surveyed() const { return surveyed_; }

  const LinkGraph& links() const { return *links_; }
  /// Those named by --busy or outside CUDA_VISIBLE_DEVICES are barred.
  const std::vector<GpuStatus>& gpus() const { return gpus_; }
  /// Bears with nvidia-smi for some minutes if it fails, as it has answered before.
  void look_again();

  /// Sets this process's environment so that CUDA shows just these GPUs, in this order.
  void show_only(GpuSpan chosen) const;

 private:
  bool names_by_number() const { return flags_.by_number || !surveyed_; }
  void look(std::chrono::minutes patience);

  const PlaceFlags& flags_;
  bool surveyed_ = true;
  bool has_noted_failure_ = false;
  std::shared_ptr<const LinkGraph> links_;
  std::vector<GpuStatus> gpus_;
};

}  // namespace berth
