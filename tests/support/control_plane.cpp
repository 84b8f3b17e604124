#include "support/control_plane.hpp"

#include <array>
#include <chrono>
#include <iostream>
#include <utility>

#include <curl/curl.h>

#include "berth/os/programs.hpp"
#include "berth/os/read_file.hpp"

namespace berth {
namespace {

using nlohmann::json;

/// As scripts/control-plane has it.
constexpr int kUnavailable = 77;
/// Longer than that script waits.
constexpr std::chrono::seconds kScriptLimit{150};
constexpr long kRequestSeconds = 60;

void run_script(Words words) {
  words.insert(words.begin(), BERTH_CONTROL_PLANE);
  const Output output = run_together(std::array{words}, kScriptLimit).front();
  if (output.status == kUnavailable) throw ControlPlane::Unavailable(output.text);
  if (output.status != 0) throw std::runtime_error(output.text);
}

std::shared_ptr<void> new_handle() { return {::curl_easy_init(), ::curl_easy_cleanup}; }

std::size_t append(char* bytes, std::size_t /*one*/, std::size_t size, void* text) {
  static_cast<std::string*>(text)->append(bytes, size);
  return size;
}

}  // namespace

ControlPlane::ControlPlane() : own_(std::in_place), folder_(*own_ / "plane"), curl_(new_handle()) {
  run_script({"start", folder_, "--tied"});
}

ControlPlane::ControlPlane(std::filesystem::path folder)
    : folder_(std::move(folder)), curl_(new_handle()) {}

ControlPlane::~ControlPlane() {
  try {
    if (own_) run_script({"stop", folder_});
  } catch (const std::exception& error) {
    std::cerr << error.what();
  }
}

ControlPlane& ControlPlane::shared() {
  const std::optional<std::string> folder = environment_variable("BERTH_SHARED_PLANE");
  static ControlPlane plane =
      folder && std::filesystem::exists(*folder) ? ControlPlane(*folder) : ControlPlane();
  return plane;
}

std::string ControlPlane::text_of(std::string_view name) const { return read_file(file(name), 1); }

void ControlPlane::up(const std::string& part) const { run_script({"up", folder_, part}); }
void ControlPlane::down(const std::string& part) const { run_script({"down", folder_, part}); }

ControlPlane::Answer ControlPlane::ask(const std::string& method, const std::string& path,
                                       const json& body) const {
  const std::unique_ptr<curl_slist, decltype(&::curl_slist_free_all)> headers(
      ::curl_slist_append(nullptr, method == "PATCH" ? "Content-Type: application/merge-patch+json"
                                                     : "Content-Type: application/json"),
      ::curl_slist_free_all);
  CURL* curl = curl_.get();
  std::string text;
  ::curl_easy_reset(curl);
  ::curl_easy_setopt(curl, CURLOPT_URL, (text_of("server") + path).c_str());
  ::curl_easy_setopt(curl, CURLOPT_PROXY, "");
  ::curl_easy_setopt(curl, CURLOPT_HTTP_VERSION, long{CURL_HTTP_VERSION_1_1});
  ::curl_easy_setopt(curl, CURLOPT_CAINFO, file("ca.crt").c_str());
  ::curl_easy_setopt(curl, CURLOPT_HTTPAUTH, CURLAUTH_BEARER);
  ::curl_easy_setopt(curl, CURLOPT_XOAUTH2_BEARER, text_of("admin.token").c_str());
  ::curl_easy_setopt(curl, CURLOPT_TIMEOUT, kRequestSeconds);
  ::curl_easy_setopt(curl, CURLOPT_CUSTOMREQUEST, method.c_str());
  ::curl_easy_setopt(curl, CURLOPT_HTTPHEADER, headers.get());
  if (!body.is_null()) ::curl_easy_setopt(curl, CURLOPT_COPYPOSTFIELDS, body.dump().c_str());
  ::curl_easy_setopt(curl, CURLOPT_WRITEFUNCTION, append);
  ::curl_easy_setopt(curl, CURLOPT_WRITEDATA, &text);
  if (const CURLcode code = ::curl_easy_perform(curl); code != CURLE_OK) {
    throw std::runtime_error(method + " " + path + ": " + ::curl_easy_strerror(code));
  }
  Answer answer{.body = json::parse(text, nullptr, false)};
  ::curl_easy_getinfo(curl, CURLINFO_RESPONSE_CODE, &answer.status);
  return answer;
}

json ControlPlane::insist(const std::string& method, const std::string& path,
                          const json& body) const {
  Answer answer = ask(method, path, body);
  if (answer.status / 100 == 2) return std::move(answer.body);
  throw std::runtime_error(method + " " + path + ": " + std::to_string(answer.status) + " " +
                           answer.body.dump());
}

json ControlPlane::get(const std::string& path) const { return insist("GET", path); }

json ControlPlane::create(const std::string& collection, const json& object) const {
  return insist("POST", collection, object);
}

json ControlPlane::patch(const std::string& path, const json& changes) const {
  return insist("PATCH", path, changes);
}

json ControlPlane::remove(const std::string& path) const {
  return insist("DELETE", path, {{"gracePeriodSeconds", 0}});
}

std::string ControlPlane::new_namespace() const {
  return create("/api/v1/namespaces", {{"metadata", {{"generateName", "test-"}}}})
      .at("metadata")
      .at("name");
}

}  // namespace berth
