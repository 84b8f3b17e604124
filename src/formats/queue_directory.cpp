#include "berth/formats/queue_directory.hpp"

#include <algorithm>
#include <vector>

#include <fmt/format.h>

#include "berth/formats/message.hpp"
#include "berth/formats/spelling.hpp"
#include "berth/formats/text.hpp"

namespace berth {

QueueDirectory::QueueDirectory(Queues queues) : queues_(std::move(queues)), takes_any_name_(false) {
  for (const QueueId id : queues_.ids()) {
    leaves_.emplace(queues_[id].name, id);
    if (const auto parent = queues_[id].parent) leaves_.erase(queues_[*parent].name);
  }
}

QueueId QueueDirectory::find(std::string_view name) {
  const std::string_view meant = name.empty() ? kDefaultQueue : name;
  if (const auto known = leaves_.find(to_absl(meant)); known != leaves_.end()) return known->second;
  if (!takes_any_name_) refuse_unlisted(name);
  if (queues_.size() == kMaxQueues) {
    throw BadValue(fmt::format("makes over {} queues; check that the column names teams, not jobs",
                               kMaxQueues));
  }
  return leaves_[to_absl(meant)] = queues_.add({std::string(meant)});
}

void QueueDirectory::refuse_unlisted(std::string_view name) const {
  if (name.empty()) throw BadValue("has no value, and default has queues under it; name one");
  if (std::ranges::count(queues_, name, &Queue::name) > 0) {
    throw BadValue("has queues under it; name one of those");
  }
  std::vector<std::string_view> names;
  for (const Queue& queue : queues_) {
    if (leaves_.contains(queue.name)) names.push_back(queue.name);
  }
  const auto meant = near_miss(name, names);
  throw BadValue("is not in the queue file; " +
                 (meant ? fmt::format("did you mean {}?", *meant) : "add it there"));
}

}  // namespace berth
