// The page docs/tools.md.
#include <set>

#include "absl/algorithm/container.h"
#include "absl/strings/str_join.h"
#include "absl/strings/str_replace.h"
#include "mcp-bridge/catalog.h"
#include "mcp-bridge/codec.h"
#include "mcp-bridge/toolsets.h"

namespace platy::mcp {
namespace {

constexpr char kIntroduction[] = R"(# Tools

`make docs` generates this page from `protos/platy/v1/`. [hosts.md](hosts.md) says how tools are
listed and called, and what their results look like.

An argument in **bold** is required. It is a string unless a type is given. Each tool that works on
a project also takes `root`, the project's folder.
)";

std::string Cell(const std::string& text) {
  return absl::StrReplaceAll(text, {{"|", "\\|"}, {"\n", " "}, {"<", "&lt;"}, {"*", "\\*"}});
}

// An object is shown as its keys.
std::string TypeOf(const Json& schema) {
  if (schema.contains("items")) return "[" + TypeOf(schema["items"]) + "]";
  std::vector<std::string> words;
  for (const Json& choice : Member(schema, "enum")) words.push_back(choice);
  if (!words.empty()) return absl::StrJoin(words, " / ");
  for (const auto& property : Member(schema, "properties").items()) words.push_back(property.key());
  return words.empty() ? schema.value("type", "") : "{" + absl::StrJoin(words, ", ") + "}";
}

std::string ArgumentsOf(const rpc::Method* method) {
  const Json schema = SchemaOf(method->input_type());
  std::vector<std::string> arguments;
  for (const auto& property : Member(schema, "properties").items()) {
    const char* mark =
        absl::c_linear_search(Member(schema, "required"), property.key()) ? "**" : "";
    std::string text = absl::StrCat(mark, "`", property.key(), "`", mark);
    if (const std::string type = TypeOf(property.value()); type != "string")
      absl::StrAppend(&text, " (", type, ")");
    if (property.value().contains("description"))
      text += ": " + Cell(property.value()["description"]);
    arguments.push_back(std::move(text));
  }
  return absl::StrJoin(arguments, "<br>");
}

std::string RowOf(const rpc::Method* method) {
  const v1::ToolOptions& tool = ToolOf(method);
  std::string row = "| `" + tool.name() + "`";
  for (const std::string& alias : tool.alias()) row += "<br>or `" + alias + "`";
  return absl::StrCat(row, " | ", Cell(tool.description()),
                      tool.read_only()     ? " *Read-only.*"
                      : tool.destructive() ? " *May destroy data.*"
                                           : "",
                      " | ", ArgumentsOf(method), " |\n");
}

}  // namespace

std::string DescribeToolsAsMarkdown() {
  std::string page = kIntroduction;
  std::set<const rpc::Method*> described;
  for (const Toolset& toolset : ListableToolsets()) {
    std::string rows;
    std::vector<std::string> above;
    for (const rpc::Method* method : ToolMethods()) {
      if (!IsIn(method, toolset.name)) continue;
      if (described.insert(method).second) {
        rows += RowOf(method);
      } else {
        above.push_back(ToolOf(method).name());
      }
    }
    const bool is_rest = absl::string_view(toolset.name) == "all";
    if (is_rest && rows.empty()) continue;
    absl::StrAppend(&page, "\n## `", toolset.name, "`\n\n",
                    is_rest ? "All of the above, and these." : toolset.purpose);
    if (!is_rest && !above.empty())
      absl::StrAppend(&page, " From above: `", absl::StrJoin(above, "`, `"), "`.");
    page += "\n";
    if (!rows.empty())
      absl::StrAppend(&page, "\n| Tool | Does | Arguments |\n| --- | --- | --- |\n", rows);
  }
  return page;
}

}  // namespace platy::mcp
