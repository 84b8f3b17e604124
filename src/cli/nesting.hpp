#pragma once

// A `berth place` under a placed command shares out that command's GPUs. The environment tells it
// whose they are.

#include <string>
#include <vector>

namespace berth {

/// The names of the claims that this process runs under, the outermost first.
std::vector<std::string> enclosing_claims();

/// The ids of the processes that hold those claims, and of any between them and this one. They may
/// be waiting for it, so it must not wait for them.
std::vector<int> enclosing_processes();

/// Adds a claim to those that this process's command will run under.
void hand_down_claim(const std::string& name);

}  // namespace berth
