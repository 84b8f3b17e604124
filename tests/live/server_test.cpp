#include "berth/live/server.hpp"

#include <array>
#include <csignal>
#include <filesystem>
#include <fstream>
#include <string>
#include <vector>

#include <gmock/gmock.h>
#include <netinet/in.h>
#include <poll.h>
#include <sys/socket.h>

#include "berth/model/input_error.hpp"
#include "berth/model/snapshot.hpp"
#include "berth/os/programs.hpp"

namespace berth::live {
namespace {

using namespace std::chrono_literals;
using testing::AllOf;
using testing::EndsWith;
using testing::HasSubstr;
using testing::Not;
using testing::StartsWith;

class Served : public testing::Test {
 protected:
  Descriptor send(std::string_view bytes) const {
    Descriptor socket(::socket(AF_INET, SOCK_STREAM | SOCK_CLOEXEC, 0));
    const ::timeval patience{.tv_sec = 20, .tv_usec = 0};
    ::setsockopt(socket.number(), SOL_SOCKET, SO_RCVTIMEO, &patience, sizeof patience);
    const ::sockaddr_in to{AF_INET, htons(server.address().port), {htonl(INADDR_LOOPBACK)}, {}};
    EXPECT_EQ(::connect(socket.number(), reinterpret_cast<const ::sockaddr*>(&to), sizeof to), 0);
    ::send(socket.number(), bytes.data(), bytes.size(), MSG_NOSIGNAL);
    return socket;
  }

  static std::string answer_on(const Descriptor& socket) {
    std::string text;
    while (socket.read_into(text)) continue;
    return text;
  }

  std::string get(const std::string& path, const std::string& headers = "") const {
    return answer_on(send("GET " + path + " HTTP/1.1\r\nHost: berth\r\n" + headers + "\r\n"));
  }

