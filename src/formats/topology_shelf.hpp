#pragma once

#include <filesystem>
#include <memory>
#include <string>
#include <string_view>
#include <vector>

#include <absl/container/flat_hash_map.h>

#include "berth/model/links.hpp"

namespace berth {

/// The topologies that a cluster file names. Each file is read once, and graphs that differ only in
/// name are one object, so that the engine sees their nodes as alike.
class TopologyShelf {
 public:
  /// Files are sought from `folder`.
  explicit TopologyShelf(std::filesystem::path folder) : folder_(std::move(folder)) {}

  /// Throws `BadValue` if there is no such file or machine, and `InputError` for a bad file.
  const std::shared_ptr<const LinkGraph>& find(std::string_view file_or_name);

 private:
  std::shared_ptr<const LinkGraph> load(std::string_view file_or_name) const;
  std::shared_ptr<const LinkGraph> first_like(std::shared_ptr<const LinkGraph> graph);

  std::filesystem::path folder_;
  absl::flat_hash_map<std::string, std::shared_ptr<const LinkGraph>> by_text_;
  absl::flat_hash_map<std::size_t, std::vector<std::shared_ptr<const LinkGraph>>> by_hash_;
  std::size_t links_ = 0;
};

}  // namespace berth
