#pragma once

#include <cstddef>
#include <cstdint>
#include <initializer_list>
#include <string>
#include <string_view>
#include <type_traits>
#include <utility>
#include <vector>

#include <absl/functional/function_ref.h>

#include "berth/model/units.hpp"

namespace berth::kube {

/// One value of an object that is being read, in a single pass. What is not asked for is skipped,
/// and a null counts as absent.
///
/// A value of the wrong kind reads as empty and is noted, so that it spoils no other. Text that is
/// not JSON at all throws `InputError`. A value can be read once, inside the call that gave it; the
/// views that it returns last until the whole object has been read.
class Json {
 public:
  using Visit = absl::FunctionRef<void(const Json&)>;
  using VisitField = absl::FunctionRef<void(std::string_view, const Json&)>;

  /// Visits a `simdjson::ondemand::object`, which is left unnamed because its header is so heavy.
  /// Returns the first problem noted, or nothing.
  template <class Object>
  static std::string open(Object& object, Visit visit);
  static std::string open_text(std::string_view text, Visit visit);

  void fields(VisitField visit) const;
  void field(std::string_view name, Visit visit) const;
  /// Gives the field `name` to `visit`, while `rest` reads the others.
  void field_apart(std::string_view name, Visit visit, Visit rest) const;
  void items(Visit visit) const;

  template <class Read>
  auto list(const Read& read) const {
    std::vector<std::invoke_result_t<Read, const Json&>> all;
    items([&](const Json& item) { all.push_back(read(item)); });
    return all;
  }

  std::string_view text() const;
  /// It does not count as reading it.
  bool is_empty_text() const;
  std::vector<std::string> texts() const;
  /// A string, or a number as it was written.
  std::string_view scalar() const;
  /// An object or a list as it was written. What is inside it is not checked.
  std::string_view raw() const;
  std::int64_t integer() const;
  std::int32_t whole() const;
  /// Not negative.
  std::int32_t count() const;
  bool flag() const;
  /// Since 1970.
  Time time() const;

  /// The meaning of one of these words. Another is noted, and read as the first.
  template <class Meaning>
  Meaning one_of(std::initializer_list<std::pair<std::string_view, Meaning>> words) const {
    const std::string_view word = text();
    for (const auto& [known, meaning] : words) {
      if (word == known) return meaning;
    }
    note_unknown(word);
    return words.begin()->second;
  }

  /// `problem` is phrased to follow this value's path: "is negative".
  void note(std::string_view problem) const;
  void note_unimplemented() const { note("is a constraint that berth does not implement"); }

 private:
  struct Source;

  Json(Source& source, std::string& problem, const Json* parent, std::string_view key,
       std::size_t index)
      : source_(source), problem_(problem), parent_(parent), key_(key), index_(index) {}

  void note_unknown(std::string_view word) const;

  Source& source_;
  std::string& problem_;
  const Json* parent_;
  /// Empty for an item of a list.
  std::string_view key_;
  std::size_t index_;
};

}  // namespace berth::kube
