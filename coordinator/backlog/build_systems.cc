#include "coordinator/backlog/build_systems.h"

#include <glob.h>

#include <algorithm>
#include <initializer_list>
#include <optional>
#include <utility>

#include "absl/strings/ascii.h"
#include "absl/strings/match.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_replace.h"
#include "absl/strings/str_split.h"
#include "common/base/files.h"
#include "common/git/command.h"
#include "nlohmann/json.hpp"

namespace platy {
namespace {

using Json = nlohmann::json;
using Names = std::initializer_list<const char*>;

class Folder {
 public:
  explicit Folder(std::string dir) : dir_(std::move(dir)) {}

  bool Has(const std::string& path) const { return Exists(dir_ + "/" + path); }
  bool HasAny(Names paths) const {
    return std::any_of(paths.begin(), paths.end(), [&](const char* path) { return Has(path); });
  }
  // With a line end before the first line, so that "\nword" finds the start of any line.
  std::string Text(const std::string& path) const {
    return "\n" + ReadFile(dir_ + "/" + path).value_or("");
  }
  bool Holds(const std::string& path, absl::string_view text) const {
    return Has(path) && absl::StrContains(Text(path), text);
  }

  // The paths, relative to the folder, that match a shell pattern.
  std::vector<std::string> Glob(const std::string& pattern) const {
    const std::string literal =
        absl::StrReplaceAll(dir_, {{"\\", "\\\\"}, {"*", "\\*"}, {"?", "\\?"}, {"[", "\\["}});
    glob_t found{};
    std::vector<std::string> paths;
    if (glob(absl::StrCat(literal, "/", pattern).c_str(), 0, nullptr, &found) == 0) {
      for (size_t i = 0; i < found.gl_pathc; ++i)
        paths.emplace_back(found.gl_pathv[i] + dir_.size() + 1);
    }
    globfree(&found);
    return paths;
  }

  // By a .gitignore of the project. The user's own rules do not reach other people's jobs.
  bool Ignores(const std::string& path) const {
    const std::string rule =
        git::Git(dir_)
            .Run({"--no-literal-pathspecs", "-c", "core.excludesFile=/dev/null", "check-ignore",
                  "-v", "--no-index", "--", path})
            .value_or("");
    return absl::StrContains(rule, ".gitignore:") && !absl::StrContains(rule, ":!");
  }

