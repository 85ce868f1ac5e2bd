#include "worker-agent/agents/acp_programs.h"

#include "absl/strings/match.h"
#include "common/base/agent_kinds.h"

namespace platy {
namespace {

AcpProgram ProgramNamed(const std::string& name) {
  if (name == "gemini") {
    return {.arguments = {"--acp"},
            // In a folder that it does not trust, it starts no MCP server, not even Platy's.
            .variables = {{"GEMINI_CLI_TRUST_WORKSPACE", "true"}},
            .model_variable = "GEMINI_MODEL",
            .updates_usage_for_each_request = true,
            .hides_bad_replies = true};
  }
  if (name == "copilot")
    return {.arguments = {"--acp", "--stdio"}, .model_variable = "COPILOT_MODEL"};
  return {};
}

}  // namespace

AcpProgram AcpProgramOf(const v1::Agent& agent) {
  AcpProgram program = ProgramNamed(ProgramOf(agent));
  for (const std::string& word : agent.command()) {
    if (absl::StrContains(word, "--acp") || absl::StrContains(word, "--experimental-acp")) {
      program.arguments.clear();
    }
  }
  return program;
}

}  // namespace platy
