#include <chrono>
#include <thread>

#include "support/cluster_test.hpp"

namespace berth {
namespace {

using namespace std::chrono_literals;
using nlohmann::json;
using ThrowAwayCluster = ClusterTest;

TEST_F(ThrowAwayCluster, RunsKubeSchedulerOnRequest) {
  plane().create("/api/v1/nodes", json::parse(R"({"metadata": {"name": "only"},
      "status": {"allocatable": {"pods": "1"}}})"));
  plane().create(in_space("pods"), json::parse(R"({"metadata": {"name": "p"}, "spec": {
      "schedulerName": "packing-scheduler", "containers": [{"name": "c", "image": "none"}]}})"));
  plane().up("kube-scheduler");
  const auto node = [&] { return plane().get(in_space("pods/p"))["spec"].value("nodeName", ""); };
  for (int i = 0; i < 600 && node().empty(); ++i) std::this_thread::sleep_for(100ms);
  plane().down("kube-scheduler");
  EXPECT_EQ(node(), "only");
  plane().remove("/api/v1/nodes/only");
}

}  // namespace
}  // namespace berth
