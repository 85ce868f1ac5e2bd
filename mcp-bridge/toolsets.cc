#include "mcp-bridge/toolsets.h"

#include <map>
#include <set>

#include "absl/algorithm/container.h"
#include "absl/strings/ascii.h"
#include "absl/strings/match.h"
#include "absl/strings/str_join.h"
#include "absl/strings/str_replace.h"
#include "absl/strings/str_split.h"
#include "common/base/status.h"
#include "common/base/text.h"
#include "mcp-bridge/catalog.h"
#include "mcp-bridge/codec.h"
#include "platy/v1/queue_shapes.pb.h"

namespace platy::mcp {
namespace {

using Response = v1::InspectToolsetsResponse;

// These keep a result within what hosts show whole.
constexpr size_t kMostDescribed = 30;
constexpr size_t kMostFound = 15;

constexpr Toolset kListable[] = {
    {"core", "Core", "Plan, run, watch, approve and finish.", "For the usual loop.",
     "inspect_session"},
    {"platypus", "Backlog And Handoffs",
     "Items, plans, direct work, handoffs, evidence and findings.",
     "When you do the work or start the workers yourself.", "inspect_session"},
    {"plato", "Task Graphs", "Delegate tasks and graphs of them to agents.",
     "For work that is not in the backlog.", "plato_delegate_task_plan"},
    {"pios", "Milestones", "Milestone gates: status, validation and archiving.",
     "In a project that has a STATUS.md.", "pios_status"},
    {"checks", "Code Checks", "Check code before it is written.", "Before you write a file.",
     "validate_code"},
    {"planner", "PDDL Planner", "Parse, solve and validate PDDL.",
     "When the order of steps takes a search to find.", "parse"},
    {"all", "All Tools", "Every tool.", "In a host that searches for tools.", "inspect_session"},
};

constexpr Toolset kWorkflow[] = {
    {"startup", "Startup Inspection", "Learn the project's health and what is next.",
     "At the start of a session.", "inspect_session",
     "inspect_toolsets inspect_session doctor_snapshot inspect_status inspect_workflow_config "
     "inspect_queue_status"},
    {"backlog_planning", "Backlog Planning",
     "Write items, epics and plans, and have plans approved.", "Before any code changes.",
     "inspect_work_queue",
     "inspect_work_queue inspect_queue_status create_backlog_item quick_create_backlog_item "
     "create_backlog_items update_backlog_item create_epic list_epics validate_backlog "
     "list_backlog "
     "get_backlog_item inspect_item write_task_plan validate_task_plan inspect_task_plan "
     "request_planning_approval approval_respond"},
    {"direct_execution", "Direct Execution", "Do an item in the user's checkout, and close it.",
     "When an item is direct_ready.", "inspect_work_queue",
     "inspect_session inspect_queue_status inspect_work_queue prepare_work complete_backlog_item "
     "record_verification_evidence record_finding validate_findings"},
    {"worker_handoff", "Worker Handoff", "Have an item done in a worktree, and land the result.",
     "When an item's path is worker_handoff.", "prepare_work",
     "inspect_session inspect_work_queue prepare_work dispatch_ready_work "
     "commit_planning_artifacts "
     "generate_task_bundle inspect_task inspect_task_events events_replay worktree_status "
     "inspect_worktree_changes send_worker_guidance start_worker_task record_worker_progress "
     "complete_worker_task finish_work complete_backlog_item run_task_verification "
     "record_verification_evidence record_finding validate_findings inspect_integration_gates "
     "integrate_worker_result worktree_cleanup reconcile_project"},
    {"evidence_findings", "Evidence And Findings", "Record what was checked and what was found.",
     "After a check or a review.", "record_evidence",
     "record_evidence record_verification_evidence list_evidence record_finding list_findings "
     "validate_findings update_finding_disposition"},
    {"recovery", "Recovery", "Find out what is stuck, and clear it.",
     "After a failure or an interruption.", "inspect_session",
     "inspect_session doctor_snapshot inspect_work_queue events_replay inspect_task_events "
     "approval_list approval_respond list_evidence list_findings validate_findings "
     "update_finding_disposition inspect_integration_gates reconcile_project"},
};

constexpr std::pair<const char*, const char*> kServerNames[] = {
    {"platypus", "platypus"},
    {"plato", "plato"},
    {"pios", "pios-mcp"},
    {"checks", "platformos-mcp-supervisor"}};

// The name under which `platy bootstrap` registers the server.
std::string NameInHost(const ServerOptions& options) {
  return absl::c_linear_search(options.toolsets, "platypus") ? "platypus" : "platy";
}

absl::StatusOr<const Toolset*> FindToolset(const std::string& name) {
  const std::string plain = absl::StrReplaceAll(
      absl::AsciiStrToLower(absl::StripAsciiWhitespace(name)), {{"-", "_"}, {" ", "_"}});
  std::vector<std::string> names;
  for (const absl::Span<const Toolset> toolsets : {WorkflowToolsets(), ListableToolsets()}) {
    for (const Toolset& toolset : toolsets) {
      if (toolset.name == plain) return &toolset;
      names.emplace_back(toolset.name);
    }
  }
  return absl::NotFoundError(absl::StrCat("the toolset \"", OneLine(name, 60), "\" is not one of ",
                                          absl::StrJoin(names, ", ")));
}

void AddToolset(const Toolset& toolset, const ServerOptions& options, Response& response) {
  const std::vector<std::string> members = MembersOf(toolset);
  Response::Toolset& entry = *response.add_toolsets();
  entry.set_name(toolset.name);
  entry.set_title(toolset.title);
  entry.set_purpose(toolset.purpose);
  entry.set_when_to_use(toolset.when_to_use);
  entry.set_recommended_first_tool(toolset.first_tool);
  entry.mutable_tools()->Add(members.begin(), members.end());
  if (*toolset.members == '\0') return;
  entry.set_claude_selector(ClaudeSelector(options, members));
  entry.set_codex_query(SearchQuery(options, absl::StrCat(toolset.name, " tools"), members));
  entry.set_host_neutral_query(
      SearchQuery(options, absl::StrCat("toolset ", toolset.name), members));
}

// A tool that is there already is not added again.
Response::Tool& AddTool(const rpc::Method* method, Response& response) {
  for (Response::Tool& entry : *response.mutable_tools()) {
    if (entry.name() == ToolOf(method).name()) return entry;
  }
  Response::Tool& entry = *response.add_tools();
  entry.set_name(ToolOf(method).name());
  entry.set_description(ToolOf(method).description());
  entry.set_read_only(ToolOf(method).read_only());
  return entry;
}

// The best first. A word counts for more in a name than in a description.
std::vector<const rpc::Method*> Search(const std::string& query, const std::string& toolset_name,
                                       const std::vector<std::string>& members) {
  const std::set<std::string> words = absl::StrSplit(absl::AsciiStrToLower(OneLine(query)),
                                                     absl::ByAnyChar(" _.,"), absl::SkipEmpty());
  std::multimap<int, const rpc::Method*, std::greater<>> by_score;
  for (const rpc::Method* method : ToolMethods()) {
    const v1::ToolOptions& tool = ToolOf(method);
    if (!toolset_name.empty() && !absl::c_linear_search(members, tool.name())) continue;
    const std::string description = absl::AsciiStrToLower(tool.description());
    int score = 0;
    for (const std::string& word : words)
      score += absl::StrContains(tool.name(), word)   ? 3
               : absl::StrContains(description, word) ? 1
                                                      : 0;
    if (score > 0) by_score.emplace(score, method);
  }
  std::vector<const rpc::Method*> found;
  for (const auto& [score, method] : by_score) {
    if (found.size() < kMostFound) found.push_back(method);
  }
  return found;
}

}  // namespace

absl::Span<const Toolset> ListableToolsets() { return kListable; }
absl::Span<const Toolset> WorkflowToolsets() { return kWorkflow; }

std::vector<std::string> ToolsetNames() {
  std::vector<std::string> names;
  for (const Toolset& toolset : kListable) names.emplace_back(toolset.name);
  return names;
}

std::vector<std::string> MembersOf(const Toolset& toolset) {
  std::vector<std::string> members = absl::StrSplit(toolset.members, ' ', absl::SkipEmpty());
  for (const rpc::Method* method : ToolMethods()) {
    if (IsIn(method, toolset.name)) members.push_back(ToolOf(method).name());
  }
  return members;
}

bool Lists(const ServerOptions& options, const std::string& toolset) {
  return absl::c_linear_search(options.toolsets, toolset) ||
         absl::c_linear_search(options.toolsets, "all");
}

std::string ServerName(const ServerOptions& options) {
  std::set<std::string> sets(options.toolsets.begin(), options.toolsets.end());
  sets.erase("core");
  for (const auto& [toolset, name] : kServerNames) {
    if (sets.size() == 1 && sets.contains(toolset)) return name;
  }
  return "platy";
}

std::string ClaudeSelector(const ServerOptions& options, const std::vector<std::string>& tools) {
  const std::string prefix = "mcp__" + NameInHost(options) + "__";
  return absl::StrCat("select:", prefix, absl::StrJoin(tools, "," + prefix));
}

std::string SearchQuery(const ServerOptions& options, const std::string& topic,
                        const std::vector<std::string>& tools) {
  return absl::StrCat(NameInHost(options), " ", topic, " ", absl::StrJoin(tools, " "));
}

void NameServerInHints(const ServerOptions& options, google::protobuf::Message& response) {
  if (auto* hints = dynamic_cast<v1::Hints*>(&response)) {
    const auto rename = [&](std::string* text) {
      absl::StrReplaceAll({{"platypus", NameInHost(options)}}, text);
    };
    rename(hints->mutable_claude_toolsearch_batch_selector());
    rename(hints->mutable_host_neutral_tool_search_query());
    for (v1::Hints::Schema& schema : *hints->mutable_schemas_likely_needed_next()) {
      rename(schema.mutable_claude_toolsearch_selector());
      rename(schema.mutable_codex_tool_search_query());
      rename(schema.mutable_host_neutral_query());
    }
    return;
  }
  std::vector<const google::protobuf::FieldDescriptor*> fields;
  response.GetReflection()->ListFields(response, &fields);
  for (const auto* field : fields) {
    if (field->message_type() != nullptr && !field->is_repeated())
      NameServerInHints(options, *response.GetReflection()->MutableMessage(&response, field));
  }
}

absl::StatusOr<Response> InspectToolsets(const v1::InspectToolsetsRequest& request,
                                         const ServerOptions& options) {
  Response response;
  std::vector<std::string> members;
  if (!request.toolset().empty()) {
    ASSIGN_OR_RETURN(const Toolset* toolset, FindToolset(request.toolset()));
    AddToolset(*toolset, options, response);
    members = MembersOf(*toolset);
  } else if (request.query().empty() && request.tools().empty()) {
    for (const Toolset& toolset : kWorkflow) AddToolset(toolset, options, response);
    for (const Toolset& toolset : kListable) {
      Response::OtherToolset& other = *response.add_other_toolsets();
      other.set_name(toolset.name);
      other.set_purpose(toolset.purpose);
      other.set_tool_count(static_cast<int>(MembersOf(toolset).size()));
    }
  }
  for (const std::string& name : request.tools()) {
    ASSIGN_OR_RETURN(const rpc::Method* method, FindTool(name));
    Response::Tool& entry = AddTool(method, response);
    if (entry.input_schema().empty()) entry.set_input_schema(Dump(SchemaOf(method->input_type())));
  }
  if (!request.query().empty()) {
    for (const rpc::Method* method : Search(request.query(), request.toolset(), members))
      AddTool(method, response);
  } else if (members.size() <= kMostDescribed) {
    for (const rpc::Method* method : ToolMethods()) {
      if (absl::c_linear_search(members, ToolOf(method).name())) AddTool(method, response);
    }
  }

  response.set_total(static_cast<int>(std::size(kWorkflow)));
  response.set_returned(response.toolsets_size());
  const bool found = response.toolsets_size() + response.tools_size() > 0;
  v1::Outcome& outcome = *response.mutable_outcome();
  outcome.set_status(found ? v1::OUTCOME_STATUS_COMPLETED : v1::OUTCOME_STATUS_SKIPPED);
  outcome.set_summary(absl::StrCat("Found ", Count(response.toolsets_size(), "toolset"),
                                   " and described ", Count(response.tools_size(), "tool"), "."));
  outcome.set_next_action(!found ? "Try other words, or call without arguments."
                          : request.tools().empty()
                              ? "Pass a tool's name in `tools` for its schema. Call one that is "
                                "not listed through call_tool."
                              : "Call a tool that is not listed through call_tool.");
  return response;
}

}  // namespace platy::mcp
