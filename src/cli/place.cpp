#include "berth/cli/place.hpp"

#include <algorithm>
#include <cstdio>
#include <stdexcept>

#include <fmt/format.h>

#include "berth/cli/command_line.hpp"
#include "berth/cli/host.hpp"
#include "berth/cli/nvidia_smi.hpp"
#include "berth/cli/turn.hpp"
#include "berth/formats/links_annotation.hpp"
#include "berth/formats/message.hpp"
#include "berth/formats/spelling.hpp"
#include "berth/formats/topology.hpp"
#include "berth/model/input_error.hpp"
#include "berth/model/named.hpp"
#include "berth/model/text.hpp"
#include "berth/os/programs.hpp"
#include "berth/report/chosen.hpp"
#include "berth/report/table.hpp"

namespace berth {
namespace {

Objective objective_named(const std::string& name) {
  if (same_name(name, "ring")) return Objective::kRing;
  if (same_name(name, "sum")) return Objective::kSum;
  throw InputError(
      fmt::format("--objective: {} is not known; {}", echo(name), suggest(name, {"ring", "sum"})));
}

std::vector<std::string> obstacles_of(const std::vector<GpuStatus>& gpus) {
  std::vector<std::string> obstacles;
  obstacles.reserve(gpus.size());
  for (const GpuStatus& gpu : gpus) obstacles.push_back(gpu.barred.empty() ? gpu.busy : gpu.barred);
  return obstacles;
}

void refuse_if_never_met(const GpuHost& host, int count) {
  std::vector<GpuStatus> idle = host.gpus();
  for (GpuStatus& gpu : idle) gpu.busy.clear();
  const std::size_t usable = free_gpus(idle).size();
  if (std::cmp_greater_equal(usable, count)) return;
  const std::string barred = list_obstacles(obstacles_of(idle));
  throw InputError(
      fmt::format("--gpus {}: {} has {}{}; {}{}", count, label_for(host.links().name),
                  counted(std::ssize(idle), "GPU"),
                  barred.empty() ? "" : fmt::format(", of which {} can be used", usable),
                  usable > 0 ? "ask for fewer" : "see why below", barred));
}

/// Leaves in `gpus` how they stood when this command's turn came.
Choice await(GpuHost& host, Turn& turn, const PlaceFlags& flags, std::vector<GpuStatus>& gpus) {
  for (bool first = true;; first = false) {
    if (std::optional<Choice> choice = turn.try_for(gpus)) return std::move(*choice);
    const std::string shortage = fmt::format(
        "{} wanted and {} free; {}{}", counted(flags.gpus, "GPU"), free_gpus(gpus).size(),
        flags.wait ? "waiting" : "add --wait to wait for room", list_obstacles(obstacles_of(gpus)));
    if (!flags.wait) throw std::runtime_error(shortage);
    if (first && !flags.quiet) print_note(shortage);
    turn.sleep();
    host.look_again();
    refuse_if_never_met(host, flags.gpus);
    gpus = host.gpus();
  }
}

std::string report(const GpuHost& host, const std::vector<GpuStatus>& gpus, Chooser& chooser,
                   const Choice& choice, const Wish& wish, bool json) {
  Chosen chosen{.links = host.links(),
                .objective = wish.objective,
                .choice = choice,
                .reasons = chooser.reasons(free_gpus(gpus), wish.count, wish.objective),
                .obstacles = obstacles_of(gpus)};
  if (host.is_surveyed()) {
    for (const std::size_t gpu : chosen.choice.ring.gpus) chosen.uuids.push_back(gpus[gpu].uuid);
  }
  return json ? format_json(chosen) : format_text(chosen);
}

void print_links(const PlaceFlags& flags) {
  if (flags.print_topology && flags.print_annotation) {
    throw InputError(
        "--print-topology and --print-annotation are two forms of one thing; give one");
  }
  if (!flags.command.empty() || flags.wait) {
    throw InputError(fmt::format("--print-{} chooses no GPUs; leave out --wait and any command",
                                 flags.print_topology ? "topology" : "annotation"));
  }
  const auto [links, gpus] =
      flags.topology.empty()
          ? ask_nvidia_smi(nullptr, std::chrono::seconds(flags.smi_timeout))
          : SmiReport{std::make_shared<LinkGraph>(read_topology(flags.topology))};
  if (flags.print_topology) {
    print_results(topology_json(*links));
    return;
  }
  std::vector<std::string> ids;
  for (const GpuStatus& gpu : gpus) {
    if (!flags.by_number) ids.push_back(gpu.uuid.empty() ? gpu.bus_id : gpu.uuid);
  }
  print_results(links_annotation(*links, ids) + '\n');
}

}  // namespace

void run_place(const PlaceFlags& flags) {
  if (flags.print_topology || flags.print_annotation) {
    print_links(flags);
    return;
  }
  if (flags.gpus == 0) throw InputError("--gpus is missing; say how many, as in --gpus 2");
  const Wish wish{flags.gpus, objective_named(flags.objective), !flags.command.empty(), flags.wait};
  if (wish.claim) {
    // Before any wait, which would be for nothing.
    if (const auto fault = check_program(flags.command.front())) throw CannotRun(*fault);
  }
  GpuHost host(flags);
  refuse_if_never_met(host, flags.gpus);
  Chooser chooser(host.links());
  Turn turn(chooser, wish);
  std::vector<GpuStatus> gpus = host.gpus();
  const Choice choice = host.is_here()
                            ? await(host, turn, flags, gpus)
                            : chooser.choose(free_gpus(gpus), wish.count, wish.objective);
  if (!wish.claim) {
    print_results(report(host, gpus, chooser, choice, wish, flags.json));
    return;
  }

  if (!flags.quiet) {
    // Stdout is the command's.
    std::fputs(report(host, gpus, chooser, choice, wish, flags.json).c_str(), stderr);
    if (!host.is_surveyed()) {
      print_note("without nvidia-smi, GPUs are named by number, and only berth's own use is seen");
    }
  }
  host.show_only(choice.ring.gpus);
  turn.hand_down();
  // Signals and the exit code need no passing on, as there is no process in between.
  become(flags.command);
}

}  // namespace berth
