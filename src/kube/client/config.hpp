#pragma once

// Where the API server is and who berth is to it. All of this throws `InputError`, and no message
// holds a credential or a value that might be one.

#include <filesystem>
#include <optional>
#include <span>
#include <string>

#include "berth/os/programs.hpp"

namespace berth::kube {

/// A credential, or the file in which it is kept up to date.
struct Secret {
  std::string text{};
  std::filesystem::path file{};

  /// Keeps the text that it has if the file is unreadable or empty, and then gives false.
  bool reread();
};

/// A program that prints credentials.
struct Plugin {
  Words command{};
  /// "NAME=value", with KUBERNETES_EXEC_INFO among them.
  Words environment{};
  std::string api_version{};
  std::string install_hint{};
};

struct Config {
  /// "https://HOST:PORT", perhaps with a path. Only a server on loopback may have "http".
  std::string server{};
  /// The certificates to trust, in PEM. Without any, the system's.
  std::string authority{};
  /// The name that the server's certificate must bear, if not its host's.
  std::string server_name{};
  /// Without one, the environment's, unless the server is on loopback.
  std::string proxy{};

  Secret token{};
  Secret certificate{};
  Secret key{};
  std::optional<Plugin> plugin{};

  std::string default_namespace = "default";
};

/// The first there is of: `kubeconfig`, $KUBECONFIG, ~/.kube/config and the pod's service account.
Config find_config(const std::optional<std::filesystem::path>& kubeconfig);

/// The current context. Of each name, the first file to give it wins.
Config read_kubeconfigs(std::span<const std::filesystem::path> files);

/// Nothing outside a pod.
std::optional<Config> in_cluster_config(
    const std::filesystem::path& account = "/var/run/secrets/kubernetes.io/serviceaccount");

}  // namespace berth::kube
