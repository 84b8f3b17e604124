// The client's CPU time for one bind, one watch event and one listed pod, over TLS to a real API
// server. Binds and the watch have a thread and a loop each, so that each has its own CPU clock.
// The consumer only counts: reading a pod's fields is not in these figures.
//
//   bench_kube_client [PODS]

#include <ctime>
#include <exception>
#include <latch>
#include <string>
#include <thread>

#include <fmt/format.h>
#include <sys/resource.h>

#include "berth/kube/client/watch.hpp"
#include "support/control_plane.hpp"

namespace berth::kube {
namespace {

constexpr const char* kPods = "/api/v1/namespaces/default/pods";
constexpr std::chrono::seconds kIdle{2};

double cpu_microseconds() {
  ::timespec time{};
  ::clock_gettime(CLOCK_THREAD_CPUTIME_ID, &time);
  return static_cast<double>(time.tv_sec) * 1e6 + static_cast<double>(time.tv_nsec) / 1e3;
}

template <class Done>
void measure(EventLoop& loop, std::string_view what, int count, Done done) {
  const double before = cpu_microseconds();
  while (!done()) loop.turn();
  fmt::print("{:8.1f} us of CPU {}\n", (cpu_microseconds() - before) / count, what);
}

[[noreturn]] void give_up(const Reply& reply) {
  fmt::print(stderr, "{}\n", reply.problem);
  std::quick_exit(1);
}

struct Counter : Consumer {
  void list_began() override {}
  void list_ended() override {}
  void changed(simdjson::ondemand::object /*object*/) override { ++changes; }
  void deleted(simdjson::ondemand::object /*object*/) override {}
  void troubled(const Reply& reply) override { give_up(reply); }

  int changes = 0;
};

void follow(const Config& config, int pods, std::latch& listed) {
  EventLoop loop;
  Client client(loop, config);
  Counter counter;
  Watch watch(client, {kPods}, counter);  // NOLINT(misc-const-correctness): the loop changes it.
  measure(loop, "a listed pod", pods, [&] { return watch.is_synced(); });
  listed.count_down();
  measure(loop, "a watch event", pods, [&] { return counter.changes >= 2 * pods; });

  bool rung = false;
  Timer timer(loop, [&] { rung = true; });
  timer.set_in(kIdle);
  measure(loop, "an idle second", kIdle.count(), [&] { return rung; });
}

void run(int pods) {
  const ControlPlane plane;
  const Config config = find_config(plane.file("kubeconfig"));
  EventLoop loop;
  const auto post_all = [&](std::string_view what, const auto& request_for) {
    // New each time, so that making the connections is counted.
    Client client(loop, config);
    int sent = 0;
    measure(loop, what, pods, [&] {
      for (; sent < pods; ++sent) {
        client.send(request_for(sent), [](const Reply& reply) {
          if (!reply.is_done()) give_up(reply);
        });
      }
      return client.unanswered(Lane::kBind) == 0;
    });
  };

  post_all("to create a pod", [](int i) {
    return Request{Lane::kBind, Method::kPost, kPods,
                   fmt::format(R"({{"metadata":{{"name":"p{}"}},"spec":{{"containers":[{{"name":"c",
                       "image":"none","resources":{{"limits":{{"nvidia.com/gpu":1}}}}}}]}}}})",
                               i)};
  });
  std::latch listed(1);
  std::thread watcher([&] { follow(config, pods, listed); });
  listed.wait();
  post_all("a bind", [](int i) {
    return Request{Lane::kBind, Method::kPost, fmt::format("{}/p{}/binding", kPods, i),
                   fmt::format(R"({{"metadata":{{"name":"p{}"}},"target":{{"name":"n"}}}})", i)};
  });
  watcher.join();

  ::rusage usage{};
  ::getrusage(RUSAGE_SELF, &usage);
  fmt::print("{:8.1f} MB at the peak\n", static_cast<double>(usage.ru_maxrss) / 1000);
}

}  // namespace
}  // namespace berth::kube

int main(int argc, char** argv) try {
  berth::kube::run(argc > 1 ? std::stoi(argv[1]) : 3000);
} catch (const std::exception& error) {
  std::fputs(error.what(), stderr);
  return 1;
}
