#include "coordinator/backlog/work_plan.h"

#include <algorithm>
#include <set>

#include "absl/container/flat_hash_set.h"
#include "absl/strings/match.h"
#include "absl/strings/str_cat.h"
#include "common/base/enums.h"
#include "common/base/text.h"
#include "coordinator/backlog/forge_config.h"
#include "coordinator/backlog/graph.h"
#include "coordinator/backlog/item_file.h"
#include "coordinator/backlog/item_identity.h"
#include "coordinator/rules/scheduling/surfaces.h"

namespace platy {
namespace {

void AppendList(std::string& text, absl::string_view title, const Strings& entries) {
  if (entries.empty()) return;
  absl::StrAppend(&text, "\n\n", title, ":");
  for (const std::string& entry : entries) absl::StrAppend(&text, "\n- ", entry);
}

v1::TaskSpec StandIn(const std::string& item_id) {
  v1::TaskSpec spec;
  spec.set_id(item_id + "-T001");
  spec.set_item_id(item_id);
  spec.set_origin(v1::ORIGIN_BACKLOG);
  return spec;
}

// The last on which no other depends. A valid plan has one.
const v1::PlannedTask& FinalTaskOf(const v1::Plan& plan) {
  std::set<std::string> needed;
  for (const v1::PlannedTask& task : plan.tasks())
    needed.insert(task.depends_on().begin(), task.depends_on().end());
  return *std::find_if(plan.tasks().rbegin(), plan.tasks().rend(),
                       [&](const v1::PlannedTask& task) { return needed.count(task.id()) == 0; });
}

v1::TaskSpec PartOfItem(const BacklogItem& item, const v1::PlannedTask& task) {
  v1::TaskSpec spec = WholeItem(item);
  spec.set_id(task.id());
  spec.set_title(task.title());
  if (!task.agent().empty()) spec.set_agent(task.agent());
  std::set<std::string> before(task.depends_on().begin(), task.depends_on().end());
  // The item's own checks are for the whole of it, so one task runs them after all the others.
  const bool finishes = !item.file->verify().empty() && &task == &FinalTaskOf(*item.plan);
  for (const v1::PlannedTask& other : item.plan->tasks()) {
    if (finishes && &other != &task) before.insert(other.id());
  }
  for (const std::string& id : before) {
    if (item.landed_tasks.count(id) == 0) spec.add_depends_on(id);
  }
  *spec.mutable_surfaces() = task.owned_surfaces();
  *spec.mutable_checks() = task.verification();
  if (finishes) spec.mutable_checks()->MergeFrom(item.file->verify());
  std::string& text = *spec.mutable_description();
  absl::StrAppend(&text, "\n\n## Design\n\n", item.plan->design(), "\n\n## Your task: ", task.id(),
                  " ", task.title(), "\n\nThe item is split into tasks. Do this one only.\n\n",
                  task.goal());
  AppendList(text, "Requirements", task.requirements());
  AppendList(text, "Acceptance", task.acceptance());
  AppendList(text, "Notes", task.notes());
  return spec;
}

void SetCriticalPaths(std::vector<ItemWork>& items) {
  // A node for each task, and one of no length for each item, which depends on its tasks.
  absl::flat_hash_map<absl::string_view, int> index;
  std::vector<v1::TaskSpec*> specs;
  for (ItemWork& item : items) {
    index[item.item_id] = static_cast<int>(specs.size());
    specs.push_back(nullptr);
    for (v1::TaskSpec& spec : item.tasks) {
      index[spec.id()] = static_cast<int>(specs.size());
      specs.push_back(&spec);
    }
  }
  Dependencies dependencies(specs.size());
  for (size_t node = 0; node < specs.size(); ++node) {
    if (specs[node] == nullptr) continue;
    dependencies[index.at(specs[node]->item_id())].push_back(static_cast<int>(node));
    for (const std::string& id : specs[node]->depends_on())
      dependencies[node].push_back(index.at(id));
  }
  std::vector<int> length(specs.size(), 0);
  const std::vector<int> order = Order(dependencies).order;
  for (auto node = order.rbegin(); node != order.rend(); ++node) {
    if (specs[*node] != nullptr) specs[*node]->set_critical_path(++length[*node]);
    for (const int before : dependencies[*node])
      length[before] = std::max(length[before], length[*node]);
  }
}

}  // namespace

v1::TaskSpec WholeItem(const BacklogItem& item) {
  const v1::Item& file = *item.file;
  v1::TaskSpec spec = StandIn(item.id());
  spec.set_title(file.title());
  spec.set_priority(file.priority());
  spec.set_agent(file.agent());
  spec.set_item_uid(file.uid());
  spec.set_item_digest(DigestOf(file));
  spec.set_item_type(Or(file.type_word(), Spell(file.type())));
  spec.set_area(file.area());
  *spec.mutable_issues() = IssuesOf(file);
  *spec.mutable_checks() = file.verify();
  *spec.mutable_worker_labels() = file.worker_labels();
  for (const BacklogItem* dependency : item.open_dependencies)
    spec.add_depends_on(dependency->id());
  *spec.mutable_surfaces() = file.owned_surfaces();
  const std::string heading = absl::StrCat("# ", item.id(), " ", file.title(), "\n");
  spec.set_description(absl::StartsWith(file.body(), heading) ? file.body()
                                                              : heading + "\n" + file.body());
  return spec;
}

ItemWork WorkOf(const BacklogItem& item, const v1::Workflow& workflow, const Decisions& decisions) {
  ItemWork work = {.item_id = item.id(), .closed = item.closed()};
  if (work.closed) return work;
  work.hold = HoldReason(item, GateOf(item, workflow, decisions));
  if (!work.hold.empty()) {
    work.tasks.push_back(StandIn(item.id()));
  } else if (item.plan == nullptr) {
    work.tasks.push_back(WholeItem(item));
  } else {
    for (const v1::PlannedTask& task : item.plan->tasks()) {
      if (item.landed_tasks.count(task.id()) == 0) work.tasks.push_back(PartOfItem(item, task));
    }
  }
  return work;
}

std::vector<ItemWork> PlanWork(const Backlog& backlog, const std::vector<std::string>& item_ids,
                               const v1::Workflow& workflow, const Decisions& decisions) {
  std::vector<ItemWork> items;
  absl::flat_hash_set<std::string> seen;
  for (std::vector<std::string> pending = item_ids; !pending.empty();) {
    const std::string id = std::move(pending.back());
    pending.pop_back();
    if (!seen.insert(id).second) continue;
    const BacklogItem* item = backlog.Find(id);
    if (item == nullptr) {
      items.push_back({id,
                       "its file was removed from the backlog",
                       {StandIn(id)},
                       /*closed=*/false,
                       /*removed=*/true});
      continue;
    }
    items.push_back(WorkOf(*item, workflow, decisions));
    for (const BacklogItem* dependency : item->open_dependencies)
      pending.push_back(dependency->id());
  }
  std::sort(items.begin(), items.end(),
            [](const ItemWork& a, const ItemWork& b) { return ByItemId()(a.item_id, b.item_id); });
  SetCriticalPaths(items);
  return items;
}

}  // namespace platy