 private:
  std::string dir_;
};

// A folder that holds this .gitignore stays out of commits.
std::string Hide(const std::string& folder) {
  return absl::StrCat("mkdir -p ", folder, " && echo '*' > ", folder, "/.gitignore");
}

std::string HideEach(const std::string& name) {
  return absl::StrCat("find . -type d -name '", name,
                      R"(' -prune -exec sh -c 'echo "*" > "$0/.gitignore"' {} \;)");
}

Json ReadManifest(const Folder& folder, const std::string& path) {
  Json manifest = Json::parse(folder.Text(path), nullptr, /*allow_exceptions=*/false);
  return manifest.is_object() ? manifest : Json::object();
}

bool HasScript(const Json& manifest, const char* name) {
  const Json scripts = manifest.value("scripts", Json());
  // `npm init` writes a test script that only fails.
  return scripts.contains(name) && scripts[name].is_string() &&
         !absl::StrContains(scripts[name].get<std::string>(), "no test specified");
}

std::vector<Json> WorkspacesOf(const Folder& folder, const Json& manifest) {
  Json patterns = manifest.value("workspaces", Json::array());
  if (patterns.is_object()) patterns = patterns.value("packages", Json::array());
  if (folder.Has("pnpm-workspace.yaml")) patterns = {"*", "*/*"};
  std::vector<Json> workspaces;
  for (const Json& pattern : patterns) {
    if (!pattern.is_string()) continue;
    for (const std::string& path : folder.Glob(pattern.get<std::string>() + "/package.json")) {
      if (!absl::StrContains(path, "node_modules/"))
        workspaces.push_back(ReadManifest(folder, path));
    }
  }
  return workspaces;
}

struct PackageManager {
  const char* lock_file;
  const char* program;
  const char* install;
  // Runs the script whose name follows in every workspace.
  const char* run_in_workspaces;
};

PackageManager PackageManagerOf(const Folder& folder) {
  static constexpr char kNpmEach[] = "npm run --workspaces --if-present";
  if (folder.Has("pnpm-lock.yaml"))
    return {"pnpm-lock.yaml", "pnpm", "pnpm install --frozen-lockfile", "pnpm -r --if-present run"};
  if (folder.Holds("yarn.lock", "\n__metadata:"))
    return {"", "yarn", "yarn install --immutable", "yarn workspaces foreach -A -t run"};
  if (folder.Has("yarn.lock"))
    return {"yarn.lock", "yarn", "yarn install --frozen-lockfile", "yarn workspaces run"};
  if (folder.Has("package-lock.json")) return {"package-lock.json", "npm", "npm ci", kNpmEach};
  return {"", "npm", "npm install --no-package-lock", kNpmEach};
}

// Whether installing reads the project's sources, so that its result is not the lock file's alone.
bool InstallReadsSources(const Json& manifest) {
  for (const char* name : {"preinstall", "install", "postinstall", "prepublish", "prepare"}) {
    // husky only installs hooks.
    if (HasScript(manifest, name) &&
        !absl::EndsWith(manifest["scripts"][name].get<std::string>(), "husky") &&
        manifest["scripts"][name] != "husky install") {
      return true;
    }
  }
  const std::string text = manifest.dump(-1, ' ', false, Json::error_handler_t::replace);
  // A workspace's programs are linked only if their files exist.
  return absl::StrContains(text, "\"file:") || absl::StrContains(text, "patchedDependencies") ||
         (manifest.contains("bin") && HasScript(manifest, "build"));
}

std::optional<BuildCommands> NodeCommands(const Folder& folder) {
  if (!folder.Has("package.json")) return std::nullopt;
  const Json root = ReadManifest(folder, "package.json");
  const std::vector<Json> workspaces = WorkspacesOf(folder, root);
  const PackageManager manager = PackageManagerOf(folder);
  BuildCommands commands = {.setup = {manager.install}};
  if (!folder.Ignores("node_modules/x")) commands.setup.push_back(HideEach("node_modules"));
  if (*manager.lock_file != '\0' && !InstallReadsSources(root) &&
      std::none_of(workspaces.begin(), workspaces.end(), InstallReadsSources)) {
    commands.setup_inputs = {manager.lock_file, "**/package.json"};
    for (const char* path : {".npmrc", ".yarnrc", "pnpm-workspace.yaml"}) {
      if (folder.Has(path)) commands.setup_inputs.emplace_back(path);
    }
  }
  // A fresh clone has nothing built, and one workspace's tests may need another's output.
  for (const absl::string_view script : {"build", "test"}) {
    const auto has_it = [&](const Json& manifest) { return HasScript(manifest, script.data()); };
    if (has_it(root)) {
      commands.verify.push_back(
          absl::StrCat(manager.program, script == "test" ? " " : " run ", script));
    } else if (std::any_of(workspaces.begin(), workspaces.end(), has_it)) {
      commands.verify.push_back(absl::StrCat(manager.run_in_workspaces, " ", script));
    }
  }
  return commands;
}

// The names in a table of pyproject.toml that usually hold what tests need.
std::vector<std::string> TestGroupsIn(const std::string& text, absl::string_view table) {
  std::vector<std::string> names;
  bool is_inside = false;
  for (absl::string_view line : absl::StrSplit(text, '\n')) {
    line = absl::StripTrailingAsciiWhitespace(line);
    if (absl::StartsWith(line, "[")) is_inside = absl::StartsWith(line, table);
    const absl::string_view key = absl::StripAsciiWhitespace(line.substr(0, line.find('=')));
    if (is_inside && (key == "test" || key == "tests" || key == "testing" || key == "dev"))
      names.emplace_back(key);
  }
  return names;
}

// Adds the commands that fill .venv with pip.
void InstallWithPip(const Folder& folder, const std::vector<std::string>& requirements,
                    bool is_package, BuildCommands& commands) {
  const std::string project = folder.Text("pyproject.toml");
  std::string install = ".venv/bin/python -m pip install -q";
  // A line that names a path makes what is installed depend on more than these files.
  bool reads_other_files = is_package;
  for (const std::string& path : requirements) {
    absl::StrAppend(&install, " -r ", path);
    for (const absl::string_view line : absl::StrSplit(folder.Text(path), '\n')) {
      const auto includes = [&](const std::string& other) { return line == "-r " + other; };
      reads_other_files |= (line.find_first_of("-./") == 0 || absl::StrContains(line, "file:")) &&
                           std::none_of(requirements.begin(), requirements.end(), includes);
    }
  }
  if (is_package) {
    std::string extras;
    for (const std::string& name : TestGroupsIn(project, "[project.optional-dependencies]"))
      absl::StrAppend(&extras, extras.empty() ? "" : ",", name);
    absl::StrAppend(&install, extras.empty() ? " -e ." : " -e '.[" + extras + "]'");
  }
  commands.setup = {"python3 -m venv .venv"};
  for (const std::string& name : TestGroupsIn(project, "[dependency-groups]")) {
    if (commands.setup.size() == 1)
      commands.setup.emplace_back(".venv/bin/python -m pip install -q 'pip>=25.1'");
    absl::StrAppend(&install, " --group ", name);
    reads_other_files = true;
  }
  commands.setup.push_back(install + " pytest");
  if (!reads_other_files) commands.setup_inputs = requirements;
}

std::optional<BuildCommands> PythonCommands(const Folder& folder) {
  std::vector<std::string> requirements;
  for (const char* path : {"requirements.txt", "requirements-dev.txt", "requirements_dev.txt",
                           "dev-requirements.txt", "requirements-test.txt", "test-requirements.txt",
                           "requirements/dev.txt", "requirements/test.txt"}) {
    if (folder.Has(path)) requirements.emplace_back(path);
  }
  if (requirements.empty() && !folder.HasAny({"pyproject.toml", "setup.py", "pytest.ini"}))
    return std::nullopt;
  const bool is_poetry =
      folder.Has("poetry.lock") || folder.Holds("pyproject.toml", "\n[tool.poetry]");
  const bool is_package = folder.Has("setup.py") || folder.Holds("pyproject.toml", "\n[project]") ||
                          folder.Holds("pyproject.toml", "\n[build-system]");
  BuildCommands commands = {.verify = {".venv/bin/python -m pytest"}};
  constexpr char kLockedPytest[] = "\nname = \"pytest\"";
  if (folder.Has("uv.lock")) {
    commands.setup = {"uv sync -q --locked --all-extras"};
    if (folder.Holds("pyproject.toml", "\n[tool.uv.workspace]"))
      commands.setup.front() += " --all-packages";
    if (!folder.Holds("uv.lock", kLockedPytest))
      commands.setup.emplace_back("uv pip install -q pytest");
  } else if (is_poetry) {
    // Poetry installs into the environment that is active, and otherwise into one that all share.
    commands.setup = {"python3 -m venv .venv",
                      "VIRTUAL_ENV=\"$PWD/.venv\" poetry install -q --all-extras"};
    if (!folder.Holds("poetry.lock", kLockedPytest))
      commands.setup.emplace_back(".venv/bin/python -m pip install -q pytest");
  } else {
    InstallWithPip(folder, requirements, is_package, commands);
  }
  // First, so that a failed install is hidden too. uv hides the folder by itself.
  if (!folder.Has("uv.lock") && !folder.Ignores(".venv/x"))
    commands.setup.insert(commands.setup.begin(), Hide(".venv"));
  if (is_package && !is_poetry && !folder.Ignores("x.egg-info/x"))
    commands.setup.push_back(HideEach("*.egg-info"));
  if (!folder.Ignores("__pycache__/x.pyc")) {
    commands.setup.emplace_back(
        "echo 'import sys; sys.dont_write_bytecode = True' > "
        "\"$(echo .venv/lib/python*/site-packages)/no_pycache.pth\"");
  }
  return commands;
}

// A build file, the command that it suggests, and the folder that this writes.
struct BuildSystem {
  const char* file;
  const char* verify;
  const char* output = nullptr;
  // The tool never takes an old file in that folder for a new one, so verifiers may keep it.
  bool may_cache = false;
};

std::optional<BuildCommands> FirstOf(const Folder& folder,
                                     std::initializer_list<BuildSystem> systems) {
  for (const BuildSystem& system : systems) {
    if (!folder.Has(system.file)) continue;
    BuildCommands commands = {.verify = {system.verify}};
    if (system.output == nullptr) return commands;
    if (folder.Ignores(absl::StrCat(system.output, "/x"))) {
      if (system.may_cache) commands.cache = {system.output};
    } else if (!folder.Has(system.output) ||
               folder.HasAny({"build/CMakeCache.txt", "target/CACHEDIR.TAG", "target/classes"})) {
      commands.setup = {Hide(system.output)};
    }
    return commands;
  }
  return std::nullopt;
}

// `make` needs what the project's languages need, whichever of them its target tests.
BuildCommands MakeCommands(const std::string& make, const std::optional<BuildCommands>& node,
                           const std::optional<BuildCommands>& python) {
  BuildCommands commands = {.verify = {python ? ". .venv/bin/activate && " + make : make}};
  bool has_inputs = true;
  for (const std::optional<BuildCommands>& part : {node, python}) {
    if (!part) continue;
    commands.setup.insert(commands.setup.end(), part->setup.begin(), part->setup.end());
    commands.setup_inputs.insert(commands.setup_inputs.end(), part->setup_inputs.begin(),
                                 part->setup_inputs.end());
    has_inputs &= !part->setup_inputs.empty();
  }
  if (!has_inputs) commands.setup_inputs.clear();
  return commands;
}

}  // namespace

BuildCommands GuessBuildCommands(const std::string& dir) {
  const Folder folder(dir);
  const std::optional<BuildCommands> node = NodeCommands(folder), python = PythonCommands(folder);
  for (const std::string target : {"check", "test"}) {
    if (folder.Holds("Makefile", "\n" + target + ":"))
      return MakeCommands("make " + target, node, python);
  }
  if (auto found = FirstOf(folder, {{"Cargo.toml", "cargo test", "target", /*may_cache=*/true},
                                    {"go.mod", "go test ./..."}})) {
    return *found;
  }
  if (node && !node->verify.empty() && (!python || absl::EndsWith(node->verify.back(), " test")))
    return *node;
  // A project in another language may list requirements for its scripts alone.
  if (python && folder.HasAny({"pyproject.toml", "setup.py", "pytest.ini"})) return *python;
  if (auto found = FirstOf(
          folder, {{"CMakeLists.txt",
                    "cmake -B build && cmake --build build && ctest --test-dir build", "build"},
                   {"pom.xml", "mvn -q verify", "target"},
                   {"gradlew", "./gradlew check", "build"},
                   {"MODULE.bazel", "bazel test //..."}})) {
    return *found;
  }
  if (python) return *python;
  return FirstOf(folder, {{"Makefile", "make"}}).value_or(BuildCommands());
}

}  // namespace platy
