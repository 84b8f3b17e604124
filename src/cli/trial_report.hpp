#pragma once

#include <string>

#include "berth/live/trial.hpp"

namespace berth {

std::string format_text(const live::Trial& trial);
/// Times are seconds.
std::string format_json(const live::Trial& trial);

}  // namespace berth
