#pragma once

// How the `berth place` commands on one machine take turns. Each posts a claim on a shared board,
// and reads the others' and posts its own under one lock, so no two are granted the same GPU.

#include <chrono>
#include <cstdint>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "berth/formats/claim.hpp"
#include "berth/formats/gpu_status.hpp"
#include "berth/os/board.hpp"
#include "berth/topology/chooser.hpp"

namespace berth {

/// Those that are neither barred nor busy.
GpuList free_gpus(const std::vector<GpuStatus>& gpus);

struct Wish {
  int count = 1;
  Objective objective = Objective::kRing;
  /// To hold the GPUs until this process ends.
  bool claim = false;
  /// To keep a place in line if too few are free.
  bool wait = false;
};

class Turn {
 public:
  /// `chooser` must outlive the turn.
  Turn(Chooser& chooser, const Wish& wish);

  /// Marks as busy the GPUs that other commands hold or have first call on, and chooses among the
  /// rest if there are enough.
  std::optional<Choice> try_for(std::vector<GpuStatus>& gpus);
  /// Until it is worth trying again.
  void sleep() const;
  /// Sets this process's environment so that a `berth place` under it may share out its claim.
  void hand_down() const;

 private:
  using Clock = std::chrono::steady_clock;

  struct Other {
    Notice notice{};
    GpuClaim claim{};
  };

  std::vector<Other> read_others(const Board& board);
  void watch(const Notice& notice);
  void mark_claimed(std::span<const Other> others, std::vector<GpuStatus>& gpus);
  void mark_kept(std::span<const Other> others, std::vector<GpuStatus>& gpus);
  void give_way(const Other& waiter, GpuSpan wanted, std::vector<GpuStatus>& gpus);
  GpuList worth_waiting_for(const std::vector<GpuStatus>& gpus) const;
  void post(const Board& board, bool granted, GpuSpan which, const std::vector<GpuStatus>& gpus);
  std::optional<Choice> try_on(const Board& board, std::vector<GpuStatus>& gpus);

  Chooser& chooser_;
  Wish wish_;
  /// The claims of the commands that this one runs under, the outermost first.
  std::vector<std::string> enclosing_;
  /// The innermost of them that still stands.
  std::string within_;
  /// Zero until the board is first read.
  std::uint64_t ticket_ = 0;
  std::unique_ptr<Posting> posting_;
  /// By GPU: until when its use counts as that of a berth command, which can be expected to end.
  std::vector<Clock::time_point> ours_until_;
  /// The processes whose end may make room.
  std::vector<Process> watched_;
  std::size_t ahead_ = 0;
};

}  // namespace berth
