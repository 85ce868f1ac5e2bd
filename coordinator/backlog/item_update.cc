#include "coordinator/backlog/item_update.h"

#include <deque>

#include "absl/strings/ascii.h"
#include "absl/strings/match.h"
#include "absl/strings/str_join.h"
#include "absl/time/clock.h"
#include "common/base/enums.h"
#include "common/base/files.h"
#include "common/base/status.h"
#include "common/base/text.h"
#include "coordinator/backlog/graph.h"
#include "coordinator/backlog/item_edit.h"
#include "coordinator/backlog/item_file.h"
#include "coordinator/backlog/sections.h"

namespace platy {
namespace {

using Patch = v1::UpdateBacklogItemRequest;

constexpr int kMostTries = 8;
constexpr absl::Duration kFirstPause = absl::Milliseconds(2);

// The path from `id` back to itself if it depended on `dependencies`; empty if there is none.
std::vector<std::string> CycleThrough(const Backlog& backlog, const std::string& id,
                                      const Strings& dependencies) {
  absl::flat_hash_map<std::string, std::string> reached_from;
  for (std::deque<std::string> pending = {id}; !pending.empty() && !reached_from.contains(id);
       pending.pop_front()) {
    const std::string from = pending.front();
    const BacklogItem* item = backlog.Find(from);
    if (item == nullptr) continue;
    for (const std::string& next : from == id ? dependencies : item->file->depends_on()) {
      if (reached_from.emplace(next, from).second) pending.push_back(next);
    }
  }
  if (!reached_from.contains(id)) return {};
  std::vector<std::string> cycle = {id};
  do {
    cycle.push_back(reached_from.at(cycle.back()));
  } while (cycle.back() != id);
  std::reverse(cycle.begin(), cycle.end());
  return cycle;
}

absl::Status PatchDependencies(const Backlog& backlog, const Strings& typed, v1::Item& item) {
  const Strings before = std::exchange(*item.mutable_depends_on(), {});
  for (const std::string& text : typed) {
    const std::string id = absl::AsciiStrToUpper(OneLine(text, 100));
    if (backlog.Find(id) == nullptr && std::count(before.begin(), before.end(), id) == 0) {
      return absl::InvalidArgumentError("depends_on names " + id + ", which is no item");
    }
    if (std::count(item.depends_on().begin(), item.depends_on().end(), id) == 0)
      item.add_depends_on(id);
  }
  const std::vector<std::string> cycle = CycleThrough(backlog, item.id(), item.depends_on());
  if (cycle.empty()) return absl::OkStatus();
  return absl::InvalidArgumentError("dependency cycle: " +
                                    ShowCycle(cycle.size(), [&](size_t i) { return cycle[i]; }));
}

absl::StatusOr<v1::Item> PatchFrontMatter(const Backlog& backlog, const Patch& patch,
                                          v1::Item item) {
  if (!patch.title().empty()) item.set_title(OneLine(patch.title()));
  if (patch.priority() != 0) item.set_priority(patch.priority());
  if (patch.type() != 0) SetType(Spell(patch.type()), item);
  if (!patch.area().empty()) item.set_area(OneLine(patch.area()));
  if (!patch.epic().empty()) {
    item.set_epic(OneLine(patch.epic()));
    const std::string problem = backlog.CheckEpic(item.epic());
    if (!problem.empty()) return absl::InvalidArgumentError(problem);
  }
  if (patch.has_depends_on())
    RETURN_IF_ERROR(PatchDependencies(backlog, patch.depends_on().values(), item));
  if (patch.has_owned_surfaces()) item.clear_owned_surfaces();
  for (const std::string& surface : patch.owned_surfaces().values()) {
    ASSIGN_OR_RETURN(*item.add_owned_surfaces(), NormalizePath(surface));
  }
  if (patch.has_verify()) *item.mutable_verify() = patch.verify().values();
  if (patch.has_external_refs()) *item.mutable_external_refs() = patch.external_refs().values();
  if (patch.execution_path() != 0) item.set_execution_path(patch.execution_path());
  if (patch.planning_gate() != 0) item.set_planning_gate(patch.planning_gate());
  return item;
}

struct SectionPatch {
  const char* field;
  const char* heading;
  std::string body;
};

absl::StatusOr<std::vector<SectionPatch>> SectionsOf(const Patch& patch) {
  if (!patch.contract().empty() && !patch.implementation_contract().empty()) {
    return absl::InvalidArgumentError("give implementation_contract or contract, not both");
  }
  std::vector<SectionPatch> sections;
  const std::string contract = patch.contract() + patch.implementation_contract();
  if (!patch.goal().empty())
    sections.push_back({"goal", kGoalHeading, AsSectionBody(patch.goal())});
  if (!contract.empty())
    sections.push_back({"implementation_contract", kContractHeading, AsSectionBody(contract)});
  if (patch.has_acceptance()) {
    const Strings criteria = CleanCriteria(patch.acceptance().values());
    sections.push_back({"acceptance", kAcceptanceHeading,
                        criteria.empty() ? "" : "- " + absl::StrJoin(criteria, "\n- ")});
  }
  for (const SectionPatch& section : sections) {
    if (section.body.empty())
      return absl::InvalidArgumentError(absl::StrCat(section.field, " cannot be empty"));
  }
  if (patch.has_notes()) sections.push_back({"notes", kNotesHeading, AsSectionBody(patch.notes())});
  return sections;
}

absl::StatusOr<std::string> Apply(const Backlog& backlog, const std::string& path,
                                  const std::string& bytes, const Patch& patch, Strings& changed) {
  const v1::Item before = ParseItem(path, bytes);
  ASSIGN_OR_RETURN(const v1::Item wanted, PatchFrontMatter(backlog, patch, before));
  absl::StatusOr<ItemEditor> editor = ItemEditor::Open(bytes);
  RETURN_IF_ERROR(InContext(path, editor.status()));
  const FrontMatter old_keys = FormatKeys(before);
  for (const auto& key : FormatKeys(wanted)) {
    if (std::count(old_keys.begin(), old_keys.end(), key) > 0) continue;
    editor->SetKey(key.first, key.second);
    changed.Add(std::string(key.first));
  }
  if (wanted.verify().empty() && !before.verify().empty()) {
    editor->SetKey("verify", YamlList("verify", {}));
    changed.Add("verify");
  }
  const std::string heading = absl::StrCat("# ", before.id(), " ");
  editor->ReplaceLine(heading + before.title(), heading + wanted.title());
  ASSIGN_OR_RETURN(const std::vector<SectionPatch> sections, SectionsOf(patch));
  for (const SectionPatch& section : sections) {
    if (SectionText(before.body(), section.heading) == section.body) continue;
    editor->SetSection(section.heading, section.body);
    changed.Add(section.field);
  }

  std::string edited = editor->bytes();
  if (edited.size() > kMaxProjectFileBytes)
    return absl::InvalidArgumentError(path + " would be larger than 1 MB");
  const v1::Item after = ParseItem(path, edited);
  if (!after.problems().empty())
    return absl::InvalidArgumentError(absl::StrJoin(after.problems(), "\n"));
  if (FormatKeys(after) != FormatKeys(wanted)) {
    return absl::FailedPreconditionError(
        path + ": its front matter has a form that cannot be edited in place; edit it by hand");
  }
  return edited;
}

}  // namespace

absl::StatusOr<Strings> UpdateItem(const std::string& root, const Backlog& backlog,
                                   const BacklogItem& item, const Patch& patch) {
  const std::string path = root + "/" + item.file->path();
  if (!absl::StartsWith(RealPath(path).value_or(""), root + "/")) {
    return absl::FailedPreconditionError(item.file->path() +
                                         " is gone, or leads out of the project");
  }
  absl::Status status;
  for (int tries = 0; tries < kMostTries; ++tries) {
    Strings changed;
    ASSIGN_OR_RETURN(const std::string bytes, ReadFile(path, kMaxProjectFileBytes));
    ASSIGN_OR_RETURN(const std::string edited,
                     Apply(backlog, item.file->path(), bytes, patch, changed));
    status = changed.empty() ? absl::OkStatus() : ReplaceIfUnchanged(path, bytes, edited);
    if (status.ok()) return changed;
    if (!absl::IsAborted(status)) break;
    absl::SleepFor(kFirstPause * (1 << tries));
  }
  return status;
}

}  // namespace platy
