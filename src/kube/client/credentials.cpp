#include "berth/kube/client/credentials.hpp"

#include <algorithm>

#include <absl/time/clock.h>
#include <fmt/format.h>
#include <nlohmann/json.hpp>

namespace berth::kube {
namespace {

using namespace std::chrono_literals;

/// As client-go: half the time between the kubelet's writing a token and the old one's expiry.
constexpr auto kFileLife = 1min;
/// Keeps a plugin that fails, or whose clock is wrong, from being run for every request.
constexpr auto kShortestLife = 1s;
constexpr Clock::Duration kLongestLife = 24h * 365;
/// Cloud providers' plugins take a few seconds.
constexpr auto kPluginLimit = 60s;
/// A program's output closes a moment before it can be reaped.
constexpr auto kReapingPause = 2ms;

struct Fetched {
  Identity identity{};
  Clock::Duration life = kShortestLife;
};

/// The output is a secret even when it is malformed, so no message quotes it.
Fetched read_output(const Plugin& plugin, const Output& output) {
  const auto failure = [&](std::string_view what) {
    return Fetched{
        {.problem = fmt::format("the credential plugin {:?} {}; run it by hand to see why",
                                plugin.command.front(), what)}};
  };
  if (!output.status) return failure("did not finish");
  if (*output.status != 0) return failure(fmt::format("exited with {}", *output.status));

  Fetched fetched{.life = kLongestLife};
  try {
    const auto credential = nlohmann::json::parse(output.text);
    if (credential.at("apiVersion") != plugin.api_version) {
      return failure("did not answer in " + plugin.api_version);
    }
    const nlohmann::json& status = credential.at("status");
    const auto text = [&](const char* key) {
      return status.contains(key) && !status[key].is_null() ? status[key].get<std::string>() : "";
    };
    fetched.identity = {text("token"), text("clientCertificateData"), text("clientKeyData")};
    if (const std::string stamp = text("expirationTimestamp"); !stamp.empty()) {
      absl::Time end;
      if (!absl::ParseTime(absl::RFC3339_full, stamp, &end, nullptr)) {
        return failure("gave an expirationTimestamp that is not a time");
      }
      fetched.life = std::clamp<Clock::Duration>(absl::ToChronoNanoseconds(end - absl::Now()),
                                                 kShortestLife, kLongestLife);
    }
  } catch (const nlohmann::json::exception&) {
    return failure("did not print an ExecCredential");
  }
  const Identity& got = fetched.identity;
  if (got.certificate.empty() != got.key.empty() || (got.token.empty() && got.key.empty())) {
    return failure("gave neither a token nor a certificate with its key");
  }
  return fetched;
}

}  // namespace

Credentials::Credentials(EventLoop& loop, Config config, std::function<void()> fetched)
    : loop_(loop),
      config_(std::move(config)),
      fetched_(std::move(fetched)),
      check_(loop, [this] { check_plugin(); }) {}

const Identity* Credentials::current() {
  if (!running_ && Clock::now() >= stale_at_) {
    if (config_.plugin) {
      start_plugin(*config_.plugin);
    } else {
      read_files();
    }
  }
  return running_ ? nullptr : &identity_;
}

bool Credentials::reject(std::uint64_t serial) {
  if (serial == identity_.serial) stale_at_ = {};
  return config_.plugin || !config_.token.file.empty() || !config_.certificate.file.empty();
}

void Credentials::read_files() {
  for (Secret* secret : {&config_.token, &config_.certificate, &config_.key}) {
    if (!secret->file.empty()) secret->reread();
  }
  adopt({config_.token.text, config_.certificate.text, config_.key.text}, kFileLife);
}

void Credentials::start_plugin(const Plugin& plugin) {
  plugins_.remove_if([](Child& killed) { return killed.has_ended(); });
  try {
    plugins_.emplace_back(plugin.command, Child::Errors::kShown, plugin.environment);
  } catch (const CannotRun& error) {
    const std::string remedy =
        plugin.install_hint.empty() ? "install it, or mend the kubeconfig" : plugin.install_hint;
    adopt({.problem = fmt::format("the credential plugin: {}; {}", error.what(), remedy)},
          kShortestLife);
    return;
  }
  running_ = true;
  plugin_deadline_ = Clock::now() + kPluginLimit;
  check_.set(plugin_deadline_);
  output_.emplace(loop_, plugins_.back().pipe(), Listener::Ready{.read = true},
                  [this](Listener::Ready) { read_plugin(); });
}

void Credentials::read_plugin() {
  plugins_.back().read();
  if (plugins_.back().pipe() >= 0) return;
  output_.reset();
  check_.set_now();
}

void Credentials::check_plugin() {
  Child& child = plugins_.back();
  if (!child.has_ended() && !child.is_flooded() && Clock::now() < plugin_deadline_) {
    check_.set_in(kReapingPause);
    return;
  }
  output_.reset();
  child.kill();
  running_ = false;
  Fetched fetched = read_output(config_.plugin.value_or(Plugin()), child.output());
  if (child.has_ended()) plugins_.pop_back();
  adopt(std::move(fetched.identity), fetched.life);
  fetched_();
}

void Credentials::adopt(Identity identity, Clock::Duration life) {
  // A line break would end the header that the token is sent in.
  if (std::ranges::any_of(identity.token, [](unsigned char c) { return c < ' '; })) {
    identity = {.problem = "the token holds a line break or control character; give one line"};
    life = kShortestLife;
  }
  identity.serial = identity_.serial + 1;
  identity_ = std::move(identity);
  stale_at_ = Clock::now() + life;
}

}  // namespace berth::kube
