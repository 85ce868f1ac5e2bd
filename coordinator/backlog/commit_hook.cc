#include "coordinator/backlog/commit_hook.h"

#include <unistd.h>

#include <algorithm>

#include "absl/strings/ascii.h"
#include "absl/strings/match.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_replace.h"
#include "absl/strings/strip.h"
#include "common/base/files.h"
#include "common/base/text.h"
#include "common/git/command.h"
#include "common/process/subprocess.h"
#include "coordinator/backlog/item_file.h"

namespace platy {
namespace {

// A hook looks at what is staged, so the change is staged again for as long as it runs.
std::string WithChangeStaged(absl::string_view command) {
  return absl::StrCat(R"(head=$(git rev-parse HEAD); trap 'git reset -q --soft $head' EXIT; )",
                      R"(git reset -q --soft "${PLATY_BASE:?}"; )", command);
}

std::string ShellWord(const std::string& path) {
  const bool is_plain = std::all_of(path.begin(), path.end(), [](char c) {
    return absl::ascii_isalnum(c) || absl::StrContains("./_-", c);
  });
  return is_plain ? path : "'" + absl::StrReplaceAll(path, {{"'", R"('\'')"}}) + "'";
}

// The hook that `git commit` would run; "" if there is none.
std::string InstalledHook(const std::string& root) {
  // Not through git::Git, which turns hooks off by setting their folder.
  const absl::StatusOr<Output> output =
      RunCommand({.argv = {"git", "rev-parse", "--git-path", "hooks/pre-commit"},
                  .dir = root,
                  .env = git::EnvironmentOutsideRepository()});
  if (!output.ok() || output->exit_status != 0) return "";
  std::string path(absl::StripSuffix(output->out, "\n"));
  if (!absl::StartsWith(path, "/")) path = root + "/" + path;
  return access(path.c_str(), X_OK) == 0 ? RealPath(path).value_or("") : "";
}

}  // namespace

std::optional<CommitHook> FindCommitHook(const std::string& root) {
  const auto has = [&](const char* path) { return Exists(absl::StrCat(root, "/", path)); };
  constexpr char kWithNodePrograms[] = R"(PATH="$PWD/node_modules/.bin:$PATH" )";
  if (has(".pre-commit-config.yaml")) {
    return CommitHook{".pre-commit-config.yaml",
                      R"(pre-commit run --from-ref "${PLATY_BASE:?}" --to-ref HEAD)", "pre-commit"};
  }
  if (has(".husky/pre-commit")) {
    return CommitHook{".husky/pre-commit",
                      WithChangeStaged(absl::StrCat(kWithNodePrograms, "sh -e .husky/pre-commit")),
                      ".husky/pre-commit"};
  }
  for (const char* path : {"lefthook.yml", "lefthook.yaml", ".lefthook.yml", ".lefthook.yaml",
                           "lefthook.toml", "lefthook.json"}) {
    if (!absl::StrContains(ReadFile(absl::StrCat(root, "/", path)).value_or(""), "pre-commit"))
      continue;
    return CommitHook{path,
                      WithChangeStaged(absl::StrCat(has("package.json") ? kWithNodePrograms : "",
                                                    "lefthook run pre-commit --no-auto-install")),
                      "lefthook"};
  }

  const std::string hook = has(".git") ? InstalledHook(root) : "";
  if (hook.empty()) return std::nullopt;
  const std::string source = CleanUtf8(absl::StripPrefix(hook, root + "/"));
  if (git::Git(root).Do({"ls-files", "--error-unmatch", "--", source}).ok())
    return CommitHook{source, WithChangeStaged(ShellWord("./" + source)), source};
  // Jobs see only what is committed.
  const std::string text = ReadFile(hook, kMaxProjectFileBytes).value_or("");
  if (text.empty() || absl::StrContains(text, '\0')) return std::nullopt;
  return CommitHook{source, WithChangeStaged(kHookCopy), "pre-commit", text};
}

}  // namespace platy
