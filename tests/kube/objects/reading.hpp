#pragma once

#include <string>
#include <string_view>
#include <vector>

#include <gmock/gmock.h>

#include "berth/kube/objects/reader.hpp"

namespace berth::kube {

using testing::ElementsAre;
using testing::HasSubstr;
using testing::IsEmpty;
using testing::Optional;
using testing::Pair;

/// JSON with single quotes for double ones, which is easier on the eye.
template <class Object>
Object parse(std::string text) {
  for (char& character : text) {
    if (character == '\'') character = '"';
  }
  return Reader().read<Object>(text);
}

inline Pod pod_of(const std::string& spec, const std::string& meta = "",
                  const std::string& status = "") {
  return parse<Pod>("{'status': {" + status + "}, 'spec': {" + spec + "}, 'metadata': {" + meta +
                    "}}");
}

inline Node node_of(const std::string& labels, const std::string& spec = "",
                    const std::string& name = "n1") {
  return parse<Node>("{'metadata': {'name': '" + name + "', 'labels': {" + labels +
                     "}}, 'spec': {" + spec + "}}");
}

template <class Object>
std::vector<const Object*> addresses(const std::vector<Object>& objects) {
  std::vector<const Object*> all;
  all.reserve(objects.size());
  for (const Object& object : objects) all.push_back(&object);
  return all;
}

}  // namespace berth::kube
