#pragma once

#include <chrono>
#include <cstdint>
#include <functional>
#include <memory>
#include <mutex>
#include <string>
#include <thread>

#include "berth/live/stop_signal.hpp"

namespace berth {
struct Snapshot;
}

namespace berth::live {

/// The page of `berth inspect` on a live driver, made only when someone asks. The server's thread
/// asks, the driver's takes a snapshot, and a thread of its own does the rest, so that neither of
/// those waits for it.
class Window {
 public:
  struct View {
    std::string html{};
    std::string json{};
    /// Why there is neither, or empty.
    std::string problem{};
  };
  using Draw = std::function<View(const Snapshot&)>;

  enum class Audience : std::uint8_t { kNobody, kThisMachine, kAnyone };

  /// A view is shown again for this long, or for `kRestPerWork` times as long as it took to make.
  static constexpr std::chrono::seconds kLeastRest{1};
  static constexpr int kRestPerWork = 10;

  Window(Audience audience, Draw draw) : audience_(audience), draw_(std::move(draw)) {}

  Audience audience() const { return audience_; }

  /// For the server. Null if there is no recent view; it is then to look again once `drawn` is set.
  std::shared_ptr<const View> look();
  const Latch& drawn() const { return drawn_; }

  /// For the driver, which calls `show` whenever `wanted` is set.
  const Latch& wanted() const { return wanted_; }
  void show(const std::function<Snapshot()>& take);

 private:
  using Clock = std::chrono::steady_clock;

  void hang(View view, Clock::time_point began);

  const Audience audience_;
  const Draw draw_;
  Latch wanted_;
  Latch drawn_;

  std::mutex guards_view_;
  std::shared_ptr<const View> view_;
  Clock::time_point stale_at_;
  bool is_asked_ = false;
  /// Last, so that it ends before all that it uses.
  std::jthread painter_;
};

}  // namespace berth::live
