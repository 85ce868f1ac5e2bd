// For handlers that fill a response with an `outcome`, which says what was done and what comes
// next.
#ifndef PLATY_COORDINATOR_HANDLERS_TOOL_CALL_H_
#define PLATY_COORDINATOR_HANDLERS_TOOL_CALL_H_

#include <optional>
#include <string>

#include "common/base/text.h"
#include "common/git/command.h"
#include "coordinator/handlers/services.h"
#include "coordinator/rules/refusal.h"
#include "platy/v1/backlog.pb.h"

namespace platy {

class ToolCall {
 public:
  using Body = absl::FunctionRef<absl::Status(ToolCall&)>;

  // Tools that change something take turns, and one that was answered before is not run again.
  static absl::Status Run(Services& services, rpc::Call& call, const rpc::Message& request,
                          rpc::Message& response, Body body);

  Services& services() const { return services_; }
  rpc::Call& rpc() const { return call_; }
  const std::string& root() const { return services_.project.layout().root; }
  // A path in the project as results show it.
  std::string Shown(const std::string& relative) const;
  // The caller's.
  const Environment& env() const { return env_; }
  git::Git Git(const std::string& dir) const { return git::Git(dir, env_); }

  // As it was when it was first asked for, or last refreshed.
  const ProjectView& view();
  void Refresh() { view_ = services_.project.View(); }
  // An error if platy.yaml has problems outside `run`.
  absl::Status CheckConfig();
  absl::StatusOr<const BacklogItem*> Item(const std::string& id);

  Engine& engine() const { return services_.engine; }
  // For the last step: the response, as `commands` leave it, is stored with the change.
  absl::Status Conclude(absl::FunctionRef<absl::Status(Rules&)> commands);
  // Lets other tools take their turns during a long wait.
  void Yielding(absl::FunctionRef<void()> wait);

  // Each sets the outcome, keeps the rest of the response, and returns OK.
  absl::Status Done(std::string summary, std::string next_action = "");
  absl::Status Skip(const absl::Status& cause, const std::string& next_action = "");
  absl::Status Fail(const absl::Status& cause, const std::string& next_action);

 private:
  ToolCall(Services& services, rpc::Call& call, const rpc::Message& request,
           rpc::Message& response);

  absl::Status RunOnce(Body body);
  v1::Outcome& outcome();
  void SetRoot();
  void SetCause(v1::OutcomeStatus status, const absl::Status& cause,
                const std::string& next_action);

  Services& services_;
  rpc::Call& call_;
  rpc::Message& response_;
  Environment env_;
  // Unset for a tool that changes nothing.
  std::optional<std::string> request_id_;
  std::optional<ProjectView> view_;
  bool concluded_ = false;
};

template <typename Request, typename Response>
void Serve(Services& services, rpc::Handlers& handlers,
           absl::Status (*handle)(ToolCall&, const Request&, Response&)) {
  handlers.AddStream<Request>([&services, handle](const Request& request, rpc::Call& call) {
    Response response;
    return ToolCall::Run(services, call, request, response,
                         [&](ToolCall& tool) { return handle(tool, request, response); });
  });
}

// Counts the entries of a list, and says which belong on the requested page.
class Pager {
 public:
  template <typename Request>
  Pager(const Request& request, v1::Page* page) : Pager(request.offset(), request.limit(), page) {}
  Pager(int offset, int limit, v1::Page* page) : offset_(offset), limit_(limit), page_(*page) {}

  // Call it once for each entry, in order.
  bool Takes();

 private:
  int offset_, limit_;
  v1::Page& page_;
};

// Sets the outcome of a list: "3 of 80 leases.", and skipped if there are none.
absl::Status Listed(ToolCall& call, const v1::Page& page, const char* noun);

// The argument without the space around it.
absl::StatusOr<std::string> NotBlank(const char* name, absl::string_view text);

}  // namespace platy

#endif  // PLATY_COORDINATOR_HANDLERS_TOOL_CALL_H_
