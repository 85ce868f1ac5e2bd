#include "mcp-bridge/catalog.h"

#include "absl/strings/ascii.h"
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

absl::StatusOr<const rpc::Method*> FindTool(const std::string& name) {
  std::vector<std::string> names;
  for (const rpc::Method* method : ToolMethods()) {
    if (ToolOf(method).name() == name) return method;
    names.push_back(ToolOf(method).name());
  }
  return absl::NotFoundError(
      absl::StrCat("there is no tool \"", OneLine(name, 60), "\"", Suggestion(name, names)));
}

Json Envelope(const std::string& name, const Json& outcome) {
  Json envelope = {{"action", name}};
  envelope.update(outcome);
  return envelope;
}

}  // namespace

Json ListTools() {
  Json tools = Json::array();
  for (const rpc::Method* method : ToolMethods()) {
    const v1::ToolOptions& tool = ToolOf(method);
    Json schema = SchemaOf(method->input_type());
    schema["properties"]["root"] = {{"type", "string"},
                                    {"description", "The project's folder, if not the server's."}};
    tools.push_back({{"name", tool.name()},
                     {"description", tool.description()},
                     {"inputSchema", std::move(schema)},
                     {"annotations",
                      {{"readOnlyHint", tool.read_only()},
                       {"idempotentHint", tool.read_only()},
                       {"destructiveHint", tool.destructive()},
                       {"openWorldHint", false}}}});
  }
  return tools;
}

absl::StatusOr<Json> CallTool(const Backend& backend, const std::string& name,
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
  if (!status.ok()) return FailedEnvelope(name, status);
  Json data = ToJson(*response);
  Json envelope = Envelope(name, data["outcome"]);
  data.erase("outcome");
  if (!data.empty()) envelope["data"] = std::move(data);
  return envelope;
}

Json FailedEnvelope(const std::string& name, const absl::Status& error) {
  v1::Outcome outcome;
  outcome.set_status(v1::OUTCOME_STATUS_FAILED);
  outcome.set_summary(OneLine(error.message(), 200));
  outcome.set_error(MessageOf(error));
  outcome.set_error_code(absl::AsciiStrToLower(absl::StatusCodeToString(error.code())));
  outcome.set_next_action("Mend what the error names, then call " + name + " again.");
  outcome.set_recovery_action(outcome.next_action());
  return Envelope(name, ToJson(outcome));
}

}  // namespace platy::mcp
