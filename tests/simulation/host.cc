#include "tests/simulation/host.h"

#include "coordinator/rules/origins/handoff_lookup.h"
#include "platy/v1/dispatch.pb.h"
#include "platy/v1/handoff.pb.h"

namespace platy::simulation {
namespace {

std::optional<ItemWork> OpenItem(Person& person, const std::string& item_id) {
  for (const ItemWork& item : person.Plan({item_id})) {
    if (item.item_id == item_id && !item.closed && item.hold.empty()) return item;
  }
  return std::nullopt;
}

}  // namespace

void Host::Meddle() {
  Random& random = stage_.random;
  const State& seen = cluster_.newest().state();
  std::vector<const v1::Handoff*> handoffs;
  for (const v1::Handoff& handoff : seen.records.handoffs().all()) {
    if (IsHandedOut(seen, handoff.id()) || random.OneIn(10)) handoffs.push_back(&handoff);
  }
  if (handoffs.empty() || random.OneIn(10)) return Queue();
  const v1::Handoff& handoff = *random.Among(handoffs);
  if (handoff.task().status() == v1::HANDOFF_STATUS_COMPLETED && !random.OneIn(5))
    return Integrate(handoff);
  if (handoff.assignments().empty() || random.OneIn(HasLiveAssignment(handoff) ? 10 : 2))
    return Assign(handoff.id());
  random.OneIn(5) ? Attach(handoff.id()) : Finish(handoff);
}

void Host::GiveAllBack() {
  const State& seen = cluster_.newest().state();
  for (const v1::Handoff& handoff : seen.records.handoffs().all()) {
    if (!IsHandedOut(seen, handoff.id())) continue;
    person_.Ask("cancel " + handoff.id(),
                [id = handoff.id()](Rules& rules, Reply&) { return rules.steering.Cancel(id); });
  }
}

void Host::Queue() {
  const std::string& item_id = stage_.random.Among(stage_.scenario.items).first;
  const std::optional<ItemWork> item = OpenItem(person_, item_id);
  if (!item) return;
  person_.Ask("hand out " + item_id, [this, item](Rules& rules, Reply&) {
    return rules.handoffs.Queue(*item, kHost, stage_.scenario.settings).status();
  });
}

void Host::Assign(const std::string& task_id) {
  person_.Ask("assign " + task_id, [task_id](Rules& rules, Reply&) {
    return rules.handoffs.Assign(task_id, {}, {}).status();
  });
}

// Its worker-agent is never heard from.
void Host::Attach(const std::string& task_id) {
  person_.Ask("attach to " + task_id, [this, task_id](Rules& rules, Reply&) {
    RETURN_IF_ERROR(rules.handoffs.Attach(task_id, stage_.scenario.settings).status());
    stage_.faults.Count("worker-agent attached to a handoff");
    return absl::OkStatus();
  });
}

void Host::Finish(const v1::Handoff& handoff) {
  Random& random = stage_.random;
  v1::Turn turn;
  turn.set_assignment_id((random.OneIn(3) ? handoff.assignments(0) : Current(handoff)).id());
  HandIn result = {.status =
                       random.OneIn(4) ? v1::HANDOFF_STATUS_FAILED : v1::HANDOFF_STATUS_COMPLETED};
  if (!random.OneIn(10)) result.changed_files = {"file"};
  person_.Ask("finish " + turn.assignment_id(),
              [this, id = handoff.id(), turn, result](Rules& rules, Reply&) {
                const v1::Handoff* now = rules.state.records.handoffs().Find(id);
                const bool is_stale = now == nullptr || now->assignments().empty() ||
                                      Current(*now).id() != turn.assignment_id();
                const absl::Status status = rules.handoffs.Finish(turn, result).status();
                Require(!is_stale || !status.ok(),
                        "an earlier assignment was accepted: ", turn.assignment_id());
                if (is_stale) stage_.faults.Count("stale assignment refused");
                return status;
              });
}

void Host::Integrate(const v1::Handoff& handoff) {
  const std::string& id = handoff.id();
  const std::optional<ItemWork> item = OpenItem(person_, handoff.task().source_item_id());
  if (!item || stage_.branch.HasLanded(id)) return;
  v1::Work work;
  work.set_base(stage_.branch.tip());
  // It has all that was saved for the task before.
  const TaskEntry* task = cluster_.newest().state().tasks.Find(id);
  const std::string earlier = task != nullptr ? task->record.work().commit() : "";
  work.set_commit(stage_.branch.AddSnapshot("", earlier, stage_.faults.Strikes(Fault::kBadWork),
                                            stage_.faults.Strikes(Fault::kTestsAltered)));
  const v1::Run run = person_.NewRun();
  const auto integrate = [=](Rules& rules, Reply& reply) {
    const TaskEntry* now = rules.state.tasks.Find(id);
    if (now == nullptr || now->record.work().commit() != earlier) return absl::OkStatus();
    ASSIGN_OR_RETURN(reply.id, rules.handoffs.Integrate(run, *item, id, work));
    return absl::OkStatus();
  };
  person_.Ask("integrate " + id, integrate,
              [this, run](const Reply& reply) { person_.Follow(run, reply.id); });
}

}  // namespace platy::simulation
