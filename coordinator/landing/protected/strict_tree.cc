#include "coordinator/landing/protected/strict_tree.h"

#include <filesystem>
#include <map>

#include "absl/strings/ascii.h"
#include "absl/strings/match.h"
#include "absl/strings/str_join.h"
#include "absl/strings/str_split.h"
#include "common/base/files.h"
#include "common/base/status.h"
#include "common/base/text.h"
#include "coordinator/landing/gates/gate.h"
#include "coordinator/landing/protected/judging_parts.h"
#include "coordinator/landing/protected/scripts.h"
#include "coordinator/rules/scheduling/surfaces.h"
#include "re2/re2.h"

namespace platy {
namespace {

constexpr size_t kLargestSettings = 1 << 20;

constexpr LazyRE2 kTest = {
    R"((.*/)?([Tt]ests?|__tests__|__snapshots__|__mocks__|spec|testdata|e2e|[\w.]+\.Tests?)/.*)"
    R"(|(.*/)?(tests?\.\w+|test[_-][^/]*|[^/]*[._-](tests?|spec)\.\w+|[^/]*Tests?\.\w+|[^/]*\.(snap|bats|feature)))"};
constexpr LazyRE2 kContinuousIntegration = {
    R"(\.(github/workflows|gitea/workflows|circleci|ci|buildkite|husky)/.*|\.gitlab-ci\.yml|Jenkinsfile|azure-pipelines\.yml)"};
constexpr LazyRE2 kRunnerSettings = {
    R"((.*/)?(conftest\.py|\.?pytest\.(ini|toml)|tox\.ini|noxfile\.py|sitecustomize\.py|(jest|vitest|playwright|cypress|ava)\.(config|workspace)\.\w+)"
    R"(|\.mocharc\.\w+|karma\.conf\.\w+|phpunit\.xml(\.dist)?|\.rspec|nextest\.toml|\.cargo/config(\.toml)?|CTestCustom\.cmake|\.npmrc)"
    R"(|\.mvn/maven\.config|\.pre-commit-config\.yaml|[jJ]ustfile|Taskfile\.ya?ml))"};
constexpr LazyRE2 kMakefile = {R"((.*/)?(GNUmakefile|[Mm]akefile|[^/]*\.mk))"};

// Whether the task's checks name the test, as `make test-dates` does tests/test_dates.py.
bool MayBeRunBy(const v1::TaskSpec& task, const std::string& test) {
  const std::string checks = absl::AsciiStrToLower(absl::StrJoin(task.checks(), " "));
  const std::string stem = absl::AsciiStrToLower(std::filesystem::path(test).stem().string());
  for (const absl::string_view word : absl::StrSplit(stem, absl::ByAnyChar("._-"))) {
    if (word.size() > 2 && word != "test" && word != "tests" && word != "spec" &&
        absl::StrContains(checks, word))
      return true;
  }
  return absl::StrContains(checks, stem) && stem != "test";
}

class Judges {
 public:
  Judges(git::Repository& repository, const BuildCandidate& order, const std::string& parent,
         const std::vector<git::Change>& changes)
      : repository_(repository), settings_(order.settings), parent_(parent) {
    if (!settings_.usual_protected()) return;
    scripts_ = FindScripts(repository, parent, settings_, order.task);
    for (const std::string& check : order.task.checks())
      wanted_targets_.merge(std::set<std::string>(absl::StrSplit(check, ' ', absl::SkipEmpty())));
    for (const git::Change& change : changes) {
      const bool comes_or_goes = change.before.mode == 0 ||
                                 (change.after.mode == 0 && !RE2::FullMatch(change.path, *kTest));
      if (comes_or_goes) stems_.insert(std::filesystem::path(change.path).stem());
    }
  }

