#include "coordinator/rules/merge_queue/pull_stack.h"

#include <algorithm>
#include <set>

#include "absl/strings/ascii.h"

namespace platy {
namespace {

constexpr size_t kUidLength = 6;

void Visit(const TaskGraph& graph, const TaskEntry& task, std::set<const TaskEntry*>& seen,
           std::vector<const TaskEntry*>& order) {
  if (!seen.insert(&task).second) return;
  for (const TaskEntry* other : StackOf(graph, task).under) Visit(graph, *other, seen, order);
  order.push_back(&task);
}

}  // namespace

std::vector<std::string> Stack::Heads() const {
  std::vector<std::string> heads;
  for (const TaskEntry* task : under) {
    if (const std::string& head = task->record.pull_request().head(); !head.empty())
      heads.push_back(head);
  }
  return heads;
}

bool Stack::IsAsIn(const v1::Proposal& proposal) const {
  const std::vector<std::string> heads = Heads();
  return is_last == proposal.is_last() &&
         std::is_permutation(heads.begin(), heads.end(), proposal.under().begin(),
                             proposal.under().end());
}

Stack StackOf(const TaskGraph& graph, const TaskEntry& task) {
  Stack stack;
  const auto has = [&](const TaskEntry* other) {
    return other->state() == v1::TASK_STATE_LANDED ||
           std::count(stack.under.begin(), stack.under.end(), other) != 0;
  };
  for (const std::string& id : task.spec().depends_on()) {
    for (const TaskEntry* other : graph.TasksOf(id)) {
      if (!has(other)) stack.under.push_back(other);
    }
  }
  const int own_place = task.record.pull_request().place();
  for (const TaskEntry* other : graph.TasksOf(task.spec().item_id())) {
    if (other == &task || has(other)) continue;
    const int place = other->record.pull_request().place();
    if (place > 0 && (own_place == 0 || place < own_place)) {
      stack.under.push_back(other);
    } else {
      stack.is_last = false;
    }
  }
  for (const TaskEntry* other : stack.under) {
    if (stack.missing == nullptr && (!other->record.proposed() || task.record.waits_for_merge()))
      stack.missing = other;
  }
  return stack;
}

std::vector<const TaskEntry*> PullsUnder(const TaskGraph& graph, const TaskEntry& task) {
  std::set<const TaskEntry*> seen;
  std::vector<const TaskEntry*> order;
  Visit(graph, task, seen, order);
  std::erase_if(order, [&](const TaskEntry* other) {
    return other->spec().item_id() == task.spec().item_id() ||
           other->record.pull_request().number() == 0;
  });
  return order;
}

std::string PullBranchOf(const v1::TaskSpec& spec) {
  // Two people may each have an item of this id.
  std::string name = spec.item_id();
  if (!spec.item_uid().empty()) name += "-" + spec.item_uid().substr(0, kUidLength);
  std::replace_if(
      name.begin(), name.end(), [](char c) { return !absl::ascii_isalnum(c); }, '-');
  return "platy/" + name;
}

v1::TaskSpec SpecWithReach(const TaskGraph& graph, const TaskEntry& task) {
  v1::TaskSpec spec = task.spec();
  if (task.record.pull_request().number() == 0 || spec.surfaces().empty()) return spec;
  for (const TaskEntry* other : graph.TasksOf(spec.item_id())) {
    for (const std::string& surface : other->spec().surfaces()) {
      if (std::count(spec.surfaces().begin(), spec.surfaces().end(), surface) == 0)
        spec.add_surfaces(surface);
    }
  }
  return spec;
}

}  // namespace platy