  Vitals vitals;
  Window window{Window::Audience::kThisMachine,
                [](const Snapshot& snapshot) { return Window::View{snapshot.notes.at(0), "{}"}; }};
  Server server{{"127.0.0.1", 0}, vitals, window};
};

TEST_F(Served, SaysWhyItIsNotReady) {
  EXPECT_THAT(get("/healthz"), StartsWith("HTTP/1.1 200"));
  EXPECT_THAT(get("/readyz"), StartsWith("HTTP/1.1 503"));
  vitals.set_unready("listing pods");
  EXPECT_THAT(get("/readyz"), AllOf(StartsWith("HTTP/1.1 503"), EndsWith("\r\nlisting pods\n")));
  vitals.set_unready("");
  EXPECT_THAT(get("/readyz?verbose"), StartsWith("HTTP/1.1 200"));
}

bool is_set_within(const Latch& latch, std::chrono::milliseconds patience) {
  ::pollfd polled{latch.descriptor(), POLLIN, 0};
  return ::poll(&polled, 1, static_cast<int>(patience.count())) == 1;
}

TEST_F(Served, DrawsThePageOnlyWhenAskedAndKeepsNoProbeWaiting) {
  vitals.set_unready("");
  EXPECT_FALSE(is_set_within(window.wanted(), 0ms));
  const Descriptor first = send("GET / HTTP/1.1\r\nHost: localhost:9464\r\n\r\n");
  ASSERT_TRUE(is_set_within(window.wanted(), 20s));
  const Descriptor second = send("GET /inspect.json HTTP/1.1\r\nHost: [::1]:80\r\n\r\n");
  EXPECT_THAT(get("/healthz"), StartsWith("HTTP/1.1 200"));
  window.show([] { return Snapshot{.notes = {"the page"}}; });
  EXPECT_THAT(answer_on(first), AllOf(HasSubstr("text/html"), EndsWith("\r\nthe page")));
  EXPECT_THAT(answer_on(second), EndsWith("\r\n{}"));
  EXPECT_FALSE(is_set_within(window.wanted(), 0ms));
}

TEST_F(Served, OutlastsAPageThatFails) {
  vitals.set_unready("");
  const Descriptor asked = send("GET / HTTP/1.1\r\nHost: 127.0.0.1\r\n\r\n");
  ASSERT_TRUE(is_set_within(window.wanted(), 20s));
  window.show([] { return Snapshot{}; });
  EXPECT_THAT(answer_on(asked), StartsWith("HTTP/1.1 500"));
}

TEST_F(Served, ShowsThePageOnlyToThisMachineUnderItsOwnName) {
  vitals.set_unready("");
  const auto status = [&](Window& of, const std::string& host, bool is_from_this_machine) {
    const std::string request = "GET / HTTP/1.1\r\nHost: " + host + "\r\n\r\n";
    return Pages(vitals, of).respond(request, is_from_this_machine).value_or("it is being drawn");
  };
  for (const char* host : {"example.test", "localhost.example.test:9464", ""}) {
    EXPECT_THAT(status(window, host, true), StartsWith("HTTP/1.1 403"));
  }
  EXPECT_THAT(status(window, "localhost", false), StartsWith("HTTP/1.1 403"));
  EXPECT_FALSE(is_set_within(window.wanted(), 0ms));
  Window open(Window::Audience::kAnyone, {});
  EXPECT_EQ(status(open, "example.test", false), "it is being drawn");
  Window shut(Window::Audience::kNobody, {});
  EXPECT_THAT(status(shut, "localhost", true), StartsWith("HTTP/1.1 404"));
}

TEST_F(Served, GivesTheMetrics) {
  EXPECT_THAT(get("/metrics"), AllOf(HasSubstr("\nberth_leader 0\n"), Not(HasSubstr("dry_run"))));
  vitals.set_leading(true);
  vitals.bound(3s);
  vitals.bound(-1s);
  vitals.count(Vitals::Count::kApiErrors);
  vitals.set_census({.gpus = 8, .waiting = {{"OverQuota", 2}}});
  vitals.set_census({.gpus = 16, .waiting = {{"Refused", 3}}});
  vitals.set_trial({.actual = {.free_nodes = 1}, .berth = {.mean_wait = 1500ms}});
  const std::string page = get("/metrics");
  for (const std::string line :
       {"berth_leader 1", "berth_pods_bound_total 2", "berth_pod_wait_seconds_sum 3",
        "berth_api_errors_total 1", "berth_failed_binds_total 0", "berth_gpus 16",
        R"(berth_waiting_pods{reason="OverQuota"} 0)", R"(berth_waiting_pods{reason="Refused"} 3)",
        R"(berth_dry_run_free_nodes{scheduler="actual"} 1)",
        R"(berth_dry_run_mean_wait_seconds{scheduler="berth"} 1.5)"}) {
    EXPECT_THAT(page, HasSubstr('\n' + line + '\n'));
  }
}

TEST_F(Served, AnswersOddRequestsBriefly) {
  EXPECT_THAT(get("/other"), AllOf(StartsWith("HTTP/1.1 404"), HasSubstr("/metrics")));
  EXPECT_THAT(answer_on(send("POST /metrics HTTP/1.1\r\nContent-Length: 99999999999\r\n\r\n")),
              StartsWith("HTTP/1.1 405"));
  EXPECT_THAT(answer_on(send("hello\r\n\r\n")), StartsWith("HTTP/1.1 400"));
  EXPECT_THAT(answer_on(send(std::string(8192, 'a'))), StartsWith("HTTP/1.1 4"));
  EXPECT_EQ(get("/metrics", "Range: bytes=0-,0-,0-\r\nAccept-Encoding: br, gzip\r\n"),
            get("/metrics"));
}

TEST_F(Served, AnswersAProbeBesideSlowAndIdleClients) {
  std::vector<Descriptor> others;
  others.reserve(Server::kMaxClients + 50);
  while (others.size() < others.capacity()) {
    others.push_back(send(others.size() % 2 == 0 ? "" : "GET /healthz HT"));
  }
  const Descriptor slow = send("GET /healthz HTTP/1.1\r\n\r");
  EXPECT_THAT(get("/healthz"), StartsWith("HTTP/1.1 200"));
  ::send(slow.number(), "\n", 1, 0);
  EXPECT_THAT(answer_on(slow), StartsWith("HTTP/1.1 200"));
  char byte = 0;
  EXPECT_EQ(::recv(others.front().number(), &byte, 1, 0), 0) << "the oldest made way";
}

TEST_F(Served, NeverSharesItsPort) {
  EXPECT_THAT([&] { Server(server.address(), vitals, window); },
              testing::ThrowsMessage<InputError>(HasSubstr("already in use")));
}

TEST_F(Served, KeepsStopSignalsFromItsThread) {
  // The thread has its final mask once it has answered.
  get("/healthz");
  int blocking = 0;
  for (const auto& task : std::filesystem::directory_iterator("/proc/self/task")) {
    std::ifstream status(task.path() / "status");
    std::string word;
    while (status >> word && word != "SigBlk:") continue;
    std::uint64_t mask = 0;
    status >> std::hex >> mask;
    const std::uint64_t stops = 1U << (SIGTERM - 1) | 1U << (SIGINT - 1);
    if ((mask & stops) == stops) ++blocking;
  }
  EXPECT_EQ(blocking, 1);
}

TEST_F(Served, LeavesNothingToAChild) {
  const std::array programs{Words{"grep", "^Sig[BI]", "/proc/self/status"},
                            Words{"ls", "-l", "/proc/self/fd"}};
  stop_signal();
  const Descriptor open_connection = send("GET");
  get("/healthz");
  const std::vector<Output> outputs = run_together(programs, 20s);
  EXPECT_THAT(outputs[0].text, HasSubstr("SigBlk:\t0000000000000000"));
  const std::string ignored = outputs[0].text.substr(outputs[0].text.rfind('\t'));
  EXPECT_EQ(std::stoull(ignored, nullptr, 16) & 1U << (SIGPIPE - 1), 0U);
  EXPECT_THAT(outputs[1].text,
              AllOf(HasSubstr("pipe:"), Not(HasSubstr("socket:")), Not(HasSubstr("eventfd"))));
}

TEST(Vitals, AreNotAliveWithoutABeat) {
  Vitals vitals(500ms);
  std::this_thread::sleep_for(500ms);
  Window window(Window::Audience::kNobody, {});
  EXPECT_THAT(Pages(vitals, window).respond("GET /healthz HTTP/1.1\r\n\r\n", false),
              testing::Optional(StartsWith("HTTP/1.1 503")));
  vitals.beat();
  EXPECT_TRUE(vitals.is_alive());
}

TEST(Address, IsAHostAndAPort) {
  for (const char* text : {"127.0.0.1:9464", "localhost:0", "[::1]:65535", ":80"}) {
    EXPECT_EQ(describe(parse_address(text).value_or(Address())), text);
  }
  for (const char* text :
       {"", "9464", "a:", "a:65536", "a:-1", "a:80x", "::1:80", "[]:80", "http://a:80"}) {
    EXPECT_FALSE(parse_address(text)) << text;
  }
}

TEST(Address, WithoutAHostIsAllOfThem) {
  Address all;
  const Descriptor listener = listen_on(all);
  Address loopback{"127.0.0.1", all.port};
  EXPECT_THROW(listen_on(loopback), InputError);
}

void signal_twice() {
  ::pollfd stop{stop_signal(), POLLIN, 0};
  if (::poll(&stop, 1, 0) != 0) return;
  std::raise(SIGTERM);
  if (::poll(&stop, 1, 0) == 1) std::fputs("readable", stderr);
  std::raise(SIGINT);
}

TEST(StopSignalDeathTest, AsksOnceAndThenEnds) {
  EXPECT_EXIT(signal_twice(), testing::ExitedWithCode(128 + SIGINT), "readable");
}

}  // namespace
}  // namespace berth::live
