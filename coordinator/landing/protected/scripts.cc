#include "coordinator/landing/protected/scripts.h"

#include <algorithm>
#include <filesystem>

#include "absl/strings/match.h"
#include "absl/strings/str_split.h"
#include "coordinator/landing/gates/gate.h"
#include "re2/re2.h"

namespace platy {
namespace {

constexpr size_t kLargestScript = 1 << 20;
constexpr size_t kMostScripts = 200;
constexpr size_t kMostFolders = 20;

constexpr LazyRE2 kShell = {R"((.*/)?(ba|da|z|k)?sh|source|\.|-?include)"};
constexpr LazyRE2 kInterpreter = {R"((.*/)?(python[\d.]*|node|ruby|perl|php|tsx|deno|bun))"};
// What may stand before the program that does the work.
constexpr LazyRE2 kWrapper = {
    R"(\w+=.*|-.*|[\d.]+[smh]?|then|do|else|if|!|env|exec|command|time|timeout|nice|nohup|sudo)"
    R"(|xvfb-run|npx|uv|poetry|pipenv|bundle|run)"};
constexpr LazyRE2 kFolderFlag = {"cd|pushd|-C|--(directory|prefix|cwd|dir|workspace)|-w"};
constexpr LazyRE2 kNamedLikeACheck = {
    R"((?i)(^|[^a-z])((run)?(check|test|spec)s?|lint|verify|validate|accept(ance)?|smoke)([^a-z]|$))"
    R"(|(^|/)(\.?ci|scripts?|tools)[/.])"};
// After one of these, a file is what the interpreter looks at, and not what it runs.
constexpr LazyRE2 kOtherProgram = {"-[mce]|--check"};

// Which of the programs that a text runs are taken for judges, and not for the product.
enum class Reach { kAll, kShellAndChecks };

class Finder {
 public:
  Finder(const git::Repository& repository, const std::string& commit)
      : repository_(repository), commit_(commit) {}

  void Read(const std::string& text, Reach reach) {
    for (const absl::string_view command :
         absl::StrSplit(text, absl::ByAnyChar("\n;&|`{}"), absl::SkipWhitespace())) {
      std::vector<std::string> words =
          absl::StrSplit(command, absl::ByAnyChar(" \t\"'@()"), absl::SkipEmpty());
      NoteFolders(words);
      const auto program = std::find_if(words.begin(), words.end(), [](const std::string& word) {
        return word == "-include" || !RE2::FullMatch(word, *kWrapper);
      });
      if (program != words.end()) ReadCommand(*program, {program + 1, words.end()}, reach);
    }
  }

  Scripts Take() { return std::move(found_); }

 private:
  // Which command runs in which folder is not worked out. A path is looked for in each.
  void NoteFolders(const std::vector<std::string>& words) {
    for (size_t i = 0; i < words.size() && folders_.size() < kMostFolders; ++i) {
      const std::pair<std::string, std::string> flag = absl::StrSplit(words[i], '=');
      if (!RE2::FullMatch(flag.first, *kFolderFlag)) continue;
      if (!flag.second.empty()) {
        folders_.insert(flag.second);
      } else if (i + 1 < words.size()) {
        folders_.insert(words[i + 1]);
      }
    }
  }

  void ReadCommand(const std::string& program, const std::vector<std::string>& arguments,
                   Reach reach) {
    const bool is_shell = RE2::FullMatch(program, *kShell);
    if (program == "make" || program == "gmake" || program == "MAKE") {
      found_.uses_make = true;
      for (const char* name : {"GNUmakefile", "makefile", "Makefile"})
        Add(name, Reach::kShellAndChecks);
    } else if (program == "npm" || program == "yarn" || program == "pnpm") {
      for (const std::string& name : arguments) ReadPackageScript(name);
    } else if (is_shell || RE2::FullMatch(program, *kInterpreter)) {
      for (const std::string& word : arguments) {
        if (!is_shell && RE2::FullMatch(word, *kOtherProgram)) break;
        if (PathsOf(word).empty()) continue;
        if (Counts(word, is_shell, reach)) Add(word, is_shell ? reach : Reach::kShellAndChecks);
        break;
      }
    } else if (absl::StrContains(program, '/') &&
               Counts(program, absl::EndsWith(program, ".sh"), reach)) {
      Add(program, reach);
    }
  }

  static bool Counts(const std::string& path, bool is_shell, Reach reach) {
    return reach == Reach::kAll || is_shell || RE2::PartialMatch(path, *kNamedLikeACheck);
  }

  // The commit's files that the word may name.
  std::vector<std::string> PathsOf(const std::string& word) const {
    std::vector<std::string> paths;
    for (const std::string& folder : folders_) {
      const std::string path = (std::filesystem::path(folder) / word).lexically_normal();
      if (IsFile(repository_.EntryAt(commit_, path).value_or(git::Entry()))) paths.push_back(path);
    }
    return paths;
  }

  std::string TextOf(const std::string& path) const {
    const git::Entry entry = repository_.EntryAt(commit_, path).value_or(git::Entry());
    return repository_.BlobSize(entry.id).value_or(0) > kLargestScript
               ? ""
               : repository_.ReadBlob(entry.id).value_or("");
  }

  void Add(const std::string& word, Reach reach) {
    for (const std::string& path : PathsOf(word)) {
      if (found_.files.size() < kMostScripts && found_.files.insert(path).second)
        Read(TextOf(path), reach);
    }
  }

  void ReadPackageScript(const std::string& name) {
    for (const std::string& path : PathsOf("package.json")) {
      if (!package_scripts_.emplace(path, name).second) continue;
      const RE2 entry(
          R"re("(?:pre|post)?)re" + RE2::QuoteMeta(name) + R"re("\s*:\s*"((?:[^"\\]|\\.)*)")re",
          RE2::Latin1);
      const std::string package = TextOf(path);
      re2::StringPiece rest(package);
      for (std::string script; RE2::FindAndConsume(&rest, entry, &script);)
        Read(script, Reach::kAll);
    }
  }

  const git::Repository& repository_;
  const std::string& commit_;
  Scripts found_;
  std::set<std::string> folders_ = {"."};
  std::set<std::pair<std::string, std::string>> package_scripts_;
};

}  // namespace

Scripts FindScripts(const git::Repository& repository, const std::string& commit,
                    const v1::RunSettings& settings, const v1::TaskSpec& task) {
  Finder finder(repository, commit);
  for (const std::string& command : settings.verify()) finder.Read(command, Reach::kAll);
  for (const std::string& command : settings.setup()) finder.Read(command, Reach::kAll);
  // An item's check often runs the very program that the item changes.
  for (const std::string& command : task.checks()) finder.Read(command, Reach::kShellAndChecks);
  return finder.Take();
}

}  // namespace platy
