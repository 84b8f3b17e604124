#include "berth/kube/serve/devices/claim_writer.hpp"

#include <algorithm>
#include <utility>

#include <fmt/format.h>

#include "berth/kube/objects/claim_patches.hpp"
#include "berth/kube/objects/claim_protobuf.hpp"
#include "berth/kube/serve/wall_clock.hpp"
#include "berth/model/input_error.hpp"

namespace berth::kube {
namespace {

constexpr Time kClaimPoll = std::chrono::milliseconds(200);

/// Less than the rest of a pod whose start has failed, so that its claims are undone before its
/// next.
constexpr Time kPauseAfterRefusedClaim = std::chrono::milliseconds(500);

bool has_finalizer(const ResourceClaim& claim) {
  return std::ranges::count(claim.finalizers, kClaimFinalizer) > 0;
}

/// Its users as they should be.
std::vector<ClaimUser> rightful_users(const TrackedClaim& claim, const ResourceClaim& seen) {
  std::vector<ClaimUser> users = seen.consumers;
  for (const Tracked* tracked : claim.users) {
    const Meta& pod = tracked->pod.meta;
    if (tracked->waits() && !tracked->is_starting) {
      std::erase_if(users, [&](const ClaimUser& user) { return user.uid == pod.uid; });
    } else if (tracked->awaits_claims && tracked->is_live() && !claim.is_reserved_for(pod.uid)) {
      users.push_back({.name = pod.name, .uid = pod.uid});
    }
  }
  return users;
}

}  // namespace

ClaimWriter::ClaimWriter(Outlet& outlet, Tracker& tracker, const Settings& settings,
                         Callbacks callbacks)
    : outlet_(outlet),
      tracker_(tracker),
      settings_(settings),
      callbacks_(std::move(callbacks)),
      timer_(outlet.client().loop(), [this] {
        for (const std::string& key : std::exchange(resting_, {})) reconcile(key);
        callbacks_.changed();
      }) {}

bool ClaimWriter::is_written(const TrackedClaim& claim, const Tracked& user) {
  const TrackedClaim::Writing& writing = claim.writing;
  // A write that is in doubt may be one that takes the pod's place away.
  return claim.is_reserved_for(user.pod.meta.uid) && !writing.is_under_way &&
         !writing.doubtful_until && !writing.overtaken_until && !claim.assumed;
}

std::optional<ClaimWriter::Write> ClaimWriter::next_write(const TrackedClaim& claim) const {
  if (!claim.seen) return std::nullopt;
  const ResourceClaim& seen = *claim.seen;
  const std::string& version = seen.meta.version;
  const auto write = [&](std::string_view part, std::string patch) {
    return Request{.lane = Lane::kBind,
                   .method = Method::kMergePatch,
                   .path = fmt::format("/apis/resource.k8s.io/v1/namespaces/{}/resourceclaims/{}{}",
                                       seen.meta.ns, seen.meta.name, part),
                   .body = std::move(patch),
                   .timeout = settings_.bind_timeout};
  };
  const std::vector<ClaimUser> users = rightful_users(claim, seen);
  if (users == seen.consumers || claim.allocation() == nullptr) return std::nullopt;
  if (users.empty()) return Write{write("/status", deallocation_patch(version))};
  if (!has_finalizer(seen) && !seen.meta.terminating) {
    return Write{write("", finalizer_patch(version, seen.finalizers)),
                 [version](std::string_view read) { return with_finalizer(read, version); }};
  }
  if (!seen.allocation)
    return Write{write("/status", reservation_patch(version, users, claim.allocation()))};
  return Write{
      write("/status", reservation_patch(version, users, nullptr)),
      [version, users](std::string_view read) { return with_users(read, version, users); }};
}

void ClaimWriter::reconcile(const std::string& key) {
  TrackedClaim* const claim = tracker_.claims().find(key);
  if (!claim || !claim->seen || claim->writing.is_under_way || is_paused_) return;
  if (!callbacks_.is_current()) {
    look_again(*claim);
    return;
  }
  TrackedClaim::Writing& writing = claim->writing;
  const Time now = wall_time();
  if (writing.version != claim->seen->meta.version) writing = {claim->seen->meta.version};
  for (std::optional<Time>* until : {&writing.overtaken_until, &writing.doubtful_until}) {
    if (until->value_or(Time::max()) <= now) until->reset();
  }
  if (std::ranges::none_of(claim->users, &Tracked::awaits_claims)) writing.fault.clear();

  const std::optional<Write> write = next_write(*claim);
  const bool must_wait = writing.overtaken_until || (write && now < writing.rests_until);
  if (must_wait || writing.doubtful_until) look_again(*claim);
  if (must_wait) return;
  if (write) {
    writing.is_under_way = true;
    ++under_way_;
    send(*claim, *write);
  } else if (!writing.doubtful_until) {
    tracker_.drop_unused_plan(*claim);
  }
}

void ClaimWriter::send(TrackedClaim& claim, const Write& write) {
  outlet_.client().send(write.request, [this, &claim, write](const Reply& reply) {
    reply.status == http::kInvalid&& write.edit ? resend_in_protobuf(claim, write, reply)
                                                : finish_write(claim, reply);
  });
}

void ClaimWriter::resend_in_protobuf(TrackedClaim& claim, const Write& write,
                                     const Reply& refusal) {
  const auto answered = [this, &claim, write, refusal](const Reply& reply) {
    std::optional<std::string> body = reply.is_done() ? write.edit(reply.body) : std::nullopt;
    if (!body) {
      finish_write(claim, reply.is_done() ? refusal : reply);
      return;
    }
    Request request = write.request;
    request.method = Method::kPut;
    request.body = *std::move(body);
    request.is_protobuf = true;
    send(claim, {std::move(request)});
  };
  outlet_.client().send({.path = write.request.path, .is_protobuf = true}, answered);
}

void ClaimWriter::finish_write(TrackedClaim& claim, const Reply& reply) {
  --under_way_;
  take_answer(claim, reply);
  tracker_.claims().touch(claim);
  // A refusal is left for the binder to see first.
  if (reply.is_done()) reconcile(claim.key);
  callbacks_.changed();
}

void ClaimWriter::take_answer(TrackedClaim& claim, const Reply& reply) {
  TrackedClaim::Writing& writing = claim.writing;
  writing.is_under_way = false;
  if (reply.is_done() || is_overtaken(reply)) {
    writing.overtaken_until = doubtful_until(settings_);
  } else if (reply.outcome == Outcome::kUnknown) {
    outlet_.troubled(reply);
    writing.rests_until = wall_time() + kClaimPoll;
    writing.doubtful_until = doubtful_until(settings_);
  } else {
    outlet_.troubled(reply);
    writing.rests_until = wall_time() + kPauseAfterRefusedClaim;
    writing.fault = reply.problem;
  }
  // The watch may have been quicker than the answer.
  if (!reply.is_done() || !claim.seen || claim.seen->meta.version != writing.version) return;
  try {
    auto written = reader_.read<ResourceClaim>(reply.body);
    // Another reader's equal spec would be another need to the engine.
    written.spec = claim.seen->spec;
    tracker_.put_written(std::move(written));
  } catch (const InputError& error) {
    outlet_.troubled({.problem = error.what()});
  }
}

void ClaimWriter::look_again(const TrackedClaim& claim) {
  if (resting_.empty()) timer_.set_in(kClaimPoll);
  resting_.insert(claim.key);
}

}  // namespace berth::kube
