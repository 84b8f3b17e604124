#pragma once

#include <string>
#include <string_view>
#include <vector>

#include <nlohmann/json.hpp>

namespace berth {

/// A chart, a table or a map. web/content.d.ts gives the fields of each.
using Block = nlohmann::json;

struct Section {
  std::string title{};
  std::string note{};
  /// All of one type. Without any, the section is left out.
  std::vector<Block> blocks{};
  /// It shows only its title until it is opened.
  bool folded = false;
};

/// What any command's report says. All strings are plain text, whoever wrote them.
struct Page {
  std::string title{};
  std::string finding{};
  std::vector<std::string> notes{};
  std::vector<Section> sections{};
};

/// One HTML file that needs no other.
std::string render(const Page& page);

/// Deflated, then in base64, as the page's script unpacks it.
std::string pack(std::string_view bytes);
/// Bytes that are not UTF-8, as a file's name may have, are replaced.
std::string pack_json(const nlohmann::json& json);

}  // namespace berth
