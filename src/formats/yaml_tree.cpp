// Built from yaml-cpp's events, since its own tree has neither limits, merge keys nor a check for
// repeated keys.

#include "berth/formats/yaml_tree.hpp"

#include <algorithm>
#include <sstream>

#include <absl/container/flat_hash_map.h>
#include <absl/container/flat_hash_set.h>
#include <fmt/format.h>
#include <yaml-cpp/eventhandler.h>
#include <yaml-cpp/exceptions.h>
#include <yaml-cpp/parser.h>

#include "berth/formats/message.hpp"
#include "berth/formats/text.hpp"

namespace berth {
namespace {

constexpr std::size_t kMaxExpandedMebibytes = 16;
/// Each level of queues takes two.
constexpr std::size_t kMaxDepth = 32;

std::size_t line_of(const YAML::Mark& mark) {
  return static_cast<std::size_t>(std::max(mark.line, 0)) + 1;
}

class TreeBuilder final : public YAML::EventHandler {
 public:
  TreeBuilder(std::string_view file, std::deque<YamlValue>& values)
      : file_(file), values_(values) {}

  const YamlValue* root() const { return root_; }

  void OnDocumentStart(const YAML::Mark& mark) override {
    // A third ends the endless empty documents that yaml-cpp finds in a stray comma.
    if (++documents_ > 2) refuse_document(line_of(mark));
  }
  void OnDocumentEnd() override {}

  void OnNull(const YAML::Mark& mark, YAML::anchor_t anchor) override {
    OnScalar(mark, "", anchor, "");
  }

  void OnScalar(const YAML::Mark& mark, const std::string& /*tag*/, YAML::anchor_t anchor,
                const std::string& text) override {
    if (valid_length(text) < text.size()) {
      refuse({file_, line_of(mark)}, "an escape gives no valid character; write the character");
    }
    open(YamlValue::Kind::kScalar, mark, anchor).text = trimmed(text);
    grow(text.size(), line_of(mark));
    close();
  }

  void OnAlias(const YAML::Mark& mark, YAML::anchor_t anchor) override {
    const auto found = anchors_.find(anchor);
    if (found == anchors_.end()) {
      refuse({file_, line_of(mark)}, "an alias is inside its own anchor; write the value out");
    }
    grow(found->second.bytes, line_of(mark));
    attach(found->second.value);
  }

  void OnSequenceStart(const YAML::Mark& mark, const std::string& /*tag*/, YAML::anchor_t anchor,
                       YAML::EmitterStyle::value /*style*/) override {
    open(YamlValue::Kind::kList, mark, anchor);
  }
  void OnSequenceEnd() override { close(); }

  void OnMapStart(const YAML::Mark& mark, const std::string& /*tag*/, YAML::anchor_t anchor,
                  YAML::EmitterStyle::value /*style*/) override {
    open(YamlValue::Kind::kMap, mark, anchor);
  }
  void OnMapEnd() override {
    settle_keys(*open_.back().value);
    close();
  }

 private:
  struct Open {
    YamlValue* value;
    YAML::anchor_t anchor;
    std::size_t bytes_before;
  };
  struct Anchor {
    const YamlValue* value;
    std::size_t bytes;
  };

  [[noreturn]] void refuse_document(std::size_t line) const {
    refuse({file_, line}, "text follows the first YAML document; put everything in one list");
  }

  void grow(std::size_t bytes, std::size_t line) {
    bytes_ += bytes;
    if (bytes_ <= kMaxExpandedMebibytes << 20) return;
    refuse({file_, line},
           fmt::format("aliases expand to over {} MiB; use fewer", kMaxExpandedMebibytes));
  }

  YamlValue& open(YamlValue::Kind kind, const YAML::Mark& mark, YAML::anchor_t anchor) {
    if (open_.size() == kMaxDepth) {
      refuse({file_, line_of(mark)}, fmt::format("nested over {} deep; flatten it", kMaxDepth));
    }
    open_.push_back({&values_.emplace_back(YamlValue{kind, line_of(mark)}), anchor, bytes_});
    grow(1, line_of(mark));
    return values_.back();
  }

  void close() {
    const auto [value, anchor, bytes_before] = open_.back();
    open_.pop_back();
    if (anchor != YAML::NullAnchor) anchors_[anchor] = {value, bytes_ - bytes_before};
    attach(value);
  }

  void attach(const YamlValue* value) {
    if (!open_.empty()) {
      open_.back().value->items.push_back(value);
    } else if (!root_) {
      root_ = value;
    } else if (!value->text.empty() || !value->items.empty()) {
      refuse_document(value->line);
    }
  }

  void settle_keys(YamlValue& map) const {
    std::vector<const YamlValue*> items;
    std::vector<const YamlValue*> bases;
    absl::flat_hash_set<std::string_view> keys;
    for (std::size_t i = 0; i < map.items.size(); i += 2) {
      const YamlValue* key = map.items[i];
      const YamlValue* value = map.items[i + 1];
      if (key->text.empty()) refuse({file_, key->line}, "a key is not a word; write key: value");
      if (!keys.insert(key->text).second) {
        refuse({file_, key->line, key->text}, "is given twice; keep one");
      }
      if (key->text != "<<") {
        items.insert(items.end(), {key, value});
      } else {
        bases = value->kind == YamlValue::Kind::kList ? value->items : std::vector{value};
      }
    }
    for (const YamlValue* base : bases) {
      if (base->kind != YamlValue::Kind::kMap)
        refuse({file_, map.line, "<<"}, "is not a map; give *anchor");
      for (std::size_t i = 0; i < base->items.size(); i += 2) {
        if (!keys.insert(base->items[i]->text).second) continue;
        items.insert(items.end(), {base->items[i], base->items[i + 1]});
      }
    }
    map.items = std::move(items);
  }

  std::string_view file_;
  std::deque<YamlValue>& values_;
  const YamlValue* root_ = nullptr;
  int documents_ = 0;
  /// The size of the document so far, with its aliases written out.
  std::size_t bytes_ = 0;
  std::vector<Open> open_;
  absl::flat_hash_map<YAML::anchor_t, Anchor> anchors_;
};

}  // namespace

YamlTree::YamlTree(std::string_view file, const std::string& text) {
  if (text.size() > kMaxYamlMebibytes << 20) {
    refuse({file}, fmt::format("YAML is limited to {} MiB; use CSV", kMaxYamlMebibytes));
  }
  TreeBuilder builder(file, values_);
  try {
    std::istringstream stream(text);
    YAML::Parser parser(stream);
    while (parser.HandleNextDocument(builder)) {
    }
  } catch (const YAML::Exception& error) {
    refuse({file, line_of(error.mark)},
           "not valid YAML: " + echo(error.msg) + "; check the indentation, brackets and quotes");
  }
  root_ = builder.root();
  if (!root_) refuse({file}, "the file is empty; add its entries");
}

}  // namespace berth
