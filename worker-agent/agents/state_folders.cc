#include "worker-agent/agents/state_folders.h"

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

}  // namespace

std::vector<StateFolder> StateFoldersOf(const v1::Agent& agent) {
  std::vector<StateFolder> folders;
  for (const auto& [kind, folder] : kStateFolders) {
    if (kind == agent.kind()) folders.push_back(folder);
  }
  return folders;
}

}  // namespace platy
