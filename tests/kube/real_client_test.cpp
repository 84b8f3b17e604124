#include <deque>
#include <thread>

#include <absl/strings/escaping.h>
#include <fmt/format.h>
#include <gmock/gmock.h>

#include "berth/kube/client/url.hpp"
#include "kube/mock_server.hpp"
#include "kube/turning.hpp"
#include "support/cluster_test.hpp"

// NOLINTBEGIN(misc-const-correctness): the loop changes objects that a test only declares.
namespace berth::kube {
namespace {

using namespace std::chrono_literals;
using nlohmann::json;
using testing::AllOf;
using testing::Contains;
using testing::ElementsAre;
using testing::HasSubstr;
using testing::IsEmpty;
using testing::Not;
using testing::StartsWith;

Request who_am_i() {
  return {Lane::kStatus, Method::kPost, "/apis/authentication.k8s.io/v1/selfsubjectreviews", "{}"};
}

std::string user_in(const Reply& reply) {
  if (!reply.is_done()) return reply.problem;
  return json::parse(reply.body)["status"]["userInfo"]["username"];
}

class RealServer : public ClusterTest {
 protected:
  static Config admin() { return find_config(plane().file("kubeconfig")); }

  /// `cluster` adds to its server and authority.
  Config config_for(std::string_view user, std::string_view cluster = "") const {
    return find_config(folder.write(
        "kubeconfig", fmt::format(R"(current-context: c
contexts: [{{name: c, context: {{cluster: k, user: u}}}}]
clusters: [{{name: k, cluster: {{server: "{}", certificate-authority-data: {}, {}}}}}]
users: [{{name: u, user: {{{}}}}}])",
                                  plane().text_of("server"),
                                  absl::Base64Escape(plane().text_of("ca.crt")), cluster, user)));
  }

  /// Who the server takes the client for, or else the problem.
  std::string user_of(const Config& config) {
    Client client(loop, config);
    return user_in(Sent(client, who_am_i()).reply());
  }

  json add_pod(const std::string& name) const {
    json pod = json::parse(R"({"spec": {"containers": [{"name": "c", "image": "none"}]}})");
    pod["metadata"]["name"] = name;
    return plane().create(in_space("pods"), pod);
  }

