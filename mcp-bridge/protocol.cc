#include "mcp-bridge/protocol.h"

#include <algorithm>

namespace platy::mcp {
namespace {

constexpr char kCapabilitiesKey[] = "io.modelcontextprotocol/clientCapabilities";

}  // namespace

Json AllRevisions() {
  Json revisions = Json::array({kStatelessRevision});
  for (const char* revision : kHandshakeRevisions) revisions.push_back(revision);
  return revisions;
}

bool IsHandshakeRevision(const Json& revision) {
  return std::any_of(std::begin(kHandshakeRevisions), std::end(kHandshakeRevisions),
                     [&](const char* known) { return revision == known; });
}

bool IsStateless(const Json& request) {
  return Member(request, "method") == "server/discover" ||
         Member(Member(request, "params"), "_meta").contains(kVersionKey);
}

Json ErrorReply(const Json& id, ErrorCode code, const std::string& message) {
  return {{"jsonrpc", "2.0"}, {"id", id}, {"error", {{"code", code}, {"message", message}}}};
}

Json UnsupportedVersionReply(const Json& id, const Json& revision) {
  Json reply = ErrorReply(id, kUnsupportedVersion, "unsupported protocol version");
  reply["error"]["data"] = {{"supported", AllRevisions()}, {"requested", revision}};
  return reply;
}

Json CheckStateless(const Json& id, const Json& meta) {
  const Json& revision = Member(meta, kVersionKey);
  if (revision.is_string() && revision != kStatelessRevision) {
    return UnsupportedVersionReply(id, revision);
  }
  if (revision.is_string() && Member(meta, kCapabilitiesKey).is_object()) return nullptr;
  return ErrorReply(id, kInvalidParams, "_meta needs protocolVersion and clientCapabilities");
}

}  // namespace platy::mcp
