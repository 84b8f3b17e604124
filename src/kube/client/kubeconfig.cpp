// Keys that berth does not know are passed over, as kubectl does, unless leaving one out would
// change who berth acts as.

#include <deque>
#include <vector>

#include <absl/strings/escaping.h>
#include <fmt/format.h>
#include <nlohmann/json.hpp>

#include "berth/formats/spelling.hpp"
#include "berth/formats/text.hpp"
#include "berth/formats/yaml_map.hpp"
#include "berth/kube/client/config.hpp"
#include "berth/kube/client/url.hpp"
#include "berth/os/read_file.hpp"

namespace berth::kube {
namespace {

namespace fs = std::filesystem;
using Entry = std::optional<YamlEntry>;

bool is_null(const YamlEntry& entry) {
  return entry.value->text.empty() && entry.value->items.empty();
}

/// Nothing if it is null, which is how kubectl writes what is not set.
Entry field(const YamlEntry& map, std::string_view key) {
  if (is_null(map)) return std::nullopt;
  for (const YamlEntry& entry : map.map("key: value")) {
    if (entry.where.field == key && !is_null(entry)) return entry;
  }
  return std::nullopt;
}

YamlEntry required(const YamlEntry& map, std::string_view key) {
  const Entry entry = field(map, key);
  if (!entry) refuse(map.where, fmt::format("has no {}; add it", key));
  return *entry;
}

std::string text_of(const YamlEntry& map, std::string_view key) {
  const Entry entry = field(map, key);
  return entry ? std::string(entry->scalar()) : "";
}

bool is_set(const YamlEntry& map, std::string_view key) {
  return is_one_of(text_of(map, key), "true yes on y");
}

std::vector<YamlEntry> named_items(const YamlEntry& map, std::string_view key) {
  const Entry list = field(map, key);
  return list ? list->list("name: NAME") : std::vector<YamlEntry>();
}

/// Relative to the file that it stands in.
fs::path path_of(const YamlEntry& entry) {
  return fs::absolute(entry.where.file).parent_path() / entry.scalar();
}

Secret secret_file(const YamlEntry& entry) {
  Secret secret{.file = path_of(entry)};
  if (secret.reread()) return secret;
  refuse(entry.where, "names no file that can be read and has text in it; check the path");
}

/// From `key`-data, or else from the file that `key` names.
Secret pem_of(const YamlEntry& map, const std::string& key) {
  const Entry data = field(map, key + "-data");
  const Entry entry = data ? data : field(map, key);
  if (!entry) return {};
  Secret secret = data ? Secret() : secret_file(*entry);
  if (data && !absl::Base64Unescape(to_absl(data->scalar()), &secret.text)) {
    refuse(data->where, "is not base64; encode the PEM file with base64 -w0");
  }
  if (secret.text.find("-----BEGIN ") == std::string::npos) {
    refuse(entry->where, "does not hold PEM; give text with a -----BEGIN line");
  }
  return secret;
}

void read_cluster(const YamlEntry& cluster, Config& config) {
  if (is_set(cluster, "insecure-skip-tls-verify")) {
    refuse(required(cluster, "insecure-skip-tls-verify").where,
           "berth always verifies the server; give certificate-authority instead, and "
           "tls-server-name if the certificate bears another name");
  }
  if (const Entry proxy = field(cluster, "proxy-url")) {
    config.proxy = proxy->scalar();
    const std::optional<Url> url = parse_url(config.proxy);
    if (!url || !is_one_of(config.proxy.substr(0, config.proxy.find("://")), "http https socks5")) {
      refuse(proxy->where, "is not a proxy's URL; write http://, https:// or socks5://HOST:PORT");
    }
  }
  const YamlEntry server = required(cluster, "server");
  config.server = server.scalar();
  const std::optional<Url> url = parse_url(config.server);
  if (!url || url->has_user || !is_one_of(url->scheme, "http https")) {
    refuse(server.where, "is not a server's URL; write https://HOST:PORT");
  }
  if (url->scheme == "http" && (!url->is_loopback() || !config.proxy.empty())) {
    refuse(server.where, "would be reached without encryption; write https://");
  }
  config.authority = pem_of(cluster, "certificate-authority").text;
  config.server_name = text_of(cluster, "tls-server-name");
}

/// A plugin's settings for this cluster. YAML's scalars have no types here, so all are strings.
// NOLINTNEXTLINE(misc-no-recursion): a YamlTree is shallow.
nlohmann::json as_json(const YamlValue& value) {
  if (value.kind == YamlValue::Kind::kScalar) return value.text;
  const bool is_map = value.kind == YamlValue::Kind::kMap;
  auto json = is_map ? nlohmann::json::object() : nlohmann::json::array();
  for (std::size_t i = 0; i < value.items.size(); i += is_map ? 2 : 1) {
    if (is_map) {
      json[value.items[i]->text] = as_json(*value.items[i + 1]);
    } else {
      json.push_back(as_json(*value.items[i]));
    }
  }
  return json;
}

nlohmann::json cluster_info(const YamlEntry& cluster, const Config& config) {
  nlohmann::json info{{"server", config.server}};
  if (!config.server_name.empty()) info["tls-server-name"] = config.server_name;
  if (!config.proxy.empty()) info["proxy-url"] = config.proxy;
  if (!config.authority.empty()) {
    info["certificate-authority-data"] = absl::Base64Escape(config.authority);
  }
  for (const YamlEntry& item : named_items(cluster, "extensions")) {
    if (text_of(item, "name") != "client.authentication.k8s.io/exec") continue;
    if (const Entry settings = field(item, "extension")) info["config"] = as_json(*settings->value);
  }
  return info;
}

Plugin read_plugin(const YamlEntry& exec, const YamlEntry& cluster, const Config& config) {
  Plugin plugin{.api_version = text_of(exec, "apiVersion"),
                .install_hint = text_of(exec, "installHint")};
  if (plugin.api_version != "client.authentication.k8s.io/v1" &&
      plugin.api_version != "client.authentication.k8s.io/v1beta1") {
    refuse(required(exec, "apiVersion").where,
           "is not supported; write client.authentication.k8s.io/v1 or v1beta1");
  }
  if (text_of(exec, "interactiveMode") == "Always") {
    refuse(required(exec, "interactiveMode").where,
           "berth gives a plugin no terminal; log in beforehand, and write IfAvailable");
  }

  const YamlEntry command = required(exec, "command");
  const bool is_path = command.scalar().find('/') != std::string_view::npos;
  plugin.command.emplace_back(is_path ? path_of(command).string() : command.scalar());
  if (const Entry args = field(exec, "args")) {
    if (args->value->kind != YamlValue::Kind::kList) {
      refuse(args->where, "is not a list; write it as [first, second]");
    }
    for (const YamlValue* word : args->value->items) plugin.command.push_back(word->text);
  }

  for (const YamlEntry& variable : named_items(exec, "env")) {
    plugin.environment.push_back(
        fmt::format("{}={}", required(variable, "name").scalar(), text_of(variable, "value")));
  }
  nlohmann::json info{{"apiVersion", plugin.api_version}, {"kind", "ExecCredential"}};
  info["spec"]["interactive"] = false;
  if (is_set(exec, "provideClusterInfo")) info["spec"]["cluster"] = cluster_info(cluster, config);
  plugin.environment.push_back("KUBERNETES_EXEC_INFO=" + info.dump());
  return plugin;
}

void read_user(const YamlEntry& user, const YamlEntry& cluster, Config& config) {
  for (const char* key :
       {"auth-provider", "username", "password", "as", "as-uid", "as-groups", "as-user-extra"}) {
    if (const Entry entry = field(user, key)) {
      refuse(entry->where, "is not supported; use a token, a client certificate or exec");
    }
  }
  const Entry token_file = field(user, "tokenFile");
  config.token = token_file ? secret_file(*token_file) : Secret{text_of(user, "token")};
  config.certificate = pem_of(user, "client-certificate");
  config.key = pem_of(user, "client-key");
  if (config.certificate.text.empty() != config.key.text.empty()) {
    refuse(user.where, "has only one of client-certificate and client-key; give both");
  }
  // As with kubectl, a plugin is not run for a user who has credentials without it.
  const Entry exec = field(user, "exec");
  if (exec && config.token.text.empty() && config.key.text.empty()) {
    config.plugin = read_plugin(*exec, cluster, config);
  }
}

/// The `kind` (cluster, context or user) that `name` stands for.
YamlEntry look_up(const std::vector<YamlEntry>& roots, const std::string& kind,
                  const YamlEntry& name) {
  static const YamlValue nothing;
  std::vector<std::string_view> names;
  for (const YamlEntry& root : roots) {
    for (const YamlEntry& item : named_items(root, kind + "s")) {
      names.push_back(required(item, "name").scalar());
      if (names.back() != name.scalar()) continue;
      return field(item, kind).value_or(YamlEntry{item.where, &nothing});
    }
  }
  refuse(name.where, fmt::format("is not the name of any {}; {}", kind,
                                 names.empty() ? "add it" : suggest(name.scalar(), names)));
}

}  // namespace

Config read_kubeconfigs(std::span<const fs::path> files) {
  std::deque<YamlTree> trees;
  std::vector<YamlEntry> roots;
  Entry current;
  for (const fs::path& file : files) {
    const std::string text = decode(file.native(), read_file(file, kMaxYamlMebibytes));
    if (trimmed(text).empty()) continue;
    const YamlValue& root = trees.emplace_back(file.native(), text).root();
    roots.push_back({{file.native(), root.line}, &root});
    if (!current) current = field(roots.back(), "current-context");
  }
  if (!current) {
    refuse({files.front().native()},
           "no current-context is set; choose one with kubectl config use-context");
  }

  Config config;
  const YamlEntry context = look_up(roots, "context", *current);
  const YamlEntry cluster = look_up(roots, "cluster", required(context, "cluster"));
  read_cluster(cluster, config);
  if (const Entry user = field(context, "user")) {
    read_user(look_up(roots, "user", *user), cluster, config);
  }
  if (const Entry space = field(context, "namespace")) config.default_namespace = space->scalar();
  return config;
}

}  // namespace berth::kube
