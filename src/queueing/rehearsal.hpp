#pragma once

#include <algorithm>
#include <vector>

#include "berth/queueing/books.hpp"

namespace berth {

/// Acts out some running jobs' leaving. When it ends they are all back in place, since a job holds
/// its room until it is seen to stop; the promises made meanwhile are revoked unless committed.
class Rehearsal {
 public:
  explicit Rehearsal(Books& books) : books_(books) {}
  Rehearsal(const Rehearsal&) = delete;
  Rehearsal& operator=(const Rehearsal&) = delete;
  ~Rehearsal() {
    for (const JobId job : promised_) books_.placer.revoke(job);
    for (const JobId job : lifted_) set_lifted(job, false);
  }

  void lift(JobId job) { set_lifted(lifted_.emplace_back(job), true); }
  void put_back(JobId job) {
    lifted_.erase(std::ranges::find(lifted_, job));
    set_lifted(job, false);
  }
  const std::vector<JobId>& lifted() const { return lifted_; }
  bool is_lifted(JobId job) const { return std::ranges::count(lifted_, job) > 0; }

  bool promise(JobId job, DemandId demand, Site open) {
    if (!books_.placer.promise(job, demand, open)) return false;
    promised_.push_back(job);
    return true;
  }

  /// A later promise or leaving can break the rules of an earlier promise.
  bool promises_hold() const {
    return std::ranges::all_of(promised_,
                               [&](JobId job) { return books_.placer.promise_holds(job); });
  }

  /// Returns the jobs that must leave for the promises to come true.
  std::vector<JobId> commit() {
    promised_.clear();
    return lifted_;
  }

 private:
  void set_lifted(JobId job, bool lifted) {
    books_.placer.lift(job, lifted);
    const Quota size = books_.size(job);
    books_.accounts.charge(books_.jobs[job].queue, lifted ? Quota{} - size : size);
  }

  Books& books_;
  std::vector<JobId> lifted_;
  std::vector<JobId> promised_;
};

}  // namespace berth
