// Messages to and from JSON, and their schemas, all by reflection. Protobuf's own JSON mapping will
// not do: tools need plain numbers, lower-case enums, nulls and lenient input.
#ifndef PLATY_MCP_BRIDGE_CODEC_H_
#define PLATY_MCP_BRIDGE_CODEC_H_

#include "absl/status/status.h"
#include "google/protobuf/message.h"
#include "mcp-bridge/json.h"

namespace platy::mcp {

// A field that can be unset, and is, becomes null.
Json ToJson(const google::protobuf::Message& message);

// Takes what models send: "true" and "12" for a bool and an integer, "" and null for unset, a list
// or an object encoded in a string, and one string for a list of them. Errors name the argument.
absl::Status FromJson(const Json& object, google::protobuf::Message& message);

// An object schema with everything written out: some hosts cannot follow `$ref`.
Json SchemaOf(const google::protobuf::Descriptor* type);

}  // namespace platy::mcp

#endif  // PLATY_MCP_BRIDGE_CODEC_H_
