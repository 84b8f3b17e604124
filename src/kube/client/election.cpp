#include "berth/kube/client/election.hpp"

#include <stdexcept>

#include <absl/time/clock.h>
#include <fmt/format.h>
#include <nlohmann/json.hpp>

#include "berth/kube/client/backoff.hpp"
#include "berth/kube/client/url.hpp"

namespace berth::kube {
namespace {

using namespace std::chrono_literals;

constexpr auto kDrainingPause = 10ms;

/// The server takes exactly six decimals.
std::string micro_time() {
  return absl::FormatTime("%Y-%m-%dT%H:%M:%E6SZ", absl::Now(), absl::UTCTimeZone());
}

}  // namespace

/// As last seen.
struct Election::Lease {
  /// Whole, so that an update keeps others' labels and carries the resourceVersion. Null if there
  /// is none.
  nlohmann::json object;
  std::string holder;
  std::chrono::seconds duration{};
  std::int64_t transitions = 0;
  Clock::Time changed;
  /// It came from our own write, and nothing has failed since.
  bool is_fresh = false;

  nlohmann::json spec() const {
    return object.is_null() ? nlohmann::json() : object.value("spec", nlohmann::json::object());
  }
};

Election::Election(Client& client, LeaseSettings settings, Callbacks callbacks)
    : client_(client),
      settings_(std::move(settings)),
      callbacks_(std::move(callbacks)),
      step_(client.loop(), [this] { step(); }),
      deadline_(client.loop(), [this] { stage_ == Stage::kCompeting ? step_down() : finish(); }),
      lease_(std::make_unique<Lease>()) {
  if (settings_.identity.empty() || settings_.retry <= 0ms || settings_.trust <= settings_.retry ||
      settings_.duration <= settings_.trust) {
    throw std::invalid_argument("a lease needs an identity, and 0 < retry < trust < duration");
  }
  client_.fence([this] { return term(); });
  step_.set_now();
}

Election::~Election() {
  client_.cancel(ticket_);
  client_.fence([] { return 0; });
}

std::uint64_t Election::term() const {
  return leading_ && Clock::now() < trusted_until_ ? terms_ : 0;
}

std::string Election::holder() const { return lease_->holder; }

void Election::send(Method method, std::string body, Client::Callback answered) {
  std::string path = fmt::format("/apis/coordination.k8s.io/v1/namespaces/{}/leases",
                                 url_escaped(settings_.space));
  if (method != Method::kPost) path += "/" + url_escaped(settings_.name);
  // Half, so that one dead connection does not cost the lease.
  ticket_ = client_.send({.lane = Lane::kLease,
                          .method = method,
                          .path = std::move(path),
                          .body = std::move(body),
                          .timeout = settings_.trust / 2,
                          .persist = false},
                         std::move(answered));
}

void Election::step() {
  if (stage_ == Stage::kResigning) step_down();
  if (stage_ == Stage::kResigning &&
      client_.unanswered(Lane::kBind) + client_.unanswered(Lane::kStatus) > 0) {
    step_.set_in(kDrainingPause);
  } else if (std::exchange(lease_->is_fresh, false) && leads()) {
    claim();
  } else {
    send(Method::kGet, {}, [this](const Reply& reply) { take_reading(reply); });
  }
}

bool Election::observe(const Reply& reply) try {
  Lease seen{.object = nlohmann::json::parse(reply.body), .holder = {}, .changed = lease_->changed};
  const nlohmann::json spec = seen.object.value("spec", nlohmann::json::object());
  if (!seen.object.at("metadata").contains("resourceVersion")) return false;
  seen.holder = spec.value("holderIdentity", "");
  seen.duration = std::chrono::seconds(spec.value("leaseDurationSeconds", 0));
  seen.transitions = spec.value("leaseTransitions", 0);
  if (spec != lease_->spec()) seen.changed = Clock::now();
  *lease_ = std::move(seen);
  return true;
} catch (const nlohmann::json::exception&) {
  return false;
}

void Election::take_reading(const Reply& reply) {
  if (reply.status == http::kNotFound) {
    // Its holder may not know yet, so a lease that was deleted runs its time too.
    if (!lease_->object.is_null()) lease_->changed = Clock::now();
    lease_->object = nullptr;
  } else if (!reply.is_done() || !observe(reply)) {
    failed(reply);
    return;
  }

  const bool is_ours = lease_->holder == settings_.identity;
  if (stage_ == Stage::kResigning) {
    is_ours && !lease_->object.is_null() ? release() : finish();
    return;
  }
  if (!is_ours || lease_->object.is_null()) step_down();
  if (stage_ != Stage::kCompeting) return;
  if (is_ours || lease_->holder.empty() || Clock::now() >= lease_->changed + lease_->duration) {
    claim();
  } else {
    step_.set_in(jittered(settings_.retry / 2));
  }
}

void Election::claim() {
  const bool exists = !lease_->object.is_null();
  nlohmann::json object = lease_->object;
  if (!exists) object["metadata"]["name"] = settings_.name;
  nlohmann::json& spec = object["spec"];
  spec["renewTime"] = micro_time();
  spec["leaseDurationSeconds"] = settings_.duration.count();
  if (!exists || lease_->holder != settings_.identity) {
    spec["holderIdentity"] = settings_.identity;
    spec["acquireTime"] = spec["renewTime"];
    spec["leaseTransitions"] = exists ? lease_->transitions + 1 : 0;
  }
  send(exists ? Method::kPut : Method::kPost, object.dump(),
       [this, sent = Clock::now()](const Reply& reply) { take_claim(reply, sent); });
}

void Election::take_claim(const Reply& reply, Clock::Time sent) {
  if (!reply.is_done() || !observe(reply)) {
    failed(reply);
    return;
  }
  // A term that has lapsed is over, even though nobody else has led since.
  if (!leads()) step_down();
  if (stage_ != Stage::kCompeting) return;
  lease_->is_fresh = true;
  // From before it was sent, because others may have seen it long before we hear back.
  trusted_until_ = sent + settings_.trust;
  deadline_.set(trusted_until_);
  step_.set(sent + settings_.retry);
  if (leading_ || Clock::now() >= trusted_until_) return;
  leading_ = true;
  ++terms_;
  if (callbacks_.changed) callbacks_.changed(true);
}

void Election::failed(const Reply& reply) {
  // A conflict is part of the game, and a leader must learn at once whether it has lost.
  if (reply.status == http::kConflict) {
    step_.set_in(leading_ || stage_ == Stage::kResigning ? 0ms : jittered(settings_.retry / 2));
    return;
  }
  if (stage_ == Stage::kResigning) {
    finish();
  } else {
    step_.set_in(jittered(settings_.retry / 2));
  }
  if (!callbacks_.troubled) return;
  callbacks_.troubled(reply.is_done() ? Reply{.problem = "the server's answer is not a Lease"}
                                      : reply);
}

void Election::step_down() {
  if (std::exchange(leading_, false) && callbacks_.changed) callbacks_.changed(false);
}

void Election::resign() {
  if (stage_ != Stage::kCompeting) return;
  stage_ = Stage::kResigning;
  trusted_until_ = {};
  client_.cancel(ticket_);
  deadline_.set_in(settings_.trust);
  step_.set_now();
}

void Election::release() {
  nlohmann::json object = lease_->object;
  object["spec"]["holderIdentity"] = "";
  object["spec"]["leaseDurationSeconds"] = 1;
  object["spec"]["renewTime"] = micro_time();
  send(Method::kPut, object.dump(), [this](const Reply& reply) {
    reply.is_done() && observe(reply) ? finish() : failed(reply);
  });
}

void Election::finish() {
  stage_ = Stage::kResigned;
  client_.cancel(ticket_);
  step_.cancel();
  deadline_.cancel();
}

}  // namespace berth::kube
