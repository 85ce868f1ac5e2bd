#include "coordinator/graphs/planner.h"

#include <vector>

#include "absl/algorithm/container.h"
#include "absl/strings/ascii.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_join.h"
#include "absl/strings/str_replace.h"
#include "absl/strings/str_split.h"
#include "common/base/files.h"
#include "common/base/text.h"
#include "coordinator/backlog/config.h"
#include "coordinator/backlog/scaffold.h"
#include "coordinator/graphs/validation.h"
#include "coordinator/rules/scheduling/surfaces.h"

namespace platy::graphs {
namespace {

constexpr size_t kMostParts = 8;
constexpr size_t kMostWordsRead = 5000;
constexpr int kMostPathsNamed = 20;

void AddOnce(Strings& list, const std::string& entry) {
  if (!absl::c_linear_search(list, entry)) *list.Add() = entry;
}

// The words of a prompt or a command that could be paths in the repository.
std::vector<std::string> PathWords(absl::string_view text) {
  std::vector<std::string> paths;
  for (absl::string_view word :
       absl::StrSplit(text, absl::ByAnyChar(" \t\r\n\"'`()[]<>,;:=&|!"), absl::SkipEmpty())) {
    while (!word.empty() && (word.back() == '.' || word.back() == '?')) word.remove_suffix(1);
    if (const auto path = NormalizePath(word); path.ok() && *path != ".") paths.push_back(*path);
    if (paths.size() == kMostWordsRead) break;
  }
  return paths;
}

class Planner {
 public:
  Planner(const v1::PlatoBrief& brief, const std::string& root)
      : start_(brief.start()), wishes_(brief.wishes()), root_(root) {
    if (root.empty()) return;
    run_ = LoadConfig(root).run;
    for (const std::string& path : PathWords(start_.prompt())) {
      // A bare word such as "test" is more likely English than a folder.
      const bool path_like = path.find_first_of("/.") != path.npos || PackageOf(path) == path;
      if (named_.size() < kMostPathsNamed && path_like && Exists(root + "/" + path))
        AddOnce(named_, path);
    }
  }

  v1::PlatoPlan Plan() {
    plan_.set_plan_id(Or(wishes_.plan_id(), start_.task_id() + "-decomposition-plan"));
    plan_.set_summary(Or(wishes_.summary(), OneLine(start_.prompt(), 120)));
    *plan_.mutable_parent() = start_;
    SettleAgent(*plan_.mutable_parent());
    *plan_.mutable_documentation() = wishes_.documentation();
    const Strings scope = Scope();
    const std::vector<Strings> parts = Split(scope);

    auto& preflight = AddChild(
        "preflight", "Find out what the change needs", v1::PLATO_RISK_LOW, scope,
        "Read the code and tests concerned, and change nothing. Answer with what those who make "
        "the change must know: files, interfaces to agree on, conventions and risks.",
        {"inspect_workspace", "search_repo", "read_file", "read_contract", "list_tests"});
    preflight.mutable_verification()->add_acceptance_criteria(
        "The answer names the files to change, and how the change can be tested.");

    Strings writers, commands = wishes_.verification_commands();
    for (const Strings& part : parts) {
      const std::string role = absl::StrCat(
          "implementation", parts.size() > 1 ? absl::StrCat("-", writers.size() + 1) : "");
      auto& child = AddWriter(role, part, scope, parts.size() > 1);
      child.mutable_task()->add_dependency_task_ids(preflight.task().task_id());
      *writers.Add() = child.task().task_id();
      for (const std::string& command : child.verification().commands()) AddOnce(commands, command);
    }

    auto& review = AddChild(
        "review", "Review the change as a whole", v1::PLATO_RISK_HIGH, scope,
        "The change is in this directory. Judge it against the goal and the criteria, and change "
        "nothing. Answer with what is wrong or missing, or say that it is ready to land.",
        {"search_repo", "read_file", "run_tests", "run_typecheck", "request_review", "git.push",
         "github.open_pr"});
    review.set_requires_approval(true);
    *review.mutable_task()->mutable_dependency_task_ids() = writers;
    *review.mutable_verification()->mutable_commands() = commands;
    AddCriteria(review, "The answer says whether the change is ready to land.");
    return plan_;
  }

 private:
  // The nearest folder below the top, from `path` upwards, that has a build file. "" if none has.
  std::string PackageOf(std::string path) const {
    for (; !path.empty(); path.resize(path.rfind('/') == path.npos ? 0 : path.rfind('/'))) {
      const std::string dir = root_ + "/" + path;
      if (IsDir(dir) && absl::c_any_of(kManifests, [&](auto* f) { return Exists(dir + "/" + f); }))
        break;
    }
    return path;
  }

  // The caller's; else the packages that the prompt names, if it names nothing else; else all.
  Strings Scope() const {
    Strings scope;
    for (const std::string& path : wishes_.write_scope_paths()) {
      const std::string in_workspace = SurfaceOf(path, start_.workspace_path()).value_or(path);
      AddOnce(scope, root_.empty() ? in_workspace : SurfaceOf(path, root_).value_or(in_workspace));
    }
    if (!scope.empty()) return scope;
    for (const std::string& path : named_) AddOnce(scope, PackageOf(path));
    if (scope.empty() || absl::c_linear_search(scope, "")) {
      scope.Clear();
      *scope.Add() = ".";
    }
    return scope;
  }

