#include "mcp-bridge/resources.h"

#include <optional>

#include "absl/algorithm/container.h"
#include "absl/strings/match.h"
#include "absl/strings/str_split.h"
#include "common/base/percent.h"
#include "common/base/status.h"
#include "common/base/text.h"
#include "mcp-bridge/calls.h"
#include "mcp-bridge/catalog.h"
#include "mcp-bridge/guidance.h"

namespace platy::mcp {
namespace {

constexpr char kMarkdown[] = "text/markdown";
constexpr char kJson[] = "application/json";

// The result of a read-only tool, listed wherever that tool is. A `{name}` in the URI makes it a
// template, and is passed as that argument.
struct ToolResource {
  const char* uri;
  const char* tool;
  const char* description;
};

constexpr ToolResource kToolResources[] = {
    {"platy://progress", "inspect_progress", "The active runs and the open items."},
    {"platy://items/{item_id}", "explain_item", "Where an item stands, and why."},
    {"plato://tasks", "plato_list_tasks", "All tasks."},
    {"plato://tasks/{taskId}", "plato_get_task", "One task."},
    {"plato://tasks/{taskId}/events", "plato_list_task_events", "A task's events, oldest first."},
    {"plato://graphs/{taskId}", "plato_get_task_graph", "The graph that a task belongs to."},
    {"plato://graphs/{taskId}/results", "plato_get_task_graph_results", "A graph's results."},
    {"plato://approvals", "plato_list_pending_approvals", "The tasks that wait for approval."},
    {"plato://reviews/approvals", "plato_list_pending_approvals", "The same as plato://approvals."},
    {"plato://reviews/graphs/{taskId}", "plato_review_task_graph", "How far a graph has come."},
};

// The tool's arguments, if the URI is of that pattern.
std::optional<Json> Match(absl::string_view pattern, absl::string_view uri) {
  const std::vector<absl::string_view> wanted = absl::StrSplit(pattern, '/');
  const std::vector<absl::string_view> given =
      absl::StrSplit(uri, absl::MaxSplits('/', wanted.size()));
  if (wanted.size() != given.size()) return std::nullopt;
  Json arguments = Json::object();
  for (size_t i = 0; i < wanted.size(); ++i) {
    if (absl::StartsWith(wanted[i], "{") && !given[i].empty()) {
      arguments[std::string(wanted[i].substr(1, wanted[i].size() - 2))] =
          CleanUtf8(PercentDecoded(given[i]));
    } else if (wanted[i] != given[i]) {
      return std::nullopt;
    }
  }
  return arguments;
}

void AddToolResources(const ServerOptions& options, bool templates, Json& list) {
  for (const ToolResource& resource : kToolResources) {
    const absl::string_view uri = resource.uri;
    const absl::StatusOr<const rpc::Method*> tool = FindTool(resource.tool);
    const auto has_tool = [&](const std::string& set) { return IsIn(*tool, set); };
    if (absl::StrContains(uri, "{") != templates || !tool.ok() ||
        absl::c_none_of(options.toolsets, has_tool))
      continue;
    list.push_back({{templates ? "uriTemplate" : "uri", resource.uri},
                    {"name", std::string(uri.substr(uri.find("//") + 2))},
                    {"description", resource.description},
                    {"mimeType", kJson}});
  }
}

Json Contents(const std::string& uri, const char* type, const std::string& text) {
  return {{"contents", Json::array({{{"uri", uri}, {"mimeType", type}, {"text", text}}})}};
}

}  // namespace

Json ListResources(const ServerOptions& options) {
  Json list = Json::array();
  for (const Guide& guide : ListsGuides(options) ? Guides(options) : std::vector<Guide>()) {
    list.push_back({{"uri", guide.uri},
                    {"name", guide.prompt_name},
                    {"title", guide.title},
                    {"description", guide.description},
                    {"mimeType", kMarkdown}});
  }
  AddToolResources(options, /*templates=*/false, list);
  return list;
}

Json ListResourceTemplates(const ServerOptions& options) {
  Json list = Json::array();
  AddToolResources(options, /*templates=*/true, list);
  return list;
}

absl::StatusOr<Json> ReadResource(const Backend& backend, const ServerOptions& options,
                                  const std::string& uri, rpc::Cancellation& cancellation) {
  for (const Guide& guide : Guides(options)) {
    if (guide.uri == uri) return Contents(uri, kMarkdown, guide.text);
  }
  for (const ToolResource& resource : kToolResources) {
    const std::optional<Json> arguments = Match(resource.uri, uri);
    if (!arguments) continue;
    ASSIGN_OR_RETURN(const ToolResult result,
                     CallTool(backend, options, resource.tool, *arguments, cancellation));
    RETURN_IF_ERROR(result.error);
    return Contents(uri, kJson, result.text);
  }
  return absl::NotFoundError("there is no resource " + OneLine(uri, 200));
}

}  // namespace platy::mcp
