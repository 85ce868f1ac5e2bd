#include "cli/agent_mcp_command.h"

#include "common/base/files.h"
#include "common/base/status.h"
#include "common/base/text.h"
#include "coordinator/code_checks/validator.h"
#include "mcp-bridge/bridge.h"
#include "platy/v1/attempt.pb.h"
#include "worker-agent/attempt_relay.h"

namespace platy::cli {
namespace {

struct AgentMcpArguments : Arguments {
  std::string dir;
  std::string worktree;
};

// The checkers run in this process, which is the agent's child: so on the worktree's machine, and
// inside any sandbox. The project that the validator sees holds only the real one's platy.yaml.
class AttemptBackend {
 public:
  AttemptBackend(const std::string& dir, std::string worktree)
      : relay_(RelaySocket(dir)),
        worktree_(std::move(worktree)),
        project_({dir + "/" + RandomId()}) {}

  absl::Status Call(rpc::Message& request, rpc::Message& response,
                    rpc::Cancellation& cancellation) {
    rpc::FillRequestId(request);
    if (auto* code = dynamic_cast<v1::ValidateCodeRequest*>(&request)) {
      ASSIGN_OR_RETURN(const v1::ValidateCodeResponse verdict, Validate(*code));
      response.CopyFrom(verdict);
      return absl::OkStatus();
    }
    const auto* found = dynamic_cast<const v1::RecordFindingRequest*>(&request);
    v1::RecordOwnFindingRequest own;
    if (found != nullptr) {
      own.set_request_id(found->request_id());
      *own.mutable_finding() = found->finding();
    }
    return relay_.Call(found != nullptr ? own : request, response, absl::InfiniteDuration(),
                       &cancellation);
  }

 private:
  absl::StatusOr<v1::ValidateCodeResponse> Validate(v1::ValidateCodeRequest& request) {
    RETURN_IF_ERROR(FetchConfig());
    for (const auto& [name, value] : CurrentEnvironment())
      request.add_environment(absl::StrCat(name, "=", value));
    return validator_.Validate(request, worktree_, Latch());
  }

  absl::Status FetchConfig() {
    absl::MutexLock lock(&mutex_);
    if (Exists(project_.layout().config())) return absl::OkStatus();
    v1::ReadProjectConfigResponse config;
    RETURN_IF_ERROR(relay_.Call(v1::ReadProjectConfigRequest(), config));
    return WriteFile(project_.layout().config(), config.yaml());
  }

  const rpc::Client relay_;
  const std::string worktree_;
  Project project_;
  code_checks::Validator validator_{project_};
  absl::Mutex mutex_;
};

Result AgentMcp(const AgentMcpArguments& arguments) {
  ASSIGN_OR_RETURN(const std::string dir, RealPath(arguments.dir));
  ASSIGN_OR_RETURN(const std::string worktree, RealPath(arguments.worktree));
  AttemptBackend backend(dir, worktree);
  mcp::ServeStdio(
      [&](const std::string&, rpc::Message& request, rpc::Message& response,
          rpc::Cancellation& cancellation) {
        return backend.Call(request, response, cancellation);
      },
      {.confined = true,
       .only_tools = {"validate_code", "report_progress", "report_result", "record_finding"}});
  return kDone;
}

}  // namespace

void AddAgentMcpCommand(const Command& platy) {
  const Command command = platy.Add("agent-mcp", "");
  AgentMcpArguments& flags = command.Runs(AgentMcp);
  command.Value("dir", &flags.dir, "The folder with the worker-agent's socket").Required();
  command.Value("worktree", &flags.worktree, "The attempt's worktree").Required();
}

}  // namespace platy::cli
