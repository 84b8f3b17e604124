#pragma once

#include <filesystem>
#include <memory>
#include <optional>
#include <stdexcept>
#include <string>
#include <string_view>

#include <nlohmann/json.hpp>

#include "support/scratch_folder.hpp"

namespace berth {

/// A real etcd and API server on loopback, as scripts/control-plane runs them. No kubelet or
/// controller runs, so a bound pod goes only with `?gracePeriodSeconds=0`, and a namespace never.
///
/// Its requests share no code with berth's client. All of it throws `std::runtime_error`.
class ControlPlane {
 public:
  /// The programs are not installed.
  class Unavailable : public std::runtime_error {
   public:
    using std::runtime_error::runtime_error;
  };

  struct Answer {
    long status = 0;
    /// Discarded if it is not JSON.
    nlohmann::json body{};
  };

  /// Starts one in a few seconds. It ends with this object or this process, however that ends.
  ControlPlane();
  /// Uses the one that runs in `folder`.
  explicit ControlPlane(std::filesystem::path folder);
  ControlPlane(const ControlPlane&) = delete;
  ControlPlane& operator=(const ControlPlane&) = delete;
  ~ControlPlane();

  /// CTest's, or else one for this process.
  static ControlPlane& shared();

  /// One of the files that scripts/control-plane lists, such as "kubeconfig".
  std::filesystem::path file(std::string_view name) const { return folder_ / name; }
  std::string text_of(std::string_view name) const;

  /// `part` is "kube-apiserver" or "kube-scheduler". `down` is a crash.
  void up(const std::string& part) const;
  void down(const std::string& part) const;

  /// As the administrator. A PATCH is a JSON merge patch.
  Answer ask(const std::string& method, const std::string& path,
             const nlohmann::json& body = nullptr) const;

  /// These give the object, and throw unless the server agrees.
  nlohmann::json get(const std::string& path) const;
  nlohmann::json create(const std::string& collection, const nlohmann::json& object) const;
  nlohmann::json patch(const std::string& path, const nlohmann::json& changes) const;
  /// Of an object or a whole collection, with no grace period.
  nlohmann::json remove(const std::string& path) const;

  /// Makes a namespace that no other test has, and gives its name.
  std::string new_namespace() const;

 private:
  nlohmann::json insist(const std::string& method, const std::string& path,
                        const nlohmann::json& body = nullptr) const;

  std::optional<ScratchFolder> own_;
  std::filesystem::path folder_;
  /// libcurl's handle, which keeps its connection.
  std::shared_ptr<void> curl_;
};

}  // namespace berth
