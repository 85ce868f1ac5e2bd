#include "coordinator/backlog/new_item.h"

#include "absl/strings/ascii.h"
#include "absl/strings/numbers.h"
#include "absl/strings/str_format.h"
#include "absl/strings/str_join.h"
#include "absl/strings/strip.h"
#include "common/base/enums.h"
#include "common/base/status.h"
#include "common/base/text.h"
#include "coordinator/backlog/item_file.h"
#include "coordinator/backlog/sections.h"

namespace platy {
namespace {

constexpr size_t kTitleFromGoalLength = 80;

std::string BodyOf(const v1::NewItem& source, const ItemPreview& preview, const std::string& id) {
  const bool is_given = !source.body().empty();
  std::string body =
      is_given ? Or(source.body(), "") : absl::StrCat("# ", id, " ", preview.title());
  // A given text gets only the sections that are given with it.
  const auto add = [&](const char* heading, bool has_own, const std::string& text) {
    if (is_given && !has_own) return;
    const std::vector<Section> sections = is_given ? FindSections(body) : std::vector<Section>();
    if (const Section* section = SectionNamed(sections, heading)) {
      const absl::string_view whole = absl::StripTrailingAsciiWhitespace(section->whole);
      body.insert(whole.data() + whole.size() - body.data(),
                  (text[0] == '-' ? "\n" : "\n\n") + text);
    } else {
      absl::StrAppend(&body, "\n\n## ", heading, "\n\n", text);
    }
  };
  add(kGoalHeading, !source.goal().empty(), AsSectionBody(preview.goal()));
  add(kContractHeading, !(source.contract() + source.implementation_contract()).empty(),
      AsSectionBody(preview.implementation_contract()));
  add(kAcceptanceHeading, !source.acceptance().empty(),
      "- " + absl::StrJoin(preview.acceptance(), "\n- "));
  if (const std::string notes = AsSectionBody(source.notes()); !notes.empty())
    add(kNotesHeading, true, notes);
  return body;
}

}  // namespace

FreeIds::FreeIds(const ProjectView& view) : view_(view) {
  for (const BacklogItem& item : view.backlog->items()) Note(item.id());
}

std::string FreeIds::Next(const std::string& prefix) {
  const std::string letters = CleanIdPrefix(Or(prefix, view_.config.id_prefix));
  std::string id;
  do {
    id = absl::StrFormat("%s-%03d", letters, ++highest_[letters]);
  } while (view_.backlog->WasUsed(id));
  return id;
}

void FreeIds::Note(const std::string& id) {
  const size_t hyphen = id.find('-');
  if (uint32_t number = 0; IsNumberedId(id) && absl::SimpleAtoi(id.substr(hyphen + 1), &number)) {
    int64_t& highest = highest_[id.substr(0, hyphen)];
    highest = std::max<int64_t>(highest, number);
  }
}

absl::StatusOr<ItemPreview> PreviewOf(const v1::NewItem& source, const Strings& depends_on) {
  ItemPreview preview;
  const std::string goal = Or(source.goal(), Or(source.body(), ""));
  preview.set_title(Or(Or(OneLine(source.title()), TitleIn(source.body())),
                       OneLine(goal.substr(0, goal.find('\n')), kTitleFromGoalLength)));
  if (preview.title().empty()) return absl::InvalidArgumentError("a title or a goal is needed");
  if (!source.contract().empty() && !source.implementation_contract().empty()) {
    return absl::InvalidArgumentError("give implementation_contract or contract, not both");
  }
  const std::string sentence = absl::StrCat(absl::StripSuffix(preview.title(), "."), ".");
  preview.set_goal(Or(goal, sentence));
  preview.set_priority(source.priority() != 0 ? source.priority() : v1::PRIORITY_P1);
  preview.set_type(source.type() != 0 ? source.type() : v1::ITEM_TYPE_FEATURE);
  preview.set_area(Or(OneLine(source.area()), "tooling"));
  preview.set_epic(Or(OneLine(source.epic()), kGeneral));
  *preview.mutable_depends_on() = depends_on;
  for (const std::string& surface : source.owned_surfaces()) {
    ASSIGN_OR_RETURN(*preview.add_owned_surfaces(), NormalizePath(surface));
  }
  preview.set_implementation_contract(
      Or(source.implementation_contract(),
         Or(source.contract(), "_Not specified. Follow the conventions of the code around it._")));
  *preview.mutable_acceptance() = CleanCriteria(source.acceptance());
  if (preview.acceptance().empty()) preview.add_acceptance("Done and checked: " + sentence);
  return preview;
}

v1::Item ComposeItem(const v1::NewItem& source, const ItemPreview& preview, const std::string& id) {
  v1::Item item;
  item.set_id(id);
  item.set_uid(RandomId());
  item.set_title(preview.title());
  item.set_priority(preview.priority());
  SetType(Or(source.type_word(), Spell(preview.type())), item);
  *item.mutable_verify() = source.verify();
  item.set_area(preview.area());
  item.set_epic(preview.epic());
  *item.mutable_depends_on() = preview.depends_on();
  *item.mutable_owned_surfaces() = preview.owned_surfaces();
  *item.mutable_external_refs() = source.external_refs();
  item.set_execution_path(source.execution_path());
  item.set_planning_gate(source.planning_gate());
  item.set_body(BodyOf(source, preview, id));
  return item;
}

absl::StatusOr<std::string> CheckedText(const v1::Item& item, const std::string& path) {
  std::string text = FormatItem(item);
  if (text.size() > kMaxProjectFileBytes) return absl::InvalidArgumentError("larger than 1 MB");
  const v1::Item parsed = ParseItem(path, text);
  if (!parsed.problems().empty()) return absl::InvalidArgumentError(parsed.problems(0));
  return text;
}

}  // namespace platy
