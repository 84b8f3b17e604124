#pragma once

#include <string>
#include <vector>

#include "berth/kube/objects/storage.hpp"

namespace berth::kube {

/// A JSON merge patch that gives a claim its volume, or has one made. It names the version that it
/// was decided on, so it fails with 409 if another has acted since.
struct VolumeWrite {
  /// The claim's `Meta::full_name`. The pod may be bound once this claim is.
  std::string claim{};
  /// The volume that it takes. If that is empty, one is to be made for `node`.
  std::string volume{};
  std::string node{};
  std::string path{};
  std::string patch{};
  /// Of the volume or claim that it patches, and whether a user had set the volume aside.
  std::string version{};
  bool was_set_aside = false;

  static VolumeWrite taking(const VolumeClaim& claim, const Volume& volume);
  static VolumeWrite making(const VolumeClaim& claim, const std::string& node);

  /// Changes `storage` as the write will, so that the next pod is not given the same volume.
  void assume(Storage& storage) const;
  /// Undoes that, unless the object has been seen to change since.
  void retract(Storage& storage) const;
};

}  // namespace berth::kube
