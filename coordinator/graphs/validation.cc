#include "coordinator/graphs/validation.h"

#include <map>
#include <set>

#include "absl/algorithm/container.h"
#include "absl/strings/ascii.h"
#include "absl/strings/match.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_join.h"
#include "absl/strings/str_split.h"
#include "absl/strings/strip.h"
#include "common/base/enums.h"
#include "common/base/text.h"
#include "coordinator/rules/scheduling/surfaces.h"

namespace platy::graphs {
namespace {

constexpr int kMostChildren = 500;
constexpr int kMostScopePaths = 200;
constexpr size_t kLongestId = 200;
constexpr int kMostOverlapsReported = 50;

constexpr auto kLow = v1::PLATO_RISK_LOW;
constexpr auto kMedium = v1::PLATO_RISK_MEDIUM;

struct ToolRow {
  const char *name, *title, *description, *mode;
  v1::PlatoRisk risk;
  const char* failure_modes;
};

// What each lets an agent do is decided in coordinator/rules/jobs/tool_limits.cc.
constexpr ToolRow kTools[] = {
    {"context7.resolve_library", "Find a library", "Look a library up on the web.", "external",
     kLow, "library_not_found ambiguous_library"},
    {"context7.get_docs", "Read documentation", "Fetch a library's documentation from the web.",
     "external", kLow, "docs_unavailable version_not_found"},
    {"inspect_workspace", "Inspect the workspace", "See how the repository is laid out.", "read",
     kLow, "workspace_not_found metadata_unavailable"},
    {"search_repo", "Search the repository", "Find text and files.", "read", kLow,
     "no_matches search_failed"},
    {"read_file", "Read a file", "Read any file of the worktree.", "read", kLow,
     "file_not_found read_failed"},
    {"read_contract", "Read a contract", "Read a schema or an interface.", "read", kLow,
     "contract_not_found read_failed"},
    {"list_tests", "List tests", "Find the tests, and how they are run.", "read", kLow,
     "test_command_not_found"},
    {"run_tests", "Run tests", "Run tests in a shell.", "control", kMedium,
     "test_failed command_unavailable"},
    {"run_typecheck", "Check types", "Run a compiler or type checker in a shell.", "control",
     kMedium, "typecheck_failed command_unavailable"},
    {"apply_patch", "Change files", "Edit files of the write scope. Without it no change lands.",
     "write", kMedium, "patch_failed write_scope_violation"},
    {"get_task_graph", "Know the graph", "Know the graph's goal and the dependencies' answers.",
     "read", kLow, "task_graph_not_found"},
    {"get_task_events", "Know earlier attempts", "Know how the last attempt ended.", "read", kLow,
     "task_not_found"},
    {"request_review", "Ask for a review", "Raise a doubt in the final answer.", "control", kLow,
     "review_unavailable"},
    {"git.push", "Push", "A shell, after approval. Platy itself pushes nothing.", "external",
     v1::PLATO_RISK_HIGH, "push_rejected remote_unavailable"},
    {"github.open_pr", "Open a pull request", "A shell, after approval. Platy itself opens none.",
     "external", kMedium, "pr_create_failed remote_unavailable"},
};

bool IsBlank(absl::string_view text) { return absl::StripAsciiWhitespace(text).empty(); }
bool Publishes(absl::string_view tool) { return tool == "git.push" || tool == "github.open_pr"; }
std::string Quoted(absl::string_view text) { return "\"" + OneLine(text, 80) + "\""; }

// Null if no entry repeats.
const std::string* FirstRepeat(const Strings& entries) {
  std::set<absl::string_view> seen;
  for (const std::string& entry : entries) {
    if (!seen.insert(entry).second) return &entry;
  }
  return nullptr;
}

class Validator {
 public:
  Validator(const v1::PlatoPlan& plan, const WorkerTools& catalog)
      : plan_(plan), catalog_(catalog) {
    found_.set_valid(true);
    for (const auto& child : plan.children()) children_.emplace(child.task().task_id(), &child);
  }

