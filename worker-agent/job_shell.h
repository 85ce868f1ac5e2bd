// Runs a job's commands: with its environment and time limit, into its log, and turning a bad end
// into a Failure.
#ifndef PLATY_WORKER_AGENT_JOB_SHELL_H_
#define PLATY_WORKER_AGENT_JOB_SHELL_H_

#include <optional>
#include <set>
#include <string>
#include <vector>

#include "common/process/linux.h"
#include "platy/v1/worker.pb.h"
#include "worker-agent/agent_result.h"
#include "worker-agent/agents/agent.h"
#include "worker-agent/job_environment.h"
#include "worker-agent/link.h"
#include "worker-agent/repeater.h"
#include "worker-agent/sandbox.h"
#include "worker-agent/secrets.h"
#include "worker-agent/step.h"

namespace platy {

struct AgentReport {
  // No kind on success.
  v1::Failure failure;
  // With an ending, the answer is the summary that the agent gave.
  v1::Ending ending = v1::ENDING_UNSPECIFIED;
  std::string answer;
  v1::Usage usage;
  // Without a transcript if there is nothing to go on with.
  v1::Conversation conversation;
};

class JobShell {
 public:
  JobShell(const v1::Job& job, const v1::Lease& lease, const std::string& dir, int port, Link& link,
           const Latch& stop);
  // Ends every process that the job started.
  ~JobShell();

  // From now on, commands run in the sandbox. A failure if it cannot be set up.
  std::optional<v1::Failure> Confine(Sandbox sandbox);
  // What goes before a command to put it in the sandbox.
  std::vector<std::string> Wrapper() const;
  // What these leave running stays until the job ends.
  std::optional<v1::Failure> RunSetup();
  void AddToBrief(const std::string& text) { brief_ += text; }
  // Gives it the job's brief. `scratch` is a folder outside the worktree, which is emptied before
  // and after. Nothing of the agent's is running when it returns. The chore is done while it runs.
  AgentReport RunAgent(const std::string& scratch, Chore chore = {});
  std::optional<v1::Failure> RunChecks();
  // The end of what the checks printed.
  std::string check_output() const;

 private:
  std::optional<v1::Failure> RunEach(
      const google::protobuf::RepeatedPtrField<std::string>& commands, v1::FailureKind kind);
  // Goes on with the conversation if that can be done, and otherwise starts a new one.
  absl::StatusOr<AgentReport> RunOrResume(const std::string& scratch);
  absl::StatusOr<AgentReport> RunAgentOnce(AgentSetup setup, const v1::Conversation& earlier);
  absl::StatusOr<std::string> RunAside(const std::vector<std::string>& argv,
                                       const Environment& more_env, const std::string& scratch);
  void TakeResult(AgentReport& report) const;
  v1::Agent AgentToRun() const;
  v1::Conversation ConversationOf(Agent& agent, double charged_usd);
  void EndAgentsProcesses();
  Step NewStep(const std::vector<std::string>& argv);
  void Print(absl::string_view text);
  // For a step that did not exit by itself.
  v1::Failure CutShort(const StepEnd& end, const std::string& what) const;
  v1::Failure WithOutput(v1::FailureKind kind, const std::string& summary) const;

  const v1::Job& job_;
  const bool is_review_;
  std::string brief_ = job_.brief();
  Link& link_;
  const Latch& stop_;
  absl::Time deadline_;
  Command command_;
  Chore chore_;
  Secrets secrets_;
  std::optional<Sandbox> sandbox_;
  std::optional<ResultFile> result_;
  // The end of the current step's output.
  std::string output_;
  std::string check_output_;
  std::vector<Fd> leftover_outputs_;
  std::set<pid_t> left_by_setup_;
};

}  // namespace platy

#endif  // PLATY_WORKER_AGENT_JOB_SHELL_H_