  // Paths that overlap stay together. Beyond the most parts, the later ones are dealt out.
  static std::vector<Strings> Split(const Strings& scope) {
    std::vector<Strings> parts;
    for (const std::string& path : scope) {
      Strings joined;
      *joined.Add() = path;
      const Strings alone = joined;
      std::erase_if(parts, [&](const Strings& part) {
        const bool overlaps = Overlap(part, alone, Strings());
        if (overlaps) joined.MergeFrom(part);
        return overlaps;
      });
      absl::c_sort(joined);
      parts.push_back(std::move(joined));
    }
    for (; parts.size() > kMostParts; parts.pop_back())
      parts[parts.size() % kMostParts].MergeFrom(parts.back());
    return parts;
  }

  v1::PlatoPlannedChild& AddWriter(const std::string& role, const Strings& part,
                                   const Strings& scope, bool one_of_several) {
    const std::string where = ListSome({part.begin(), part.end()});
    auto& child = AddChild(
        role, one_of_several ? "Make the change in " + where : "Make the change",
        v1::PLATO_RISK_MEDIUM, part,
        one_of_several ? "Make the part of the change that lies in " + where +
                             ". Others make the rest at the same time, so keep to the interfaces "
                             "that the preflight names. Answer with what you did."
                       : "Make the change, with its tests. Answer with what you did.",
        {"inspect_workspace", "search_repo", "read_file", "read_contract",
         "context7.resolve_library", "context7.get_docs", "apply_patch", "run_tests",
         "run_typecheck"});
    child.mutable_write_scope()->set_exclusive(true);
    if (one_of_several) child.set_may_change_nothing(true);
    AddCriteria(child, "The change does what the goal asks, and stays in its write scope.");

    Strings& commands = *child.mutable_verification()->mutable_commands();
    const auto is_foreign = [&](const std::string& path) {
      return AnyCovers(scope, path) && !AnyCovers(part, path);
    };
    for (const std::string& command : wishes_.verification_commands()) {
      if (absl::c_none_of(PathWords(command), is_foreign)) AddOnce(commands, command);
    }
    for (const std::string& command : run_.verify()) AddOnce(commands, command);
    for (const std::string& path : run_.verify().empty() && !root_.empty() ? part : Strings()) {
      const std::string package = NormalizePath(path).ok() ? PackageOf(path) : "";
      const std::string test = GuessTestCommand(root_ + "/" + package, run_.setup().empty());
      if (test.empty()) continue;
      const std::string quoted = absl::StrReplaceAll(package, {{"'", R"('\'')"}});
      AddOnce(commands, package.empty() ? test : absl::StrCat("cd './", quoted, "' && ", test));
    }
    return child;
  }

  v1::PlatoPlannedChild& AddChild(const std::string& role, const std::string& objective,
                                  v1::PlatoRisk risk, const Strings& scope,
                                  const std::string& prompt,
                                  std::initializer_list<const char*> tools) {
    v1::PlatoPlannedChild& child = *plan_.add_children();
    v1::PlatoChild& task = *child.mutable_task();
    task.set_task_id(start_.task_id() + "-" + role);
    task.set_prompt(prompt);
    child.set_objective(objective);
    child.set_risk_level(risk);
    *child.mutable_write_scope()->mutable_paths() = scope;
    child.mutable_write_scope()->set_exclusive(false);
    for (const char* tool : tools) child.add_allowed_tool_names(tool);
    *child.mutable_required_documentation() = wishes_.documentation();
    v1::PlatoContext& context = *task.mutable_context_package();
    context.set_summary(absl::StrCat(
        "Part of the plan ", plan_.plan_id(),
        wishes_.milestone_id().empty() ? "" : ", for the milestone " + wishes_.milestone_id(),
        "."));
    for (const std::string& path : named_) {
      v1::PlatoContext::Entry& source = *context.add_sources();
      source.set_source_id(absl::StrCat(role, "-file-", context.sources_size()));
      source.set_kind("repo_file");
      source.set_label("Named in the goal");
      source.set_uri(path);
    }
    return child;
  }

  void AddCriteria(v1::PlatoPlannedChild& child, const char* own) const {
    Strings& criteria = *child.mutable_verification()->mutable_acceptance_criteria();
    for (const std::string& criterion : wishes_.acceptance_criteria()) AddOnce(criteria, criterion);
    AddOnce(criteria, own);
  }

  // Files that make a folder a package which builds by itself.
  static constexpr const char* kManifests[] = {"package.json", "Cargo.toml", "go.mod",
                                               "pyproject.toml", "pom.xml"};

  const v1::PlatoStart& start_;
  const v1::PlatoWishes& wishes_;
  const std::string root_;
  v1::RunSettings run_;
  // What the prompt names of the repository.
  Strings named_;
  v1::PlatoPlan plan_;
};

}  // namespace

v1::PlatoPlan PlanFor(const v1::PlatoBrief& brief, const std::string& root) {
  return Planner(brief, root).Plan();
}

std::string RepositoryOf(const std::string& workspace) {
  if (workspace.find('\0') != workspace.npos || !IsDir(workspace)) return "";
  for (std::string dir = RealPath(workspace).value_or("/"); dir != "/"; dir = DirName(dir)) {
    if (Exists(dir + "/.git")) return dir;
  }
  return "";
}

void SettleAgent(v1::PlatoStart& parent) {
  if (!parent.runtime_id().empty()) parent.mutable_agent()->set_runtime_id(parent.runtime_id());
  parent.clear_runtime_id();
}

}  // namespace platy::graphs
