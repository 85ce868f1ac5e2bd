#include "coordinator/code_checks/suggest.h"

#include <array>
#include <deque>
#include <set>

#include "absl/algorithm/container.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/substitute.h"
#include "common/base/files.h"

namespace platy {
namespace {

// The languages of a project show in the files nearest to its root.
constexpr int kMostEntries = 20'000;

constexpr char kCheck[] = R"(  - name: $0
    files: [$1]
    command: [$2]
    format: $3
)";

std::set<std::string> ExtensionsIn(const std::string& root) {
  static constexpr const char* kForeign[] = {"node_modules", "vendor", "third_party", "build",
                                             "target",       "dist",   "venv"};
  std::set<std::string> extensions;
  std::deque<std::string> folders = {root};
  for (int seen = 0; !folders.empty() && seen < kMostEntries; folders.pop_front()) {
    for (const std::string& name : ListDir(folders.front())) {
      ++seen;
      if (name[0] == '.' || absl::c_linear_search(kForeign, name)) continue;
      if (const std::string path = absl::StrCat(folders.front(), "/", name); IsDir(path)) {
        if (RealPath(path).value_or("") == path) folders.push_back(path);
      } else if (const size_t dot = name.rfind('.'); dot != std::string::npos) {
        extensions.insert(name.substr(dot + 1));
      }
    }
  }
  return extensions;
}

}  // namespace

std::string SuggestChecks(const std::string& root) {
  const std::set<std::string> extensions = ExtensionsIn(RealPath(root).value_or(root));
  const auto uses = [&](const char* extension) { return extensions.count(extension) != 0; };
  const auto has = [&](const char* path) { return Exists(absl::StrCat(root, "/", path)); };
  std::string yaml;
  const auto add = [&](const char* name, const char* files, const std::string& command,
                       const char* format) {
    absl::SubstituteAndAppend(&yaml, kCheck, name, files, command, format);
  };

  const bool has_database = has("compile_commands.json") || has("build/compile_commands.json");
  const std::string compile =
      absl::StrCat(has_database     ? R"("{compile_flags}")"
                   : has("include") ? "-Wall, -I., -Iinclude"
                                    : "-Wall, -I.",
                   R"(, -fsyntax-only, -fdiagnostics-format=json, "{file}")");
  const bool cpp = uses("cc") || uses("cpp") || uses("cxx");
  if (uses("c")) add("c", cpp ? R"("**/*.c")" : R"("**/*.{c,h}")", "gcc, " + compile, "gcc-json");
  if (cpp) add("c++", R"("**/*.{cc,cpp,cxx,h,hh,hpp}")", "g++, " + compile, "gcc-json");
  if (has("tsconfig.json")) {
    add("tsc", R"("**/*.{ts,tsx,mts,cts}")",
        R"(node_modules/.bin/tsc, --noEmit, --pretty, "false", --listFiles)", "tsc");
  }
  if (absl::c_any_of(std::array{"eslint.config.js", "eslint.config.mjs", "eslint.config.cjs",
                                "eslint.config.ts", ".eslintrc.json", ".eslintrc.js"},
                     has)) {
    add("eslint", uses("ts") ? R"("**/*.{js,jsx,mjs,cjs,ts,tsx}")" : R"("**/*.{js,jsx,mjs,cjs}")",
        R"(node_modules/.bin/eslint, --format, json-with-metadata, "{files}")", "eslint");
  }
  if (uses("py")) {
    add("ruff", R"("**/*.py")", R"(ruff, check, --no-fix, --output-format, json, "{files}")",
        "ruff");
  }
  if (has("go.mod")) add("go-vet", R"("**/*.go")", "go, vet, ./...", "gcc");
  if (has("Cargo.toml")) {
    add("cargo", R"("**/*.rs")", "cargo, check, --quiet, --message-format, short", "gcc");
  }
  if (has(".shellcheckrc")) {
    add("shellcheck", R"("**/*.sh")", R"(shellcheck, --format, gcc, "{files}")", "gcc");
  }
  if (has(".pos") || has(".platformos-check.yml")) yaml += "  - preset: platformos\n";
  return yaml.empty() ? "" : "checks:\n" + yaml;
}

}  // namespace platy
