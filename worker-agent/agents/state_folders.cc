#include "worker-agent/agents/state_folders.h"

#include <string>
#include <utility>

#include "common/base/agent_kinds.h"

namespace platy {
namespace {

constexpr std::pair<v1::AgentKind, StateFolder> kStateFolders[] = {
    {v1::AGENT_KIND_CLAUDE,
     {"CLAUDE_CONFIG_DIR", "~/.claude", "",
      "settings.json .claude.json CLAUDE.md agents commands hooks local plugins skills"}},
    {v1::AGENT_KIND_CODEX,
     {"CODEX_HOME", "~/.codex", "", "config.toml AGENTS.md hooks.json plugins rules"}},
    {v1::AGENT_KIND_OPENCODE, {"XDG_DATA_HOME", "~/.local/share", "/opencode", ""}},
    {v1::AGENT_KIND_OPENCODE, {"XDG_STATE_HOME", "~/.local/state", "/opencode", ""}},
    {v1::AGENT_KIND_OPENCODE, {"XDG_CACHE_HOME", "~/.cache", "/opencode", ""}},
    {v1::AGENT_KIND_OPENCODE,
     {"XDG_CONFIG_HOME", "~/.config", "/opencode",
      "opencode.json opencode.jsonc AGENTS.md agents plugins tools"}},
    {v1::AGENT_KIND_PI,
     {"PI_CODING_AGENT_DIR", "~/.pi/agent", "",
      "settings.json models.json mcp.json AGENTS.md extensions skills"}},
};

// By the name of the program.
constexpr std::pair<const char*, StateFolder> kAcpStateFolders[] = {
    {"gemini",
     {"GEMINI_CLI_HOME", "~", "/.gemini",
      "settings.json trustedFolders.json .env GEMINI.md agents commands extensions hooks policies "
      "skills"}},
    {"copilot",
     {"COPILOT_HOME", "~/.copilot", "",
      "mcp-config.json settings.json copilot-instructions.md agents hooks installed-plugins "
      "skills"}},
    {"qwen",
     {"HOME", "~", "/.qwen", "settings.json .env QWEN.md agents commands extensions skills"}},
    {"goose", {"XDG_DATA_HOME", "~/.local/share", "/goose", ""}},
    {"goose", {"XDG_STATE_HOME", "~/.local/state", "/goose", ""}},
    {"agent", {"HOME", "~", "/.cursor", "hooks.json mcp.json commands extensions rules"}},
    {"cursor-agent", {"HOME", "~", "/.cursor", "hooks.json mcp.json commands extensions rules"}},
    {"kiro-cli", {"HOME", "~", "/.kiro", "agents settings steering"}},
    {"kiro-cli", {"XDG_DATA_HOME", "~/.local/share", "/kiro-cli", ""}},
};

}  // namespace

std::vector<StateFolder> StateFoldersOf(const v1::Agent& agent) {
  std::vector<StateFolder> folders;
  for (const auto& [kind, folder] : kStateFolders) {
    if (kind == agent.kind()) folders.push_back(folder);
  }
  if (agent.kind() != v1::AGENT_KIND_ACP) return folders;
  const std::string program = ProgramOf(agent);
  for (const auto& [name, folder] : kAcpStateFolders) {
    if (program == name) folders.push_back(folder);
  }
  return folders;
}

}  // namespace platy