  v1::PlatoValidation CheckAll() {
    Require(plan_.plan_id(), "PLAN_ID_REQUIRED", "planId");
    Require(plan_.summary(), "PLAN_SUMMARY_REQUIRED", "summary");
    if (!CheckParent()) return found_;
    for (const v1::PlatoPlannedChild& child : plan_.children()) {
      CheckIdentity(child.task());
      Require(child.objective(), "CHILD_OBJECTIVE_REQUIRED", "objective");
      CheckScope(child);
      CheckTools(child);
      CheckVerification(child.verification());
      CheckDependencies(child.task());
      for (const auto& need : child.required_documentation()) CheckDocumentation(need);
    }
    if (CheckCycles()) CheckOverlaps();
    task_id_.clear();
    for (const auto& need : plan_.documentation()) CheckDocumentation(need);
    return found_;
  }

  v1::PlatoValidation CheckStructure() {
    if (!CheckParent()) return found_;
    for (const v1::PlatoPlannedChild& child : plan_.children()) {
      CheckIdentity(child.task());
      CheckDependencies(child.task());
    }
    CheckCycles();
    return found_;
  }

 private:
  void Report(const char* severity, const char* code, std::string message) {
    v1::PlatoIssue& issue = *found_.add_issues();
    issue.set_severity(severity);
    issue.set_code(code);
    issue.set_message(std::move(message));
    issue.set_task_id(task_id_);
    issue.set_tool_name(tool_name_);
  }
  void Warn(const char* code, std::string message) { Report("warning", code, std::move(message)); }
  void Fail(const char* code, std::string message) {
    found_.set_valid(false);
    Report("error", code, std::move(message));
  }
  void Require(const std::string& text, const char* code, const char* what) {
    if (IsBlank(text)) Fail(code, absl::StrCat(what, " is blank"));
  }

  void CheckId(const std::string& id) {
    const bool controls = absl::c_any_of(id, absl::ascii_iscntrl);
    if (IsBlank(id) || (id.size() <= kLongestId && !controls)) return;
    Fail("TASK_ID_INVALID", absl::StrCat("an id is one line of at most ", kLongestId, " bytes"));
  }

  // False if the plan is too large to look at.
  bool CheckParent() {
    const v1::PlatoStart& parent = plan_.parent();
    Require(parent.task_id(), "PARENT_TASK_ID_REQUIRED", "taskId");
    Require(parent.workspace_path(), "PARENT_WORKSPACE_REQUIRED", "workspacePath");
    Require(parent.prompt(), "PARENT_PROMPT_REQUIRED", "prompt");
    CheckId(parent.task_id());
    if (plan_.children().empty()) Fail("PLAN_CHILDREN_REQUIRED", "there are no children");
    Strings ids;
    *ids.Add() = parent.task_id();
    bool too_large = plan_.children_size() > kMostChildren;
    for (const auto& child : plan_.children()) {
      *ids.Add() = child.task().task_id();
      too_large |= child.write_scope().paths_size() > kMostScopePaths;
    }
    if (too_large) {
      Fail("PLAN_TOO_LARGE", absl::StrCat("a graph may have ", kMostChildren, " children, with ",
                                          kMostScopePaths, " paths each"));
    } else if (const std::string* repeat = FirstRepeat(ids)) {
      task_id_ = *repeat;
      Fail("DUPLICATE_TASK_ID", "two tasks have the id " + Quoted(*repeat));
    }
    return !too_large;
  }

