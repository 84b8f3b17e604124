#include <memory>

#include <fmt/format.h>

#include "berth/cli/commands.hpp"
#include "berth/cli/place.hpp"
#include "berth/topology/machines.hpp"

namespace berth {
namespace {

/// A GPU's number is 16 bits.
constexpr int kMaxGpus = 65'535;
constexpr int kMaxTimeout = 3600;

std::string help() {
  std::string text = "Machines:\n";
  for (const Machine& machine : machines()) {
    text += fmt::format("  {:<16}{}\n", machine.name, machine.summary);
  }
  return text + R"(
A command after -- runs on the chosen GPUs, which are its own until it ends.

Examples:
  berth place --gpus 2
  berth place --gpus 4 --wait -- python train.py
  berth place --topology topo.txt --gpus 3 --busy 0,3 --json)";
}

std::function<void()> declare_place(FlagSet& set) {
  const auto flags = std::make_shared<PlaceFlags>();
  set.group("Choice");
  set.number({"--gpus", "K", "How many GPUs to choose"}, flags->gpus, 1, kMaxGpus);
  set.value({"--topology", "FILE|NAME", "The links; without it, nvidia-smi is asked"},
            flags->topology);
  set.list({"--busy", "GPU[,GPU...]", "GPUs to leave alone, such as 0,3 or 4-7"}, flags->busy);
  set.value({"--objective", "ring|sum", "The best ring, or the largest sum over all pairs"},
            flags->objective);
  set.group("This machine");
  set.toggle("--wait", flags->wait, "Wait in line until enough GPUs are free");
  set.toggle("--by-number", flags->by_number, "Give the command numbers, if it cannot read UUIDs");
  set.number({"--smi-timeout", "SECONDS", "How long nvidia-smi may take"}, flags->smi_timeout, 1,
             kMaxTimeout);
  set.group("Outputs");
  set.toggle("--json", flags->json, "Print the choice as JSON");
  set.toggle("--quiet", flags->quiet, "Before a command, print only errors");
  set.toggle("--print-topology", flags->print_topology, "Print the links as JSON; choose nothing");
  set.toggle("--print-annotation", flags->print_annotation,
             "Print them as a Kubernetes node's berth/links");
  set.rest(flags->command);
  set.footer(help());
  return [flags] { run_place(*flags); };
}

}  // namespace

Command place_command() {
  return {"place", "Choose the best-linked free GPUs, and run a command on them", declare_place};
}

}  // namespace berth
