#pragma once

#include <cstddef>
#include <cstdint>
#include <functional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

namespace berth::kube {

/// What is wrong with a dump's JSON, and so many bytes into it. The problem ends with its remedy.
struct DumpFault {
  std::size_t offset = 0;
  std::string problem{};
};

/// An object's or a list's `apiVersion` and `kind`. Either may be empty.
struct TypeName {
  std::string api{};
  std::string kind{};
};

/// Cuts JSON of any length into Kubernetes objects. It may be any number of lists and objects,
/// one after another or in an array.
class Shredder {
 public:
  /// Gives at least one byte, unless the text has ended.
  using Source = std::function<std::size_t(std::span<char>)>;

  /// Some objects that came one after another.
  struct Batch {
    /// Each is followed by `kPadding` readable bytes.
    std::vector<std::string_view> objects{};
    /// Of the list that they are in, so far as it has said.
    TypeName list{};
    std::string text{};
    std::size_t offset = 0;

    std::size_t offset_of(std::string_view object) const {
      return offset + (object.data() - text.data());
    }
  };

  explicit Shredder(Source source) : source_(std::move(source)) {}

  /// Reuses the batch's memory. False at the end. Throws `DumpFault`, and whatever the source does.
  bool next(Batch& batch);

 private:
  enum class Place : std::uint8_t { kOutside, kAmongFields, kAmongItems };

  void fill(Batch& batch);
  /// Each takes what it can from `rest_`, and says whether the batch may go on.
  bool take_outside(Batch& batch);
  bool take_field();
  bool take_item(Batch& batch);
  [[noreturn]] void refuse(std::string problem) const;

  Source source_;
  bool has_ended_ = false;
  bool is_stuck_ = false;
  /// What has been read but not taken, and where the text that has been read ends.
  std::string_view rest_;
  std::string carried_;
  std::size_t read_ = 0;

  Place place_ = Place::kOutside;
  std::size_t open_arrays_ = 0;
  TypeName list_;
};

}  // namespace berth::kube