  void CheckIdentity(const v1::PlatoChild& child) {
    task_id_ = child.task_id();
    Require(child.task_id(), "CHILD_TASK_ID_REQUIRED", "a child's taskId");
    Require(child.prompt(), "CHILD_PROMPT_REQUIRED", "a child's prompt");
    CheckId(child.task_id());
    if (child.task_id() == plan_.parent().task_id())
      Fail("CHILD_PARENT_ID_COLLISION", "a child has its parent's id");
    if (!child.workspace_path().empty() &&
        child.workspace_path() != plan_.parent().workspace_path() &&
        !SurfaceOf(child.workspace_path(), plan_.parent().workspace_path()).ok()) {
      Fail("CHILD_WORKSPACE_MISMATCH",
           Quoted(child.workspace_path()) + " is not in the parent's workspace");
    }
  }

  void CheckScope(const v1::PlatoPlannedChild& child) {
    if (child.write_scope().paths().empty())
      Fail("WRITE_SCOPE_REQUIRED", "writeScope.paths is empty");
    for (const std::string& path : child.write_scope().paths()) {
      Require(path, "WRITE_SCOPE_PATH_REQUIRED", "a path of writeScope");
      if (IsBlank(path)) continue;
      const absl::StatusOr<std::string> surface = SurfaceOf(path, plan_.parent().workspace_path());
      if (!surface.ok()) {
        Fail("WRITE_SCOPE_OUTSIDE_WORKSPACE", Quoted(path) + " is not inside the workspace");
      } else if (Covers(".git", *surface) || Covers(".platy", *surface)) {
        Fail("WRITE_SCOPE_RESERVED_PATH", Quoted(path) + " belongs to git or Platy");
      } else {
        *surfaces_[&child].Add() = *surface;
      }
    }
  }

  void CheckTools(const v1::PlatoPlannedChild& child) {
    if (child.allowed_tool_names().empty())
      Fail("ALLOWED_TOOLS_REQUIRED", "allowedToolNames is empty");
    if (const std::string* repeat = FirstRepeat(child.allowed_tool_names())) {
      tool_name_ = *repeat;
      Fail("DUPLICATE_ALLOWED_TOOL", Quoted(*repeat) + " is listed twice");
    }
    for (const std::string& name : child.allowed_tool_names()) {
      tool_name_ = name;
      const auto tool = absl::c_find_if(catalog_, [&](auto& each) { return each.name() == name; });
      if (IsBlank(name)) {
        Fail("ALLOWED_TOOL_NAME_REQUIRED", "a tool's name is blank");
      } else if (tool == catalog_.end()) {
        Fail("UNKNOWN_ALLOWED_TOOL", Quoted(name) + " is not in `platy tool catalog`");
      } else {
        CheckTool(child, *tool);
      }
    }
    tool_name_.clear();
  }

  void CheckTool(const v1::PlatoPlannedChild& child, const v1::PlatoWorkerTool& tool) {
    const std::string& name = tool.name();
    if (tool.requires_approval() && !child.requires_approval())
      Fail("TOOL_APPROVAL_REQUIRED", name + " needs requiresApproval");
    if (Publishes(name) && !child.requires_approval())
      Fail("PUBLISHING_TOOL_APPROVAL_REQUIRED", name + " publishes, so a person must approve");
    if (tool.documentation_required() && child.required_documentation().empty())
      Fail("TOOL_DOCUMENTATION_REQUIRED", name + " needs requiredDocumentation");
    if (tool.mode() == "write" && child.write_scope().paths().empty())
      Fail("WRITE_TOOL_SCOPE_REQUIRED", name + " needs a write scope");
    if (tool.mode() == "write" && child.risk_level() == kLow)
      Fail("WRITE_TOOL_RISK_TOO_LOW", name + " writes, so the risk is at least medium");
    if (tool.risk_level() > child.risk_level()) {
      Warn("TOOL_RISK_EXCEEDS_TASK_RISK",
           absl::StrCat("the risk of ", name, " is ", Spell(tool.risk_level()),
                        ", and the child's only ", Spell(child.risk_level())));
    }
  }

