// On libyaml, since yaml-cpp reads only a few MiB a second.

#include "berth/kube/survey/yaml_as_json.hpp"

#include <algorithm>
#include <exception>
#include <map>
#include <string>
#include <vector>

#include <fmt/format.h>
#include <yaml.h>

#include "berth/formats/message.hpp"
#include "berth/formats/text.hpp"
#include "berth/kube/client/request.hpp"

namespace berth::kube {
namespace {

/// A pod's managedFields reach about a quarter of this.
constexpr std::size_t kMaxYamlNesting = 64;
/// Of all anchors and aliases, written out. kubectl prints none.
constexpr std::size_t kMaxAliasedMebibytes = 64;

/// As JSON writes one. Rarer spellings of numbers stay text.
bool is_plain_integer(std::string_view text) {
  take(text, "-");
  const std::string_view whole = take_while(text, is_digit);
  return !whole.empty() && text.empty() && (whole.size() == 1 || !whole.starts_with('0'));
}

void append_json_string(std::string_view text, std::string& json) {
  const auto is_plain = [](char c) {
    return c != '"' && c != '\\' && static_cast<unsigned char>(c) >= ' ';
  };
  json += '"';
  for (json += take_while(text, is_plain); !text.empty(); json += take_while(text, is_plain)) {
    json += fmt::format("\\u{:04x}", int{text.front()});
    text.remove_prefix(1);
  }
  json += '"';
}

std::string_view yaml_text(const yaml_char_t* text) {
  return text == nullptr ? "" : reinterpret_cast<const char*>(text);
}

}  // namespace

class YamlAsJson::Rewriter {
 public:
  explicit Rewriter(DumpText& text) : text_(text) {
    if (::yaml_parser_initialize(&parser_) == 0) throw std::bad_alloc();
    ::yaml_parser_set_input(&parser_, supply, this);
  }
  Rewriter(const Rewriter&) = delete;
  Rewriter& operator=(const Rewriter&) = delete;
  ~Rewriter() {
    ::yaml_event_delete(&event_);
    ::yaml_parser_delete(&parser_);
  }

  std::size_t read(std::span<char> bytes) {
    // An anchor's text must stay until it is whole.
    while (event_.type != YAML_STREAM_END_EVENT && (json_.size() < bytes.size() || anchored_ > 0)) {
      parse();
      rewrite();
    }
    const std::size_t count = json_.copy(bytes.data(), bytes.size());
    json_.erase(0, count);
    return count;
  }

 private:
  struct Open {
    bool is_map = false;
    /// Keys count too.
    std::size_t entries = 0;
    std::string anchor{};
    std::size_t start = 0;
  };

  /// Nothing may be thrown through the library.
  static int supply(void* self, unsigned char* bytes, std::size_t size, std::size_t* count) {
    auto& rewriter = *static_cast<Rewriter*>(self);
    try {
      *count = rewriter.text_.read({reinterpret_cast<char*>(bytes), size});
      rewriter.unparsed_ += *count;
      if (rewriter.unparsed_ <= kMaxReplyBytes) return 1;
      rewriter.refuse_at(rewriter.parser_.mark,
                         fmt::format("a value is over the limit of {} MiB; make the dump again",
                                     kMaxReplyBytes >> 20));
    } catch (...) {
      rewriter.failure_ = std::current_exception();
    }
    return 0;
  }

  [[noreturn]] void refuse_at(const yaml_mark_t& mark, std::string_view problem) const {
    refuse({text_.name(), mark.line + 1}, problem);
  }

  void parse() {
    ::yaml_event_delete(&event_);
    unparsed_ = 0;
    if (::yaml_parser_parse(&parser_, &event_) != 0) return;
    if (failure_) std::rethrow_exception(failure_);
    if (parser_.error == YAML_MEMORY_ERROR) throw std::bad_alloc();
    refuse_at(parser_.error == YAML_READER_ERROR ? parser_.mark : parser_.problem_mark,
              fmt::format("not valid YAML: {}; give just what kubectl printed", parser_.problem));
  }

  void rewrite() {
    const yaml_event_type_t type = event_.type;
    if (type == YAML_SCALAR_EVENT) scalar();
    if (type == YAML_ALIAS_EVENT) alias();
    if (type == YAML_MAPPING_START_EVENT) open(true, event_.data.mapping_start.anchor);
    if (type == YAML_SEQUENCE_START_EVENT) open(false, event_.data.sequence_start.anchor);
    if (type == YAML_MAPPING_END_EVENT || type == YAML_SEQUENCE_END_EVENT) close();
    if (anchored_ > 0) check_aliased(json_.size());
  }

