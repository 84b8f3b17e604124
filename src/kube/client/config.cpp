#include "berth/kube/client/config.hpp"

#include <vector>

#include <fmt/format.h>

#include "berth/formats/text.hpp"
#include "berth/kube/client/url.hpp"
#include "berth/model/input_error.hpp"
#include "berth/os/read_file.hpp"

namespace berth::kube {
namespace {

namespace fs = std::filesystem;

/// A bundle of every public authority is a quarter of this.
constexpr std::size_t kMaxSecretMebibytes = 1;

bool is_there(const fs::path& path) {
  std::error_code ignored;
  return fs::exists(path, ignored);
}

/// As with kubectl, a file of the list need not exist.
std::vector<fs::path> listed_files(std::string_view list) {
  std::vector<fs::path> files;
  while (!list.empty()) files.emplace_back(take_until(list, ':'));
  std::erase_if(files, [](const fs::path& file) { return !is_there(file); });
  return files;
}

}  // namespace

bool Secret::reread() {
  try {
    const std::string fresh(trimmed(decode("", read_file(file, kMaxSecretMebibytes))));
    if (!fresh.empty()) text = fresh;
    return !fresh.empty();
  } catch (const InputError&) {
    return false;
  }
}

Config find_config(const std::optional<fs::path>& kubeconfig) {
  if (kubeconfig) return read_kubeconfigs({&*kubeconfig, 1});
  if (const std::string list = environment_variable("KUBECONFIG").value_or(""); !list.empty()) {
    const std::vector<fs::path> files = listed_files(list);
    if (files.empty()) throw InputError("KUBECONFIG names no file that exists; mend or unset it");
    return read_kubeconfigs(files);
  }
  if (const std::optional<std::string> home = environment_variable("HOME")) {
    const fs::path file = fs::path(*home) / ".kube/config";
    if (is_there(file)) return read_kubeconfigs({&file, 1});
  }
  if (std::optional<Config> config = in_cluster_config()) return *std::move(config);
  throw InputError(
      "no cluster to talk to: there is no ~/.kube/config, and this is not a pod; give --kubeconfig "
      "or set KUBECONFIG");
}

std::optional<Config> in_cluster_config(const fs::path& account) {
  std::string host = environment_variable("KUBERNETES_SERVICE_HOST").value_or("");
  const std::string port = environment_variable("KUBERNETES_SERVICE_PORT").value_or("");
  if (host.empty() || port.empty()) return std::nullopt;
  if (host.find(':') != std::string::npos) host = "[" + host + "]";

  const auto mounted = [&](const char* name) {
    Secret secret{.file = account / name};
    if (secret.reread()) return secret;
    throw InputError(fmt::format("{}: missing or empty; set automountServiceAccountToken: true",
                                 secret.file.string()));
  };
  Config config{.server = fmt::format("https://{}:{}", host, port),
                .authority = mounted("ca.crt").text,
                .token = mounted("token"),
                .default_namespace = mounted("namespace").text};
  if (!parse_url(config.server)) {
    throw InputError("KUBERNETES_SERVICE_HOST and _PORT are not a host and a port; mend them");
  }
  return config;
}

}  // namespace berth::kube
