#include "berth/formats/recording/job_log.hpp"

#include <algorithm>
#include <utility>

#include "berth/formats/spelling.hpp"
#include "berth/os/output_file.hpp"

namespace berth {
namespace {

/// While any job is open, the file says at least this often that the recorder still watches.
constexpr Time kRecordingPulse = std::chrono::minutes(1);
/// A file this small is not worth tidying.
constexpr std::size_t kLeastUntidyBytes = std::size_t{256} << 10;
/// As many as a cluster may have.
constexpr std::size_t kMostRecordedResources = 32;

}  // namespace

JobLog::JobLog(std::filesystem::path file, Time began, std::vector<std::string> resources)
    : file_(std::move(file)), began_(began), resources_(std::move(resources)), last_seen_(began) {
  if (!std::filesystem::exists(file_)) return;
  scan_job_rows(file_, [&](Revision revision) {
    last_seen_ = std::max(last_seen_, revision.as_of);
    if (revision.job.is_open()) {
      Revision& latest = open_[revision.job.name];
      latest = std::move(revision);
    } else {
      open_.erase(revision.job.name);
    }
  });
}

void JobLog::for_each_closed(absl::FunctionRef<void(const Revision&)> visit) const {
  if (!std::filesystem::exists(file_)) return;
  scan_job_rows(file_, [&](const Revision& revision) {
    const RecordedJob& job = revision.job;
    if (!job.is_open() && job.state != RecordedJob::State::kOutside) visit(revision);
  });
}

void JobLog::note_resources(const RecordedJob& job) {
  for (const RecordedRole& role : job.roles) {
    for (const auto& [name, amount] : role.worker.named) {
      // Headings that differ only in punctuation are one to the reader.
      const auto key = [](const std::string& resource) { return squashed(resource); };
      if (resources_.size() == kMostRecordedResources ||
          std::ranges::count(resources_, key(name), key) > 0) {
        continue;
      }
      resources_.push_back(name);
      tail_.reset();
    }
  }
}

void JobLog::put(RecordedJob job) {
  const auto known = open_.find(job.name);
  if (known != open_.end() && known->second.job == job) return;
  note_resources(job);
  Revision& next = unwritten_[job.name];
  next = {std::move(job), known == open_.end() ? 1 : known->second.number + 1};
  if (next.job.is_open()) {
    open_[next.job.name] = next;
  } else if (known != open_.end()) {
    open_.erase(known);
  }
}

std::optional<Time> JobLog::due() const {
  if (!tail_ || !unwritten_.empty()) return Time{};
  return open_.empty() ? std::nullopt : std::optional(last_seen_ + kRecordingPulse);
}

void JobLog::write(Time now) {
  if (due().value_or(Time::max()) > now) return;
  if (!tail_ || appended_bytes_ > std::max(rewritten_bytes_, kLeastUntidyBytes)) {
    rewrite(now);
    return;
  }
  if (unwritten_.empty()) {
    Revision& any = open_.begin()->second;
    ++any.number;
    unwritten_[any.job.name] = any;
  }
  last_seen_ = std::max(last_seen_, now);
  std::string rows;
  for (auto& [name, revision] : unwritten_) {
    revision.as_of = last_seen_;
    rows += job_rows(revision, began_, resources_);
  }
  tail_->append(rows);
  unwritten_.clear();
  appended_bytes_ += rows.size();
}

void JobLog::rewrite(Time now) {
  last_seen_ = std::max(last_seen_, now);
  OutputFile tidy(file_);
  rewritten_bytes_ = appended_bytes_ = 0;
  const auto add = [&](const Revision& revision) {
    const std::string rows = job_rows(revision, began_, resources_);
    tidy.write(rows);
    rewritten_bytes_ += rows.size();
  };
  tidy.write(job_header(resources_));
  for_each_closed(add);
  for (auto& [name, revision] : unwritten_) {
    revision.as_of = last_seen_;
    if (!revision.job.is_open() && revision.job.state != RecordedJob::State::kOutside)
      add(revision);
  }
  for (auto& [name, revision] : open_) {
    revision.as_of = last_seen_;
    add(revision);
  }
  tidy.sync();
  tidy.commit();
  unwritten_.clear();
  tail_.emplace(file_);
}

}  // namespace berth
