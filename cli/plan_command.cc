#include "cli/plan_command.h"

#include <unistd.h>

#include <algorithm>
#include <numeric>
#include <string>
#include <vector>

#include "absl/strings/str_cat.h"
#include "absl/strings/str_join.h"
#include "absl/strings/strip.h"
#include "cli/connection.h"
#include "cli/output.h"
#include "common/base/agent_kinds.h"
#include "common/base/files.h"
#include "common/base/text.h"
#include "coordinator/backlog/config.h"
#include "coordinator/backlog/drafting.h"
#include "coordinator/backlog/item_file.h"
#include "mcp-bridge/codec.h"
#include "platy/v1/plato.pb.h"

namespace platy::cli {
namespace {

constexpr int kMostDrafts = 3;

struct PlanArguments : Arguments {
  std::string goal;
  std::string file;
  std::string agent;
  std::string model;
};

absl::StatusOr<std::string> ReadGoal(const PlanArguments& arguments) {
  std::string bytes;
  if (arguments.file == "-") {
    while (bytes.size() <= kLongestGoal && ReadSome(STDIN_FILENO, bytes) > 0) continue;
  } else if (!arguments.file.empty()) {
    absl::StatusOr<std::string> read = ReadFile(arguments.file, kLongestGoal);
    if (!read.ok()) return absl::InvalidArgumentError(read.status().message());
    bytes = *std::move(read);
  }
  if (arguments.goal.size() + bytes.size() > kLongestGoal) {
    return absl::InvalidArgumentError(
        "the goal is over 200 kB; commit it, and name its file in the goal");
  }
  const absl::StatusOr<std::string> text = DecodeText(bytes);
  if (!text.ok())
    return absl::InvalidArgumentError(arguments.file + ":" + MessageOf(text.status()));
  std::string goal = Or(absl::StrCat(arguments.goal, "\n\n", *text), "");
  if (!goal.empty()) return goal;
  return absl::InvalidArgumentError("say what to plan: platy plan \"GOAL\", or --file SPEC.md");
}

// The items of a draft, if `create_backlog_items` would take them. Its mistakes are
// INVALID_ARGUMENT.
absl::StatusOr<v1::CreateBacklogItemsRequest> ItemsOf(const std::string& draft,
                                                      Connection& connection) {
  // An agent that wrote no file may have put the object into its answer.
  const size_t first = draft.find('{'), last = draft.rfind('}');
  if (first == draft.npos || last == draft.npos || last < first)
    return absl::InvalidArgumentError(absl::StrCat("there is no JSON object in ", kDraftFile));
  ASSIGN_OR_RETURN(const mcp::Json drafted, mcp::ParseJson(draft.substr(first, last - first + 1)));
  v1::CreateBacklogItemsRequest items;
  mcp::Json entries = mcp::Member(drafted, "items");
  // The tool knows only Platypus's types, but an item's may be any word.
  std::vector<std::string> types;
  for (size_t i = 0; entries.is_array() && i < entries.size(); ++i) {
    const mcp::Json type = mcp::Member(entries[i], "type");
    types.push_back(type.is_string() ? type.get<std::string>() : "");
    if (type.is_string()) entries[i].erase("type");
  }
  RETURN_IF_ERROR(mcp::FromJson({{"items", entries}}, items));
  for (int i = 0; i < items.items_size() && i < std::ssize(types); ++i) {
    items.mutable_items(i)->set_type_word(types[i]);
    items.mutable_items(i)->set_area(Or(items.items(i).area(), kGeneral));
  }
  const absl::Status complete = CheckDraft(items);
  v1::CreateBacklogItemsRequest preview = items;
  preview.set_preview(true);
  v1::CreateBacklogItemsResponse previewed;
  const absl::Status valid = connection.Call(preview, previewed);
  if (complete.ok()) {
    RETURN_IF_ERROR(valid);
    return items;
  }
  return absl::InvalidArgumentError(
      absl::StrCat(complete.message(), valid.ok() ? "" : "\n", valid.message()));
}

void PrintGraph(const v1::CreateBacklogItemsResponse& created) {
  const std::vector<int> steps = StepsOf(created);
  std::vector<int> order(steps.size());
  std::iota(order.begin(), order.end(), 0);
  std::stable_sort(order.begin(), order.end(), [&](int a, int b) { return steps[a] < steps[b]; });
  std::vector<std::vector<std::string>> rows = {{"STEP", "ITEM", "TITLE", "AFTER", "CHANGES"}};
  for (const int index : order) {
    const auto& item = created.items(index);
    rows.push_back({absl::StrCat(steps[index]), item.item_id(), OneLine(item.preview().title(), 60),
                    Or(absl::StrJoin(item.depends_on(), ", "), "-"),
                    OneLine(absl::StrJoin(item.preview().owned_surfaces(), ", "), 100)});
  }
  Print(Table(rows));
}

Result Plan(const PlanArguments& arguments) {
  ASSIGN_OR_RETURN(const std::string goal, ReadGoal(arguments));
  ASSIGN_OR_RETURN(const Layout layout, FindProject(arguments.root));
  const Config config = LoadConfig(layout.root);
  Connection connection(layout);
  v1::PlatoDraftPlanRequest request;
  request.set_prompt_is_whole(true);
  request.set_agent(arguments.agent);
  v1::PlatoStart& start = *request.mutable_brief()->mutable_start();
  start.set_task_id("plan");
  start.set_workspace_path(CleanUtf8(layout.root));
  start.set_model(arguments.model);

  v1::PlatoDraft draft;
  absl::StatusOr<v1::CreateBacklogItemsRequest> items = absl::UnknownError("");
  for (int round = 1; !items.ok(); ++round) {
    const std::string mistakes = CleanUtf8(items.status().message());
    if (round > 1) Say("That draft was refused:\n" + Indented(Head(mistakes, 2000), "  "));
    if (round > kMostDrafts) {
      Say(absl::StrCat("Nothing was written, after ", Count(kMostDrafts, "draft"),
                       ". Say more in the goal, or choose another --agent or --model."));
      return kFailed;
    }
    Say("The agent is drafting the items; `platy status` shows it.");
    start.set_prompt(DraftingPrompt(config, goal, draft.text(), mistakes));
    request.clear_request_id();
    *request.mutable_spent() = draft.spent();
    const absl::Status drafted = connection.Call(request, draft);
    if (absl::string_view why = drafted.message();
        absl::ConsumePrefix(&why, "PLAN_NOT_DRAFTED: ")) {
      Say(absl::StrCat("Nothing was written: ", why));
      return kFailed;
    }
    RETURN_IF_ERROR(drafted);
    items = ItemsOf(draft.text(), connection);
    if (!absl::IsInvalidArgument(items.status())) RETURN_IF_ERROR(items.status());
  }

  v1::CreateBacklogItemsResponse created;
  RETURN_IF_ERROR(connection.Call(*items, created));
  if (TokensOf(draft.spent()) > 0) Say("Planning used " + DescribeUsage(draft.spent()) + ".");
  if (arguments.json) return PrintJson(created);
  PrintGraph(created);
  Print(absl::StrCat("\nWrote ", Count(created.items_size(), "item"), " to ", config.items_dir,
                     ", uncommitted. Read and edit them, then start `platy run`.\n"));
  return kDone;
}

}  // namespace

void AddPlanCommand(const Command& platy) {
  const Command plan = platy.Add(
      "plan", "Have an agent draft items for a goal",
      "The agent reads the branch as it is committed. The items are written uncommitted, and\n"
      "none of them is run.");
  PlanArguments& flags = plan.Runs(Plan);
  plan.Value("goal", &flags.goal, "What the items are to achieve").Named("GOAL").Text();
  plan.Value("--file", &flags.file, "A specification, or - for stdin").Named("FILE");
  plan.Value("--agent", &flags.agent, "Default: run.agent").Named("NAME").Text();
  plan.Value("--model", &flags.model, "The agent's model").Named("NAME").Text();
  plan.JsonFlag(flags);
}

}  // namespace platy::cli
