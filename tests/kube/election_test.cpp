#include "berth/kube/client/election.hpp"

#include <thread>

#include <gmock/gmock.h>

#include "kube/mock_server.hpp"
#include "kube/turning.hpp"
#include "support/cluster_test.hpp"

// NOLINTBEGIN(misc-const-correctness): the loop changes objects that a test only declares.
namespace berth::kube {
namespace {

using namespace std::chrono_literals;
using nlohmann::json;
using testing::ElementsAre;
using testing::HasSubstr;
using testing::IsEmpty;
using testing::StartsWith;

/// Two seconds are enough to renew in on a busy machine.
LeaseSettings brief(std::string space, std::string identity) {
  return {std::move(space), "lock", std::move(identity), 3s, 2s, 100ms};
}

LeaseSettings lasting(std::string space, std::string identity) {
  return {std::move(space), "lock", std::move(identity), 1h, 30s, 100ms};
}

struct Candidate {
  Candidate(EventLoop& loop, const Config& config, LeaseSettings settings)
      : client(loop, config),
        election(client, std::move(settings),
                 {[this](bool leads) { changes.push_back(leads); },
                  [this](const Reply& reply) { problem = reply.problem; }}) {}

  std::vector<bool> changes;
  std::string problem;
  Client client;
  Election election;
};

class Elections : public ClusterTest {
 protected:
  static Config admin() { return find_config(plane().file("kubeconfig")); }
  std::string lease() const { return in_space("leases/lock", "/apis/coordination.k8s.io/v1"); }

  EventLoop loop;
};

TEST_F(Elections, HaveOneWinnerWhoHandsOverOnResigning) {
  Candidate a(loop, admin(), lasting(space(), "a"));
  Candidate b(loop, admin(), lasting(space(), "b"));
  run_until(loop, [&] { return a.election.leads() || b.election.leads(); });
  Candidate& first = a.election.leads() ? a : b;
  Candidate& second = a.election.leads() ? b : a;
  plane().patch(lease(), json::parse(R"({"metadata": {"labels": {"kept": "yes"}}})"));
  EXPECT_FALSE(run_for(loop, 500ms, [&] { return second.election.leads(); }));
  EXPECT_EQ(first.election.term(), 1U);

  first.election.resign();
  EXPECT_FALSE(first.election.leads());
  run_until(loop, [&] { return first.election.has_resigned() && second.election.leads(); });
  EXPECT_THAT(first.changes, ElementsAre(true, false));
  EXPECT_EQ(a.problem + b.problem, "");
  json stored = plane().get(lease());
  EXPECT_EQ(stored["spec"]["holderIdentity"], second.election.holder());
  EXPECT_EQ(stored["spec"]["leaseTransitions"], 1);
  EXPECT_EQ(stored["metadata"]["labels"]["kept"], "yes");
}

TEST_F(Elections, APausedLeaderWritesNothingWhenItWakes) {
  EventLoop paused;
  Candidate a(paused, admin(), brief(space(), "a"));
  run_until(paused, [&] { return a.election.leads(); });
  Sent write(a.client, {Lane::kBind, Method::kPost, in_space("configmaps"),
                        R"({"metadata": {"name": "late"}})"});

  Candidate b(loop, admin(), brief(space(), "b"));
  run_until(loop, [&] { return b.election.leads(); });
  EXPECT_FALSE(a.election.leads());
  EXPECT_EQ(write.reply().outcome, Outcome::kRefused);
  EXPECT_EQ(plane().ask("GET", in_space("configmaps/late")).status, 404);
  run_until(paused, [&] { return a.election.holder() == "b"; });
  EXPECT_THAT(a.changes, ElementsAre(true, false));
}

TEST_F(Elections, ALeaseThatIsRenewedOutlastsItsDuration) {
  Candidate a(loop, admin(), brief(space(), "a"));
  run_until(loop, [&] { return a.election.leads(); });
  Candidate b(loop, admin(), brief(space(), "b"));
  EXPECT_FALSE(run_for(loop, 3500ms, [&] { return b.election.leads(); }));
  EXPECT_THAT(a.changes, ElementsAre(true));
}

TEST_F(Elections, ALeaderStepsDownOnSeeingAnotherHolderWhateverTheTimeWritten) {
  Candidate a(loop, admin(), lasting(space(), "a"));
  run_until(loop, [&] { return a.election.leads(); });
  plane().patch(lease(), json::parse(R"({"spec": {"holderIdentity": "other",
      "renewTime": "2001-01-01T00:00:00.000000Z"}})"));
  run_until(loop, [&] { return a.election.holder() == "other"; });
  EXPECT_FALSE(a.election.leads());

  // Neither deleting the lease nor resigning frees what another holds.
  plane().remove(lease());
  EXPECT_FALSE(run_for(loop, 300ms, [&] { return a.election.leads(); }));
  a.election.resign();
  run_until(loop, [&] { return a.election.has_resigned(); });
  EXPECT_EQ(plane().ask("GET", lease()).status, 404);
}

TEST_F(Elections, SayWhyTheyCannotBeEntered) {
  Candidate a(loop, find_config(plane().file("limited.kubeconfig")), brief(space(), "a"));
  run_until(loop, [&] { return !a.problem.empty(); });
  EXPECT_THAT(a.problem, HasSubstr("forbidden"));
  EXPECT_THAT(a.changes, IsEmpty());
}

/// Stores what it is sent.
void agree(const Asked& asked) {
  json lease = json::parse(asked.body);
  lease["metadata"]["resourceVersion"] = "1";
  asked.answer(200, lease.dump());
}

TEST(MockElections, TrustRunsFromBeforeTheClaimAndALapseEndsTheTerm) {
  EventLoop loop;
  MockServer server(loop);
  Candidate a(loop, server.config(), brief("n", "a"));
  server.next().answer(404);
  const Asked claim = server.next();
  const Clock::Time claimed = Clock::now();
  run_for(loop, 300ms);
  agree(claim);
  run_until(loop, [&] { return a.election.leads(); });

  std::this_thread::sleep_for(claimed + 2s - Clock::now());
  EXPECT_FALSE(a.election.leads());
  // A renewal may have been on its way.
  Asked asked = server.next();
  for (; !asked.head.starts_with("POST"); asked = server.next()) asked.answer(404);
  agree(asked);
  run_until(loop, [&] { return a.election.leads(); });
  EXPECT_EQ(a.election.term(), 2U);
  EXPECT_THAT(a.changes, ElementsAre(true, false, true));
}

TEST(MockElections, TheLeaseIsFreedOnlyOnceTheBindsAreAnswered) {
  EventLoop loop;
  MockServer server(loop);
  Candidate a(loop, server.config(), {.space = "n", .name = "lock", .identity = "a", .retry = 9s});
  server.next().answer(404);
  const Asked claim = server.next();
  agree(claim);
  run_until(loop, [&] { return a.election.leads(); });
  a.client.send({Lane::kBind, Method::kPost, "/bind"});
  const Asked bind = server.next();

  a.election.resign();
  EXPECT_TRUE(server.stays_quiet());
  bind.answer(201);
  const Asked reading = server.next();
  EXPECT_THAT(reading.head, StartsWith("GET "));
  agree({.head = {}, .body = claim.body, .wire = reading.wire});
  const Asked release = server.next();
  EXPECT_THAT(release.body, HasSubstr(R"("holderIdentity":"")"));
  agree(release);
  run_until(loop, [&] { return a.election.has_resigned(); });
}

}  // namespace
}  // namespace berth::kube
// NOLINTEND(misc-const-correctness)
