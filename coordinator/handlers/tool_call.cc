#include "coordinator/handlers/tool_call.h"

#include <memory>

#include "absl/algorithm/container.h"
#include "absl/strings/ascii.h"
#include "absl/strings/cord.h"
#include "absl/strings/match.h"
#include "absl/strings/str_join.h"
#include "common/base/text.h"
#include "google/protobuf/reflection.h"

namespace platy {
namespace {

constexpr size_t kSummaryLength = 300;
// What these files' tools are told is kept in memory, as records, events and receipts.
constexpr const char* kRecordingFiles[] = {"platy/v1/recording.proto", "platy/v1/handoff.proto",
                                           "platy/v1/dispatch.proto"};
constexpr size_t kMostRecordedBytes = 64 << 10;
constexpr size_t kMostPathBytes = 1 << 20;

absl::Status RefuseLargeRecord(const rpc::Message& request) {
  const google::protobuf::Descriptor& type = *request.GetDescriptor();
  if (request.ByteSizeLong() <= kMostRecordedBytes ||
      !(absl::c_linear_search(kRecordingFiles, type.file()->name()) ||
        absl::StrContains(type.name(), "ExternalReport"))) {
    return absl::OkStatus();
  }
  const std::unique_ptr<rpc::Message> rest(request.New());
  rest->CopyFrom(request);
  const auto take_out = [&](const char* name) {
    const size_t before = rest->ByteSizeLong();
    if (const auto* field = type.FindFieldByName(name))
      rest->GetReflection()->ClearField(rest.get(), field);
    return before - rest->ByteSizeLong();
  };
  take_out("environment");
  if (take_out("changed_files") > kMostPathBytes)
    return Invalid("changed_files may hold 1 MB at most; name folders instead");
  if (rest->ByteSizeLong() <= kMostRecordedBytes) return absl::OkStatus();
  return Invalid("this call holds ", rest->ByteSizeLong() >> 10,
                 " kB, and one that is recorded may hold ", kMostRecordedBytes >> 10,
                 " kB at most; put long output in a file, and name that");
}

}  // namespace

ToolCall::ToolCall(Services& services, rpc::Call& call, const rpc::Message& request,
                   rpc::Message& response)
    : services_(services), call_(call), response_(response) {
  const auto& fields = *request.GetReflection();
  const auto* id = request.GetDescriptor()->FindFieldByName("request_id");
  if (id != nullptr) request_id_ = fields.GetString(request, id);
  const auto* env = request.GetDescriptor()->FindFieldByName("environment");
  env_ = env != nullptr ? EnvironmentFrom(fields.GetRepeatedFieldRef<std::string>(request, env))
                        : CurrentEnvironment();
}

absl::Status ToolCall::Run(Services& services, rpc::Call& call, const rpc::Message& request,
                           rpc::Message& response, Body body) {
  RETURN_IF_ERROR(RefuseLargeRecord(request));
  ToolCall tool(services, call, request, response);
  const absl::Status status = tool.request_id_ ? tool.RunOnce(body) : body(tool);
  if (status.ok()) {
    tool.SetRoot();
  } else if (const auto next_action = status.GetPayload(kSkipMark)) {
    response.Clear();
    tool.SetCause(v1::OUTCOME_STATUS_SKIPPED, status, std::string(*next_action));
  } else {
    return status;
  }
  call.Reply(response);
  return absl::OkStatus();
}

absl::Status ToolCall::RunOnce(Body body) {
  return WriteOnce(services_, *request_id_, response_, [&]() -> absl::StatusOr<bool> {
    RETURN_IF_ERROR(body(*this));
    return !concluded_ && outcome().status() == v1::OUTCOME_STATUS_COMPLETED;
  });
}

std::string ToolCall::Shown(const std::string& relative) const {
  return CleanUtf8(root() + "/" + relative);
}

const ProjectView& ToolCall::view() {
  if (!view_) Refresh();
  return *view_;
}

absl::Status ToolCall::CheckConfig() {
  const Strings& problems = view().config.problems;
  return problems.empty() ? absl::OkStatus() : Invalid(absl::StrJoin(problems, "\n"));
}

absl::StatusOr<const BacklogItem*> ToolCall::Item(const std::string& id) {
  return view().backlog->Resolve(CleanId(id));
}

absl::Status ToolCall::Conclude(absl::FunctionRef<absl::Status(Rules&)> commands) {
  // Outside a project the coordinator keeps nothing.
  if (!services_.project.layout().IsProject()) {
    return NotNow(CleanUtf8(root()),
                  " is no Platy project, so nothing can be recorded; call init_project");
  }
  concluded_ = true;
  return engine().Apply([&](Rules& rules) {
    return rules.Once(*request_id_, response_, [&] { return commands(rules); });
  });
}

void ToolCall::Yielding(absl::FunctionRef<void()> wait) {
  services_.writing_files.Unlock();
  wait();
  services_.writing_files.Lock();
}

absl::Status ToolCall::Done(std::string summary, std::string next_action) {
  outcome().Clear();
  SetOutcome(&outcome(), v1::OUTCOME_STATUS_COMPLETED, std::move(summary), std::move(next_action));
  return absl::OkStatus();
}

absl::Status ToolCall::Skip(const absl::Status& cause, const std::string& next_action) {
  SetCause(v1::OUTCOME_STATUS_SKIPPED, cause, next_action);
  return absl::OkStatus();
}

absl::Status ToolCall::Fail(const absl::Status& cause, const std::string& next_action) {
  SetCause(v1::OUTCOME_STATUS_FAILED, cause, next_action);
  outcome().set_error(MessageOf(cause));
  outcome().set_recovery_action(next_action);
  return absl::OkStatus();
}

v1::Outcome& ToolCall::outcome() {
  return static_cast<v1::Outcome&>(
      *response_.GetReflection()->MutableMessage(&response_, response_.GetDescriptor()->field(0)));
}

void ToolCall::SetRoot() {
  const auto* field = response_.GetDescriptor()->FindFieldByName("root");
  if (field != nullptr) response_.GetReflection()->SetString(&response_, field, CleanUtf8(root()));
}

void ToolCall::SetCause(v1::OutcomeStatus status, const absl::Status& cause,
                        const std::string& next_action) {
  outcome().Clear();
  const absl::string_view message = cause.message();
  SetOutcome(&outcome(), status, OneLine(message.substr(0, message.find('\n')), kSummaryLength),
             next_action);
  outcome().set_error_code(absl::AsciiStrToLower(absl::StatusCodeToString(cause.code())));
}

bool Pager::Takes() {
  const int index = page_.total();
  page_.set_total(index + 1);
  if (index < offset_) return false;
  if (page_.returned() < limit_) {
    page_.set_returned(page_.returned() + 1);
    return true;
  }
  if (!page_.has_next_offset()) page_.set_next_offset(index);
  return false;
}

absl::Status Listed(ToolCall& call, const v1::Page& page, const char* noun) {
  if (page.total() == 0)
    return call.Skip(absl::NotFoundError(absl::StrCat("There is no such ", noun, ".")));
  return call.Done(absl::StrCat(page.returned(), " of ", Count(page.total(), noun), "."),
                   page.has_next_offset() ? "Pass next_offset as offset for more." : "");
}

absl::StatusOr<std::string> NotBlank(const char* name, absl::string_view text) {
  std::string trimmed = Or(text, "");
  if (trimmed.empty()) return Invalid(name, " cannot be blank");
  return trimmed;
}

}  // namespace platy
