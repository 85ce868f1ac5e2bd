#include "coordinator/backlog/scaffold.h"

#include <set>
#include <vector>

#include "absl/strings/ascii.h"
#include "absl/strings/match.h"
#include "absl/strings/str_split.h"
#include "absl/strings/substitute.h"
#include "common/base/files.h"
#include "common/base/status.h"
#include "common/base/text.h"
#include "coordinator/backlog/item_file.h"

namespace platy {
namespace {

constexpr char kConfig[] = R"(project:
  name: $0
backlog:
  id_prefix: PROJ
  items: backlog/items
  epics: backlog/epics
run:
  # Shell commands that a commit must pass before the branch moves to it.
$1  # agent: claude
  # workers: 4
workflow:
  integration:
    merge_style: merge_commit
    require_clean_manager_workspace: true
    require_verification_evidence: false
  dispatch:
    auto_commit_artifacts_default: false
  execution:
    default_path: direct_edit
    direct_planning_gate: none
    worker_planning_gate: task_plan
)";

constexpr char kAgents[] = R"(# Guidance for coding agents

This project's work is listed in `backlog/items/`, and Platy hands it out.

- If you were given a brief, do that one task. Leave your changes in the working tree: Platy
  commits them, runs the `run.verify` commands of `platy.yaml` and lands the result.
- Stay within the item's `owned_surfaces`. Leave `platy.yaml` and `backlog/` alone.
- Item files hold no status. An item is closed by a `Platypus-Closes` trailer on the branch.
- With Platy's MCP tools: `inspect_session` first, `create_backlog_items` to plan, then
  `start_run` and `wait_run`.

## This project

Describe here how to build and test it, and the conventions that a change must follow.
)";

constexpr char kBacklogReadme[] = R"(# Backlog

| Folder | Holds |
| --- | --- |
| `items/` | One piece of work a file, named for its id. Add one with `platy add "Title"` |
| `plans/` | Optional: an item split into tasks, as `<item id>.yaml` |
| `epics/` | The groups that items belong to |
| `templates/` | An example of each, to copy |

`platy run` works the open items, `platy status` shows where each stands, and `platy why ID` says
why. No file here records status: git history does.
)";

constexpr char kEpic[] = R"(---
id: $0
title: $1
status: active
priority: P1
area: general
---

# $1

$2
)";

constexpr char kItemTemplate[] = R"(---
id: PROJ-000
title: What changes, in a few words
priority: P1
type: feature
area: tooling
epic: general
depends_on: []
owned_surfaces:
- src
---

# PROJ-000 What changes, in a few words

## Goal

What a user can do afterwards.

## Implementation Contract

What the change must and must not do.

## Acceptance

- Something that can be checked.
)";

constexpr char kPlanTemplate[] = R"(item_id: PROJ-000
version: 1
mode: standard
requirements:
- id: R1
  text: Something that must hold afterwards.
design:
  summary: How the parts fit together.
  owned_surfaces:
  - src
tasks:
- id: PROJ-000-T001
  title: The first step
  goal: What this step achieves.
  requirement_refs: [R1]
  depends_on: []
  verification:
  - make check
  acceptance:
  - Something that can be checked.
)";

// A build file, text that it must hold, and the commands that it suggests. The first match wins.
struct BuildSystem {
  const char* file;
  const char* holds;
  const char* verify;
  const char* setup = nullptr;
};

constexpr BuildSystem kBuildSystems[] = {
    {"Makefile", "\ncheck:", "make check"},
    {"Makefile", "\ntest:", "make test"},
    {"Cargo.toml", "", "cargo test"},
    {"go.mod", "", "go test ./..."},
    {"pnpm-lock.yaml", "", "pnpm test", "pnpm install --frozen-lockfile"},
    {"yarn.lock", "", "yarn test", "yarn install --frozen-lockfile"},
    {"package-lock.json", "", "npm test", "npm ci"},
    {"package.json", "\"test\"", "npm test", "npm install --no-package-lock"},
    {"uv.lock", "", "uv run pytest"},
    {"pyproject.toml", "", "python3 -m pytest"},
    {"pytest.ini", "", "python3 -m pytest"},
    {"CMakeLists.txt", "", "cmake -B build && cmake --build build && ctest --test-dir build"},
    {"pom.xml", "", "mvn -q verify"},
    {"gradlew", "", "./gradlew check"},
    {"MODULE.bazel", "", "bazel test //..."},
    {"Makefile", "", "make"},
};

