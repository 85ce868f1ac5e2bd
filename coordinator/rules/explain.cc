#include "coordinator/rules/explain.h"

#include <algorithm>

#include "absl/strings/str_cat.h"
#include "absl/strings/str_join.h"
#include "common/base/agent_kinds.h"
#include "common/base/enums.h"
#include "common/base/text.h"
#include "coordinator/rules/budgets/budgets.h"
#include "coordinator/rules/jobs/reviews.h"
#include "coordinator/rules/origins/origin.h"
#include "coordinator/rules/records/approvals.h"
#include "coordinator/rules/scheduling/scheduler.h"
#include "coordinator/rules/scheduling/under_way.h"

namespace platy {
namespace {

constexpr char kNoWorker[] = "a worker to join; start one with `platy worker`";

// The rate limit that the run's agent of this name waits for, or "".
std::string RateLimitOf(const State& state, const RunEntry& run, const std::string& agent_name) {
  const v1::Agent* agent = FindAgent(run.settings(), agent_name);
  const bool paused = agent != nullptr && state.rate_limits.IsPaused(agent->kind());
  return paused ? state.rate_limits.Describe(agent->kind()) : "";
}

// The kind of worker that is missing for such a task, or "".
std::string MissingWorker(const State& state, const RunEntry& run, const Needs& needs) {
  if (needs.labels.empty() || state.pool.HasWorkerFor(run.id(), v1::JOB_KIND_ATTEMPT, needs))
    return "";
  return absl::StrCat("a worker to join with `platy worker --label ",
                      absl::StrJoin(needs.labels, " --label "), "`");
}

// Why a task that could start will not until a person acts, or "".
std::string WhyItCannotStart(const State& state, const TaskEntry& task) {
  if (!task.startable() || task.owner() == nullptr) return "";
  if (task.parked_behind != nullptr && !IsUnderWay(*task.parked_behind)) {
    return absl::StrCat("waits for ", task.parked_behind->id(), ", which is handed out to ",
                        task.parked_behind->record.holder(), " and whose surfaces overlap its own");
  }
  const std::string reason = WhyNoneCanStart(state, *task.owner(), task.needs());
  return reason.empty() || !task.record.has_work() ? reason : reason + "; its work is saved";
}

std::string QueuedReason(const State& state, const TaskEntry& task) {
  if (!task.unmet.empty()) {
    std::vector<std::string> names;
    for (const std::string& id : task.unmet) {
      const std::vector<const TaskEntry*> tasks = state.tasks.TasksOf(id);
      names.push_back(tasks.empty() ? id
                                    : absl::StrCat(id, " (", Spell(Foremost(tasks).state()), ")"));
    }
    return absl::StrCat("depends on ", ListSome(names),
                        task.record.waits_for_merge()
                            ? ", whose pull requests conflict; it starts when one is merged"
                            : "");
  }
  if (task.owner() == nullptr) {
    return absl::StrCat(task.record.has_work() ? "has saved work; " : "is in no run; ",
                        CommandThatRuns(task.spec()),
                        task.record.has_work() ? " goes on from there" : " starts it");
  }
  if (std::string reason = WhyItCannotStart(state, task); !reason.empty()) return reason;
  if (const std::string limit = RateLimitOf(state, *task.owner(), task.agent()); !limit.empty()) {
    return "waits for " + limit;
  }
  if (const std::string wait = state.queues.HealthOf(*task.owner()).Wait(); !wait.empty())
    return "waits for " + wait;
  if (task.parked_behind != nullptr) {
    return absl::StrCat("waits for ", task.parked_behind->id(),
                        task.record.contested_paths().empty()
                            ? ", whose surfaces overlap its own"
                            : ", and then has its turn to change the same files");
  }
  if (const std::string missing = MissingWorker(state, *task.owner(), task.needs());
      !missing.empty()) {
    return "waits for " + missing;
  }
  if (state.pool.Capacity(task.owner()->id(), v1::JOB_KIND_ATTEMPT) == 0) {
    return absl::StrCat("waits for ", kNoWorker);
  }
  return NextShare(state, *task.owner())
             ? "waits for a free worker"
             : "waits for the part of the run's budget that others have reserved";
}

std::string ActivityOf(const State& state, const TaskEntry& task, const LeaseEntry& entry) {
  if (entry.stop_requested) return "saving its work";
  const std::vector<const v1::Approval*> questions = QuestionsOf(state, task);
  if (questions.empty()) return entry.activity;
  const v1::Approval& first = *questions.front();
  return absl::StrCat("waits for `platy approve ", first.id(), "` or `platy reject ", first.id(),
                      "`: ", first.title());
}

std::string RunningReason(const State& state, const TaskEntry& task) {
  const LeaseEntry& entry = state.pool.leases().at(task.record.lease());
  const std::string& worker_id = entry.lease.worker_id();
  const std::string where =
      absl::StrCat("attempt ", task.record.attempts(), " on ", state.pool.NameOf(worker_id));
  if (!task.handed_out() && !state.pool.SessionOf(worker_id)) {
    return absl::StrCat(where, ", which is not connected; the lease expires in ",
                        FormatMillis(entry.deadline_ms - state.ledger.now().steady_ms));
  }
  return absl::StrCat(where, ": ", ActivityOf(state, task, entry));
}

int Rank(const TaskEntry& task) {
  static constexpr v1::TaskState kOrder[] = {v1::TASK_STATE_RUNNING, v1::TASK_STATE_MERGING,
                                             v1::TASK_STATE_FAILED,  v1::TASK_STATE_CANCELLED,
                                             v1::TASK_STATE_BLOCKED, v1::TASK_STATE_HELD,
                                             v1::TASK_STATE_QUEUED};
  const auto position = std::find(std::begin(kOrder), std::end(kOrder), task.state()) - kOrder;
  // The task that has its item's pull request speaks for the others.
  const bool goes_first = task.startable() || task.record.pull_request().number() != 0;
  return static_cast<int>(position) * 2 + (goes_first ? 0 : 1);
}

}  // namespace

std::string ReasonFor(const State& state, const TaskEntry& task) {
  switch (task.state()) {
    case v1::TASK_STATE_QUEUED:
      return QueuedReason(state, task);
    case v1::TASK_STATE_RUNNING:
      return RunningReason(state, task);
    case v1::TASK_STATE_MERGING:
      if (const LeaseEntry* review = FindReview(state, task.id())) {
        return absl::StrCat("verified; is being reviewed on ",
                            state.pool.NameOf(review->lease.worker_id()), ": ", review->activity);
      }
      return task.owner() == nullptr ? absl::StrCat("is done but has not landed; ",
                                                    CommandThatRuns(task.spec()), " lands it")
                                     : state.queues.Holding(task.id())->Describe(task.id());
    case v1::TASK_STATE_LANDED:
      return "has landed";
    case v1::TASK_STATE_FAILED:
      if (task.record.failure().kind() == v1::FAILURE_KIND_REJECTED || !task.has_agent())
        return task.record.failure().summary();
      return absl::StrCat(task.record.failure().summary(), " (after ",
                          Count(task.record.failures(), "attempt"), ")");
    case v1::TASK_STATE_CANCELLED:
      return absl::StrCat("was cancelled", task.record.has_work() ? "; its work is saved" : "");
    default:
      return Or(task.record.reason(),
                "is being taken out of the merge queue, because its item changed");
  }
}

const TaskEntry& Foremost(const std::vector<const TaskEntry*>& tasks) {
  return **std::min_element(tasks.begin(), tasks.end(), [](const TaskEntry* a, const TaskEntry* b) {
    return Rank(*a) < Rank(*b);
  });
}

v1::RunProgress ProgressOf(const State& state, const RunEntry& run) {
  v1::RunProgress progress;
  progress.set_run_id(run.id());
  progress.set_state(run.record.state());
  for (const int count : run.count) progress.set_total(progress.total() + count);
  progress.set_landed(run.count[v1::TASK_STATE_LANDED]);
  progress.set_running(run.count[v1::TASK_STATE_RUNNING]);
  progress.set_merging(run.count[v1::TASK_STATE_MERGING]);
  progress.set_failed(run.count[v1::TASK_STATE_FAILED] + run.count[v1::TASK_STATE_CANCELLED]);
  progress.set_blocked(run.count[v1::TASK_STATE_HELD] + run.count[v1::TASK_STATE_BLOCKED]);
  if (run.record.has_usage()) *progress.mutable_usage() = run.record.usage();
  for (const auto& [needs, ready] : run.ready) {
    if (ready.empty()) continue;
    const std::string cause =
        Or(RateLimitOf(state, run, needs.agent), MissingWorker(state, run, needs));
    if (!cause.empty()) progress.set_waiting_for(cause);
  }
  if (state.queues.Of(run.settings().branch()).WaitsForRemote(run)) {
    progress.set_waiting_for(absl::StrCat("the remote ", run.settings().remote(), " to answer"));
  } else if (const std::string wait = state.queues.HealthOf(run).Wait(); !wait.empty()) {
    progress.set_waiting_for(wait);
  } else if (run.startable - CountUnstartable(state, run) + progress.running() +
                 progress.merging() ==
             0) {
    progress.set_waiting_for("a person; `platy status` says for what");
  } else if (run.settings().workers() == 0 &&
             state.pool.Capacity(run.id(), v1::JOB_KIND_ATTEMPT) == 0) {
    progress.set_waiting_for(kNoWorker);
  }

  for (const auto& [token, entry] : state.pool.leases()) {
    const TaskEntry* task = state.tasks.Find(entry.lease.task_id());
    if (task != nullptr ? std::count(task->runs.begin(), task->runs.end(), &run) == 0
                        : state.queues.HealthOf(run).check().lease != token)
      continue;
    v1::Activity& job = *progress.add_jobs();
    if (task != nullptr) {
      job.set_item_id(task->spec().item_id());
      job.set_task_id(task->id());
      job.set_attempt(task->record.attempts());
    }
    job.set_kind(entry.lease.kind());
    job.set_worker(state.pool.NameOf(entry.lease.worker_id()));
    job.set_elapsed_ms(state.ledger.now().steady_ms - entry.granted_at_ms);
    job.set_activity(task != nullptr ? ActivityOf(state, *task, entry) : entry.activity);
    if (const v1::Attempt* attempt = state.attempts.Find(token)) job.set_agent(attempt->agent());
    if (entry.usage.ByteSizeLong() == 0) continue;
    *job.mutable_usage() = entry.usage;
    AddUsage(entry.usage, *progress.mutable_usage());
  }
  std::sort(progress.mutable_jobs()->begin(), progress.mutable_jobs()->end(),
            [](const v1::Activity& a, const v1::Activity& b) { return a.task_id() < b.task_id(); });
  return progress;
}

v1::RunReport ReportOn(const State& state, const RunEntry& run) {
  const bool ended = HasEnded(run.record.state());
  v1::RunReport report;
  report.set_run_id(run.id());
  report.set_state(run.record.state());
  report.set_branch(run.settings().branch());
  report.mutable_landed()->Add(run.landed_items.begin(), run.landed_items.end());
  *report.mutable_warnings() = run.record.warnings();
  if (run.record.has_usage()) *report.mutable_usage() = run.record.usage();
  *report.mutable_flaky() = run.record.flaky();
  for (v1::FlakyCheck& flaky : *report.mutable_flaky())
    flaky.set_verifications(std::max(flaky.verifications(), run.verifications));
  report.set_elapsed_ms(state.ledger.now().wall_ms - run.record.started_at());

  for (const std::string& item_id : run.record.item_ids()) {
    if (state.tasks.IsClosed(item_id)) continue;
    const std::vector<const TaskEntry*> tasks = state.tasks.TasksOf(item_id);
    const TaskEntry& task = Foremost(tasks);
    const bool failed = task.has_ended();
    const bool stuck = !WhyItCannotStart(state, task).empty();
    const bool needs_person =
        stuck || task.state() == v1::TASK_STATE_HELD || task.state() == v1::TASK_STATE_BLOCKED;
    v1::ItemReason& entry = *(failed                  ? report.add_failed()
                              : ended || needs_person ? report.add_blocked()
                                                      : report.add_pending());
    entry.set_item_id(item_id);
    if (task.state() == v1::TASK_STATE_CANCELLED) entry.set_cancelled(true);
    if (ended && !stuck && (task.in_flight() || task.startable())) {
      entry.set_reason(absl::StrCat("the run stopped (", run.record.stop_reason(), ")",
                                    task.record.has_work() ? "; its work is saved" : "", "; ",
                                    CommandThatRuns(task.spec()), " goes on from there"));
    } else {
      const bool name_task = tasks.size() > 1 && task.state() != v1::TASK_STATE_HELD;
      entry.set_reason(absl::StrCat(name_task ? task.id() + ": " : "", ReasonFor(state, task)));
    }
  }
  return report;
}

int CountCancelled(const v1::RunReport& report) {
  return static_cast<int>(
      std::count_if(report.failed().begin(), report.failed().end(),
                    [](const v1::ItemReason& entry) { return entry.cancelled(); }));
}

std::string Summarize(const v1::RunReport& report) {
  const int cancelled = CountCancelled(report);
  std::string summary =
      absl::StrCat(report.landed_size(), " landed, ", report.failed_size() - cancelled, " failed, ",
                   report.blocked_size(), " blocked");
  if (cancelled > 0) absl::StrAppend(&summary, ", ", cancelled, " cancelled");
  if (!report.pending().empty()) absl::StrAppend(&summary, ", ", report.pending_size(), " pending");
  return summary;
}

}  // namespace platy
