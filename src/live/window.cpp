#include "berth/live/window.hpp"

#include <algorithm>
#include <utility>

#include "berth/model/snapshot.hpp"

namespace berth::live {

std::shared_ptr<const Window::View> Window::look() {
  const std::scoped_lock lock(guards_view_);
  if (view_ && Clock::now() < stale_at_) return view_;
  if (!std::exchange(is_asked_, true)) wanted_.set();
  return nullptr;
}

/// Whatever goes wrong with a page must not end the driver.
void Window::show(const std::function<Snapshot()>& take) {
  wanted_.clear();
  const Clock::time_point began = Clock::now();
  try {
    painter_ = std::jthread([this, began, snapshot = take()] {
      try {
        hang(draw_(snapshot), began);
      } catch (const std::exception& error) {
        hang({.problem = error.what()}, began);
      }
    });
  } catch (const std::exception& error) {
    hang({.problem = error.what()}, began);
  }
}

void Window::hang(View view, Clock::time_point began) {
  const std::scoped_lock lock(guards_view_);
  const Clock::time_point now = Clock::now();
  view_ = std::make_shared<const View>(std::move(view));
  stale_at_ = now + std::max<Clock::duration>(kLeastRest, kRestPerWork * (now - began));
  is_asked_ = false;
  drawn_.set();
}

}  // namespace berth::live
