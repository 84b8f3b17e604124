#include "berth/kube/client/config.hpp"

#include <absl/strings/escaping.h>
#include <absl/strings/str_replace.h>
#include <fmt/format.h>
#include <gmock/gmock.h>
#include <nlohmann/json.hpp>

#include "berth/model/input_error.hpp"
#include "support/scratch_folder.hpp"

namespace berth::kube {
namespace {

using testing::AllOf;
using testing::ElementsAre;
using testing::HasSubstr;
using testing::Not;
using testing::StartsWith;
using testing::ThrowsMessage;

constexpr const char* kPem = "-----BEGIN X-----\nsecret\n-----END X-----";

std::string kubeconfig(std::string_view user, std::string_view cluster = "server: https://k:1") {
  return fmt::format(R"(current-context: c
contexts: [{{name: c, context: {{cluster: k, user: u}}}}]
clusters: [{{name: k, cluster: {{{}}}}}]
users: [{{name: u, user: {{{}}}}}]
)",
                     cluster, user);
}

/// Sets a variable for as long as it lives.
class Variable {
 public:
  Variable(const char* name, const std::string& value)
      : name_(name), before_(environment_variable(name)) {
    set_environment_variable(name, value);
  }
  Variable(const Variable&) = delete;
  Variable& operator=(const Variable&) = delete;
  ~Variable() { before_ ? ::setenv(name_, before_->c_str(), 1) : ::unsetenv(name_); }

 private:
  const char* name_;
  std::optional<std::string> before_;
};

class Configs : public testing::Test {
 protected:
  Config read(std::string_view text) const { return find_config(folder.write("config", text)); }

  ScratchFolder folder;
};

TEST_F(Configs, MergeWithTheFirstOfEachNameWinningAndPathsRelativeToTheirFile) {
  const ScratchFolder other;
  other.write("ca.pem", kPem);
  folder.write("token", "first\n");
  const auto first = folder.write("a", R"(
clusters: null
current-context: ""
preferences: {}
users: [{name: u, user: {tokenFile: token, token: outranked}}]
contexts: [{name: c, context: {cluster: k, user: u, namespace: ml}}]
)");
  const auto second = other.write(
      "b", kubeconfig("client-certificate: ca.pem, client-key: ca.pem",
                      "server: https://k:1, certificate-authority: ca.pem, tls-server-name: n"));
  const Variable list(
      "KUBECONFIG", fmt::format(":{}:{}:{}:{}:{}", (folder / "absent").string(),
                                folder.write("empty", "").string(), first.string(), second.string(),
                                folder.write("c", "current-context: later").string()));
  const Config config = find_config({});
  EXPECT_EQ(config.server, "https://k:1");
  EXPECT_EQ(config.authority, kPem);
  EXPECT_EQ(config.server_name, "n");
  EXPECT_EQ(config.token.text, "first");
  EXPECT_EQ(config.token.file, folder / "token");
  EXPECT_EQ(config.key.text, "");
  EXPECT_EQ(config.default_namespace, "ml");
  EXPECT_EQ(read(kubeconfig("token: named")).token.text, "named");
}

TEST_F(Configs, MayBeJsonOrSavedOnWindows) {
  const auto json = nlohmann::json::parse(R"({"current-context": "c",
      "contexts": [{"name": "c", "context": {"cluster": "k", "user": "u"}}],
      "clusters": [{"name": "k", "cluster": {"server": "https://k:1"}}],
      "users": [{"name": "u", "user": {"token": "t"}}]})");
  const std::string windows =
      "\xef\xbb\xbf" + absl::StrReplaceAll(kubeconfig("token: t"), {{"\n", "\r\n"}});
  for (const std::string& text : {json.dump(), json.dump(1, '\t'), windows}) {
    EXPECT_EQ(read(text).token.text, "t");
  }
}

