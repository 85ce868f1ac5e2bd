// What Platy needs to know of a kind of coding agent. To add one, implement this and extend
// NewAgent and the AgentKind enum.
#ifndef PLATY_WORKER_AGENT_AGENTS_AGENT_H_
#define PLATY_WORKER_AGENT_AGENTS_AGENT_H_

#include <memory>
#include <string>
#include <vector>

#include "absl/strings/string_view.h"
#include "platy/v1/model.pb.h"

namespace platy {

struct AgentReport {
  // No kind on success.
  v1::Failure failure;
  std::string answer;
  v1::Usage usage;
};

// One run of an agent, which gets the brief on stdin.
class Agent {
 public:
  virtual ~Agent() = default;

  virtual std::vector<std::string> CommandLine() const = 0;

  // Whether stdout holds events, one a line. If not, all output is logged as it comes.
  virtual bool speaks_events() const { return false; }
  // Takes one line of stdout, and returns what to log for it: whole lines, or nothing.
  virtual std::string OnEvent(absl::string_view line) { return std::string(line) + "\n"; }
  // Its last event has come, so the process need not be waited for long.
  virtual bool concluded() const { return false; }

  virtual AgentReport Report(int exit_status) const = 0;
};

// Null for a kind that this build does not know.
std::unique_ptr<Agent> NewAgent(const v1::Agent& settings);

}  // namespace platy

#endif  // PLATY_WORKER_AGENT_AGENTS_AGENT_H_
