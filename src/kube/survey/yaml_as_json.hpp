#pragma once

#include <cstddef>
#include <memory>
#include <span>

#include "berth/formats/dump_text.hpp"

namespace berth::kube {

/// Rewrites YAML as JSON while it is read, one value for each document that is not empty. It holds
/// no more than one scalar and the anchors. Throws `InputError`.
class YamlAsJson {
 public:
  /// `text` must outlive it.
  explicit YamlAsJson(DumpText& text);
  ~YamlAsJson();

  /// Gives at least one byte, unless the text has ended.
  std::size_t read(std::span<char> bytes);

 private:
  class Rewriter;
  std::unique_ptr<Rewriter> rewriter_;
};

}  // namespace berth::kube
