#include "berth/kube/client/watch.hpp"

#include <fmt/format.h>
#include <gmock/gmock.h>
#include <rapidcheck.h>

#include "kube/mock_server.hpp"
#include "kube/turning.hpp"

// NOLINTBEGIN(misc-const-correctness): the loop changes objects that a test only declares.
namespace berth::kube {
namespace {

using namespace std::chrono_literals;
using testing::AllOf;
using testing::ElementsAre;
using testing::HasSubstr;
using testing::IsEmpty;
using testing::Not;

std::string object(std::string_view name, int version = 1) {
  return fmt::format(
      R"({{"metadata":{{"name":"{}","resourceVersion":"{}"}},"spec":[{{"s":"}}\n"}}]}})", name,
      version);
}

std::string page(std::string_view items, int version, std::string_view next = "") {
  return fmt::format(R"({{"items":[{}],"metadata":{{"continue":"{}","resourceVersion":"{}"}}}})",
                     items, next, version);
}

std::string event(std::string_view type, std::string_view name, int version) {
  return fmt::format("{{\"type\":\"{}\",\"object\":{}}}\n", type, object(name, version));
}

auto is_first_page() {
  return AllOf(HasSubstr("GET /things?limit="), Not(HasSubstr("continue")),
               Not(HasSubstr("resourceVersion")));
}

auto resumes_from(int version) {
  return AllOf(HasSubstr("watch=1"), HasSubstr(fmt::format("resourceVersion={} ", version)));
}

class Watches : public testing::Test {
 protected:
  /// Lists "a" and "b" at version 5, and gives the request for the stream.
  Asked list() {
    server.next().answer(200, page(object("a") + " , " + object("b"), 5));
    return server.next();
  }

  EventLoop loop;
  MockServer server{loop};
  Client client{loop, server.config()};
  Mirror mirror;
};