constexpr const char* kIgnored[] = {".platy/", "__pycache__/",  "*.py[cod]",
                                    ".venv/",  "node_modules/", "dist/",
                                    "build/",  ".env",          ".env.*"};

const BuildSystem* DetectBuildSystem(const std::string& root) {
  for (const BuildSystem& system : kBuildSystems) {
    const absl::StatusOr<std::string> text = ReadFile(root + "/" + system.file);
    if (text.ok() && absl::StrContains("\n" + *text, system.holds)) return &system;
  }
  return nullptr;
}

std::string RunCommands(const BuildSystem* system) {
  if (system == nullptr) return "  verify: []\n";
  std::string text = absl::StrCat("  verify:\n  - ", YamlScalar(system->verify), "\n");
  if (system->setup != nullptr) absl::StrAppend(&text, "  setup:\n  - ", system->setup, "\n");
  return text;
}

// The user's .gitignore with the missing lines added, in its own line ends.
std::string MergeIgnores(std::string text) {
  std::set<std::string> present;
  for (absl::string_view line : absl::StrSplit(text, '\n')) {
    present.emplace(absl::StripAsciiWhitespace(line));
  }
  const char* line_end = absl::StrContains(text, "\r\n") ? "\r\n" : "\n";
  for (const char* pattern : kIgnored) {
    if (present.count(pattern) != 0) continue;
    absl::StrAppend(&text, text.empty() || text.back() == '\n' ? "" : line_end, pattern, line_end);
  }
  return text;
}

}  // namespace

absl::StatusOr<v1::InitProjectResponse> Scaffold(const std::string& root,
                                                 const v1::InitProjectRequest& request) {
  v1::InitProjectResponse response;
  response.set_root(CleanUtf8(root));
  const auto note = [&](const std::string& path, const char* kind, bool created) {
    auto& entry = *response.add_entries();
    entry.set_path(path);
    entry.set_kind(kind);
    entry.set_status(created ? "created" : "skipped");
    created ? response.set_created(response.created() + 1)
            : response.set_skipped(response.skipped() + 1);
  };
  for (const char* folder :
       {"backlog", "backlog/items", "backlog/plans", "backlog/epics", "backlog/templates"}) {
    note(folder, "directory", !IsDir(root + "/" + folder));
    RETURN_IF_ERROR(MakeDirs(root + "/" + folder));
  }

  const BuildSystem* system = DetectBuildSystem(root);
  if (system != nullptr) response.add_suggested_verify(system->verify);
  const std::string name =
      OneLine(request.project_name().empty() ? BaseName(root) : request.project_name());
  const std::pair<const char*, std::string> files[] = {
      {"platy.yaml", absl::Substitute(kConfig, YamlScalar(name), RunCommands(system))},
      {"AGENTS.md", kAgents},
      {"CLAUDE.md", "# Guidance for Claude Code\n\n@AGENTS.md\n"},
      {"backlog/README.md", kBacklogReadme},
      {"backlog/epics/general.md",
       absl::Substitute(kEpic, "general", "General", "Items that belong to no other epic.")},
      {"backlog/templates/item.md", kItemTemplate},
      {"backlog/templates/plan.yaml", kPlanTemplate},
      {"backlog/templates/epic.md",
       absl::Substitute(kEpic, "example", "Example", "What these items achieve together.")},
  };
  for (const auto& [path, text] : files) {
    const bool write = request.overwrite() || !Exists(root + "/" + path);
    if (write) RETURN_IF_ERROR(ReplaceFile(root + "/" + path, text, Sync::kNo));
    note(path, "file", write);
  }

  const absl::StatusOr<std::string> ignores = ReadFile(root + "/.gitignore");
  if (!ignores.ok() && !absl::IsNotFound(ignores.status())) return ignores.status();
  const std::string merged = MergeIgnores(ignores.value_or(""));
  if (merged != ignores.value_or("")) RETURN_IF_ERROR(WriteFile(root + "/.gitignore", merged));
  note(".gitignore", "file", merged != ignores.value_or(""));
  return response;
}

}  // namespace platy