  void CheckVerification(const v1::PlatoPlannedChild::Verification& verification) {
    if (verification.commands().empty() && verification.acceptance_criteria().empty())
      Fail("VERIFICATION_REQUIRED", "verification needs a command or an acceptance criterion");
    for (const std::string& command : verification.commands())
      Require(command, "VERIFICATION_COMMAND_REQUIRED", "a verification command");
    for (const std::string& criterion : verification.acceptance_criteria())
      Require(criterion, "ACCEPTANCE_CRITERION_REQUIRED", "an acceptance criterion");
  }

  void CheckDependencies(const v1::PlatoChild& child) {
    if (const std::string* repeat = FirstRepeat(child.dependency_task_ids()))
      Fail("DUPLICATE_DEPENDENCY", absl::StrCat("the dependency ", Quoted(*repeat), " repeats"));
    for (const std::string& id : child.dependency_task_ids()) {
      if (id == child.task_id()) {
        Fail("SELF_DEPENDENCY", Quoted(id) + " depends on itself");
      } else if (children_.count(id) == 0) {
        Fail("MISSING_DEPENDENCY", absl::StrCat("the dependency ", Quoted(id), " is no sibling"));
      }
    }
  }

  // Fills `before_` for the child. False on a cycle, which `path` then ends with.
  bool Visit(const std::string& id, std::vector<std::string>& path) {
    if (children_.count(id) == 0 || before_.count(id) != 0) return true;
    const bool loops = absl::c_linear_search(path, id);
    path.push_back(id);
    if (loops) return false;
    std::set<absl::string_view> before;
    for (const std::string& dependency : children_[id]->task().dependency_task_ids()) {
      if (!Visit(dependency, path)) return false;
      if (children_.count(dependency) == 0 || !before.insert(dependency).second) continue;
      before.insert(before_[dependency].begin(), before_[dependency].end());
    }
    before_[id] = std::move(before);
    path.pop_back();
    return true;
  }

  bool CheckCycles() {
    std::vector<std::string> path;
    for (const auto& child : plan_.children()) {
      if (Visit(child.task().task_id(), path)) continue;
      path.erase(path.begin(), absl::c_find(path, path.back()));
      task_id_ = path.front();
      Fail("DEPENDENCY_CYCLE", "the dependencies form a cycle: " + absl::StrJoin(path, " -> "));
      return false;
    }
    return true;
  }

  void CheckOverlaps() {
    const Strings nothing_shared;
    int errors = 0, warnings = 0;
    for (auto second = plan_.children().begin(); second != plan_.children().end(); ++second) {
      task_id_ = second->task().task_id();
      for (auto first = plan_.children().begin(); first != second && Writes(*second); ++first) {
        const std::string& other = first->task().task_id();
        if (!Writes(*first) || before_[task_id_].count(other) != 0 ||
            before_[other].count(task_id_) != 0 ||
            !Overlap(surfaces_[&*first], surfaces_[&*second], nothing_shared)) {
          continue;
        }
        const std::string both = absl::StrCat("the write scopes of ", Quoted(other), " and ",
                                              Quoted(task_id_), " overlap");
        if (first->write_scope().exclusive() || second->write_scope().exclusive()) {
          if (++errors > kMostOverlapsReported) return;
          Fail("EXCLUSIVE_WRITE_SCOPE_CONFLICT",
               both + ", and one is exclusive; make one depend on the other");
        } else if (++warnings <= kMostOverlapsReported) {
          Warn("WRITE_SCOPE_OVERLAP", both + ", and neither depends on the other");
        }
      }
    }
  }