  /// Writes what comes before the next value, and says whether that is a key.
  bool separate() {
    if (open_.empty()) return false;
    Open& parent = open_.back();
    const bool is_key = parent.is_map && parent.entries % 2 == 0;
    if (parent.entries++ > 0) json_ += parent.is_map && !is_key ? ':' : ',';
    return is_key;
  }

  void scalar() {
    const auto& scalar = event_.data.scalar;
    const std::string_view text(reinterpret_cast<const char*>(scalar.value), scalar.length);
    const bool is_bare = scalar.plain_implicit != 0;
    const bool is_null = is_bare && (text.empty() || text == "null" || text == "~");
    if (open_.empty()) {
      if (is_null) return;
      refuse_at(event_.start_mark,
                echo(text) + " is not a Kubernetes object; give just what kubectl printed");
    }
    const bool is_key = separate();
    const std::size_t start = json_.size();
    if (is_key && is_bare && text == "<<") {
      refuse_at(event_.start_mark, "a dump may not have merge keys; write the fields out");
    }
    if (!is_key && is_null) {
      json_ += "null";
    } else if (!is_key && is_bare && is_plain_integer(text)) {
      json_ += text;
    } else if (!is_key && is_bare && !is_of_status_ && is_one_of(text, "true false")) {
      json_ += is_one_of(text, "true") ? "true" : "false";
    } else {
      append_json_string(text, json_);
    }
    is_of_status_ = is_key && text == "status";
    remember(yaml_text(scalar.anchor), start);
  }

  void alias() {
    const auto found = anchors_.find(yaml_text(event_.data.alias.anchor));
    if (found == anchors_.end()) {
      refuse_at(event_.start_mark, "an alias has no whole anchor before it; write the value out");
    }
    separate();
    check_aliased(found->second.size());
    aliased_ += found->second.size();
    json_ += found->second;
  }

  void open(bool is_map, const yaml_char_t* anchor) {
    if (separate()) refuse_at(event_.start_mark, "a key is not a word; write key: value");
    if (open_.size() == kMaxYamlNesting) {
      refuse_at(event_.start_mark, fmt::format("nested over {} deep; flatten it", kMaxYamlNesting));
    }
    open_.push_back({is_map, 0, std::string(yaml_text(anchor)), json_.size()});
    if (anchor != nullptr) ++anchored_;
    json_ += is_map ? '{' : '[';
  }

  void close() {
    const Open& last = open_.back();
    json_ += last.is_map ? '}' : ']';
    if (!last.anchor.empty()) --anchored_;
    remember(last.anchor, last.start);
    open_.pop_back();
  }

  void remember(std::string_view anchor, std::size_t start) {
    if (anchor.empty()) return;
    const std::size_t size = sizeof(*anchors_.begin()) + anchor.size() + json_.size() - start;
    check_aliased(size);
    aliased_ += size;
    anchors_[std::string(anchor)] = json_.substr(start);
  }

  void check_aliased(std::size_t more) const {
    if (aliased_ + more <= kMaxAliasedMebibytes << 20) return;
    refuse_at(event_.start_mark, fmt::format("anchors and aliases come to over {} MiB; use JSON",
                                             kMaxAliasedMebibytes));
  }

  DumpText& text_;
  yaml_parser_t parser_{};
  yaml_event_t event_{};
  std::exception_ptr failure_;
  /// Bytes supplied since the last event.
  std::size_t unparsed_ = 0;

  std::string json_;
  /// A condition's True is text, with quotes or without.
  bool is_of_status_ = false;
  std::vector<Open> open_;
  /// How many of those have an anchor.
  int anchored_ = 0;
  std::map<std::string, std::string, std::less<>> anchors_;
  std::size_t aliased_ = 0;
};

YamlAsJson::YamlAsJson(DumpText& text) : rewriter_(std::make_unique<Rewriter>(text)) {}

YamlAsJson::~YamlAsJson() = default;

std::size_t YamlAsJson::read(std::span<char> bytes) { return rewriter_->read(bytes); }

}  // namespace berth::kube