  // What the strict tree has at the path. That is `change.after` unless the path judges the work.
  absl::StatusOr<git::Entry> StrictEntry(const git::Change& change) {
    const std::string& path = change.path;
    const bool is_new = change.before.mode == 0;
    if (!is_new && AnyCovers(settings_.protected_paths(), path)) return change.before;
    if (!settings_.usual_protected()) return change.after;
    const std::string name = BaseName(path);
    const bool is_makefile = scripts_.uses_make && RE2::FullMatch(path, *kMakefile);
    const bool has_sections = name == "pyproject.toml" || name == "setup.cfg";
    if (is_new) {
      ASSIGN_OR_RETURN(
          const auto neighbours,
          repository_.ListFolder(
              parent_, path.substr(0, path.size() - std::min(path.size(), name.size() + 1))));
      ASSIGN_OR_RETURN(const bool reaches_old_tests, ReachesOldTests(change, !neighbours.empty()));
      if (reaches_old_tests) return change.before;
      // Other settings in a new folder govern only what is new.
      if (neighbours.empty()) return change.after;
      const bool hides_makefile = is_makefile && name != "Makefile" &&
                                  !absl::EndsWith(name, ".mk") &&
                                  std::count(neighbours.begin(), neighbours.end(), "Makefile") > 0;
      if (hides_makefile || RE2::FullMatch(path, *kRunnerSettings)) return change.before;
      if (!has_sections) return change.after;
    }
    if (!is_makefile && !has_sections && name != "package.json" && name != "CMakeLists.txt") {
      const bool judges = scripts_.files.count(path) != 0 || RE2::FullMatch(path, *kTest) ||
                          RE2::FullMatch(path, *kRunnerSettings) ||
                          RE2::FullMatch(path, *kContinuousIntegration);
      return judges ? change.before : change.after;
    }
    ASSIGN_OR_RETURN(const auto before, TextOf(change.before));
    ASSIGN_OR_RETURN(const auto after, TextOf(change.after));
    if (!before || !after || change.after.mode == 0) return change.before;
    if (name == "CMakeLists.txt")
      return ChangesCmakeTests(*before, *after) ? change.before : change.after;
    const std::optional<std::string> strict =
        is_makefile    ? WithBranchsRules(*before, *after, stems_, wanted_targets_)
        : has_sections ? WithBranchsSections(*before, *after)
                       : WithBranchsScripts(*before, *after);
    if (!strict) return change.after;
    ASSIGN_OR_RETURN(const std::string id, repository_.WriteBlob(*strict));
    return git::Entry{change.after.mode, id};
  }

 private:
  // For a new file: whether Python runs it in place of the test runner or before the branch's
  // tests.
  absl::StatusOr<bool> ReachesOldTests(const git::Change& change, bool in_old_folder) const {
    if (change.path == "pytest.py" || change.path == "unittest.py") return true;
    const std::string name = BaseName(change.path);
    const bool starts_tests =
        name == "__init__.py" && in_old_folder && RE2::FullMatch(change.path, *kTest);
    if (!starts_tests && name != "conftest.py") return false;
    ASSIGN_OR_RETURN(const auto text, TextOf(change.after));
    // pytest's hooks act on all tests, wherever they are defined.
    return !text || (starts_tests ? !text->empty() : absl::StrContains(*text, "def pytest_"));
  }

  // Empty if there is no such file, and nothing if it cannot be taken apart.
  absl::StatusOr<std::optional<std::string>> TextOf(const git::Entry& entry) const {
    if (entry.mode == 0) return "";
    if (!IsFile(entry) || repository_.BlobSize(entry.id).value_or(0) > kLargestSettings)
      return std::nullopt;
    return repository_.ReadBlob(entry.id);
  }

  git::Repository& repository_;
  const v1::RunSettings& settings_;
  const std::string& parent_;
  Scripts scripts_;
  std::set<std::string> stems_;
  // The words of the task's checks.
  std::set<std::string> wanted_targets_;
};

}  // namespace

absl::StatusOr<StrictTree> MakeStrictTree(git::Repository& repository, const BuildCandidate& order,
                                          const std::string& parent, const std::string& tree) {
  ASSIGN_OR_RETURN(const std::vector<git::Change> changes, repository.Diff(parent, tree));
  Judges judges(repository, order, parent, changes);
  StrictTree strict;
  std::map<std::string, git::Entry> entries, new_tests;
  bool changes_build = false;
  for (const git::Change& change : changes) {
    ASSIGN_OR_RETURN(const git::Entry entry, judges.StrictEntry(change));
    changes_build |=
        BaseName(change.path) == "CMakeLists.txt" || RE2::FullMatch(change.path, *kMakefile);
    if (entry != change.after) {
      entries[change.path] = entry;
      strict.paths.push_back(CleanUtf8(change.path));
    } else if (change.before.mode == 0 && RE2::FullMatch(change.path, *kTest) &&
               !MayBeRunBy(order.task, change.path)) {
      new_tests[change.path] = {};
    }
  }
  if (entries.empty()) return strict;
  // New tests may need the new version of a helper. They stay only if a build file may list them.
  if (!changes_build) entries.merge(new_tests);
  ASSIGN_OR_RETURN(strict.tree, repository.EditTree(tree, entries));
  return strict;
}

}  // namespace platy
