#pragma once

#include <string>
#include <string_view>
#include <type_traits>
#include <utility>

#include "berth/kube/objects/claim.hpp"
#include "berth/kube/objects/json.hpp"
#include "berth/kube/objects/pod.hpp"

namespace berth::kube {

/// Turns objects' JSON into plain data that refers to none of it. It reads any type of this folder
/// that has a `read_object`.
///
/// Fields may come in any order, and `kind` is not looked at, since the items of a list have none.
/// What is wrong with an object ends up in its `meta.problem`; only text that is not JSON throws,
/// an `InputError`. A reader and the pods that it has read belong to one thread.
class Reader {
 public:
  /// `source` is the text, or a `simdjson::ondemand::object` that nothing has been read from.
  template <class Object, class Source>
  Object read(Source&& source) {
    Object object;
    const auto visit = [&](const Json& json) {
      if constexpr (std::is_same_v<Object, Pod>) {
        read_object(json, object, pools_);
      } else if constexpr (std::is_same_v<Object, ResourceClaim>) {
        read_object(json, object, specs_);
      } else {
        read_object(json, object);
      }
    };
    std::string problem;
    if constexpr (std::is_convertible_v<Source, std::string_view>) {
      problem = Json::open_text(std::forward<Source>(source), visit);
    } else {
      problem = Json::open(source, visit);
    }
    // A field that could not be read may be the cause of any other problem.
    if (!problem.empty()) object.meta.problem = std::move(problem);
    return object;
  }

 private:
  PodPools pools_;
  Pool<ClaimSpec> specs_;
};

}  // namespace berth::kube
