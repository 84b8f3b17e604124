#pragma once

#include <functional>
#include <set>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include <simdjson.h>

#include "berth/kube/objects/reader.hpp"
#include "berth/kube/survey/survey.hpp"

namespace berth::kube {

/// The objects of a cluster, each read once.
struct Haul {
  Mirror mirror{};
  Tenants tenants{};
  /// The plurals of the collections that it has, even if they are empty.
  std::set<std::string_view> known{};
};

/// Puts one object that has been read in its place.
using Filing = std::function<void(Haul&)>;

/// One kind of object that a survey can use.
struct Collection {
  /// Its `apiVersion`.
  std::string_view api;
  std::string_view kind;
  /// As `kubectl get` takes it.
  std::string_view plural;
  /// Throws `InputError` for text that is not JSON.
  Filing (*read)(Reader& reader, simdjson::ondemand::object& object);

  std::string path() const;
  /// Nothing can be said without it.
  bool is_vital() const { return kind == "Node" || kind == "Pod"; }
};

/// The nodes come first.
std::span<const Collection> collections();

/// Null if it is of no use. An empty `api` stands for any.
const Collection* find_collection(std::string_view api, std::string_view kind);

/// Does without the collections that it lacks, and notes what that changes. `remedy` follows their
/// names in each note.
Snapshot survey(Haul haul, const Settings& settings, Time taken, std::string_view remedy);

}  // namespace berth::kube
