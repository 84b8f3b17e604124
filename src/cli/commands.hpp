#pragma once

// Each is defined in the file of its flags, such as simulate_flags.cpp.

#include "berth/cli/command_line.hpp"

namespace berth {

Command simulate_command();
Command place_command();

inline constexpr const char* kLiveProgram = "berth-live";
/// The same, as that has it. `simulate_command` hands a dump over to it.
Command simulate_command_with_dumps();

/// Loading the libraries of a live driver would slow every other command's start, so `berth` hands
/// these to `berth-live`, which alone links them.
inline constexpr Command kInspectInSibling{
    .name = "inspect",
    .summary = "Show what keeps a cluster's free GPUs from being used; it only reads",
    .sibling = kLiveProgram};
Command inspect_command();
inline constexpr Command kRecordInSibling{
    .name = "record",
    .summary = "Write down a cluster's nodes and jobs for simulate; it only reads",
    .sibling = kLiveProgram};
Command record_command();
inline constexpr Command kServeInSibling{.name = "serve",
                                         .summary = "Schedule the pods of a Kubernetes cluster",
                                         .sibling = kLiveProgram};
Command serve_command();

}  // namespace berth