  void CheckDocumentation(const v1::PlatoDocumentation& need) {
    using Source = v1::PlatoDocumentation::Source;
    const auto is_context7 = [](const Source& s) { return s.kind() == Source::KIND_CONTEXT7; };
    const auto is_dated = [](const Source& s) { return !IsBlank(s.version() + s.checked_at()); };
    const auto is_evidence = [&](const Source& s) { return is_dated(s) && !IsBlank(s.summary()); };
    const auto names_context7 = [](const std::string& gap) {
      return absl::StrContains(absl::AsciiStrToLower(gap), "context7");
    };
    const std::string name = Quoted(need.requirement_id());
    Require(need.requirement_id(), "DOCUMENTATION_REQUIREMENT_ID_REQUIRED", "a requirementId");
    Require(need.label(), "DOCUMENTATION_LABEL_REQUIRED", "a requirement's label");
    Require(need.reason(), "DOCUMENTATION_REASON_REQUIRED", "a requirement's reason");
    if (need.sources().empty() && need.gaps().empty())
      Fail("DOCUMENTATION_EVIDENCE_REQUIRED", name + " has neither sources nor gaps");
    if (!need.sources().empty() && absl::c_none_of(need.sources(), is_context7))
      Warn("CONTEXT7_SOURCE_RECOMMENDED", name + " has no source of the kind context7");
    if (absl::c_none_of(need.sources(), is_evidence) &&
        absl::c_none_of(need.gaps(), names_context7)) {
      Fail("CONTEXT7_EVIDENCE_REQUIRED",
           name + " needs a source of any kind with a summary and a version or checkedAt, or a " +
               "gap that says why Context7 has none");
    }
    for (const Source& source : need.sources()) {
      Require(source.source_id(), "DOCUMENTATION_SOURCE_ID_REQUIRED", "a sourceId");
      Require(source.label(), "DOCUMENTATION_SOURCE_LABEL_REQUIRED", "a source's label");
      Require(source.uri(), "DOCUMENTATION_SOURCE_URI_REQUIRED", "a source's uri");
      if (!is_context7(source)) continue;
      Require(source.summary(), "CONTEXT7_SOURCE_SUMMARY_REQUIRED", "a context7 source's summary");
      if (!is_dated(source))
        Fail("CONTEXT7_SOURCE_FRESHNESS_REQUIRED", "a context7 source needs version or checkedAt");
    }
    for (const std::string& gap : need.gaps()) Require(gap, "DOCUMENTATION_GAP_REQUIRED", "a gap");
  }

