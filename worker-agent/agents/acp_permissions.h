// Decides an ACP agent's requests for permission by `run.ask` and the task's limits.
#ifndef PLATY_WORKER_AGENT_AGENTS_ACP_PERMISSIONS_H_
#define PLATY_WORKER_AGENT_AGENTS_ACP_PERMISSIONS_H_

#include <set>
#include <string>

#include "worker-agent/agents/agent.h"

namespace platy {

struct AcpToolCall {
  // Each message about a call has only what has changed.
  void Update(const JsonValue& fields);
  // For the log, and for a person who is to approve it.
  std::string Describe() const;

  std::string kind = "other";
  std::string name;
  std::string title;
  // Its command or path, or all its input.
  std::string subject;
  std::string mcp_server;
  std::set<std::string> paths;
};

enum class Permission { kAllow, kAsk, kRefuse };

Permission PermissionFor(const AcpToolCall& call, const AgentSetup& setup);

}  // namespace platy

#endif  // PLATY_WORKER_AGENT_AGENTS_ACP_PERMISSIONS_H_
