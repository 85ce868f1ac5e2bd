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
#include "worker-agent/agents/agent.h"
#include "worker-agent/link.h"
#include "worker-agent/secrets.h"
#include "worker-agent/step.h"

namespace platy {

// `NAME=value` in the environment of all that runs under the lease, by which it can be found if
// its supervisor is killed.
std::string JobMark(const std::string& lease);

class JobShell {
 public:
  JobShell(const v1::Job& job, const v1::Lease& lease, const std::string& dir, int port, Link& link,
           const Latch& stop);
  // Ends every process that the job started.
  ~JobShell();

  // What these leave running stays until the job ends.
  std::optional<v1::Failure> RunSetup();
  // Nothing of the agent's is running when it returns.
  AgentReport RunAgent(const std::string& brief_path);
  std::optional<v1::Failure> RunChecks();

 private:
  std::optional<v1::Failure> RunEach(
      const google::protobuf::RepeatedPtrField<std::string>& commands, v1::FailureKind kind);
  Step NewStep(std::vector<std::string> argv);
  void Print(absl::string_view text);
  // For a step that did not exit by itself.
  v1::Failure CutShort(const StepEnd& end, const std::string& what) const;
  v1::Failure WithOutput(v1::FailureKind kind, const std::string& summary) const;

  const v1::Job& job_;
  Link& link_;
  const Latch& stop_;
  const absl::Time deadline_;
  Command command_;
  Secrets secrets_;
  // The end of the current step's output.
  std::string output_;
  std::vector<Fd> leftover_outputs_;
  std::set<pid_t> left_by_setup_;
};

}  // namespace platy

#endif  // PLATY_WORKER_AGENT_JOB_SHELL_H_