TEST_F(Configs, TellAPluginWhatItAsksFor) {
  const std::string exec = R"(exec: {apiVersion: client.authentication.k8s.io/v1, command: bin/p,
      args: [get, ""], env: [{name: A, value: b}], provideClusterInfo: true})";
  const std::string cluster = R"(server: https://k:1, extensions: [
      {name: client.authentication.k8s.io/exec, extension: {audience: [x]}}],
      certificate-authority-data: )" +
                              absl::Base64Escape(kPem);
  const Plugin plugin = read(kubeconfig(exec, cluster)).plugin.value_or(Plugin());
  EXPECT_THAT(plugin.command, ElementsAre((folder / "bin/p").string(), "get", ""));
  ASSERT_THAT(plugin.environment, ElementsAre("A=b", StartsWith("KUBERNETES_EXEC_INFO=")));
  const std::string& info = plugin.environment.back();
  auto spec = nlohmann::json::parse(info.substr(info.find('{')))["spec"];
  EXPECT_EQ(spec["interactive"], false);
  EXPECT_EQ(spec["cluster"]["server"], "https://k:1");
  EXPECT_EQ(spec["cluster"]["certificate-authority-data"], absl::Base64Escape(kPem));
  EXPECT_EQ(spec["cluster"]["config"].dump(), R"({"audience":["x"]})");

  EXPECT_FALSE(read(kubeconfig("token: t, " + exec)).plugin);
}

TEST_F(Configs, AreRefusedWithThePlaceAndNeverTheSecret) {
  const std::string key = "client-key-data: " + absl::Base64Escape(kPem);
  for (const auto& [text, problem] : std::vector<std::pair<std::string, std::string>>{
           {"secret", "config:1: is not a map"},
           {"", "no current-context"},
           {"current-context: d\ncontexts: [{name: c}]", ":1: current-context: is not the name"},
           {kubeconfig("", ""), ":3: clusters: has no server"},
           {kubeconfig("", "server: 'https://me:secret@k'"), ":3: server: is not a server's"},
           {kubeconfig("", "server: http://k"), "without encryption"},
           {kubeconfig("", "server: http://127.0.0.1.example"), "without encryption"},
           {kubeconfig("", "server: k, insecure-skip-tls-verify: true"), "always verifies"},
           {kubeconfig("", "server: k, proxy-url: 'ftp://me:secret@p'"), ":3: proxy-url:"},
           {kubeconfig("tokenFile: secret"), ":4: tokenFile: names no file"},
           {kubeconfig("token: [secret]"), ":4: token: is a list"},
           {kubeconfig("client-key-data: secret!"), "is not base64"},
           {kubeconfig("client-key-data: " + absl::Base64Escape("secret")), "does not hold PEM"},
           {kubeconfig(key), "give both"},
           {kubeconfig("password: secret"), "password: is not supported"},
           {kubeconfig("token: secret, as: other"), "as: is not supported"},
           {kubeconfig("exec: {command: p, apiVersion: v0}"), "apiVersion: is not supported"},
       }) {
    EXPECT_THAT([&] { read(text); },
                ThrowsMessage<InputError>(AllOf(HasSubstr(problem), Not(HasSubstr("secret")))));
  }
}

TEST_F(Configs, ComeFromTheServiceAccountInAPod) {
  const Variable host("KUBERNETES_SERVICE_HOST", "::1");
  const Variable port("KUBERNETES_SERVICE_PORT", "443");
  folder.write("ca.crt", kPem);
  folder.write("namespace", "berth-system");
  EXPECT_THAT([&] { in_cluster_config(folder / ""); },
              ThrowsMessage<InputError>(HasSubstr("automountServiceAccountToken")));
  folder.write("token", "t");
  const Config config = in_cluster_config(folder / "").value_or(Config());
  EXPECT_EQ(config.server, "https://[::1]:443");
  EXPECT_EQ(config.authority, kPem);
  EXPECT_EQ(config.token.file, folder / "token");
  EXPECT_EQ(config.default_namespace, "berth-system");
}

TEST_F(Configs, ComeFromHomeOrSayWhatToDo) {
  const Variable list("KUBECONFIG", "");
  const Variable home("HOME", folder / "");
  const Variable host("KUBERNETES_SERVICE_HOST", "");
  EXPECT_THAT([] { find_config({}); }, ThrowsMessage<InputError>(HasSubstr("--kubeconfig")));
  std::filesystem::create_directory(folder / ".kube");
  folder.write(".kube/config", kubeconfig("token: t"));
  EXPECT_EQ(find_config({}).token.text, "t");

  // A list that is wrong must not lead to some other cluster.
  const Variable wrong("KUBECONFIG", folder / "absent");
  EXPECT_THAT([] { find_config({}); }, ThrowsMessage<InputError>(HasSubstr("KUBECONFIG names no")));
}

}  // namespace
}  // namespace berth::kube
