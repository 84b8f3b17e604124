#include "berth/kube/client/client.hpp"

#include <gmock/gmock.h>

#include "kube/mock_server.hpp"
#include "kube/turning.hpp"
#include "support/scratch_folder.hpp"

// NOLINTBEGIN(misc-const-correctness): the loop changes objects that a test only declares.
namespace berth::kube {
namespace {

using namespace std::chrono_literals;
using testing::AllOf;
using testing::HasSubstr;
using testing::Not;
using testing::StartsWith;

Request post(Lane lane, std::string path, std::chrono::milliseconds timeout = 30s) {
  return {lane, Method::kPost, std::move(path), R"({"a":1})", timeout};
}

Request binding(std::chrono::milliseconds timeout = 30s) {
  return post(Lane::kBind, "/bind", timeout);
}

class Requests : public testing::Test {
 protected:
  Config with_plugin(const std::string& script) const {
    Config config = server.config();
    config.plugin = Plugin{{"sh", "-c", script}, {}, "v"};
    return config;
  }

  EventLoop loop;
  MockServer server{loop};
  Client client{loop, server.config()};
};

TEST(Loop, SleepsUntilItsTimersAreDue) {
  EventLoop loop;
  std::string rung;
  Timer late(loop, [&] { rung += 'b'; });
  Timer early(loop, [&] { rung += 'a'; });
  auto destroyed = std::make_unique<Timer>(loop, [&] { rung += 'x'; });
  const Clock::Time start = Clock::now();
  early.set(start + 20ms);
  late.set(start + 60ms);
  destroyed->set(start + 40ms);
  destroyed.reset();
  int turns = 0;
  for (; rung.size() < 2; ++turns) loop.turn();
  EXPECT_EQ(rung, "ab");
  EXPECT_GE(Clock::now() - start, 60ms);
  EXPECT_LE(turns, 4);
}

TEST_F(Requests, CarryTheirMethodTypeAndBodyOnOneConnection) {
  for (const auto& [method, start, type] :
       {std::tuple(Method::kPut, "PUT /p?x=1&timeout=", "application/json"),
        std::tuple(Method::kDelete, "DELETE ", "application/json"),
        std::tuple(Method::kMergePatch, "PATCH ", "application/merge-patch+json"),
        std::tuple(Method::kStrategicPatch, "PATCH ", "application/strategic-merge-patch+json")}) {
    Sent sent(client, {Lane::kStatus, method, "/p?x=1", "[1]"});
    const Asked asked = server.next();
    EXPECT_THAT(asked.head, AllOf(StartsWith(start), HasSubstr(std::string("Type: ") + type)));
    EXPECT_EQ(asked.body, "[1]");
    asked.answer(200, "[2]");
    EXPECT_EQ(sent.reply().body, "[2]");
  }
  EXPECT_EQ(server.connections(), 1U);
}

TEST_F(Requests, BindsGoTogetherPastStuckEventsAndStatuses) {
  for (int i = 0; i < 20; ++i) {
    client.send(post(Lane::kEvent, "/event"));
    client.send(post(Lane::kStatus, "/status"));
  }
  while (!server.stays_quiet()) server.next();

  for (int i = 0; i < 17; ++i) client.send(binding());
  Asked last;
  for (int i = 0; i < 16; ++i) EXPECT_THAT((last = server.next()).head, StartsWith("POST /bind"));
  EXPECT_TRUE(server.stays_quiet());
  last.answer(201);
  EXPECT_THAT(server.next().head, StartsWith("POST /bind"));
}

TEST_F(Requests, EventsWaitUntilTheBindsHaveDrained) {
  client.send(post(Lane::kEvent, "/event"));
  client.send(binding());
  const Asked bind = server.next();
  EXPECT_THAT(bind.head, StartsWith("POST /bind"));
  EXPECT_TRUE(server.stays_quiet());
  const Clock::Time drained = Clock::now();
  bind.answer(201);
  EXPECT_THAT(server.next().head, StartsWith("POST /event"));
  EXPECT_GE(Clock::now() - drained, ClientSettings().lull);
}

TEST_F(Requests, EventsNeitherWaitNorPileUpForEver) {
  Client busy(loop, server.config(), {.event_patience = 300ms, .most_waiting_events = 1});
  Sent bind(busy, binding());
  Sent older(busy, post(Lane::kEvent, "/older"));
  Sent newer(busy, post(Lane::kEvent, "/newer"));
  EXPECT_THAT(older.reply().problem, HasSubstr("dropped"));
  server.next();
  EXPECT_THAT(server.next().head, StartsWith("POST /newer"));
  EXPECT_FALSE(bind.is_answered());
}

TEST_F(Requests, WaitAsLongAsA429Says) {
  Sent sent(client, binding());
  server.next().answer(429, "{}", "Retry-After: 1\r\n");
  const Clock::Time refused = Clock::now();
  server.next().answer(409, R"({"message":"taken","code":409})");
  EXPECT_GE(Clock::now() - refused, 1s);
  EXPECT_EQ(sent.reply().outcome, Outcome::kRefused);
  EXPECT_THAT(sent.reply().problem, HasSubstr(R"(/bind: HTTP 409 "taken")"));
}

TEST_F(Requests, AreRefusedByA429WithNoTimeOrTooLongAOne) {
  for (const char* header : {"", "Retry-After: 50\r\n"}) {
    Sent sent(client, binding());
    server.next().answer(429, "{}", header);
    EXPECT_EQ(sent.reply().outcome, Outcome::kRefused);
    EXPECT_EQ(sent.reply().status, 429);
  }
}

TEST_F(Requests, ReadsAreTriedAgainAfterFaults) {
  Sent sent(client, {.path = "/read"});
  server.next().wire->reset();
  server.next().answer(503, "<html>");
  server.next().answer(200);
  EXPECT_TRUE(sent.reply().is_done());
}

TEST_F(Requests, WritesThatMayHaveBeenDoneSaySoAndAreNotRepeated) {
  const std::vector<std::function<void(const Asked&)>> faults{
      [](const Asked& asked) { asked.wire->reset(); },
      [](const Asked& /*never answered*/) {},
      [](const Asked& asked) { asked.answer(504); },
  };
  for (const auto& fault : faults) {
    Sent sent(client, binding(500ms));
    fault(server.next());
    EXPECT_EQ(sent.reply().outcome, Outcome::kUnknown) << sent.reply().problem;
    EXPECT_TRUE(server.stays_quiet(10ms));
  }
}

TEST_F(Requests, AConflictWithItsOwnSilentResendIsNoRefusal) {
  Sent first(client, binding());
  server.next().answer(201);
  ASSERT_TRUE(first.reply().is_done());

  Sent second(client, binding());
  server.next().wire->reset();
  server.next().answer(409);
  EXPECT_EQ(second.reply().status, 409);
  EXPECT_EQ(second.reply().outcome, Outcome::kUnknown);
}

TEST_F(Requests, WritesThatNeverLeftAreRefusedOrTriedAgain) {
  server.shut();
  Sent patient(client, binding());
  EXPECT_EQ(Sent(client, binding(300ms)).reply().outcome, Outcome::kRefused);
  server.open();
  server.next().answer(201);
  EXPECT_TRUE(patient.reply().is_done());
}

TEST_F(Requests, CancelledOnesAreNeitherSentNorAnswered) {
  bool answered = false;
  client.cancel(client.send(post(Lane::kBind, "/never"), [&](const Reply&) { answered = true; }));
  const Client::Ticket ticket = client.send(binding(), [&](const Reply&) { answered = true; });
  const Asked asked = server.next();
  EXPECT_THAT(asked.head, StartsWith("POST /bind"));
  client.cancel(ticket);
  run_until(loop, [&] { return !asked.wire->is_open(); });
  EXPECT_FALSE(answered);
  EXPECT_EQ(client.unanswered(Lane::kBind), 0U);
}

TEST_F(Requests, WritesStayWithinTheirTermWhicheverTurnItEndsIn) {
  std::uint64_t term = 1;
  client.fence([&] { return term; });
  // A request cannot be written in the turn that starts to connect.
  for (const int turns : {0, 1, 2}) {
    Sent sent(client, binding());
    for (int i = 0; i < turns; ++i) loop.turn();
    ++term;
    EXPECT_EQ(sent.reply().outcome, Outcome::kRefused);
    EXPECT_THAT(sent.reply().problem, HasSubstr("term"));
  }
  term = 0;
  EXPECT_THAT(Sent(client, binding()).reply().problem, HasSubstr("term"));
  Sent read(client, {.path = "/read"});
  EXPECT_THAT(server.next().head, StartsWith("GET /read"));
}

TEST_F(Requests, A401GetsOneRetryWithTheRotatedTokenWhichNoMessageShows) {
  const ScratchFolder folder;
  Config config = server.config();
  config.token.file = folder.write("token", "old-secret\n");
  Client rotating(loop, config);
  Sent sent(rotating, binding());
  const Asked first = server.next();
  EXPECT_THAT(first.head, HasSubstr("Authorization: Bearer old-secret\r\n"));
  folder.write("token", "new-secret\r\n");
  first.answer(401);
  const Asked second = server.next();
  EXPECT_THAT(second.head, HasSubstr("Authorization: Bearer new-secret\r\n"));
  second.answer(401, R"({"message":"Bearer new-secret is wrong"})");
  EXPECT_EQ(sent.reply().outcome, Outcome::kRefused);
  EXPECT_THAT(sent.reply().problem, AllOf(HasSubstr("is wrong"), Not(HasSubstr("secret"))));
}

TEST_F(Requests, ATokenOfTwoLinesIsNotSent) {
  Config config = server.config();
  config.token.text = "secret\nmore";
  Client broken(loop, config);
  EXPECT_THAT(Sent(broken, binding()).reply().problem,
              AllOf(HasSubstr("line break"), Not(HasSubstr("secret"))));
}

TEST_F(Requests, ShareOneRunOfAPluginUntilItsTokenExpires) {
  Client plugged(loop, with_plugin(R"(echo '{"apiVersion": "v", "status": {"token": "'$$'",
      "expirationTimestamp": "2001-01-01T00:00:00Z"}}')"));
  const auto token = [&] {
    const std::string head = server.next().head;
    const std::size_t start = head.find("Bearer");
    return head.substr(start, head.find('\r', start) - start);
  };
  plugged.send(binding());
  plugged.send(binding());
  const std::string first = token();
  EXPECT_EQ(token(), first);
  run_for(loop, 1s);
  plugged.send(binding());
  EXPECT_NE(token(), first);
}

TEST_F(Requests, APluginsFaultIsNamedWithoutItsOutput) {
  for (const auto& [script, problem] : {
           std::pair("echo secret; exit 3", "exited with 3"),
           std::pair("echo secret", "did not print an ExecCredential"),
           std::pair(R"(echo '{"apiVersion":"w","status":{"token":"secret"}}')", "answer in v"),
           std::pair(R"(echo '{"apiVersion":"v","status":{"clientKeyData":"secret"}}')", "neither"),
       }) {
    Client plugged(loop, with_plugin(script));
    EXPECT_THAT(Sent(plugged, binding()).reply().problem,
                AllOf(HasSubstr(problem), Not(HasSubstr("secret"))));
  }
  Config config = server.config();
  config.plugin = Plugin{.command = {"/no/such/plugin"}, .install_hint = "get it from us"};
  Client missing(loop, config);
  EXPECT_THAT(Sent(missing, binding()).reply().problem, HasSubstr("get it from us"));
}

TEST_F(Requests, APluginThatHangsDoesNotHoldUpTheLoop) {
  Client plugged(loop, with_plugin("exec sleep 100"));
  const Reply reply = Sent(plugged, binding(100ms)).reply();
  EXPECT_EQ(reply.outcome, Outcome::kRefused);
  EXPECT_THAT(reply.problem, HasSubstr("did not finish in time"));
}

}  // namespace
}  // namespace berth::kube
// NOLINTEND(misc-const-correctness)
