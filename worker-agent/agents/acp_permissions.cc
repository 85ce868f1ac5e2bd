#include "worker-agent/agents/acp_permissions.h"

#include <filesystem>
#include <system_error>

#include "absl/algorithm/container.h"
#include "absl/strings/match.h"
#include "re2/re2.h"
#include "worker-agent/agents/adapters.h"

namespace platy {
namespace {

// The protocol does not say which server a tool is from, and each agent spells that differently.
const LazyRE2 kPlatysTool = {
    R"((?is)(?:mcp_+)?platy(?:__?|[-/.]|: )\w+(?: ?[:({].*)?|\w+ \(platy MCP Server\).*)"};

bool IsPlatys(const AcpToolCall& call) {
  if (!call.mcp_server.empty()) return call.mcp_server == "platy";
  return call.kind == "other" && RE2::FullMatch(Or(call.name, call.title), *kPlatysTool);
}

// With links followed as far as the path exists. Empty if that fails.
std::string Resolved(const std::string& folder, const std::string& path) {
  std::error_code error;
  return std::filesystem::weakly_canonical(std::filesystem::path(folder) / path, error).string();
}

bool StaysInside(const AcpToolCall& call, const AgentSetup& setup) {
  const std::string worktree = RealPath(setup.worktree).value_or(setup.worktree);
  const auto result = setup.env.find("PLATY_RESULT");
  return absl::c_all_of(call.paths, [&](const std::string& path) {
    if (result != setup.env.end() && path == result->second) return true;
    return !absl::StartsWith(path, "~") && IsWithin(Resolved(worktree, path), worktree);
  });
}

}  // namespace

void AcpToolCall::Update(const JsonValue& fields) {
  kind = Or(fields["kind"].text(), kind);
  name = Or(fields["name"].text(), name);
  title = Or(fields["title"].text(), title);
  mcp_server = Or(fields["_meta"]["gemini-cli"]["mcp"]["server_name"].text(), mcp_server);
  const JsonValue input = fields["rawInput"];
  if (!input.items().empty()) subject = SubjectOf(input);
  for (const char* key : {"file_path", "filePath", "path"}) paths.insert(input[key].text());
  for (const char* list : {"locations", "content"}) {
    for (const JsonValue& entry : fields[list].items()) paths.insert(entry["path"].text());
  }
  paths.erase("");
}

std::string AcpToolCall::Describe() const {
  std::string text = Or(title, name);
  const auto add = [&](const std::string& more) {
    if (!absl::StrContains(text, more)) absl::StrAppend(&text, text.empty() ? "" : " ", more);
  };
  add(subject);
  for (const std::string& path : paths) add(path);
  return text;
}

Permission PermissionFor(const AcpToolCall& call, const AgentSetup& setup) {
  if (IsPlatys(call)) return Permission::kAllow;
  const std::string& kind = call.kind;
  const bool edits = kind == "edit" || kind == "delete" || kind == "move";
  if ((edits && setup.limits.no_edits()) || (kind == "execute" && setup.limits.no_shell()) ||
      (kind == "fetch" && setup.limits.no_web())) {
    return Permission::kRefuse;
  }
  bool allowed = false;
  if (kind == "read" || kind == "search" || kind == "think") {
    allowed = StaysInside(call, setup);
  } else if (setup.settings.ask() != v1::ASKING_ALWAYS) {
    // An edit that names no path could be anywhere, unless the sandbox holds it.
    allowed = kind == "execute" || kind == "switch_mode" ||
              (edits && (call.paths.empty() ? setup.confined : StaysInside(call, setup)));
  }
  return allowed ? Permission::kAllow : Permission::kAsk;
}

}  // namespace platy
