// The adapters, each in the file of its name, and what they share.
#ifndef PLATY_WORKER_AGENT_AGENTS_ADAPTERS_H_
#define PLATY_WORKER_AGENT_AGENTS_ADAPTERS_H_

#include <memory>
#include <string>

#include "absl/strings/str_cat.h"
#include "absl/strings/substitute.h"
#include "common/base/files.h"
#include "common/base/status.h"
#include "common/base/text.h"
#include "worker-agent/agents/agent.h"

namespace platy {

std::unique_ptr<Agent> NewAcpAgent(AgentSetup setup);
std::unique_ptr<Agent> NewClaudeAgent(AgentSetup setup);
std::unique_ptr<Agent> NewCodexAgent(AgentSetup setup);
std::unique_ptr<Agent> NewOpenCodeAgent(AgentSetup setup);
std::unique_ptr<Agent> NewPiAgent(AgentSetup setup);

// What a tool call is about: its command or path if it has one, else all its input.
std::string SubjectOf(const JsonValue& input);

// A message's content: a string, or the text of its blocks.
std::string TextOf(const JsonValue& content);

// The agent can write under `folder`, so a path that leads out of it through a link is refused.
absl::StatusOr<std::string> ReadTranscript(const std::string& folder, const std::string& path);
absl::Status WriteTranscript(const std::string& folder, const std::string& path,
                             const std::string& transcript);

}  // namespace platy

#endif  // PLATY_WORKER_AGENT_AGENTS_ADAPTERS_H_
