#pragma once

// What a tool's output gains on its way through terminals, logs and mail. It is blanked and not
// removed, so lines keep their numbers.

#include <string>
#include <string_view>

namespace berth {

/// The codes for underlining and colour.
void blank_terminal_codes(std::string& text);

/// What stands before a known line of a matrix of links, on every line that starts with the same.
/// Numbers in it may change from line to line, as a clock does.
void blank_log_prefixes(std::string& text);

/// Whether `line` has a letter or a digit, and so is more than a rule or an empty line.
bool has_words(std::string_view line);

/// Whether `line` reads as the rest of a wrapped header, or row, of `nvidia-smi topo -m`.
bool continues_header(std::string_view line);
bool continues_row(std::string_view line);

inline constexpr std::string_view kWrapped =
    "the lines are wrapped, and this is the rest of the one above; join them, or send the tool's "
    "output straight to a file";

}  // namespace berth
