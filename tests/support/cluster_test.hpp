#pragma once

#include <string>

#include <gtest/gtest.h>

#include "support/control_plane.hpp"

namespace berth {

/// A test with the shared control plane to itself, and a new namespace on it. It is skipped where
/// there can be none. Others come after it, so it must remove the nodes and the like that it makes.
class ClusterTest : public testing::Test {
 protected:
  void SetUp() override {
    try {
      space_ = plane().new_namespace();
    } catch (const ControlPlane::Unavailable& reason) {
      GTEST_SKIP() << reason.what();
    }
  }

  void TearDown() override {
    if (!space_.empty()) plane().remove(in_space("pods"));
  }

  static ControlPlane& plane() { return ControlPlane::shared(); }
  const std::string& space() const { return space_; }

  /// The path of "pods" or "pods/NAME" in the test's namespace.
  std::string in_space(const std::string& rest, const std::string& api = "/api/v1") const {
    return api + "/namespaces/" + space_ + "/" + rest;
  }

 private:
  std::string space_;
};

}  // namespace berth
