#include "berth/topology/network.hpp"

#include <string>
#include <vector>

#include <gmock/gmock.h>
#include <gtest/gtest.h>

namespace berth {
namespace {

using testing::ElementsAre;

/// Each node is its leaf and its spine; nodes are named a, b, c and so on.
Cluster cluster_of(const std::vector<std::pair<std::string, std::string>>& places) {
  Cluster cluster{.tiers = {{"leaf"}, {"spine"}}};
  for (const auto& [leaf, spine] : places) {
    Node node{.name = {static_cast<char>('a' + cluster.nodes.size())}};
    if (!leaf.empty()) node.labels.emplace_back("leaf", leaf);
    if (!spine.empty()) node.labels.emplace_back("spine", spine);
    cluster.nodes.push_back(node);
  }
  return cluster;
}

std::vector<std::string> domains(const Cluster& cluster, int level) {
  const Network network(cluster);
  std::vector<std::string> all;
  for (const DomainId domain : network.within(network.root(), level)) {
    all.emplace_back();
    for (const NodeId node : network.nodes(domain)) all.back() += cluster[node].name;
  }
  return all;
}

TEST(Network, GathersNodesThatAreListedApart) {
  const Cluster cluster = cluster_of({{"x", "1"}, {"z", "2"}, {"y", "1"}, {"x", "1"}, {"z", "2"}});
  EXPECT_THAT(domains(cluster, 1), ElementsAre("ad", "c", "be"));
  EXPECT_THAT(domains(cluster, 2), ElementsAre("adc", "be"));
  EXPECT_THAT(domains(cluster, 3), ElementsAre("adcbe"));

  const Network network(cluster);
  const auto joining = [&](int a, int b) {
    return network.joining(network.domain_of(NodeId(a)), network.domain_of(NodeId(b)));
  };
  EXPECT_EQ(network.name(joining(0, 3)), "x");
  EXPECT_EQ(network.name(joining(0, 2)), "1");
  EXPECT_EQ(joining(0, 1), network.root());
}

TEST(Network, OneNameUnderTwoParentsIsTwoDomains) {
  EXPECT_THAT(domains(cluster_of({{"x", "1"}, {"x", "2"}}), 1), ElementsAre("a", "b"));
}

TEST(Network, AMissingLabelJoinsNothing) {
  const Cluster cluster = cluster_of({{"", "1"}, {"", "1"}, {"x", ""}, {"x", ""}, {"", ""}, {}});
  EXPECT_THAT(domains(cluster, 1), ElementsAre("a", "b", "cd", "e", "f"));
  EXPECT_THAT(domains(cluster, 2), ElementsAre("ab", "cd", "e", "f"));
}

}  // namespace
}  // namespace berth
