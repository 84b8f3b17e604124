#pragma once

#include <chrono>
#include <filesystem>
#include <ranges>
#include <string>
#include <thread>
#include <vector>

#include <gtest/gtest.h>
#include <yaml-cpp/yaml.h>

#include "support/control_plane.hpp"

namespace berth {

/// Asks until `holds`, for at most a minute.
template <class Test>
bool eventually(const Test& holds) {
  const auto deadline = std::chrono::steady_clock::now() + std::chrono::minutes(1);
  while (!holds()) {
    if (std::chrono::steady_clock::now() > deadline) return false;
    std::this_thread::sleep_for(std::chrono::milliseconds(100));
  }
  return true;
}

/// Makes objects that belong to no namespace, and removes them at the end.
class Installed {
 public:
  explicit Installed(const ControlPlane& plane) : plane_(plane) {}
  Installed(const Installed&) = delete;
  Installed& operator=(const Installed&) = delete;
  ~Installed() {
    try {
      for (const std::string& path : std::views::reverse(paths_)) remove(path);
    } catch (const std::exception& error) {
      ADD_FAILURE() << error.what();
    }
  }

  nlohmann::json add(const std::string& collection, const nlohmann::json& object) {
    nlohmann::json made = plane_.create(collection, object);
    paths_.push_back(collection + "/" + made["metadata"]["name"].get<std::string>());
    return made;
  }

  /// Of every YAML file in `folder`. It returns once they are served.
  void add_definitions(const std::filesystem::path& folder) {
    std::vector<std::string> collections;
    for (const auto& file : std::filesystem::directory_iterator(folder)) {
      const nlohmann::json spec = add(kDefinitions, to_json(YAML::LoadFile(file.path())))["spec"];
      collections.push_back("/apis/" + spec["group"].get<std::string>() + "/" +
                            spec["versions"][0]["name"].get<std::string>() + "/" +
                            spec["names"]["plural"].get<std::string>());
    }
    for (const std::string& path : collections) {
      EXPECT_TRUE(eventually([&] { return plane_.ask("GET", path).status == 200; })) << path;
    }
  }

 private:
  static constexpr const char* kDefinitions =
      "/apis/apiextensions.k8s.io/v1/customresourcedefinitions";

  static nlohmann::json to_json(const YAML::Node& node) {  // NOLINT(misc-no-recursion)
    nlohmann::json value;
    if (node.IsMap()) {
      value = nlohmann::json::object();
      for (const auto& entry : node) value[entry.first.Scalar()] = to_json(entry.second);
    } else if (node.IsSequence()) {
      value = nlohmann::json::array();
      for (const auto& item : node) value.push_back(to_json(item));
    } else if (node.IsScalar()) {
      const bool is_literal = node.Tag() != "!" && nlohmann::json::accept(node.Scalar());
      value = is_literal ? nlohmann::json::parse(node.Scalar()) : nlohmann::json(node.Scalar());
    }
    return value;
  }

  void remove(const std::string& path) const {
    const nlohmann::json left = plane_.ask("DELETE", path).body;
    if (path.starts_with(kDefinitions)) {
      EXPECT_TRUE(eventually([&] { return plane_.ask("GET", path).status == 404; })) << path;
    } else if (left.contains("/metadata/finalizers"_json_pointer)) {
      // No controller runs that would lift them.
      plane_.patch(path, {{"metadata", {{"finalizers", nullptr}}}});
    }
  }

  const ControlPlane& plane_;
  std::vector<std::string> paths_;
};

}  // namespace berth
