#include "berth/report/page.hpp"

#include <new>

#include <absl/strings/escaping.h>
#include <absl/strings/str_replace.h>
#include <zlib.h>

#include "berth/report/page_template.hpp"

namespace berth {
namespace {

std::string escape(const std::string& text) {
  return absl::StrReplaceAll(text, {{"&", "&amp;"}, {"<", "&lt;"}});
}

}  // namespace

std::string render(const Page& page) {
  nlohmann::json content{{"notes", page.notes}, {"sections", nlohmann::json::array()}};
  for (const auto& [title, note, blocks, folded] : page.sections) {
    if (blocks.empty()) continue;
    content["sections"].push_back(
        {{"title", title}, {"note", note}, {"blocks", blocks}, {"folded", folded}});
  }
  // Packed content is base64, so nothing in it can end its element.
  return absl::StrReplaceAll(page_template(), {{"{{title}}", escape(page.title)},
                                               {"{{finding}}", escape(page.finding)},
                                               {"{{content}}", pack_json(content)}});
}

std::string pack(std::string_view bytes) {
  uLongf size = compressBound(bytes.size());
  std::string deflated(size, '\0');
  if (compress(reinterpret_cast<Bytef*>(deflated.data()), &size,
               reinterpret_cast<const Bytef*>(bytes.data()), bytes.size()) != Z_OK) {
    throw std::bad_alloc();
  }
  deflated.resize(size);
  return absl::Base64Escape(deflated);
}

std::string pack_json(const nlohmann::json& json) {
  return pack(json.dump(-1, ' ', false, nlohmann::json::error_handler_t::replace));
}

}  // namespace berth
