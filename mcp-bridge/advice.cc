#include "mcp-bridge/advice.h"

#include <map>
#include <string_view>

#include "absl/strings/str_cat.h"
#include "absl/strings/str_split.h"
#include "absl/strings/strip.h"

namespace platy::mcp {
namespace {

constexpr std::string_view kStart = "`platy ";

// Null if the command has no tool.
const char* ToolFor(absl::string_view command) {
  static const auto* const kTools =
      new std::map<absl::string_view, const char*>{{"add", "create_backlog_items"},
                                                   {"approve", "approve_item"},
                                                   {"cancel", "cancel_item"},
                                                   {"close", "close_item"},
                                                   {"diff", "inspect_item_diff"},
                                                   {"events", "list_events"},
                                                   {"init", "init_project"},
                                                   {"interrupt", "interrupt_item"},
                                                   {"land", "plato_land_task_graph"},
                                                   {"logs", "read_item_log"},
                                                   {"park", "park_item"},
                                                   {"reject", "reject_item"},
                                                   {"report", "report_run"},
                                                   {"resume", "resume_item"},
                                                   {"retry", "retry_item"},
                                                   {"revert", "revert_item"},
                                                   {"run", "start_run"},
                                                   {"say", "say_to_agent"},
                                                   {"status", "inspect_progress"},
                                                   {"why", "explain_item"}};
  const auto found = kTools->find(command);
  return found == kTools->end() ? nullptr : found->second;
}

void Reword(Json& value) {
  if (value.is_array()) {
    for (Json& each : value) Reword(each);
  }
  if (!value.is_string()) return;
  std::string& text = value.get_ref<std::string&>();
  for (size_t start = text.find(kStart); start != std::string::npos;
       start = text.find(kStart, start + 1)) {
    const size_t end = text.find('`', start + 1);
    if (end == std::string::npos) return;
    std::vector<std::string> words =
        absl::StrSplit(text.substr(start + kStart.size(), end - start - kStart.size()), ' ');
    words.resize(2);
    const char* tool = ToolFor(words[0]);
    const bool has_id =
        !words[1].empty() && words[1] != "ID" && words[1][0] != '"' && words[1][0] != '-';
    if (words[0] == "tool") {
      text.replace(start, end + 1 - start, words[1]);
    } else if (tool != nullptr) {
      text.replace(start, end + 1 - start, has_id ? absl::StrCat(tool, " (", words[1], ")") : tool);
    }
  }
}

// Other fields may hold what a person wrote.
void RewordReasons(Json& value) {
  if (!value.is_structured()) return;
  for (auto field = value.begin(); field != value.end(); ++field) {
    const bool is_advice =
        value.is_object() &&
        (field.key() == "warnings" || field.key() == "waiting_for" ||
         (field.key() == "reason" && (value.contains("item_id") || value.contains("task_id"))));
    is_advice ? Reword(*field) : RewordReasons(*field);
  }
}

}  // namespace

void NameTools(Json& envelope) {
  for (auto field = envelope.begin(); field != envelope.end(); ++field) {
    field.key() == "data" ? RewordReasons(*field) : Reword(*field);
  }
}

}  // namespace platy::mcp
