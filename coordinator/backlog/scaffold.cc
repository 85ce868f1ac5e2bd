#include "coordinator/backlog/scaffold.h"

#include <set>
#include <vector>

#include "absl/strings/ascii.h"
#include "absl/strings/match.h"
#include "absl/strings/str_replace.h"
#include "absl/strings/str_split.h"
#include "common/base/files.h"
#include "common/base/status.h"
#include "common/base/text.h"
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
    {"platy.yaml", "platy.yaml"},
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
                                                 const v1::InitProjectRequest& request,
                                                 const std::string& checks) {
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
  for (const char* folder : kFolders) {
    note(folder, "directory", !IsDir(root + "/" + folder));
    RETURN_IF_ERROR(MakeDirs(root + "/" + folder));
  }

  const BuildSystem* system = DetectBuildSystem(root);
  if (system != nullptr) response.add_suggested_verify(system->verify);
  const std::string name =
      OneLine(request.project_name().empty() ? BaseName(root) : request.project_name());
  // Claude Code does not read AGENTS.md unless CLAUDE.md names it.
  const bool has_own_guidance = !request.overwrite() && Exists(root + "/AGENTS.md");
  for (const Template& file : kTemplates) {
    const std::string path = root + "/" + file.path;
    const bool write = request.overwrite() || !Exists(path);
    note(file.path, "file", write);
    if (!write) continue;
    std::string text =
        absl::StrReplaceAll(ScaffoldFiles().at(file.source), {{"{{title}}", file.title},
                                                              {"{{id}}", file.id},
                                                              {"{{purpose}}", file.purpose},
                                                              {"{{name}}", YamlScalar(name)},
                                                              {"{{commands}}", RunCommands(system)},
                                                              {"{{checks}}", checks}});
    if (has_own_guidance && absl::string_view(file.path) == "CLAUDE.md") text += "\n@AGENTS.md\n";
    RETURN_IF_ERROR(ReplaceFile(path, text, Sync::kNo));
  }

  const absl::StatusOr<std::string> ignores = ReadFile(root + "/.gitignore");
  if (!ignores.ok() && !absl::IsNotFound(ignores.status())) return ignores.status();
  const std::string merged = MergeIgnores(ignores.value_or(""));
  if (merged != ignores.value_or("")) RETURN_IF_ERROR(WriteFile(root + "/.gitignore", merged));
  note(".gitignore", "file", merged != ignores.value_or(""));
  return response;
}

std::string GuessTestCommand(const std::string& dir, bool with_setup) {
  const BuildSystem* system = DetectBuildSystem(dir);
  if (system == nullptr) return "";
  return with_setup && system->setup != nullptr
             ? absl::StrCat(system->setup, " && ", system->verify)
             : system->verify;
}

std::vector<std::string> MissingFromScaffold(const std::string& root) {
  std::vector<std::string> missing;
  for (const Template& file : kTemplates) {
    if (!Exists(root + "/" + file.path)) missing.emplace_back(file.path);
  }
  const std::string ignores = ReadFile(root + "/.gitignore").value_or("");
  if (MergeIgnores(ignores) != ignores) missing.emplace_back(".gitignore");
  return missing;
}

}  // namespace platy