TEST_F(Watches, GiveTheSameHoweverLinesAreCut) {
  Watch watch(client, {"/things"}, mirror);
  const Asked stream = list();
  stream.open_stream();
  EXPECT_TRUE(rc::check([&] {
    std::set<std::string> expected = mirror.names;
    std::string text;
    for (int count = *rc::gen::inRange(0, 6); count > 0; --count) {
      const std::string name(*rc::gen::element<std::size_t>(1, 2, 100, 20'000), 'n');
      const bool adds = expected.insert(name).second;
      if (!adds) expected.erase(name);
      text += event(adds ? "ADDED" : "DELETED", name, 6);
    }
    const std::string last = std::to_string(mirror.changes);
    text += event("MODIFIED", last, 7);
    expected.insert(last);

    std::vector<std::size_t> cuts = *rc::gen::container<std::vector<std::size_t>>(
        8, rc::gen::resize(100, rc::gen::inRange<std::size_t>(1, text.size())));
    cuts.push_back(text.size());
    std::size_t start = 0;
    for (const std::size_t cut : std::set(cuts.begin(), cuts.end())) {
      stream.chunk(text.substr(start, cut - start));
      start = cut;
      run_for(loop, 0ms);
    }
    run_until(loop, [&] { return mirror.names.contains(last); });
    RC_ASSERT(mirror.names == expected);
  }));
  EXPECT_THAT(mirror.troubles, IsEmpty());
}

TEST_F(Watches, ResumeFromTheLastWholeEventOrBookmark) {
  Watch watch(client, {"/things"}, mirror);
  Asked stream = list();
  EXPECT_THAT(stream.head, AllOf(resumes_from(5), HasSubstr("allowWatchBookmarks=true")));
  stream.open_stream();
  stream.chunk(event("BOOKMARK", "", 8));
  stream.chunk("");

  stream = server.next();
  EXPECT_THAT(stream.head, resumes_from(8));
  stream.open_stream();
  stream.chunk(event("DELETED", "a", 9) + event("ADDED", "cut", 10).substr(0, 80));
  run_until(loop, [&] { return mirror.names.size() == 1; });
  stream.wire->reset();

  EXPECT_THAT(server.next().head, resumes_from(9));
  EXPECT_THAT(mirror.names, ElementsAre("b"));
  EXPECT_TRUE(watch.is_synced());
}

TEST_F(Watches, GiveUpASilentConnection) {
  Watch watch(client, {.path = "/things", .stream_life = 0s, .grace = 300ms}, mirror);
  list().open_stream();
  const Asked second = server.next();
  EXPECT_THAT(second.head, resumes_from(5));
  EXPECT_THAT(watch.problem(), HasSubstr("timed out"));
}

TEST_F(Watches, WaitAsLongAsA429SaysAndThenAreWellAgain) {
  Watch watch(client, {"/things"}, mirror);
  list().answer(429, "{}", "Retry-After: 1\r\n");
  const Clock::Time refused = Clock::now();
  const Asked second = server.next();
  EXPECT_GE(Clock::now() - refused, 1s);
  EXPECT_THAT(second.head, resumes_from(5));
  EXPECT_THAT(watch.problem(), HasSubstr("429"));
  second.open_stream();
  run_until(loop, [&] { return watch.problem().empty(); });
}

TEST_F(Watches, ListAgainWhenTheyCannotResume) {
  const auto in_stream = [](const std::string& line) {
    return [line](const Asked& asked) {
      asked.open_stream();
      asked.chunk(line + "\n" + event("ADDED", "too late", 6));
    };
  };
  const std::vector<std::function<void(const Asked&)>> endings{
      [](const Asked& asked) { asked.answer(410); },
      [](const Asked& asked) { asked.answer(504); },
      in_stream(R"({"object":{"code":410},"type":"ERROR"})"),
      in_stream(R"({"type":"ADDED","object":{"metadata":{}}})"),
      in_stream(R"({"type":"ADDED","object":{"metadata":{"resourceVersion":"6"})"),
      in_stream("<html>"),
      in_stream(std::string(kMaxReplyBytes + 1, 'x')),
  };
  for (const auto& end : endings) {
    Watch watch(client, {"/things"}, mirror);
    end(list());
    const Asked again = server.next();
    EXPECT_THAT(again.head, is_first_page());
    EXPECT_FALSE(watch.is_synced());
    EXPECT_THAT(mirror.names, ElementsAre("a", "b"));
    again.answer(200, page(object("b"), 20));
    EXPECT_THAT(server.next().head, resumes_from(20));
    EXPECT_THAT(mirror.names, ElementsAre("b"));
  }
}

TEST_F(Watches, StartOverWhenAListExpiresBetweenPages) {
  Watch watch(client, {"/things"}, mirror);
  server.next().answer(200, page(object("gone"), 5, "a+b="));
  server.next().answer(503);
  const Asked second = server.next();
  EXPECT_THAT(second.head, HasSubstr("&continue=a%2Bb%3D "));
  second.answer(410);
  EXPECT_FALSE(watch.is_synced());
  EXPECT_THAT(list().head, resumes_from(5));
  EXPECT_THAT(mirror.names, ElementsAre("a", "b"));
  EXPECT_EQ(mirror.lists, 1);
}

TEST_F(Watches, AskForSmallerPagesWhenOneIsTooLarge) {
  Watch watch(client, {"/things"}, mirror);
  server.next().answer(200, page(object(std::string(kMaxReplyBytes, 'x')), 5));
  EXPECT_THAT(server.next().head, HasSubstr("limit=250 "));
}

TEST_F(Watches, TakeNothingButAListForAList) {
  for (const std::string& text : {std::string("{}"), std::string("<html>"), std::string(),
                                  page(object("a"), 5).substr(0, 60), page("1", 5)}) {
    Watch watch(client, {.path = "/things", .optional = true}, mirror);
    server.next().answer(200, text);
    run_until(loop, [&] { return !watch.problem().empty(); });
    EXPECT_FALSE(watch.is_synced());
  }
  Watch needed(client, {"/things"}, mirror);
  server.next().answer(404, "404 page not found");
  run_until(loop, [&] { return !needed.problem().empty(); });
  EXPECT_EQ(mirror.lists, 0);
}

TEST_F(Watches, RelistOnRequestAndKeepTheirSelector) {
  Watch watch(client, {"/things?labelSelector=x"}, mirror);
  EXPECT_THAT(list().head, HasSubstr("/things?labelSelector=x&watch=1"));
  watch.relist();
  EXPECT_FALSE(watch.is_synced());
  const Asked again = server.next();
  EXPECT_THAT(again.head, HasSubstr("/things?labelSelector=x&limit=500 "));
  again.answer(200, R"({"metadata":{"resourceVersion":"9"},"items":null})");
  run_until(loop, [&] { return watch.is_synced(); });
  EXPECT_THAT(mirror.names, IsEmpty());
}

}  // namespace
}  // namespace berth::kube
// NOLINTEND(misc-const-correctness)
