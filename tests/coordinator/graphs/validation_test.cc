#include "coordinator/graphs/validation.h"

#include <set>

#include "absl/strings/str_cat.h"
#include "mcp-bridge/bridge.h"
#include "tests/support/test_project.h"

namespace platy::graphs {
namespace {

// Two writers side by side, with one requirement that is met.
constexpr char kValid[] = R"({"planId": "p", "summary": "s",
  "parent": {"taskId": "g", "workspacePath": "/repo", "prompt": "Both"},
  "children": [
    {"taskId": "a", "prompt": "A", "objective": "A", "writeScope": {"paths": ["a"]},
     "allowedToolNames": ["apply_patch"], "verification": {"commands": ["true"]},
     "riskLevel": "medium"},
    {"taskId": "b", "prompt": "B", "objective": "B", "writeScope": {"paths": ["b"]},
     "allowedToolNames": ["apply_patch"], "verification": {"commands": ["true"]},
     "riskLevel": "medium"}],
  "documentation": [{"requirementId": "r", "label": "l", "reason": "r", "sources": [
    {"sourceId": "s", "kind": "context7", "label": "l", "uri": "u", "version": "1",
     "summary": "s"}]}]})";

struct GraphCase {
  // JSON pointers, each followed by its new value.
  std::vector<std::string> edits;
  std::string codes;
};

const std::string kA = "/children/0/", kB = "/children/1/";
const std::string kNeed = "/documentation/0/", kSource = kNeed + "sources/0/";
const std::string kBlank = R"(" ")";

