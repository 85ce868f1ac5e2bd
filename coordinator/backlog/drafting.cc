#include "coordinator/backlog/drafting.h"

#include <algorithm>
#include <map>

#include "absl/algorithm/container.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_join.h"
#include "absl/strings/substitute.h"
#include "common/base/text.h"
#include "coordinator/backlog/graph.h"

namespace platy {
namespace {

constexpr size_t kLongestMistakes = 8 << 10;

constexpr char kInstructions[] =
    R"(Plan the backlog items that reach the goal below. Do not make the change.
Read the repository, then write `$0` in this form, in at most 256 kB:

{"items": [{
  "client_key": "parser",
  "title": "Parse dates in ISO form",
  "goal": "What is to be done, and why.",
  "owned_surfaces": ["src/dates", "tests/dates_test.py"],
  "acceptance": ["Something that can be checked."],
  "depends_on_keys": [],
  "depends_on": [],
  "priority": "P1"
}]}

- Another agent works each item, and sees only that item and the repository. Put into `goal` all that it must know.
- Each item lands by itself, with its tests, and must leave the project working. Use as few items as the work needs.
- `owned_surfaces` are the only files and folders that the item may change, from the top of the repository. Items whose surfaces overlap do not run at the same time.
- `depends_on_keys` names the items of this plan that must land first, by their `client_key`. `depends_on` names existing items by id. Those are in `$1`; do not plan their work again.
)";

bool SaysNothing(const Strings& texts) {
  return absl::c_all_of(texts, [](const std::string& text) { return Or(text, "").empty(); });
}

}  // namespace

std::string DraftingPrompt(const Config& config, const std::string& goal,
                           const std::string& refused, const std::string& mistakes) {
  std::string text = absl::Substitute(kInstructions, kDraftFile, config.items_dir);
  for (const std::string& command : config.run.verify())
    absl::StrAppend(&text, "- After each item, this must pass: `", command, "`\n");
  absl::StrAppend(&text, "\n## The goal\n\n", goal, "\n");
  if (mistakes.empty()) return text;
  return absl::StrCat(text, "\n## Your last draft was refused\n\n",
                      Head(mistakes, kLongestMistakes),
                      "\n\nWrite the whole file again, corrected. It was:\n\n", refused, "\n");
}

absl::Status CheckDraft(const v1::CreateBacklogItemsRequest& draft) {
  std::vector<std::string> mistakes;
  for (int i = 0; i < draft.items_size(); ++i) {
    const v1::NewItem& item = draft.items(i);
    const auto note = [&](const char* what) {
      mistakes.push_back(absl::StrCat("items[", i, "]: ", what));
    };
    if (SaysNothing(item.owned_surfaces())) note("owned_surfaces is needed");
    if (SaysNothing(item.acceptance())) note("acceptance is needed");
    if (!item.id().empty() || !item.id_prefix().empty())
      note("Platy gives the ids; use client_key and depends_on_keys");
  }
  return mistakes.empty() ? absl::OkStatus()
                          : absl::InvalidArgumentError(absl::StrJoin(mistakes, "\n"));
}

std::vector<int> StepsOf(const v1::CreateBacklogItemsResponse& created) {
  std::map<std::string, int> positions;
  for (int i = 0; i < created.items_size(); ++i) positions[created.items(i).item_id()] = i;
  Dependencies dependencies(created.items_size());
  for (int i = 0; i < created.items_size(); ++i) {
    for (const std::string& id : created.items(i).depends_on()) {
      if (const auto found = positions.find(id); found != positions.end())
        dependencies[i].push_back(found->second);
    }
  }
  std::vector<int> steps(dependencies.size(), 1);
  for (const int item : Order(dependencies).order) {
    for (const int earlier : dependencies[item])
      steps[item] = std::max(steps[item], steps[earlier] + 1);
  }
  return steps;
}

}  // namespace platy