  ScratchFolder folder;
  EventLoop loop;
  Mirror mirror;
};

TEST_F(RealServer, KnowsTokensAndClientCertificates) {
  EXPECT_EQ(user_of(admin()), "admin");
  EXPECT_EQ(user_of(config_for(fmt::format("client-certificate: {}, client-key-data: {}",
                                           plane().file("client.crt").string(),
                                           absl::Base64Escape(plane().text_of("client.key"))))),
            "certified");
  EXPECT_THAT(user_of(config_for(fmt::format("client-certificate: {}, client-key: {}",
                                             plane().file("client.crt").string(),
                                             plane().file("accounts.key").string()))),
              HasSubstr("client-key"));
  EXPECT_THAT(user_of(config_for("token: secret")),
              AllOf(HasSubstr("401"), Not(HasSubstr("secret"))));
}

TEST_F(RealServer, MustBearTheRightNameFromTheRightAuthority) {
  Config config = admin();
  config.server_name = "kube.test";
  EXPECT_EQ(user_of(config), "admin");
  config.server_name = "other.test";
  EXPECT_THAT(user_of(config), HasSubstr("check certificate-authority and tls-server-name"));

  for (const std::string& authority : {plane().text_of("accounts.crt"), std::string()}) {
    config = admin();
    config.authority = authority;
    Client client(loop, config);
    const Reply reply = Sent(client, who_am_i()).reply();
    EXPECT_EQ(reply.outcome, Outcome::kRefused);
    EXPECT_THAT(reply.problem, HasSubstr("check certificate-authority"));
  }
}

TEST_F(RealServer, TakesRotatedCertificatesAndTokensAfterA401) {
  // The first certificate is from no authority that the server knows.
  for (const std::string kind : {"crt", "key"}) {
    folder.write(kind, plane().text_of("accounts." + kind));
  }
  folder.write("token", "expired");
  Client certified(loop, config_for("client-certificate: crt, client-key: key"));
  Client bearer(loop, config_for("tokenFile: token"));
  EXPECT_EQ(Sent(certified, who_am_i()).reply().status, 401);
  EXPECT_EQ(Sent(bearer, who_am_i()).reply().status, 401);

  for (const std::string kind : {"crt", "key"})
    folder.write(kind, plane().text_of("client." + kind));
  folder.write("token", plane().text_of("limited.token"));
  EXPECT_EQ(user_in(Sent(certified, who_am_i()).reply()), "certified");
  EXPECT_EQ(user_in(Sent(bearer, who_am_i()).reply()), "limited");
}

TEST_F(RealServer, TakesWhatAPluginGivesAndHasItRunAgainAfterA401) {
  const auto credential = [](const json& status) {
    return json{{"apiVersion", "client.authentication.k8s.io/v1"}, {"status", status}}.dump();
  };
  const auto plugin = folder.write("plugin", R"(#!/bin/sh
cd "$HOME" && echo "$KUBERNETES_EXEC_INFO" >info && cat "$1" && cp next "$1")");
  std::filesystem::permissions(plugin, std::filesystem::perms::owner_all);
  const Config config = config_for(fmt::format(
      "exec: {{apiVersion: client.authentication.k8s.io/v1, command: ./plugin, args: [a b], "
      "env: [{{name: HOME, value: {}}}]}}",
      (folder / "").string()));
  const std::string certificate =
      credential({{"clientCertificateData", plane().text_of("client.crt")},
                  {"clientKeyData", plane().text_of("client.key")}});

  folder.write("a b", credential({{"token", plane().text_of("limited.token")}}));
  folder.write("next", credential({{"token", "revoked"}}));
  EXPECT_EQ(user_of(config), "limited");
  EXPECT_EQ(json::parse(std::ifstream(folder / "info"))["kind"], "ExecCredential");

  folder.write("next", certificate);
  EXPECT_EQ(user_of(config), "certified");
}

TEST_F(RealServer, IsReachedThroughAProxy) {
  MockServer proxy(loop);
  Client client(loop,
                config_for("token: " + plane().text_of("admin.token"),
                           "tls-server-name: kube.test, proxy-url: " + proxy.config().server));
  Sent sent(client, who_am_i());
  const Asked asked = proxy.next();
  const std::string port = parse_url(plane().text_of("server")).value_or(Url()).port;
  EXPECT_THAT(asked.head, AllOf(StartsWith("CONNECT 127.0.0.1:" + port), Not(HasSubstr("Bearer"))));
  proxy.tunnel(asked, std::stoi(port));
  EXPECT_EQ(user_in(sent.reply()), "admin");
}

TEST_F(RealServer, BindsABurstOnceEach) {
  Client client(loop, admin());
  std::deque<Sent> binds;
  Request request{Lane::kBind, Method::kPost};
  for (int i = 0; i < 40; ++i) {
    const std::string name = fmt::format("p{}", i);
    request.path = in_space("pods/" + name + "/binding");
    request.body = json{{"metadata", {{"name", name}, {"uid", add_pod(name)["metadata"]["uid"]}}},
                        {"target", {{"name", "node"}}}}
                       .dump();
    binds.emplace_back(client, request);
  }
  for (Sent& bind : binds) EXPECT_EQ(bind.reply().status, 201) << bind.reply().problem;
  EXPECT_EQ(plane().get(in_space("pods?fieldSelector=spec.nodeName=node"))["items"].size(), 40U);

  const Reply again = Sent(client, request).reply();
  EXPECT_EQ(again.outcome, Outcome::kRefused);
  EXPECT_THAT(again.problem, AllOf(HasSubstr("409"), HasSubstr("already assigned")));
}

TEST_F(RealServer, IsListedByPagesAndThenFollowed) {
  for (int i = 0; i < 25; ++i) add_pod(std::to_string(i));
  Client client(loop, admin());
  Watch watch(client, {.path = in_space("pods"), .page_size = 10}, mirror);
  run_until(loop, [&] { return mirror.changes > 0; });
  EXPECT_EQ(mirror.changes, 10);
  EXPECT_FALSE(watch.is_synced());

  // Between pages, so that only the watch can tell of them.
  add_pod("00");
  plane().remove(in_space("pods/9"));
  run_until(loop, [&] { return watch.is_synced(); });
  EXPECT_EQ(mirror.changes, 25);
  run_until(loop, [&] { return mirror.names.contains("00") && !mirror.names.contains("9"); });
  EXPECT_EQ(mirror.names.size(), 25U);
  EXPECT_THAT(mirror.troubles, IsEmpty());
}

TEST_F(RealServer, EndsAStreamAndNothingInTheGapIsLost) {
  Client client(loop, admin());
  Watch watch(client, {.path = in_space("pods"), .stream_life = 1s}, mirror);
  run_until(loop, [&] { return watch.is_synced(); });
  add_pod("before");
  run_until(loop, [&] { return mirror.names.contains("before"); });
  // Longer than the stream lives, and with the loop standing still, so that it is not resumed.
  std::this_thread::sleep_for(2100ms);
  plane().remove(in_space("pods/before"));
  add_pod("after");
  run_until(loop, [&] { return mirror.names.contains("after"); });
  EXPECT_THAT(mirror.names, ElementsAre("after"));
  EXPECT_EQ(mirror.lists, 1);
}

TEST_F(RealServer, RestartsWithA410AndTheDeletionIsStillFound) {
  add_pod("deleted");
  add_pod("kept");
  Client client(loop, admin());
  Watch watch(client, {in_space("pods")}, mirror);
  run_until(loop, [&] { return watch.is_synced(); });
  // The loop stands still, so the watch has not begun.
  plane().remove(in_space("pods/deleted"));
  plane().down("kube-apiserver");
  Sent write(client, who_am_i());
  run_until(loop, [&] { return !watch.problem().empty(); });
  plane().up("kube-apiserver");

  run_until(loop, [&] { return mirror.lists == 2; });
  EXPECT_THAT(mirror.troubles, Contains(410));
  EXPECT_THAT(mirror.names, ElementsAre("kept"));
  EXPECT_EQ(user_in(write.reply()), "admin");
  add_pod("later");
  run_until(loop, [&] { return mirror.names.contains("later"); });
}

TEST_F(RealServer, ForbidsAListAndThatIsNotAnEmptyOne) {
  add_pod("hidden");
  Client client(loop, find_config(plane().file("limited.kubeconfig")));
  Watch watch(client, {.path = in_space("pods"), .optional = true}, mirror);
  run_until(loop, [&] { return !mirror.troubles.empty(); });
  EXPECT_THAT(watch.problem(), AllOf(HasSubstr("403"), HasSubstr("cannot list resource")));
  EXPECT_FALSE(watch.is_synced());
  EXPECT_EQ(mirror.lists, 0);

  const std::string rbac = "/apis/rbac.authorization.k8s.io/v1";
  plane().create(in_space("roles", rbac), json::parse(R"({"metadata": {"name": "r"},
      "rules": [{"apiGroups": [""], "resources": ["pods"], "verbs": ["list", "watch"]}]})"));
  plane().create(in_space("rolebindings", rbac), json::parse(R"({"metadata": {"name": "r"},
      "roleRef": {"kind": "Role", "name": "r"}, "subjects": [{"kind": "User", "name": "limited"}]})"));
  run_until(loop, [&] { return watch.is_synced(); });
  EXPECT_THAT(mirror.names, ElementsAre("hidden"));
}

TEST_F(RealServer, GainsAndLosesACustomResource) {
  Client client(loop, admin());
  const std::string things = in_space("things", "/apis/example.test/v1");
  Watch watch(client, {.path = things, .optional = true, .look_again = 50ms}, mirror);
  run_until(loop, [&] { return watch.is_synced(); });
  EXPECT_TRUE(watch.is_absent());

  const std::string definitions = "/apis/apiextensions.k8s.io/v1/customresourcedefinitions";
  plane().create(definitions, json::parse(R"({"metadata": {"name": "things.example.test"}, "spec": {
      "group": "example.test", "scope": "Namespaced", "names": {"plural": "things", "kind": "Thing"},
      "versions": [{"name": "v1", "served": true, "storage": true,
                    "schema": {"openAPIV3Schema": {"type": "object"}}}]}})"));
  run_until(loop, [&] { return !watch.is_absent(); });
  plane().create(things, json::parse(R"({"apiVersion": "example.test/v1", "kind": "Thing",
      "metadata": {"name": "one"}})"));
  run_until(loop, [&] { return mirror.names.contains("one"); });

  plane().remove(definitions + "/things.example.test");
  run_until(loop, [&] { return watch.is_absent(); });
  EXPECT_THAT(mirror.names, IsEmpty());
}

}  // namespace
}  // namespace berth::kube
// NOLINTEND(misc-const-correctness)
