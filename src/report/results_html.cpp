#include <absl/strings/str_replace.h>
#include <fmt/format.h>

#include "berth/report/results.hpp"

namespace berth {

std::string format_html(const Results& results, const Sources& /*sources*/) {
  return fmt::format("<!doctype html><meta charset=utf-8><title>berth</title><pre>{}</pre>\n",
                     absl::StrReplaceAll(format_text(results), {{"&", "&amp;"}, {"<", "&lt;"}}));
}

}  // namespace berth
