#include "mcp-bridge/bootstrap/hosts.h"

#include "absl/algorithm/container.h"
#include "absl/strings/match.h"
#include "absl/strings/str_join.h"
#include "common/base/files.h"
#include "common/base/status.h"
#include "common/base/text.h"

namespace platy::mcp {
namespace {

// Longer than the longest check that a tool waits for.
constexpr int kCallSeconds = 900;

// Codex gives a server only the variables that are named. The agents of a run inherit from the
// server, and these let them sign in, reach their provider and use git.
constexpr const char* kForwardedByCodex[] = {"ANTHROPIC_API_KEY",  "ANTHROPIC_AUTH_TOKEN",
                                             "ANTHROPIC_BASE_URL", "CLAUDE_CODE_OAUTH_TOKEN",
                                             "CLAUDE_CONFIG_DIR",  "CODEX_API_KEY",
                                             "CODEX_HOME",         "OPENAI_API_KEY",
                                             "HTTPS_PROXY",        "NO_PROXY",
                                             "SSH_AUTH_SOCK",      "XDG_CONFIG_HOME"};

// How a host writes a stdio server down.
struct EntryShape {
  const char* servers_key = "mcpServers";
  // The value of `type`, if the host has that key.
  const char* type = nullptr;
  // `command` is a list that holds the arguments too.
  bool one_list = false;
  const char* environment_key = "env";
  // The host does not start its servers in the project's folder.
  bool needs_root = false;
};

struct Entry {
  std::string name;
  KeyPath path;

