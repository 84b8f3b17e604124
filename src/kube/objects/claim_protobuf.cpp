// Of a field that comes twice, a message is merged, a list is joined, and any other value replaced.
// So most edits need only append. Field numbers are from Kubernetes' generated.proto files.

#include "berth/kube/objects/claim_protobuf.hpp"

#include <absl/functional/function_ref.h>
#include <protozero/pbf_reader.hpp>
#include <protozero/pbf_writer.hpp>

namespace berth::kube {
namespace {

namespace proto {
constexpr std::string_view kMagic("k8s\0", 4);
/// Of the envelope, the claim, its metadata, its status, and a user.
constexpr int kObject = 2;
constexpr int kMetadata = 1, kStatus = 3;
constexpr int kResourceVersion = 6, kFinalizers = 14;
constexpr int kReservedFor = 2;
constexpr int kApiGroup = 1, kResource = 3, kName = 4, kUid = 5;
}  // namespace proto

void append_field(std::string& message, int field, const std::string& bytes) {
  protozero::pbf_writer(message).add_bytes(field, bytes);
}

/// Takes every instance of the field out of a message of strings and messages, and gives the last.
std::string extract_field(std::string& message, int field) {
  std::string rest;
  std::string found;
  for (protozero::pbf_reader reader(message); reader.next();) {
    if (reader.wire_type() != protozero::pbf_wire_type::length_delimited) {
      throw protozero::unknown_pbf_wire_type_exception();
    }
    const auto tag = static_cast<int>(reader.tag());
    tag == field ? void(found = reader.get_bytes()) : append_field(rest, tag, reader.get_bytes());
  }
  message = std::move(rest);
  return found;
}

std::optional<std::string> edited_claim(std::string_view claim, const std::string& version,
                                        absl::FunctionRef<void(std::string&)> edit) {
  if (!claim.starts_with(proto::kMagic)) return std::nullopt;
  try {
    std::string envelope(claim.substr(proto::kMagic.size()));
    std::string object = extract_field(envelope, proto::kObject);
    edit(object);
    std::string metadata;
    append_field(metadata, proto::kResourceVersion, version);
    append_field(object, proto::kMetadata, metadata);
    append_field(envelope, proto::kObject, object);
    return std::string(proto::kMagic) + envelope;
  } catch (const protozero::exception&) {
    return std::nullopt;
  }
}

}  // namespace

std::optional<std::string> with_finalizer(std::string_view claim, const std::string& version) {
  return edited_claim(claim, version, [](std::string& object) {
    std::string metadata;
    append_field(metadata, proto::kFinalizers, std::string(kClaimFinalizer));
    append_field(object, proto::kMetadata, metadata);
  });
}

std::optional<std::string> with_users(std::string_view claim, const std::string& version,
                                      std::span<const ClaimUser> users) {
  return edited_claim(claim, version, [&](std::string& object) {
    std::string status = extract_field(object, proto::kStatus);
    extract_field(status, proto::kReservedFor);
    for (const ClaimUser& user : users) {
      std::string entry;
      append_field(entry, proto::kApiGroup, user.api_group);
      append_field(entry, proto::kResource, user.resource);
      append_field(entry, proto::kName, user.name);
      append_field(entry, proto::kUid, user.uid);
      append_field(status, proto::kReservedFor, entry);
    }
    append_field(object, proto::kStatus, status);
  });
}

}  // namespace berth::kube
