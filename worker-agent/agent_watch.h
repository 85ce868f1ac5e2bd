// Stands between a running agent and the coordinator: carries its log, usage and requests one way
// and guidance and answers the other, and holds it to its allowance.
#ifndef PLATY_WORKER_AGENT_AGENT_WATCH_H_
#define PLATY_WORKER_AGENT_AGENT_WATCH_H_

#include <deque>
#include <functional>
#include <optional>
#include <string>

#include "platy/v1/worker.pb.h"
#include "worker-agent/agents/agent.h"
#include "worker-agent/link.h"
#include "worker-agent/secrets.h"
#include "worker-agent/step.h"

namespace platy {

class AgentWatch : public Dialogue {
 public:
  // `listens` is the Launch's. `print` takes what is to be logged.
  AgentWatch(Agent& agent, bool listens, const v1::Job& job, Link& link, const Secrets& secrets,
             std::function<void(absl::string_view)> print);
  ~AgentWatch() override;

  void OnLine(absl::string_view line) override { agent_.OnLine(line); }
  Phase Exchange(std::string& input) override;
  bool WindDown() override { return listens_ && agent_.Interrupt(); }

  // Priced from the configuration if the CLI has reported no cost.
  v1::Usage usage() const;
  // Why it was stopped, if that was for what it spent.
  const std::optional<v1::Failure>& objection() const { return objection_; }

 private:
  void TakeMessages();
  void CheckSpending(const v1::Usage& used);

  Agent& agent_;
  const bool listens_;
  const v1::Job& job_;
  Link& link_;
  const Secrets& secrets_;
  const std::function<void(absl::string_view)> print_;
  // Received, and not yet taken by the agent.
  std::deque<std::string> guidance_;
  int guidance_passed_;
  std::optional<v1::Failure> objection_;
};

}  // namespace platy

#endif  // PLATY_WORKER_AGENT_AGENT_WATCH_H_
