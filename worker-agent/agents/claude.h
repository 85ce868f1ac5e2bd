#ifndef PLATY_WORKER_AGENT_AGENTS_CLAUDE_H_
#define PLATY_WORKER_AGENT_AGENTS_CLAUDE_H_

#include <memory>

#include "worker-agent/agents/agent.h"

namespace platy {

// Claude Code, headless. A run is judged by its `result` event: the exit status is 0 after an
// interrupt too, and an API failure still has the subtype "success".
std::unique_ptr<Agent> NewClaudeAgent(const v1::Agent& settings);

}  // namespace platy

#endif  // PLATY_WORKER_AGENT_AGENTS_CLAUDE_H_