  KeyPath operator/(const std::string& key) const {
    KeyPath longer = path;
    longer.push_back(key);
    return longer;
  }
};

std::vector<std::string> CommandLineOf(const Json& entry) {
  std::vector<std::string> words;
  for (const char* key : {"command", "args"}) {
    // A string iterates as one element, and null as none.
    for (const Json& word : Member(entry, key))
      words.push_back(word.is_string() ? word.get<std::string>() : Dump(word));
  }
  return words;
}

bool RunsPlaty(const std::vector<std::string>& words, const BootstrapRequest& request) {
  if (words.empty()) return false;
  if (BaseName(words[0]) == "platypus-mcp") return IsOwnProgram(words[0], request);
  return absl::c_linear_search(words, "mcp") &&
         (BaseName(words[0]) == "platy" || words[0] == request.command ||
          IsOwnProgram(words[0], request));
}

bool RunsPlatypus(const std::vector<std::string>& words) {
  return absl::c_any_of(words, [](const std::string& word) {
    return absl::StrContains(word, "platypus-mcp") || absl::StrContains(word, "cargo");
  });
}

// An entry keeps its name, because the user's permissions and prompts refer to it.
std::string NameOfEntry(const Json& servers, const BootstrapRequest& request) {
  if (servers.contains("platypus")) return "platypus";
  if (servers.contains("platy")) return "platy";
  return request.as_platypus || absl::c_linear_search(request.toolsets, "platypus") ? "platypus"
                                                                                    : "platy";
}

// `words` with the flag's value replaced, or with the flag added.
void SetFlag(std::vector<std::string>& words, const std::string& flag, const std::string& value) {
  for (auto word = words.begin(); word != words.end();) {
    const bool with_next = *word == flag && word + 1 != words.end();
    word = with_next || absl::StartsWith(*word, flag + "=")
               ? words.erase(word, word + (with_next ? 2 : 1))
               : word + 1;
  }
  words.insert(words.end(), {flag, value});
}

// `words` is what the entry runs now, if that is Platy.
std::vector<std::string> NewCommandLine(std::vector<std::string> words, const std::string& name,
                                        const BootstrapRequest& request) {
  if (words.empty()) {
    words = {"", "mcp"};
    if (name == "platypus") SetFlag(words, "--tools", "platypus,core");
  } else if (!request.command.empty() && !absl::c_linear_search(words, "mcp")) {
    words.insert(words.begin() + 1, {"mcp", "--as-platypus"});
  }
  words[0] = CommandFor(words[0], request);
  if (!request.toolsets.empty()) SetFlag(words, "--tools", absl::StrJoin(request.toolsets, ","));
  if (request.confine && !absl::c_linear_search(words, "--confine"))
    words.emplace_back("--confine");
  return words;
}

// Makes the host's entry run Platy. What else the user has put into it stays.
absl::StatusOr<Entry> WriteEntry(const Setup& setup, const EntryShape& shape) {
  const BootstrapRequest& request = setup.request;
  SettingsFile& settings = setup.settings;
  const std::string name = NameOfEntry(settings.Get({shape.servers_key}), request);
  const Entry entry = {name, {shape.servers_key, name}};
  const Json old = settings.Get(entry.path);
  const std::vector<std::string> old_words = CommandLineOf(old);
  const bool ours = RunsPlaty(old_words, request);
  const bool kept = ours || RunsPlatypus(old_words);
  if (!kept && !old.is_null() && !request.force) {
    return absl::AlreadyExistsError(
        absl::StrCat(CleanUtf8(settings.change().path), " has a server named ", name,
                     " that is neither Platy nor Platypus; replace it with --force"));
  }
  if (kept && !ours)
    setup.plan.notes.emplace_back("Platy takes the place of the Platypus server, under its name.");

  const std::vector<std::string>& words = setup.plan.command =
      NewCommandLine(ours ? old_words : std::vector<std::string>(), name, request);
  Json launch = Json::object();
  if (shape.type != nullptr) launch["type"] = shape.type;
  launch["command"] = shape.one_list ? Json(words) : Json(words[0]);
  if (!shape.one_list) launch["args"] = std::vector(words.begin() + 1, words.end());
  if (!kept) RETURN_IF_ERROR(settings.Set(entry.path, launch));
  for (const auto& member : launch.items())
    RETURN_IF_ERROR(settings.Set(entry / member.key(), member.value()));

  if (request.pin_root || (shape.needs_root && !setup.global)) {
    const KeyPath variables = entry / shape.environment_key;
    RETURN_IF_ERROR(settings.Set(Entry{name, variables} / "PLATYPUS_MCP_ROOT", request.root));
  } else if (shape.needs_root) {
    setup.plan.notes.emplace_back(
        "This host does not start servers in the project's folder: pass --root to name a project, "
        "or have the model pass `root` to each tool.");
  }
  return entry;
}

void NoteApproval(const Setup& setup) {
  setup.plan.notes.emplace_back(
      "Platy's tools are called without asking; --no-approve leaves that out.");
}

// Claude Code keeps permissions in another file than servers. In a project that is the user's own
// file, because the shared one would decide for everyone who clones it.
absl::Status ApproveForClaude(const Setup& setup, const std::string& name) {
  const Environment& environment = setup.request.environment;
  std::string folder = setup.global ? Variable(environment, "CLAUDE_CONFIG_DIR") : "";
  if (folder.empty())
    folder = (setup.global ? Variable(environment, "HOME") : setup.request.root) + "/.claude";
  ASSIGN_OR_RETURN(
      SettingsFile settings,
      SettingsFile::Load(folder + (setup.global ? "/settings.json" : "/settings.local.json"),
                         kJsonSyntax));
  RETURN_IF_ERROR(settings.Include({"permissions", "allow"}, "mcp__" + name));
  if (!setup.global) {
    RETURN_IF_ERROR(settings.Include({"enabledMcpjsonServers"}, name));
    setup.plan.notes.emplace_back(".claude/settings.local.json is yours alone: do not commit it.");
  }
  setup.plan.files.push_back(settings.change());
  NoteApproval(setup);
  return absl::OkStatus();
}

absl::Status ConfigureClaude(const Setup& setup) {
  ASSIGN_OR_RETURN(const Entry entry, WriteEntry(setup, {.type = "stdio"}));
  // The core set is small enough to be shown without a search. Others may not be.
  const std::string words = absl::StrJoin(setup.plan.command, " ") + " ";
  const KeyPath always_load = entry / "alwaysLoad";
  if (entry.name == "platy" &&
      (!absl::StrContains(words, "--tools") || absl::StrContains(words, "--tools core "))) {
    RETURN_IF_ERROR(setup.settings.SetIfAbsent(always_load, true));
  } else if (!setup.request.toolsets.empty() && setup.settings.Get(always_load) == true) {
    RETURN_IF_ERROR(setup.settings.Set(always_load, false));
  }
  const bool approve = setup.request.approve && setup.request.config.empty();
  return approve ? ApproveForClaude(setup, entry.name) : absl::OkStatus();
}

absl::Status ConfigureCodex(const Setup& setup) {
  ASSIGN_OR_RETURN(const Entry entry, WriteEntry(setup, {.servers_key = "mcp_servers"}));
  // Otherwise a server that does not start leaves no trace.
  RETURN_IF_ERROR(setup.settings.SetIfAbsent(entry / "required", true));
  RETURN_IF_ERROR(setup.settings.SetIfAbsent(entry / "tool_timeout_sec", kCallSeconds));
  RETURN_IF_ERROR(setup.settings.SetIfAbsent(entry / "env_vars", kForwardedByCodex));
  if (!setup.global) {
    setup.plan.notes.emplace_back(
        "Codex reads a project's settings once you trust the folder: say so when it asks, or pass "
        "--trust to codex exec.");
  }
  const KeyPath mode = entry / "default_tools_approval_mode";
  if (setup.request.approve) RETURN_IF_ERROR(setup.settings.SetIfAbsent(mode, "approve"));
  if (setup.request.approve && setup.settings.Get(mode) == "approve") NoteApproval(setup);
  return absl::OkStatus();
}

absl::Status ConfigureOpenCode(const Setup& setup) {
  RETURN_IF_ERROR(setup.settings.SetIfAbsent({"$schema"}, "https://opencode.ai/config.json"));
  ASSIGN_OR_RETURN(const Entry entry, WriteEntry(setup, {.servers_key = "mcp",
                                                         .type = "local",
                                                         .one_list = true,
                                                         .environment_key = "environment"}));
  RETURN_IF_ERROR(setup.settings.Set(entry / "enabled", true));
  return setup.settings.SetIfAbsent(entry / "timeout", kCallSeconds * 1000);
}

absl::Status ConfigureEditor(const Setup& setup) {
  return WriteEntry(setup, {.needs_root = true}).status();
}

constexpr Host kHosts[] = {
    {"claude", "Claude Code", ".mcp.json", "CLAUDE_CONFIG_DIR", "", ".claude.json", &kJsonSyntax,
     ConfigureClaude},
    {"codex", "Codex", ".codex/config.toml", "CODEX_HOME", "/.codex", "config.toml", &kTomlSyntax,
     ConfigureCodex},
    {"opencode", "OpenCode", "opencode.json", "XDG_CONFIG_HOME", "/.config",
     "opencode/opencode.json", &kJsonSyntax, ConfigureOpenCode},
    {"pi", "Pi", ".pi/settings.json", "PI_CODING_AGENT_DIR", "/.pi/agent", "settings.json",
     &kJsonSyntax, ConfigurePi},
    {"cursor", "Cursor", ".cursor/mcp.json", "", "/.cursor", "mcp.json", &kJsonSyntax,
     ConfigureEditor},
    {"windsurf", "Windsurf", nullptr, "", "/.codeium/windsurf", "mcp_config.json", &kJsonSyntax,
     ConfigureEditor},
};

}  // namespace

absl::Span<const Host> AllHosts() { return kHosts; }

bool IsOwnProgram(const std::string& command, const BootstrapRequest& request) {
  const std::optional<std::string> found =
      FindProgram(command, Variable(request.environment, "PATH"), request.root);
  return found && RealPath(*found).value_or("") == request.own_program;
}

std::string CommandFor(const std::string& current, const BootstrapRequest& request) {
  if (!request.command.empty()) return request.command;
  return !current.empty() && IsOwnProgram(current, request) ? current : request.own_program;
}

std::string Variable(const Environment& environment, const std::string& name) {
  const auto found = environment.find(name);
  return found == environment.end() ? "" : found->second;
}

}  // namespace platy::mcp
