#include "mcp-bridge/calls.h"

#include "absl/algorithm/container.h"
#include "absl/strings/ascii.h"
#include "absl/strings/str_join.h"
#include "common/base/status.h"
#include "common/base/text.h"
#include "mcp-bridge/advice.h"
#include "mcp-bridge/catalog.h"
#include "mcp-bridge/codec.h"
#include "mcp-bridge/toolsets.h"

namespace platy::mcp {
namespace {

ToolResult Envelope(const std::string& name, const Json& outcome, Json data) {
  // Every other alias answers as it was called.
  Json envelope = {{"action", name == "project_status" ? "inspect_status" : name}};
  envelope.update(outcome);
  if (!data.empty()) envelope["data"] = std::move(data);
  NameTools(envelope);
  const absl::Status error = envelope["status"] == "failed"
                                 ? absl::UnknownError(envelope.value("summary", ""))
                                 : absl::OkStatus();
  return {Dump(envelope), std::move(envelope), /*structured=*/true, error};
}

ToolResult Failed(const rpc::Method* method, const std::string& name, const absl::Status& error) {
  if (!HasEnvelope(method)) {
    return {
        .text = ToolOf(method).error_prefix() + MessageOf(error), .error = error, .is_error = true};
  }
  v1::Outcome outcome;
  outcome.set_status(v1::OUTCOME_STATUS_FAILED);
  outcome.set_summary(OneLine(error.message(), 200));
  outcome.set_error(MessageOf(error));
  outcome.set_error_code(absl::AsciiStrToLower(absl::StatusCodeToString(error.code())));
  outcome.set_next_action("Repair what the error names, then call " + name + " again.");
  outcome.set_recovery_action(outcome.next_action());
  ToolResult result = Envelope(name, ToJson(outcome), {});
  result.error = error;
  return result;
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
  const Json outcome = value["outcome"].is_null() ? ToJson(v1::Outcome()) : value["outcome"];
  value.erase("outcome");
  // A call that did nothing would otherwise show a record of empty values.
  std::vector<const google::protobuf::FieldDescriptor*> fields_set;
  response.GetReflection()->ListFields(response, &fields_set);
  if (fields_set.size() == 1 && Member(outcome, "status") != "completed") value.clear();
  return Envelope(name, outcome, std::move(value));
}

v1::BridgePingResponse Ping(const v1::BridgePingRequest& request) {
  v1::BridgePingResponse response;
  response.mutable_outcome()->set_status(v1::OUTCOME_STATUS_COMPLETED);
  response.mutable_outcome()->set_summary("Platy answers.");
  response.set_echo(request.message().empty() ? "pong" : request.message());
  return response;
}

// The caller has not seen the schema of the tool that it names, so bad arguments get it.
absl::StatusOr<ToolResult> CallAnyTool(const Backend& backend, const ServerOptions& options,
                                       const v1::CallAnyToolRequest& request, const Json& root,
                                       rpc::Cancellation& cancellation) {
  const absl::StatusOr<const rpc::Method*> method = FindTool(request.name());
  if (!method.ok()) return absl::InvalidArgumentError(method.status().message());
  if ((*method)->input_type() == request.GetDescriptor())
    return absl::InvalidArgumentError("name must be that of another tool");
  ASSIGN_OR_RETURN(Json arguments,
                   ParseJson(request.arguments().empty() ? "{}" : request.arguments()));
  if (Member(arguments, "root").is_null() && !root.is_null()) arguments["root"] = root;
  absl::StatusOr<ToolResult> result =
      CallTool(backend, options, request.name(), arguments, cancellation);
  if (result.ok()) return result;
  ToolResult refusal = BadArguments(request.name(), result.status());
  const Json schema = SchemaOf((*method)->input_type());
  if (refusal.value.is_object()) {
    refusal.value["data"]["input_schema"] = schema;
    refusal.text = Dump(refusal.value);
  } else {
    refusal.text += "\nThe schema of the arguments: " + Dump(schema);
  }
  return refusal;
}

}  // namespace

absl::StatusOr<ToolResult> CallTool(const Backend& backend, const ServerOptions& options,
                                    const std::string& name, const Json& arguments,
                                    rpc::Cancellation& cancellation) {
  ASSIGN_OR_RETURN(const rpc::Method* method, FindTool(name));
  if (!options.only_tools.empty() &&
      !absl::c_linear_search(options.only_tools, ToolOf(method).name())) {
    return absl::NotFoundError("this server offers only " +
                               absl::StrJoin(options.only_tools, ", "));
  }
  const std::unique_ptr<rpc::Message> request = rpc::NewMessage(method->input_type());
  RETURN_IF_ERROR(FromJson(arguments.is_null() ? Json::object() : arguments, *request));
  if (const auto* ping = dynamic_cast<const v1::BridgePingRequest*>(request.get()))
    return Show(method, name, Ping(*ping));
  if (const auto* inspect = dynamic_cast<const v1::InspectToolsetsRequest*>(request.get())) {
    const absl::StatusOr<v1::InspectToolsetsResponse> response = InspectToolsets(*inspect, options);
    return response.ok() ? Show(method, name, *response) : Failed(method, name, response.status());
  }

  const Json& root = Member(arguments, "root");
  if (!root.is_null() && !root.is_string())
    return absl::InvalidArgumentError("root must be a string");
  if (const auto* any = dynamic_cast<const v1::CallAnyToolRequest*>(request.get()))
    return CallAnyTool(backend, options, *any, root, cancellation);
  const std::unique_ptr<rpc::Message> response = rpc::NewMessage(method->output_type());
  const absl::Status status =
      backend(root.is_null() ? "" : root.get<std::string>(), *request, *response, cancellation);
  if (!status.ok()) return Failed(method, name, status);
  NameServerInHints(options, *response);
  return Show(method, name, *response);
}

ToolResult BadArguments(const std::string& name, const absl::Status& error) {
  ToolResult result = Failed(*FindTool(name), name, error);
  result.structured = false;
  result.is_error = true;
  return result;
}

}  // namespace platy::mcp
