#include "berth/report/progress.hpp"

#include <algorithm>
#include <cmath>
#include <cstdio>
#include <string>

#include <fmt/format.h>

#include "berth/os/terminal.hpp"

namespace berth {
namespace {

constexpr std::chrono::milliseconds kPatience{500};
constexpr std::chrono::milliseconds kFrame{100};
constexpr int kWidth = 30;

}  // namespace

ProgressBar::ProgressBar() : enabled_(stderr_is_terminal()), next_drawing_(began_ + kPatience) {}

ProgressBar::~ProgressBar() {
  if (drawn_) std::fputs("\r\033[K", stderr);
}

void ProgressBar::advance(double part) {
  if (!enabled_) return;
  const std::scoped_lock lock(mutex_);
  done_ = std::min(done_ + part, 1.0);
  const Clock::time_point now = Clock::now();
  if (now < next_drawing_) return;
  next_drawing_ = now + kFrame;
  drawn_ = true;
  const double left = std::chrono::duration<double>(now - began_).count() * (1 - done_) / done_;
  fmt::print(stderr, "\r[{:<{}}] {:3.0f}%  {} s left\033[K",
             std::string(static_cast<std::size_t>(done_ * kWidth), '#'), kWidth, 100 * done_,
             std::ceil(left));
}

}  // namespace berth
