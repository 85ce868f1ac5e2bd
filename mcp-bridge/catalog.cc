#include "mcp-bridge/catalog.h"

#include "absl/algorithm/container.h"
#include "absl/strings/match.h"
#include "absl/strings/str_replace.h"
#include "common/base/text.h"
#include "mcp-bridge/codec.h"
#include "platy/v1/bridge.pb.h"

namespace platy::mcp {
namespace {

bool TakesRoot(const rpc::Method* method) {
  return method->input_type() != v1::BridgePingRequest::descriptor() &&
         method->input_type() != v1::InspectToolsetsRequest::descriptor();
}

// Hosts refuse a result that does not meet its schema, so this says only what always holds.
Json EnvelopeSchema() {
  const Json text = {{"type", "string"}};
  return {{"type", "object"},
          {"properties",
           {{"action", text}, {"status", text}, {"summary", text}, {"data", {{"type", "object"}}}}},
          {"required", {"action", "status", "summary"}}};
}

}  // namespace

const v1::ToolOptions& ToolOf(const rpc::Method* method) {
  return method->options().GetExtension(v1::tool);
}

const std::vector<const rpc::Method*>& ToolMethods() {
  static const auto* const kMethods = [] {
    auto* methods = new std::vector(rpc::AllMethods());
    std::erase_if(*methods,
                  [](const rpc::Method* method) { return ToolOf(method).name().empty(); });
    return methods;
  }();
  return *kMethods;
}

absl::StatusOr<const rpc::Method*> FindTool(const std::string& name) {
  const std::string plain = absl::StrReplaceAll(name, {{".", "_"}});
  std::vector<std::string> names;
  for (const rpc::Method* method : ToolMethods()) {
    const v1::ToolOptions& tool = ToolOf(method);
    if (tool.name() == plain || absl::c_linear_search(tool.alias(), plain)) return method;
    names.push_back(tool.name());
  }
  return absl::NotFoundError(
      absl::StrCat("there is no tool \"", OneLine(name, 60), "\"", Suggestion(name, names)));
}

bool HasEnvelope(const rpc::Method* method) {
  return method->output_type()->FindFieldByName("outcome") != nullptr;
}

bool IsIn(const rpc::Method* method, const std::string& toolset) {
  return toolset == "all" || absl::c_linear_search(ToolOf(method).toolset(), toolset);
}

Json Describe(const rpc::Method* method, bool confined) {
  const v1::ToolOptions& tool = ToolOf(method);
  Json schema = SchemaOf(method->input_type());
  if (!confined && TakesRoot(method)) {
    schema["properties"]["root"] = {{"type", "string"},
                                    {"description", "The project's folder, if not the server's."}};
  }
  return {{"name", tool.name()},
          {"description", tool.description()},
          {"inputSchema", std::move(schema)},
          {"annotations",
           {{"readOnlyHint", tool.read_only()},
            {"idempotentHint", tool.read_only() || tool.idempotent()},
            {"destructiveHint", tool.destructive()},
            {"openWorldHint", false}}}};
}

Json ListTools(const ServerOptions& options) {
  Json tools = Json::array();
  for (const rpc::Method* method : ToolMethods()) {
    const v1::ToolOptions& tool = ToolOf(method);
    bool listed = absl::c_linear_search(options.only_tools, tool.name());
    // The core set must stay small: it has no aliases and no output schemas.
    bool in_full = false;
    for (const std::string& set : options.toolsets) {
      if (!options.only_tools.empty() || !IsIn(method, set)) continue;
      listed = true;
      in_full |= set != "core";
    }
    if (!listed) continue;
    Json entry = Describe(method, options.confined);
    // Who asks for Plato's set by name gets its own spelling, which not every host accepts.
    if (absl::StartsWith(tool.name(), "plato_") && absl::c_linear_search(options.toolsets, "plato"))
      entry["name"] = absl::StrReplaceAll(tool.name(), {{"plato_", "plato."}});
    if (in_full && HasEnvelope(method)) entry["outputSchema"] = EnvelopeSchema();
    tools.push_back(entry);
    if (!in_full) continue;
    for (const std::string& alias : tool.alias()) {
      entry["name"] = alias;
      entry["description"] = "Another name for " + tool.name() + ".";
      tools.push_back(entry);
    }
  }
  return tools;
}

}  // namespace platy::mcp
