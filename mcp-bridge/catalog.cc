#include "mcp-bridge/catalog.h"

#include "absl/algorithm/container.h"
#include "absl/strings/ascii.h"
#include "absl/strings/str_replace.h"
#include "common/base/status.h"
#include "common/base/text.h"
#include "mcp-bridge/codec.h"
#include "platy/v1/options.pb.h"

namespace platy::mcp {
namespace {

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

// Hosts turn a dot into an underscore, so the two are one.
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

ToolResult Envelope(const std::string& name, const Json& outcome, Json data) {
  Json envelope = {{"action", name}};
  envelope.update(outcome);
  if (!data.empty()) envelope["data"] = std::move(data);
  const bool failed = envelope["status"] == "failed";
  return {Dump(envelope), std::move(envelope), /*structured=*/true, failed};
}

ToolResult Failed(const rpc::Method* method, const std::string& name, const absl::Status& error) {
  if (!HasEnvelope(method)) {
    return {
        .text = ToolOf(method).error_prefix() + MessageOf(error), .failed = true, .is_error = true};
  }
  v1::Outcome outcome;
  outcome.set_status(v1::OUTCOME_STATUS_FAILED);
  outcome.set_summary(OneLine(error.message(), 200));
  outcome.set_error(MessageOf(error));
  outcome.set_error_code(absl::AsciiStrToLower(absl::StatusCodeToString(error.code())));
  outcome.set_next_action("Mend what the error names, then call " + name + " again.");
  outcome.set_recovery_action(outcome.next_action());
  return Envelope(name, ToJson(outcome), {});
}

// "" if no field is named.
std::string TextOf(const rpc::Message& message, const std::string& field_name) {
  const auto* field = message.GetDescriptor()->FindFieldByName(field_name);
  return field == nullptr ? "" : message.GetReflection()->GetString(message, field);
}

ToolResult Show(const rpc::Method* method, const std::string& name, const rpc::Message& response) {
  const v1::ToolOptions& tool = ToolOf(method);
  if (const std::string error = TextOf(response, tool.error_field()); !error.empty()) {
    return Failed(method, name, absl::FailedPreconditionError(error));
  }
  if (!tool.text_field().empty()) return {.text = TextOf(response, tool.text_field())};
  Json value = ToJson(response);
  if (!HasEnvelope(method))
    return {Dump(value, tool.indent() ? 2 : -1), std::move(value), tool.structured()};
  const Json outcome = value["outcome"];
  value.erase("outcome");
  return Envelope(name, outcome, std::move(value));
}

Json Describe(const rpc::Method* method) {
  const v1::ToolOptions& tool = ToolOf(method);
  Json schema = SchemaOf(method->input_type());
  schema["properties"]["root"] = {{"type", "string"},
                                  {"description", "The project's folder, if not the server's."}};
  return {{"name", tool.name()},
          {"description", tool.description()},
          {"inputSchema", std::move(schema)},
          {"annotations",
           {{"readOnlyHint", tool.read_only()},
            {"idempotentHint", tool.read_only() || tool.idempotent()},
            {"destructiveHint", tool.destructive()},
            {"openWorldHint", false}}}};
}

}  // namespace

Json ListTools(const std::vector<std::string>& toolsets) {
  Json tools = Json::array();
  for (const rpc::Method* method : ToolMethods()) {
    const v1::ToolOptions& tool = ToolOf(method);
    bool listed = false;
    bool with_aliases = false;
    for (const std::string& set : toolsets) {
      if (set != "all" && !absl::c_linear_search(tool.toolset(), set)) continue;
      listed = true;
      with_aliases |= set != "core";
    }
    if (listed) tools.push_back(Describe(method));
    if (!with_aliases) continue;
    for (const std::string& alias : tool.alias()) {
      Json twin = Describe(method);
      twin["name"] = alias;
      twin["description"] = "Another name for " + tool.name() + ".";
      tools.push_back(std::move(twin));
    }
  }
  return tools;
}

absl::StatusOr<ToolResult> CallTool(const Backend& backend, const std::string& name,
                                    const Json& arguments, rpc::Cancellation& cancellation) {
  ASSIGN_OR_RETURN(const rpc::Method* method, FindTool(name));
  const std::unique_ptr<rpc::Message> request = rpc::NewMessage(method->input_type());
  RETURN_IF_ERROR(FromJson(arguments.is_null() ? Json::object() : arguments, *request));
  const Json& root = Member(arguments, "root");
  if (!root.is_null() && !root.is_string())
    return absl::InvalidArgumentError("root must be a string");

  const std::unique_ptr<rpc::Message> response = rpc::NewMessage(method->output_type());
  const absl::Status status =
      backend(root.is_null() ? "" : root.get<std::string>(), *request, *response, cancellation);
  return status.ok() ? Show(method, name, *response) : Failed(method, name, status);
}

ToolResult BadArguments(const std::string& name, const absl::Status& error) {
  ToolResult result = Failed(*FindTool(name), name, error);
  result.structured = false;
  result.is_error = true;
  return result;
}

}  // namespace platy::mcp
