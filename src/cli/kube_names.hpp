#pragma once

// Names and selectors as Kubernetes takes them. A slip in one would otherwise match nothing, in
// silence. All of this throws `InputError`, naming `flag`.

#include <string_view>

#include "berth/kube/objects/labels.hpp"

namespace berth {

void check_namespace(std::string_view flag, std::string_view text);
void check_object_name(std::string_view flag, std::string_view text);
/// A resource's name has the same form.
void check_label_key(std::string_view flag, std::string_view text);

/// As `kubectl -l` takes it: "pool=berth,zone in (a, b),!spot". It must not be blank.
kube::Selector parse_selector(std::string_view flag, std::string_view text);

}  // namespace berth