  const v1::PlatoPlan& plan_;
  const WorkerTools& catalog_;
  std::map<std::string, const v1::PlatoPlannedChild*> children_;
  std::map<const v1::PlatoPlannedChild*, Strings> surfaces_;
  // By child: all that it depends on, directly or not.
  std::map<std::string, std::set<absl::string_view>> before_;
  // What is being looked at.
  std::string task_id_, tool_name_;
  v1::PlatoValidation found_;
};

}  // namespace

const WorkerTools& WorkerToolCatalog() {
  static const auto* const kCatalog = [] {
    auto* catalog = new WorkerTools();
    for (const ToolRow& row : kTools) {
      v1::PlatoWorkerTool& tool = catalog->emplace_back();
      tool.set_name(row.name);
      tool.set_title(row.title);
      tool.set_description(row.description);
      tool.set_mode(row.mode);
      tool.set_risk_level(row.risk);
      if (Publishes(row.name)) tool.set_requires_approval(true);
      if (absl::StartsWith(row.name, "context7.")) tool.set_documentation_required(false);
      for (const absl::string_view mode : absl::StrSplit(row.failure_modes, ' '))
        tool.add_failure_modes(std::string(mode));
    }
    return catalog;
  }();
  return *kCatalog;
}

v1::PlatoValidation Validate(const v1::PlatoPlan& plan, const WorkerTools& catalog) {
  return Validator(plan, catalog).CheckAll();
}

absl::Status CheckStructure(const v1::PlatoPlan& plan) {
  const v1::PlatoValidation found = Validator(plan, WorkerToolCatalog()).CheckStructure();
  for (const v1::PlatoIssue& issue : found.issues()) {
    if (issue.code() != "PLAN_CHILDREN_REQUIRED")
      return Coded(absl::StatusCode::kInvalidArgument, issue.code(), issue.message());
  }
  return absl::OkStatus();
}

v1::PlatoPlanReview ReviewOf(const v1::PlatoPlan& plan) {
  v1::PlatoPlanReview review;
  review.set_kind("plan_review");
  review.set_plan_id(plan.plan_id());
  review.set_summary(plan.summary());
  review.set_parent_task_id(plan.parent().task_id());
  const v1::PlatoValidation found = Validate(plan);
  v1::PlatoPlanReview::Validation& sorted = *review.mutable_validation();
  for (const v1::PlatoIssue& issue : found.issues())
    *(issue.severity() == "error" ? sorted.add_failures() : sorted.add_warnings()) = issue;
  sorted.set_valid(found.valid());
  sorted.set_failure_count(sorted.failures_size());
  sorted.set_warning_count(sorted.warnings_size());
  for (const v1::PlatoPlannedChild& child : plan.children()) {
    const auto describe = [&](auto& entry) {
      entry.set_task_id(child.task().task_id());
      entry.set_risk_level(child.risk_level());
      *entry.mutable_dependency_task_ids() = child.task().dependency_task_ids();
      *entry.mutable_allowed_tool_names() = child.allowed_tool_names();
    };
    if (child.requires_approval()) describe(*review.add_approval_gates());
    v1::PlatoPlanReview::Boundary& boundary = *review.add_worker_boundaries();
    describe(boundary);
    boundary.set_objective(child.objective());
    *boundary.mutable_write_scope_paths() = child.write_scope().paths();
    boundary.set_exclusive_write_scope(child.write_scope().exclusive());
    *boundary.mutable_verification_commands() = child.verification().commands();
    boundary.set_acceptance_criteria_count(child.verification().acceptance_criteria_size());
    boundary.set_required_documentation_count(child.required_documentation_size());
  }
  return review;
}

absl::StatusOr<std::string> SurfaceOf(absl::string_view path, absl::string_view workspace) {
  const std::string whole = absl::StrCat(absl::StripAsciiWhitespace(path), "/");
  const std::string prefix = absl::StrCat(absl::StripSuffix(workspace, "/"), "/");
  if (absl::StartsWith(whole, "~/")) return absl::InvalidArgumentError("~ is not the workspace");
  const bool inside = whole[0] == '/' && absl::StartsWith(whole, prefix);
  return NormalizePath(inside ? "./" + whole.substr(prefix.size()) : whole);
}

bool Writes(const v1::PlatoPlannedChild& child) {
  return absl::c_linear_search(child.allowed_tool_names(), "apply_patch");
}

absl::Status Coded(absl::StatusCode kind, absl::string_view code, absl::string_view message) {
  return {kind, absl::StrCat(code, ": ", message)};
}

absl::Status CheckAgainstBrief(const v1::PlatoPlan& plan, const v1::PlatoWishes& wishes) {
  const auto surface = [&](const std::string& path) {
    return SurfaceOf(path, plan.parent().workspace_path()).value_or(path);
  };
  std::set<std::string> missing(wishes.verification_commands().begin(),
                                wishes.verification_commands().end());
  for (const v1::PlatoPlannedChild& child : plan.children()) {
    for (const std::string& command : child.verification().commands()) missing.erase(command);
    for (const std::string& path : child.write_scope().paths()) {
      bool allowed = wishes.write_scope_paths().empty() || !Writes(child);
      for (const std::string& limit : wishes.write_scope_paths())
        allowed |= Covers(surface(limit), surface(path));
      if (!allowed) return absl::InvalidArgumentError(path + " is outside the given write scope");
    }
  }
  if (missing.empty()) return absl::OkStatus();
  return absl::InvalidArgumentError("no child runs the command " + *missing.begin());
}

}  // namespace platy::graphs
