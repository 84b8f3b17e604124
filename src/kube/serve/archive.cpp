#include "berth/kube/serve/archive.hpp"

#include <utility>

#include <fmt/format.h>
#include <nlohmann/json.hpp>

#include "berth/live/log.hpp"

namespace berth::kube {
namespace {

constexpr const char* kLessonsKey = "lessons.json";
/// Nothing is scheduled while they are being read.
constexpr std::chrono::seconds kArchiveTimeout{5};

std::string lessons_text_in(const std::string& config_map) {
  const auto object = nlohmann::json::parse(config_map, nullptr, false);
  const auto path = nlohmann::json::json_pointer("/data") / kLessonsKey;
  return object.contains(path) && object[path].is_string() ? object[path].get<std::string>() : "";
}

}  // namespace

void Archive::send(Method method, std::string body, Client::Callback answered) {
  const std::string all = fmt::format("/api/v1/namespaces/{}/configmaps", settings_.space);
  outlet_.client().cancel(ticket_);
  ticket_ =
      outlet_.client().send({.lane = Lane::kStatus,
                             .method = method,
                             .path = method == Method::kPost ? all : all + '/' + settings_.name,
                             .body = std::move(body),
                             .timeout = kArchiveTimeout},
                            [this, answered = std::move(answered)](Reply reply) {
                              ticket_ = 0;
                              answered(std::move(reply));
                            });
}

void Archive::load(std::function<void(std::optional<Lessons>)> loaded) {
  loaded_ = std::move(loaded);
  may_overwrite_ = false;
  retry_.cancel();
  read();
}

void Archive::read() {
  send(Method::kGet, "", [this](const Reply& reply) {
    const bool is_answered = reply.is_done() || reply.status == http::kNotFound;
    StoredLessons stored;
    if (reply.is_done()) {
      stored = read_lessons(lessons_text_in(reply.body));
      const std::string_view cause =
          stored.is_newer ? "a later release wrote them" : "they are malformed";
      stored.lessons ? live::log(live::Level::kInfo, "restored lessons")
                     : live::log(live::Level::kWarning, "cannot use the lessons", {{"why", cause}});
    } else if (!is_answered) {
      retry_.set_in(kArchiveTimeout);
      outlet_.troubled(reply);
    }
    may_overwrite_ = is_answered && !stored.is_newer;
    loaded_(std::move(stored.lessons));
  });
}

void Archive::save(const Lessons& lessons) {
  if (!may_overwrite_) return;
  nlohmann::json object;
  object["apiVersion"] = "v1";
  object["kind"] = "ConfigMap";
  object["metadata"]["name"] = settings_.name;
  object["data"][kLessonsKey] = write_lessons(lessons);
  const std::string body = object.dump();
  const auto note_failure = [this](const Reply& reply) {
    if (!reply.is_done()) outlet_.troubled(reply);
  };
  send(Method::kPut, body, [=, this](const Reply& reply) {
    reply.status == http::kNotFound ? send(Method::kPost, body, note_failure) : note_failure(reply);
  });
}

}  // namespace berth::kube
