#include "berth/cli/serve.hpp"

#include <array>
#include <climits>
#include <random>

#include "berth/cli/choices.hpp"
#include "berth/cli/inspect.hpp"
#include "berth/cli/serve_settings.hpp"
#include "berth/cli/trial_report.hpp"
#include "berth/kube/serve/serve.hpp"
#include "berth/live/log.hpp"
#include "berth/live/server.hpp"
#include "berth/live/stop_signal.hpp"

namespace berth {
namespace {

live::Level to_log_level(std::string_view name) {
  struct NamedLevel {
    std::string_view name;
    live::Level level;
  };
  using enum live::Level;
  static constexpr auto kLevels = std::to_array<NamedLevel>(
      {{"debug", kDebug}, {"info", kInfo}, {"warning", kWarning}, {"error", kError}});
  return choose<NamedLevel>("--log-level", kLevels, name)->level;
}

live::Window::Audience to_audience(std::string_view name) {
  struct NamedAudience {
    std::string_view name;
    live::Window::Audience audience;
  };
  using enum live::Window::Audience;
  static constexpr auto kAudiences =
      std::to_array<NamedAudience>({{"local", kThisMachine}, {"all", kAnyone}, {"off", kNobody}});
  return choose<NamedAudience>("--page", kAudiences, name)->audience;
}

live::Address listening_address(std::string_view text) {
  if (const std::optional<live::Address> address = live::parse_address(text)) return *address;
  refuse_flag("--listen", text,
              "is not a host and a port; write such as 127.0.0.1:9464, or :9464 for every address");
}

/// The host's name is the pod's, which a restarted container keeps.
std::string new_identity() {
  std::array<char, HOST_NAME_MAX + 1> host{};
  ::gethostname(host.data(), HOST_NAME_MAX);
  std::random_device random;
  return fmt::format("{}_{:08x}{:08x}", host.data(), random(), random());
}

}  // namespace

std::string run_serve(const ServeFlags& flags) {
  const int stop = live::stop_signal();
  live::set_log_level(to_log_level(flags.log_level));
  const live::Address address = listening_address(flags.listen);
  live::Window window(to_audience(flags.page), draw_inspection);
  kube::Settings settings = make_settings(flags);
  const kube::Config config =
      kube::find_config(flags.kubeconfig.empty() ? std::nullopt : std::optional(flags.kubeconfig));
  if (settings.space.empty()) settings.space = config.default_namespace;
  settings.identity = new_identity();

  live::Vitals vitals;
  const live::Server server(address, vitals, window);
  live::log(live::Level::kInfo, "listening",
            {{"address", describe(server.address())}, {"identity", settings.identity}});
  const std::optional<live::Trial> trial = kube::serve(config, settings, vitals, window, stop);
  if (!trial) return "";
  return flags.json ? format_json(*trial) : format_text(*trial);
}

}  // namespace berth
