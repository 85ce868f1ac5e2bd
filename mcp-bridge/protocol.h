// What MCP's revisions have in common whatever carries them: their names, and their errors.
#ifndef PLATY_MCP_BRIDGE_PROTOCOL_H_
#define PLATY_MCP_BRIDGE_PROTOCOL_H_

#include <string>

#include "mcp-bridge/json.h"

namespace platy::mcp {

// The revision without a handshake, in which each request stands alone; and the older ones.
inline constexpr char kStatelessRevision[] = "2026-07-28";
inline constexpr const char* kHandshakeRevisions[] = {"2025-11-25", "2025-06-18", "2025-03-26",
                                                      "2024-11-05"};
// In the `_meta` of a request that stands alone.
inline constexpr char kVersionKey[] = "io.modelcontextprotocol/protocolVersion";

enum ErrorCode {
  kParseError = -32700,
  kInvalidRequest = -32600,
  kMethodNotFound = -32601,
  kInvalidParams = -32602,
  kInternalError = -32603,
  kResourceNotFound = -32002,
  kHeaderMismatch = -32020,
  kUnsupportedVersion = -32022,
};

Json AllRevisions();
bool IsHandshakeRevision(const Json& revision);
bool IsStateless(const Json& request);

Json ErrorReply(const Json& id, ErrorCode code, const std::string& message);
Json UnsupportedVersionReply(const Json& id, const Json& revision);

// The reply to a request that stands alone if its `_meta` is wrong, else null.
Json CheckStateless(const Json& id, const Json& meta);

}  // namespace platy::mcp

#endif  // PLATY_MCP_BRIDGE_PROTOCOL_H_
