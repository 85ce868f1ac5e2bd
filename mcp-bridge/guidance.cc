#include "mcp-bridge/guidance.h"

#include "absl/strings/str_join.h"
#include "absl/strings/str_replace.h"
#include "absl/strings/str_split.h"
#include "absl/strings/strip.h"
#include "common/base/text.h"
#include "embedded/guidance_files.h"
#include "mcp-bridge/catalog.h"
#include "mcp-bridge/toolsets.h"

namespace platy::mcp {
namespace {

// Each file starts with its title, and then a paragraph that describes it.
constexpr const char* kGuideNames[] = {
    "workflow",          "spec-driven-development", "project-status",     "tool-preload",
    "backlog-authoring", "worker-handoff",          "integration-review", "recovery",
    "core-schemas"};

constexpr char kUsualLoop[] =
    "inspect_session inspect_work_queue create_backlog_items prepare_work complete_backlog_item "
    "finish_work "
    "record_verification_evidence record_finding validate_findings inspect_item doctor_snapshot";

std::string ToolsetTable() {
  std::string table = "| Toolset | Purpose | Start with |\n| --- | --- | --- |\n";
  for (const absl::Span<const Toolset> toolsets : {WorkflowToolsets(), ListableToolsets()}) {
    for (const Toolset& set : toolsets)
      absl::StrAppend(&table, "| `", set.name, "` | ", set.purpose, " | `", set.first_tool,
                      "` |\n");
  }
  return table;
}

std::string AliasList() {
  std::vector<std::string> lines;
  for (const rpc::Method* method : ToolMethods()) {
    const v1::ToolOptions& tool = ToolOf(method);
    if (!tool.alias().empty())
      lines.push_back(
          absl::StrCat("- `", tool.name(), "`, `", absl::StrJoin(tool.alias(), "`, `"), "`"));
  }
  return absl::StrJoin(lines, "\n");
}

}  // namespace

std::vector<Guide> Guides(const ServerOptions& options) {
  const std::vector<std::string> loop = absl::StrSplit(kUsualLoop, ' ');
  const std::map<std::string, std::string> blanks = {
      {"{{toolsets}}", ToolsetTable()},
      {"{{aliases}}", AliasList()},
      {"{{claude_selector}}", ClaudeSelector(options, loop)},
      {"{{host_neutral_query}}", SearchQuery(options, "tools", loop)}};
  std::vector<Guide> guides;
  for (const std::string name : kGuideNames) {
    const std::string& text = GuidanceFiles().at("guidance/" + name + ".md");
    const std::vector<std::string> paragraphs = absl::StrSplit(text, "\n\n");
    guides.push_back(
        {"platypus-" + name,
         absl::StrCat("platypus://", name == "core-schemas" ? "tools/" : "guidance/", name),
         std::string(absl::StripPrefix(paragraphs.at(0), "# ")), paragraphs.at(1),
         absl::StrReplaceAll(text, blanks)});
  }
  return guides;
}

bool ListsGuides(const ServerOptions& options) {
  return Lists(options, "core") || Lists(options, "platypus");
}

std::string Instructions(const ServerOptions& options) {
  std::string text;
  for (const Toolset& toolset : ListableToolsets()) {
    const auto file = GuidanceFiles().find(absl::StrCat("instructions/", toolset.name, ".md"));
    if (file != GuidanceFiles().end() && Lists(options, toolset.name))
      absl::StrAppend(&text, text.empty() ? "" : "\n", file->second);
  }
  return text;
}

Json ListPrompts(const ServerOptions& options) {
  Json prompts = Json::array();
  if (!ListsGuides(options)) return prompts;
  for (const Guide& guide : Guides(options))
    prompts.push_back(
        {{"name", guide.prompt_name}, {"title", guide.title}, {"description", guide.description}});
  return prompts;
}

absl::StatusOr<Json> GetPrompt(const Json& name, const ServerOptions& options) {
  for (const Guide& guide : Guides(options)) {
    if (name != guide.prompt_name) continue;
    const Json message = {{"role", "user"}, {"content", {{"type", "text"}, {"text", guide.text}}}};
    return Json{{"description", guide.description}, {"messages", Json::array({message})}};
  }
  return absl::NotFoundError("there is no prompt " + OneLine(Dump(name), 60));
}

}  // namespace platy::mcp
