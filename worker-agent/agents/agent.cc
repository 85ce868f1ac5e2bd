#include "worker-agent/agents/agent.h"

#include "absl/strings/str_cat.h"
#include "worker-agent/agents/claude.h"

namespace platy {
namespace {

class CommandAgent : public Agent {
 public:
  explicit CommandAgent(const v1::Agent& settings)
      : command_(settings.command().begin(), settings.command().end()) {}

  std::vector<std::string> CommandLine() const override { return command_; }

  AgentReport Report(int exit_status) const override {
    AgentReport report;
    if (exit_status != 0) {
      report.failure.set_kind(v1::FAILURE_KIND_AGENT);
      report.failure.set_summary(absl::StrCat("the agent exited with status ", exit_status));
    }
    return report;
  }

 private:
  const std::vector<std::string> command_;
};

}  // namespace

std::unique_ptr<Agent> NewAgent(const v1::Agent& settings) {
  switch (settings.kind()) {
    case v1::AGENT_KIND_COMMAND:
      return std::make_unique<CommandAgent>(settings);
    case v1::AGENT_KIND_CLAUDE:
      return NewClaudeAgent(settings);
    default:
      return nullptr;
  }
}

}  // namespace platy
