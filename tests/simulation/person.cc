#include "tests/simulation/person.h"

#include <algorithm>

#include "absl/strings/match.h"
#include "common/base/status.h"

namespace platy::simulation {

Person::Person(Stage& stage, Auditor& auditor, Cluster& cluster)
    : Process(stage.timeline), stage_(stage), auditor_(auditor), cluster_(cluster) {
  for (int count = stage.random.Between(1, 3); count > 0; --count) {
    AddWorker("", stage.random.OneIn(2));
  }
}

void Person::Meddle() {
  Random& random = stage_.random;
  const State& seen = cluster_.newest().state();
  const std::vector<const v1::Approval*> questions = Questions();
  if (!questions.empty() && random.OneIn(2)) {
    return Answer(random.Among(questions)->id(), !random.OneIn(4));
  }
  const int roll = random.Below(20);
  if (roll < 1 || (seen.runs.active().empty() && roll < 12)) return StartRun(!random.OneIn(3));
  if (roll < 2) {
    Ask("stop", [id = std::next(seen.runs.active().begin(),
                                random.Below(static_cast<int>(seen.runs.active().size())))
                          ->id()](Rules& rules, Reply&) {
      rules.runs.Stop(id, "on request");
      return absl::OkStatus();
    });
  } else if (roll < 6) {
    Replan();
  } else if (roll < 17) {
    Steer();
  } else if (roll < 18) {
    Revoke();
  } else if (const Machine* machine = AnyWorker()) {
    Drain(machine->offer().id(), !seen.pool.IsDraining(machine->offer().id()));
  }
}

void Person::Ask(const std::string& words,
                 const std::function<absl::Status(Rules&, Reply&)>& command,
                 std::function<void(const Reply&)> on_reply) {
  const std::string request_id = absl::StrCat(++requests_, ": ", words);
  const auto handle = [this, request_id, command](Rules& rules, Reply& reply) {
    v1::Run response;
    RETURN_IF_ERROR(rules.Once(request_id, response, [&] {
      const absl::Status status = command(rules, reply);
      if (stage_.faults.tracing()) stage_.faults.Trace(request_id + ": " + status.ToString());
      response.set_id(reply.id);
      // As in the product, finding nothing to do is an answer too.
      return absl::IsFailedPrecondition(status) ? absl::OkStatus() : status;
    }));
    reply.id = response.id();
    return absl::OkStatus();
  };
  const auto is_on_disk = [this, request_id] {
    return stage_.disk.Find(RowKind::kReceipt, request_id) != nullptr;
  };
  cluster_.Call(*this, {handle, is_on_disk, std::move(on_reply)});
}

std::vector<ItemWork> Person::Plan(std::vector<std::string> item_ids) {
  const Branch& branch = stage_.branch;
  std::map<std::string, ItemWork> planned;
  while (!item_ids.empty()) {
    const auto [entry, is_new] = planned.try_emplace(item_ids.back());
    item_ids.pop_back();
    if (!is_new) continue;
    ItemWork& item = entry->second = {entry->first, "", {}, branch.HasLanded(entry->first)};
    if (item.closed) continue;
    for (const std::string& task_id : stage_.scenario.items.at(item.item_id)) {
      if (branch.HasLanded(task_id)) continue;
      const v1::TaskSpec& whole = stage_.scenario.tasks.at(task_id).spec;
      v1::TaskSpec& spec = item.tasks.emplace_back(whole);
      spec.set_description(absl::StrCat("Task\nRevision ", stage_.revisions[item.item_id]));
      spec.clear_depends_on();
      for (const std::string& id : whole.depends_on()) {
        if (branch.HasLanded(id)) continue;
        spec.add_depends_on(id);
        if (stage_.scenario.items.count(id) != 0) item_ids.push_back(id);
      }
    }
    Require(!item.tasks.empty(), "every task of ", item.item_id, " landed, but none closed it");
    if (!stage_.faults.Strikes(Fault::kItemHeld)) continue;
    item.hold = "its file is broken";
    item.tasks.assign(1, v1::TaskSpec());
    item.tasks[0].set_id(item.item_id + "-T001");
    item.tasks[0].set_item_id(item.item_id);
    item.tasks[0].set_origin(v1::ORIGIN_BACKLOG);
  }
  std::vector<ItemWork> items;
  items.reserve(planned.size());
  for (auto& [id, item] : planned) items.push_back(std::move(item));
  return items;
}

v1::Run Person::NewRun() {
  Random& random = stage_.random;
  v1::Run run;
  v1::RunSettings& settings = *run.mutable_settings() = stage_.scenario.settings;
  settings.set_verifiers(random.Between(1, 4));
  settings.set_max_attempts(stage_.is_bad_night ? 3 : random.Between(1, 3));
  settings.set_workers(random.OneIn(3) ? 1 : 0);
  run.set_pull_requests(stage_.scenario.pull_requests);
  run.mutable_forge()->set_auto_merge(stage_.scenario.auto_merge);
  return run;
}

void Person::Follow(const v1::Run& run, const std::string& run_id) {
  if (run_id.empty()) return;
  if (run.attached()) Watch(run_id);
  if (run.settings().workers() > 0) AddWorker(run_id, /*has_label=*/false);
}

void Person::StartRun(bool all) {
  Random& random = stage_.random;
  std::vector<std::string> ids;
  for (const auto& [id, tasks] : stage_.scenario.items) {
    if (!stage_.branch.HasLanded(id) && (all || random.OneIn(2))) ids.push_back(id);
  }
  if (ids.empty()) return;
  v1::Run run = NewRun();
  run.set_base_commit(stage_.branch.tip());
  if (!all) run.mutable_named_items()->Assign(ids.begin(), ids.end());
  run.set_attached(random.OneIn(2));
  run.set_wait(!stage_.faults.stopped() && random.OneIn(2));
  // The plan grows stale on its way, as the branch moves.
  const auto start = [run, items = Plan(ids)](Rules& rules, Reply& reply) {
    ASSIGN_OR_RETURN(reply.id, rules.runs.Start(run, items));
    return absl::OkStatus();
  };
  Ask("run", start, [this, run](const Reply& reply) { Follow(run, reply.id); });
}

void Person::Watch(const std::string& run_id) {
  const auto open = [run_id](Rules& rules, int64_t) {
    rules.runs.WatcherCame(run_id);
    return rules.state.runs.FindActive(run_id) != nullptr ? absl::OkStatus()
                                                          : absl::NotFoundError(run_id);
  };
  const auto on_end = [this, run_id](const absl::Status& why) {
    if (!absl::IsNotFound(why) && !stage_.random.OneIn(4)) Watch(run_id);
  };
  cluster_.Route().Open(std::make_shared<Stream>(
      Stream{.client = this,
             .open = open,
             .close = [run_id](Rules& rules, int64_t) { rules.runs.WatcherLeft(run_id); },
             .on_end = on_end}));
}

void Person::Replan() {
  Node& node = cluster_.newest();
  for (const RunEntry& run : node.state().runs.active()) {
    if (run.origin != v1::ORIGIN_BACKLOG) continue;
    std::vector<std::string> ids(run.record.item_ids().begin(), run.record.item_ids().end());
    if (run.record.lands_only()) ids = {stage_.scenario.tasks.at(ids[0]).spec.item_id()};
    node.After(stage_.random.Below(50),
               [&node, id = run.id(), items = Plan(ids), tip = stage_.branch.tip(),
                as_of = node.state().ledger.last_event()] {
                 node.Post([&](Rules& rules) {
                   if (const RunEntry* entry = rules.state.runs.FindActive(id))
                     rules.runs.NoteTip(id, rules.state.queues.HealthOf(*entry).tip(), tip);
                   rules.runs.Update(id, items, {.as_of = as_of});
                   return absl::OkStatus();
                 });
               });
  }
}

std::vector<const v1::Approval*> Person::Questions() {
  std::vector<const v1::Approval*> pending;
  for (const v1::Approval& approval : cluster_.newest().state().records.approvals().all()) {
    if (approval.status() == v1::APPROVAL_STATUS_PENDING) pending.push_back(&approval);
  }
  return pending;
}

void Person::Answer(const std::string& approval_id, bool approve) {
  Ask((approve ? "approve " : "reject ") + approval_id, [=, this](Rules& rules, Reply&) {
    ASSIGN_OR_RETURN(const v1::Approval* approval,
                     rules.approvals.Respond(approval_id, approve, "", ""));
    const v1::Approval::Subject& subject = approval->subjects(0);
    if (approve) {
      auditor_.NoteApproved(approval->scope() == kTaskScope ? subject.task_id() : subject.digest());
    }
    stage_.faults.Count(approve ? "approval" : "rejection");
    return absl::OkStatus();
  });
}

void Person::ApproveAll(bool only_tools) {
  for (const v1::Approval* question : Questions()) {
    if (!only_tools || question->scope() == kToolScope) Answer(question->id(), /*approve=*/true);
  }
}

void Person::Steer() {
  Random& random = stage_.random;
  const v1::TaskSpec& spec = random.Among(stage_.scenario.tasks).second.spec;
  const std::string id = random.OneIn(2) ? spec.id() : spec.item_id();
  const int roll = random.Below(13);
  if (roll < 3) {
    Ask("cancel " + id, [this, id](Rules& rules, Reply&) {
      for (const TaskEntry* task : rules.state.tasks.TasksOf(id))
        auditor_.NoteBefell("cancel", *task);
      return rules.steering.Cancel(id);
    });
  } else if (roll < 7) {
    const bool fresh = random.OneIn(4);
    Ask((fresh ? "retry afresh " : "retry ") + id, [this, id, fresh](Rules& rules, Reply&) {
      RETURN_IF_ERROR(rules.steering.Retry(id, fresh));
      for (const TaskEntry* task : rules.state.tasks.TasksOf(id)) {
        if (fresh && !task->in_flight()) auditor_.NoteDiscarded(task->id());
      }
      return absl::OkStatus();
    });
  } else if (roll < 8) {
    Ask("interrupt " + id, [id](Rules& rules, Reply&) { return rules.steering.Interrupt(id); });
  } else if (roll < 9) {
    Ask("park " + id, [id](Rules& rules, Reply&) { return rules.steering.Park(id); });
  } else if (roll < 11) {
    Ask("say " + id,
        [id](Rules& rules, Reply&) { return rules.steering.Say(id, "Go on").status(); });
  } else {
    Ask("resume " + id, [id](Rules& rules, Reply&) { return rules.steering.Resume(id); });
  }
}

void Person::ResumeAll() {
  for (const auto& [id, planned] : stage_.scenario.tasks) {
    const TaskEntry* task = cluster_.newest().state().tasks.Find(id);
    if (task == nullptr) continue;
    if (task->record.pause() == v1::PAUSE_QUESTION || task->record.pause() == v1::PAUSE_GAVE_UP) {
      Ask("say " + id,
          [id = id](Rules& rules, Reply&) { return rules.steering.Say(id, "Go on").status(); });
    }
    if (!task->record.interrupted()) continue;
    Ask("resume " + id, [id = id](Rules& rules, Reply&) { return rules.steering.Resume(id); });
  }
}

void Person::Drain(const std::string& worker_id, bool draining) {
  Ask((draining ? "drain " : "undrain ") + worker_id, [=, this](Rules& rules, Reply&) {
    rules.jobs.Drain(worker_id, draining);
    stage_.faults.Count("worker drained or resumed");
    return absl::OkStatus();
  });
}

void Person::Revoke() {
  Machine* machine = AnyWorker();
  if (machine == nullptr || machine->offer().credential().empty()) return;
  const std::string credential = machine->offer().credential();
  const auto cut_off = [this, credential](Rules& rules, Reply&) {
    rules.jobs.CutOff(credential);
    stage_.faults.Count("worker revoked");
    for (const auto& [token, entry] : rules.state.pool.leases()) {
      Require(!absl::StartsWith(entry.lease.worker_id(), WorkerIdPrefix(credential)),
              "a revoked worker keeps the lease ", token);
    }
    return absl::OkStatus();
  };
  Ask("revoke " + credential, cut_off, [this, machine](const Reply&) {
    machine->Crash();
    AddWorker("", !machine->offer().labels().empty());
  });
}

void Person::AddWorker(const std::string& run_id, bool has_label) {
  v1::Worker offer;
  const std::string name = absl::StrCat("m", machines_.size());
  if (run_id.empty()) offer.set_credential(absl::StrCat("k", machines_.size()));
  offer.set_id(run_id.empty() ? WorkerIdPrefix(offer.credential()) + name : name);
  offer.set_name(name);
  offer.set_run_id(run_id);
  offer.set_slots(stage_.random.Between(1, 4));
  offer.set_verify_slots(stage_.random.Between(1, 3));
  if (has_label) offer.add_labels(kLabel);
  machines_.emplace_back(stage_, auditor_, cluster_, std::move(offer));
}

Machine* Person::AnyWorker() {
  std::vector<Machine*> alive;
  for (Machine& machine : machines_) {
    if (machine.alive()) alive.push_back(&machine);
  }
  return alive.empty() ? nullptr : stage_.random.Among(alive);
}

void Person::PauseWorker() {
  if (Machine* machine = AnyWorker()) machine->Pause(stage_.random.Between(kLeaseMs, 3 * kLeaseMs));
}

void Person::KillWorker() {
  Machine* machine = AnyWorker();
  if (machine == nullptr) return;
  std::vector<Journal> journals = machine->Crash();
  // Its disk may have gone with it.
  if (stage_.random.OneIn(3)) journals.clear();
  machines_.emplace_back(stage_, auditor_, cluster_, machine->offer(), journals);
}

void Person::RepairFleetAndStopWaiting() {
  const State& seen = cluster_.newest().state();
  const bool has_one_for_all =
      std::any_of(machines_.begin(), machines_.end(), [&](const Machine& machine) {
        return machine.alive() && !machine.offer().labels().empty() &&
               !seen.pool.IsDraining(machine.offer().id());
      });
  if (!has_one_for_all) AddWorker("", /*has_label=*/true);
  for (const RunEntry& run : seen.runs.active()) {
    if (!run.record.wait() || !run.running()) continue;
    Ask("stop", [id = run.id()](Rules& rules, Reply&) {
      rules.runs.Stop(id, "on request");
      return absl::OkStatus();
    });
  }
}

}  // namespace platy::simulation
