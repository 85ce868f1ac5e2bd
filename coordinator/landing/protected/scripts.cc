#include "coordinator/landing/protected/scripts.h"

#include <filesystem>

#include "absl/strings/match.h"
#include "absl/strings/str_split.h"
#include "coordinator/landing/gates/gate.h"
#include "re2/re2.h"

namespace platy {
namespace {

constexpr size_t kLargestScript = 1 << 20;
constexpr size_t kMostScripts = 200;

constexpr LazyRE2 kShell = {R"((.*/)?(ba|da|z|k)?sh|source|\.|-?include)"};
constexpr LazyRE2 kInterpreter = {R"((.*/)?(python[\d.]*|node|ruby|perl|php|tsx|deno|bun))"};
constexpr LazyRE2 kPrefix = {R"(\w+=.*|env|exec|time|then|do|else|if|!|-.*)"};

class Finder {
 public:
  Finder(const git::Repository& repository, const std::string& commit)
      : repository_(repository), commit_(commit) {}

  // In a makefile, which also builds and runs the product, only shell scripts count.
  void Read(const std::string& text, bool only_shell) {
    for (const absl::string_view command :
         absl::StrSplit(text, absl::ByAnyChar("\n;&|`{}"), absl::SkipWhitespace())) {
      std::vector<std::string> words =
          absl::StrSplit(command, absl::ByAnyChar(" \t\"'@()"), absl::SkipEmpty());
      std::erase_if(words, [](const std::string& word) {
        return word != "-include" && RE2::FullMatch(word, *kPrefix);
      });
      words.resize(std::max<size_t>(words.size(), 3));
      if (words[0] == "make" || words[0] == "gmake") {
        found_.uses_make = true;
        for (const char* name : {"GNUmakefile", "makefile", "Makefile"})
          Add(name, /*only_shell=*/true);
      } else if (words[0] == "npm" || words[0] == "yarn" || words[0] == "pnpm") {
        ReadPackageScript(words[1] == "run" ? words[2] : words[1]);
      } else if (RE2::FullMatch(words[0], *kShell)) {
        Add(words[1], only_shell);
      } else if (RE2::FullMatch(words[0], *kInterpreter)) {
        if (!only_shell) Add(words[1], /*only_shell=*/true);
      } else if (absl::StrContains(words[0], '/') &&
                 (!only_shell || absl::EndsWith(words[0], ".sh"))) {
        Add(words[0], only_shell);
      }
    }
  }

  Scripts Take() { return std::move(found_); }

 private:
  std::optional<std::string> TextOf(const std::string& path) const {
    const git::Entry entry = repository_.EntryAt(commit_, path).value_or(git::Entry());
    if (!IsFile(entry)) return std::nullopt;
    return repository_.BlobSize(entry.id).value_or(0) > kLargestScript
               ? ""
               : repository_.ReadBlob(entry.id).value_or("");
  }

  void Add(const std::string& word, bool only_shell) {
    const std::string path = std::filesystem::path(word).lexically_normal();
    if (path.empty() || found_.files.count(path) != 0 || found_.files.size() >= kMostScripts)
      return;
    const std::optional<std::string> text = TextOf(path);
    if (!text) return;
    found_.files.insert(path);
    Read(*text, only_shell);
  }

  void ReadPackageScript(const std::string& name) {
    if (name.empty() || !package_scripts_.insert(name).second) return;
    const RE2 entry(R"re("(?:pre|post)?)re" + RE2::QuoteMeta(name) +
                    R"re("\s*:\s*"((?:[^"\\]|\\.)*)")re");
    const std::string package = TextOf("package.json").value_or("");
    re2::StringPiece rest(package);
    for (std::string script; RE2::FindAndConsume(&rest, entry, &script);)
      Read(script, /*only_shell=*/false);
  }

  const git::Repository& repository_;
  const std::string& commit_;
  Scripts found_;
  std::set<std::string> package_scripts_;
};

}  // namespace

Scripts FindScripts(const git::Repository& repository, const std::string& commit,
                    const std::vector<std::string>& commands) {
  Finder finder(repository, commit);
  for (const std::string& command : commands) finder.Read(command, /*only_shell=*/false);
  return finder.Take();
}

}  // namespace platy
