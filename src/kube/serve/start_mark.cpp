#include "berth/kube/serve/start_mark.hpp"

#include <algorithm>
#include <set>

namespace berth::kube {
namespace {

constexpr std::string_view kMarkVersion = "1:";
/// The first group of a UUID.
constexpr std::size_t kUidBeginning = 8;
/// The ring breaks only where so many pods in a row are deleted as well.
constexpr std::size_t kMostNamed = 16;

}  // namespace

std::string start_mark(std::span<const std::string> uids, std::size_t index) {
  std::string mark(kMarkVersion);
  for (std::size_t step = 1; step <= std::min(uids.size() - 1, kMostNamed); ++step) {
    if (step > 1) mark += ',';
    mark.append(uids[(index + step) % uids.size()], 0, kUidBeginning);
  }
  return mark;
}

bool shows_unfinished_start(const Unit& unit) {
  std::set<std::string_view> waiting;
  for (const Tracked* tracked : unit.pods) {
    if (!tracked->wants_node()) continue;
    waiting.insert(std::string_view(tracked->pod.meta.uid).substr(0, kUidBeginning));
  }
  bool is_unfinished = false;
  for (const Tracked* tracked : unit.pods) {
    if (!tracked->stays()) continue;
    if (tracked->pod.gang_started == true) return false;
    is_unfinished |= tracked->pod.gang_started == false;
    const std::string_view mark = tracked->pod.annotations->value(kStartMark);
    if (!mark.starts_with(kMarkVersion)) continue;
    for (std::size_t at = kMarkVersion.size(); at < mark.size(); at += kUidBeginning + 1) {
      is_unfinished |= waiting.contains(mark.substr(at, kUidBeginning));
    }
  }
  return is_unfinished;
}

}  // namespace berth::kube