const GraphCase kCases[] = {
    {{}, ""},
    {{"/planId", kBlank}, "PLAN_ID_REQUIRED"},
    {{"/summary", kBlank}, "PLAN_SUMMARY_REQUIRED"},
    {{"/parent/taskId", kBlank}, "PARENT_TASK_ID_REQUIRED"},
    {{"/parent/workspacePath", kBlank}, "PARENT_WORKSPACE_REQUIRED"},
    {{"/parent/prompt", kBlank}, "PARENT_PROMPT_REQUIRED"},
    {{"/children", "[]"}, "PLAN_CHILDREN_REQUIRED"},
    {{kB + "taskId", R"("a")"}, "DUPLICATE_TASK_ID"},
    {{kA + "taskId", kBlank}, "CHILD_TASK_ID_REQUIRED"},
    {{kA + "prompt", kBlank}, "CHILD_PROMPT_REQUIRED"},
    {{kA + "objective", kBlank}, "CHILD_OBJECTIVE_REQUIRED"},
    {{kA + "taskId", R"("g")"}, "DUPLICATE_TASK_ID CHILD_PARENT_ID_COLLISION"},
    {{kA + "writeScope/paths", "[]"}, "WRITE_SCOPE_REQUIRED WRITE_TOOL_SCOPE_REQUIRED"},
    {{kA + "writeScope/paths/0", kBlank}, "WRITE_SCOPE_PATH_REQUIRED"},
    {{kA + "allowedToolNames", "[]"}, "ALLOWED_TOOLS_REQUIRED"},
    {{kA + "allowedToolNames/1", R"("apply_patch")"}, "DUPLICATE_ALLOWED_TOOL"},
    {{kA + "allowedToolNames/1", kBlank}, "ALLOWED_TOOL_NAME_REQUIRED"},
    {{kA + "allowedToolNames/1", R"("teleport")"}, "UNKNOWN_ALLOWED_TOOL"},
    {{kA + "allowedToolNames/1", R"("github.open_pr")"},
     "TOOL_APPROVAL_REQUIRED PUBLISHING_TOOL_APPROVAL_REQUIRED"},
    {{kA + "allowedToolNames/1", R"("git.push")", kA + "requiresApproval", "true"},
     "TOOL_RISK_EXCEEDS_TASK_RISK(W)"},
    {{kA + "allowedToolNames/1", R"("documented")"}, "TOOL_DOCUMENTATION_REQUIRED"},
    {{kA + "riskLevel", R"("low")"}, "WRITE_TOOL_RISK_TOO_LOW TOOL_RISK_EXCEEDS_TASK_RISK(W)"},
    {{kA + "verification", "{}"}, "VERIFICATION_REQUIRED"},
    {{kA + "verification/commands/0", kBlank}, "VERIFICATION_COMMAND_REQUIRED"},
    {{kA + "verification/acceptanceCriteria", R"([" "])"}, "ACCEPTANCE_CRITERION_REQUIRED"},
    {{kB + "dependencyTaskIds", R"(["a", "a"])"}, "DUPLICATE_DEPENDENCY"},
    {{kB + "dependencyTaskIds", R"(["b"])"}, "SELF_DEPENDENCY DEPENDENCY_CYCLE"},
    {{kB + "dependencyTaskIds", R"(["g"])"}, "MISSING_DEPENDENCY"},
    {{kNeed + "requirementId", kBlank}, "DOCUMENTATION_REQUIREMENT_ID_REQUIRED"},
    {{kNeed + "label", kBlank}, "DOCUMENTATION_LABEL_REQUIRED"},
    {{kNeed + "reason", kBlank}, "DOCUMENTATION_REASON_REQUIRED"},
    {{kNeed + "sources", "[]"}, "DOCUMENTATION_EVIDENCE_REQUIRED CONTEXT7_EVIDENCE_REQUIRED"},
    {{kNeed + "sources", "[]", kNeed + "gaps", R"(["Not in CONTEXT7"])"}, ""},
    {{kNeed + "gaps", R"([" "])"}, "DOCUMENTATION_GAP_REQUIRED"},
    {{kSource + "kind", R"("url")"}, "CONTEXT7_SOURCE_RECOMMENDED(W)"},
    {{kSource + "sourceId", kBlank}, "DOCUMENTATION_SOURCE_ID_REQUIRED"},
    {{kSource + "label", kBlank}, "DOCUMENTATION_SOURCE_LABEL_REQUIRED"},
    {{kSource + "uri", kBlank}, "DOCUMENTATION_SOURCE_URI_REQUIRED"},
    {{kSource + "summary", "null"}, "CONTEXT7_EVIDENCE_REQUIRED CONTEXT7_SOURCE_SUMMARY_REQUIRED"},
    {{kSource + "version", "null"},
     "CONTEXT7_EVIDENCE_REQUIRED CONTEXT7_SOURCE_FRESHNESS_REQUIRED"},
    // Platy's own.
    {{kA + "writeScope/paths/0", R"("a/../../x")"}, "WRITE_SCOPE_OUTSIDE_WORKSPACE"},
    {{kA + "writeScope/paths/0", R"("/repository/a")"}, "WRITE_SCOPE_OUTSIDE_WORKSPACE"},
    {{kA + "writeScope/paths/0", R"("/repo/a")"}, ""},
    {{kA + "writeScope/paths/0", R"("./.git/hooks")"}, "WRITE_SCOPE_RESERVED_PATH"},
    {{kA + "writeScope/paths/0", R"("b/*.c")"}, "WRITE_SCOPE_OVERLAP(W)"},
    {{kA + "writeScope", R"({"paths": ["."], "exclusive": true})"},
     "EXCLUSIVE_WRITE_SCOPE_CONFLICT"},
    {{kA + "writeScope", R"({"paths": ["."], "exclusive": true})", kA + "dependencyTaskIds",
      R"(["b"])"},
     ""},
    {{kA + "workspacePath", R"("/elsewhere")"}, "CHILD_WORKSPACE_MISMATCH"},
    {{kA + "taskId", R"("two\nlines")"}, "TASK_ID_INVALID"},
    {{kA + "writeScope/paths/200", R"("a")"}, "PLAN_TOO_LARGE"},
};

v1::PlatoValidation ValidateEdited(const std::vector<std::string>& edits) {
  Json json = Must(mcp::ParseJson(kValid));
  for (size_t i = 0; i < edits.size(); i += 2)
    json[Json::json_pointer(edits[i])] = Must(mcp::ParseJson(edits[i + 1]));
  // A pointer past the end of a list leaves nulls before it.
  for (Json& child : json["children"]) {
    for (Json& path : child["writeScope"]["paths"]) path = path.is_null() ? Json("a") : path;
  }
  v1::PlatoPlan plan;
  Must(mcp::FromJsonText(mcp::Dump(json), plan));
  WorkerTools catalog = WorkerToolCatalog();
  catalog.emplace_back().set_name("documented");
  catalog.back().set_documentation_required(true);
  return Validate(plan, catalog);
}

TEST(PlanValidationTest, EachDefectGivesItsCodesAndNoOthers) {
  std::set<std::string> seen;
  for (const GraphCase& each : kCases) {
    const v1::PlatoValidation found = ValidateEdited(each.edits);
    std::string codes;
    bool any_error = false;
    for (const v1::PlatoIssue& issue : found.issues()) {
      const bool error = issue.severity() == "error";
      absl::StrAppend(&codes, codes.empty() ? "" : " ", issue.code(), error ? "" : "(W)");
      any_error |= error;
      seen.insert(issue.code());
    }
    EXPECT_EQ(codes, each.codes) << testing::PrintToString(each.edits);
    EXPECT_EQ(found.valid(), !any_error) << each.codes;
  }
  EXPECT_EQ(seen.size(), 42 + 7);
}

TEST(PlanValidationTest, ACycleIsPrintedWhole) {
  const v1::PlatoValidation found =
      ValidateEdited({kA + "dependencyTaskIds", R"(["b"])", kB + "dependencyTaskIds", R"(["a"])"});
  ASSERT_EQ(found.issues_size(), 1);
  EXPECT_THAT(found.issues(0).message(), HasSubstr("a -> b -> a"));
  EXPECT_EQ(found.issues(0).task_id(), "a");
}

}  // namespace
}  // namespace platy::graphs
