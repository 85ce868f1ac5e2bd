#include "coordinator/backlog/backlog.h"

#include <algorithm>

#include "absl/strings/ascii.h"
#include "absl/strings/match.h"
#include "absl/strings/str_cat.h"
#include "common/base/text.h"
#include "coordinator/backlog/item_file.h"
#include "coordinator/backlog/plan_file.h"
#include "coordinator/backlog/trailers.h"

namespace platy {
namespace {

void Attach(const v1::Plan& plan, BacklogItem& item) {
  item.plan = &plan;
  // Each task's brief has a copy of both.
  if ((item.file->body().size() + plan.design().size()) * plan.tasks_size() > kMostPlanBytes) {
    item.problems.push_back(absl::StrCat(
        plan.path(), ":1: with the item's text and the design in each, its tasks hold more than ",
        kMostPlanBytes >> 20, " MB; shorten those, or split the item"));
  }
}

// Whether it is a text file beside a properly named one, and so not one that was misnamed.
bool AreNotesOn(const FolderIndex::Files& files, const std::string& name, const char* ending) {
  return (absl::EndsWithIgnoreCase(name, ".txt") || absl::EndsWithIgnoreCase(name, ".markdown")) &&
         !absl::StrContains(name, ending) &&
         files.count(name.substr(0, name.find('.')) + ending) != 0;
}

}  // namespace

Backlog::Backlog(const FolderIndex::Files& items, const FolderIndex::Files& epics,
                 const FolderIndex::Files& plans, const ClosureIndex& closure,
                 const Completions& completions) {
  for (const auto& [name, file] : epics) {
    files_.push_back(file);
    epics_.insert(file->epic().id());
    epic_files_.push_back(&file->epic());
    warnings_.insert(warnings_.end(), file->epic().problems().begin(),
                     file->epic().problems().end());
  }
  AddItems(items);
  AttachPlans(plans);
  Link(closure, completions);
  warnings_.insert(warnings_.end(), remarks_.begin(), remarks_.end());
  for (const BacklogItem& item : items_) {
    (item.closed()                    ? closed_
     : !item.problems.empty()         ? invalid_
     : item.open_dependencies.empty() ? runnable_
                                      : dependency_blocked_)
        .push_back(&item);
  }
  std::stable_sort(runnable_.begin(), runnable_.end(), [](const auto* a, const auto* b) {
    return a->file->priority() < b->file->priority();
  });
}

const BacklogItem* Backlog::Find(const std::string& id) const {
  const auto found = index_.find(id);
  return found == index_.end() ? nullptr : &items_[found->second];
}

absl::StatusOr<const BacklogItem*> Backlog::Resolve(const std::string& id) const {
  const std::string upper = absl::AsciiStrToUpper(id);
  if (const BacklogItem* item = Find(upper)) return item;
  if (const BacklogItem* item = IsTaskId(upper) ? Find(ItemOfTask(upper)) : nullptr) return item;
  std::vector<std::string> ids;
  for (const BacklogItem& item : items_) ids.push_back(item.id());
  const std::string suggestion = Suggestion(upper, ids);
  return absl::NotFoundError(
      absl::StrCat("there is no item \"", OneLine(id, 60), "\"",
                   suggestion.empty() ? "; `platy status` lists the open ones" : suggestion));
}

std::string Backlog::CheckEpic(const std::string& epic) const {
  if (epics_.empty() || epic.empty() || EpicId(epic) == kGeneral || epics_.count(EpicId(epic)) != 0)
    return "";
  const std::vector<std::string> names(epics_.begin(), epics_.end());
  return absl::StrCat("there is no epic \"", OneLine(epic, 60), "\" (there are: ", ListSome(names),
                      ")");
}

void Backlog::AddItems(const FolderIndex::Files& items) {
  // Files that are named for an id go first, so that a copy never takes its original's place.
  std::vector<const v1::Item*> named, others;
  for (const auto& [name, file] : items) {
    files_.push_back(file);
    const v1::Item& item = file->item();
    if (!absl::EndsWithIgnoreCase(name, ".md")) {
      if (AreNotesOn(items, name, ".md")) continue;
      // One with another name may well be notes, which make no backlog invalid.
      (IsNumberedId(absl::AsciiStrToUpper(name.substr(0, name.find('.')))) ? remarks_ : warnings_)
          .push_back(item.path() + " is ignored: an item's name must end in .md");
      continue;
    }
    (item.problems().empty() || IdFromPath(item.path()) == item.id() ? named : others)
        .push_back(&item);
  }
  named.insert(named.end(), others.begin(), others.end());
  absl::flat_hash_map<absl::string_view, const v1::Item*> by_id;
  for (const v1::Item* item : named) {
    if (item->id().empty()) {
      remarks_.push_back(item->path() + " is ignored: it is named like a template or like notes");
    } else if (const auto [first, is_new] = by_id.emplace(item->id(), item); !is_new) {
      remarks_.push_back(
          absl::StrCat(item->path(), " is ignored: ", first->second->path(), " has the same id"));
    } else {
      items_.push_back(
          {.file = item, .problems = {item->problems().begin(), item->problems().end()}});
    }
  }
  const auto by_id_order = [](const BacklogItem& a, const BacklogItem& b) {
    return ByItemId()(a.id(), b.id());
  };
  std::sort(items_.begin(), items_.end(), by_id_order);
  for (size_t i = 0; i < items_.size(); ++i) index_[items_[i].id()] = static_cast<int>(i);
}

void Backlog::AttachPlans(const FolderIndex::Files& plans) {
  for (const auto& [name, file] : plans) {
    const v1::Plan& plan = file->plan();
    files_.push_back(file);
    if (AreNotesOn(plans, name, ".yaml")) continue;
    plans_.push_back(&plan);
    const auto item = index_.find(plan.item_id());
    if (!absl::EndsWithIgnoreCase(name, ".yaml")) {
      warnings_.push_back(plan.path() + " is ignored: a plan's name must end in .yaml");
    } else if (item == index_.end()) {
      warnings_.push_back(plan.path() + " is ignored: there is no such item");
    } else if (const v1::Plan* first = items_[item->second].plan) {
      warnings_.push_back(
          absl::StrCat(plan.path(), " is ignored: ", first->path(), " has the same id"));
    } else {
      Attach(plan, items_[item->second]);
    }
  }
}

}  // namespace platy
