#include "coordinator/backlog/scaffold.h"

#include <optional>
#include <vector>

#include "absl/strings/str_cat.h"
#include "absl/strings/str_join.h"
#include "absl/strings/str_replace.h"
#include "common/base/agent_kinds.h"
#include "common/base/files.h"
#include "common/base/status.h"
#include "common/base/text.h"
#include "common/process/subprocess.h"
#include "coordinator/backlog/build_systems.h"
#include "coordinator/backlog/commit_hook.h"
#include "coordinator/backlog/commit_message.h"
#include "coordinator/backlog/config.h"
#include "coordinator/backlog/item_file.h"
#include "embedded/scaffold_files.h"

namespace platy {
namespace {

constexpr const char* kFolders[] = {"backlog",       "backlog/items",     "backlog/plans",
                                    "backlog/epics", "backlog/templates", "docs"};

// A file of the project, the one under scaffold/ that it is made from, and that one's blanks.
struct Template {
  const char* path;
  const char* source;
  const char* title = "";
  const char* id = "";
  const char* purpose = "";
};

constexpr Template kTemplates[] = {
    {"AGENTS.md", "guidance.md", "Guidance for coding agents"},
    {"CLAUDE.md", "guidance.md", "Guidance for Claude Code"},
    {"WORKFLOW.md", "workflow.md"},
    {"docs/product.md", "product.md"},
    {"docs/architecture.md", "architecture.md"},
    {"docs/testing.md", "testing.md"},
    {"docs/engineering.md", "engineering.md"},
    {"backlog/README.md", "backlog.md"},
    {"backlog/epics/general.md", "epic.md", "General", "general",
     "Items that belong to no other epic."},
    {"backlog/templates/item.md", "item.md"},
    {"backlog/templates/plan.yaml", "plan.yaml"},
    {"backlog/templates/epic.md", "epic.md", "Example", "example",
     "What these items achieve together."},
};

// The path in a project whose items or epics are configured to be elsewhere.
std::string Placed(const std::string& path, const Config& config) {
  const Config usual;
  if (path == usual.items_dir) return config.items_dir;
  if (path == usual.epics_dir) return config.epics_dir;
  return DirName(path) == usual.epics_dir ? config.epics_dir + "/" + BaseName(path) : path;
}

std::string RunList(const char* comment, const char* key, const std::vector<std::string>& values) {
  std::string text =
      absl::StrCat("  # ", comment, "\n  ", key, ":", values.empty() ? " []" : "", "\n");
  for (const std::string& value : values) absl::StrAppend(&text, "  - ", YamlScalar(value), "\n");
  return text;
}

std::string RunCommands(const BuildCommands& commands) {
  std::string text =
      RunList("Shell commands that a commit must pass before the branch moves to it.", "verify",
              commands.verify);
  if (!commands.setup.empty())
    text += RunList("They make a fresh clone ready for work.", "setup", commands.setup);
  if (!commands.setup_inputs.empty()) {
    text += RunList("What setup made is used again while these files are unchanged.",
                    "setup_inputs", commands.setup_inputs);
  }
  if (!commands.cache.empty())
    text += RunList("Ignored paths that a verifier keeps between jobs.", "cache", commands.cache);
  return text;
}

// A budget is in the unit that the agent reports.
std::string AgentSettings(const std::string& root) {
  for (const AgentFacts& cli : AgentClis()) {
    if (!FindProgram(cli.program, GetEnv("PATH"), root)) continue;
    std::string text = absl::StrCat("  agent: ", cli.program, "\n  reviewer: ", cli.program, "\n");
    if (!cli.reports_tokens) return text;
    return absl::StrCat(text, "  # The most that one run, and one task, may spend.\n",
                        cli.reports_cost
                            ? "  budget_usd: 50\n  task_budget_usd: 10\n"
                            : "  budget_tokens: 100000000\n  task_budget_tokens: 20000000\n");
  }
  return "  # agent: claude\n";
}

std::string SubjectSetting(const std::string& root) {
  if (!HasConventionalHistory(root)) return "";
  return absl::StrCat("  # Your history follows Conventional Commits.\n  commit_subject: \"",
                      kConventionalSubject, "\"\n");
}

void Note(const std::string& path, const char* kind, bool created,
          v1::InitProjectResponse& response) {
  auto& entry = *response.add_entries();
  entry.set_path(path);
  entry.set_kind(kind);
  entry.set_status(created ? "created" : "skipped");
  if (created) {
    response.set_created(response.created() + 1);
  } else {
    response.set_skipped(response.skipped() + 1);
  }
}

absl::Status WriteConfig(const std::string& root, const v1::InitProjectRequest& request,
                         const std::string& checks, v1::InitProjectResponse& response) {
  BuildCommands commands = GuessBuildCommands(root);
  response.mutable_suggested_verify()->Add(commands.verify.begin(), commands.verify.end());
  const bool write = request.overwrite() || !Exists(root + "/platy.yaml");
  Note("platy.yaml", "file", write, response);
  if (!write) return absl::OkStatus();
  if (const std::optional<CommitHook> hook = FindCommitHook(root)) {
    commands.verify.push_back(hook->command);
    if (!hook->copy.empty()) {
      const std::string path = absl::StrCat(root, "/", kHookCopy);
      const bool copy = request.overwrite() || !Exists(path);
      Note(kHookCopy, "file", copy, response);
      if (copy) RETURN_IF_ERROR(WriteFile(path, hook->copy, 0777));
    }
  }
  const std::string name =
      OneLine(request.project_name().empty() ? BaseName(root) : request.project_name());
  return ReplaceFile(root + "/platy.yaml",
                     absl::StrReplaceAll(ScaffoldFiles().at("platy.yaml"),
                                         {{"{{name}}", YamlScalar(name)},
                                          {"{{commands}}", RunCommands(commands)},
                                          {"{{agent}}", AgentSettings(root) + SubjectSetting(root)},
                                          {"{{checks}}", checks}}),
                     Sync::kNo);
}

}  // namespace

absl::StatusOr<v1::InitProjectResponse> Scaffold(const std::string& root,
                                                 const v1::InitProjectRequest& request,
                                                 const std::string& checks, ScaffoldSize size) {
  v1::InitProjectResponse response;
  response.set_root(CleanUtf8(root));
  const Config config = request.overwrite() ? Config() : LoadConfig(root);
  for (const char* usual : kFolders) {
    const std::string folder = Placed(usual, config);
    if (size == ScaffoldSize::kSmall && folder != config.items_dir) continue;
    Note(folder, "directory", !IsDir(root + "/" + folder), response);
    RETURN_IF_ERROR(MakeDirs(root + "/" + folder));
  }
  RETURN_IF_ERROR(WriteConfig(root, request, checks, response));
  if (size == ScaffoldSize::kSmall) return response;

  // Claude Code does not read AGENTS.md unless CLAUDE.md names it.
  const bool has_own_guidance = !request.overwrite() && Exists(root + "/AGENTS.md");
  for (const Template& file : kTemplates) {
    const std::string path = Placed(file.path, config);
    const bool write = request.overwrite() || !Exists(root + "/" + path);
    Note(path, "file", write, response);
    if (!write) continue;
    std::string text =
        absl::StrReplaceAll(ScaffoldFiles().at(file.source), {{"{{title}}", file.title},
                                                              {"{{id}}", file.id},
                                                              {"{{purpose}}", file.purpose},
                                                              {"backlog/items", config.items_dir},
                                                              {"backlog/epics", config.epics_dir}});
    if (has_own_guidance && path == "CLAUDE.md") text += "\n@AGENTS.md\n";
    RETURN_IF_ERROR(ReplaceFile(root + "/" + path, text, Sync::kNo));
  }
  return response;
}

std::string GuessTestCommand(const std::string& dir, bool with_setup) {
  BuildCommands commands = GuessBuildCommands(dir);
  if (commands.verify.empty()) return "";
  if (!with_setup) {
    return absl::StrReplaceAll(absl::StrJoin(commands.verify, " && "),
                               {{".venv/bin/python", "python3"}, {". .venv/bin/activate && ", ""}});
  }
  commands.verify.insert(commands.verify.begin(), commands.setup.begin(), commands.setup.end());
  return absl::StrJoin(commands.verify, " && ");
}

std::vector<std::string> MissingFromScaffold(const std::string& root) {
  std::vector<std::string> missing;
  if (!Exists(root + "/platy.yaml")) missing.emplace_back("platy.yaml");
  const Config config = LoadConfig(root);
  for (const Template& file : kTemplates) {
    std::string path = Placed(file.path, config);
    if (!Exists(root + "/" + path)) missing.push_back(std::move(path));
  }
  return missing;
}

}  // namespace platy
