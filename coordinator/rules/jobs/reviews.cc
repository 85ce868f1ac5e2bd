#include "coordinator/rules/jobs/reviews.h"

#include <map>

#include "absl/strings/str_cat.h"
#include "common/base/agent_kinds.h"
#include "common/base/text.h"
#include "coordinator/rules/budgets/budgets.h"
#include "coordinator/rules/jobs/endings.h"
#include "coordinator/rules/merge_queue/clearance.h"
#include "coordinator/rules/scheduling/scheduler.h"

namespace platy {
namespace {

Needs NeedsOfReview(const RunEntry& run, const TaskEntry& task) {
  return {run.settings().reviewer(), task.needs().labels, /*despite_branch=*/true};
}

// Whether the review is of the work that is in the queue, and was shown all that is known of it.
bool IsCurrent(const v1::Attempt& review, const MergeQueue* queue) {
  if (queue == nullptr || queue->AwaitsPerson(review.task_id()) ||
      queue->IsMoving(review.task_id()))
    return false;
  const v1::Landing& landing = queue->LandingOf(review.task_id());
  return SubjectOf(landing) == review.reviewed_commit() &&
         (review.shows_altered() || landing.altered().empty());
}

void StartReview(State& state, RunEntry& run, TaskEntry& task, const v1::Budget& share) {
  const v1::RunSettings& settings = run.settings();
  v1::Attempt review;
  *review.mutable_lease() = state.pool.Grant(run.id(), v1::JOB_KIND_REVIEW, task.id(),
                                             settings.lease_ms(), NeedsOfReview(run, task));
  review.set_task_id(task.id());
  review.set_number(task.record.attempts());
  review.set_run_id(run.id());
  review.set_agent(settings.reviewer());
  review.set_started_at(state.ledger.now().wall_ms);
  const v1::Landing& landing = state.queues.Holding(task.id())->LandingOf(task.id());
  review.set_reviewed_commit(SubjectOf(landing));
  review.set_shows_altered(!landing.altered().empty());
  const v1::Budget allowance = AllowanceOf(share, settings.task_budget(), task.record.usage());
  if (HasLimit(allowance)) *review.mutable_allowance() = allowance;
  state.ledger.Put(review, task.spec().item_id());
  state.tasks.Log("review_started", task, "the reviewer " + settings.reviewer() + " started");
  state.attempts.Add(std::move(review));
}

// `summary` says why if there is no verdict.
void NoteReview(State& state, TaskEntry& task, const std::string& reviewer, v1::Ending verdict,
                const std::string& summary, int misses) {
  const v1::Landing& landing = state.queues.Holding(task.id())->LandingOf(task.id());
  state.tasks.Edit(task, [&](v1::Task& record) {
    v1::Review& review = *record.mutable_review();
    review.set_work_commit(SubjectOf(landing));
    review.set_reviewer(reviewer);
    review.set_verdict(verdict);
    review.set_summary(summary);
    review.set_misses(misses);
    review.set_saw_altered(!landing.altered().empty());
  });
  state.tasks.Log("review_ended", task,
                  absl::StrCat(verdict == v1::ENDING_APPROVE  ? "the reviewer approves"
                               : verdict == v1::ENDING_REVISE ? "the reviewer asks for changes"
                                                              : "the reviewer gave no verdict",
                               summary.empty() ? "" : ": ", OneLine(summary, 200)));
}

}  // namespace

const LeaseEntry* FindReview(const State& state, const std::string& task_id) {
  const auto found = state.attempts.reviews().find(task_id);
  return found == state.attempts.reviews().end() ? nullptr : &state.pool.leases().at(found->second);
}

void StartReviews(State& state, RunEntry& run) {
  const v1::RunSettings& settings = run.settings();
  if (!run.running() || settings.reviewer().empty()) return;
  MergeQueue& own_queue = state.queues.Of(settings.branch());
  bool any_refused = false;
  for (TaskEntry* task : own_queue.DueForReview()) {
    if (task->owner() != &run || state.attempts.reviews().count(task->id()) != 0) continue;
    const Needs needs = NeedsOfReview(run, *task);
    std::string refusal =
        Or(ObjectionTo(settings, needs.agent), WhyNoneCanStart(state, run, needs));
    if (refusal.empty() && IsSpent(settings.task_budget(), task->record.usage())) {
      refusal = absl::StrCat(
          "the task has spent its budget (",
          DescribeSpent("run.task_", settings.task_budget(), task->record.usage()), ")");
    }
    if (!refusal.empty()) {
      NoteReview(state, *task, needs.agent, v1::ENDING_UNSPECIFIED, refusal, kMostMissedReviews);
      any_refused = true;
    } else if (const auto share = CanStart(state, run, v1::JOB_KIND_REVIEW, needs)
                                      ? NextShare(state, run)
                                      : std::nullopt) {
      StartReview(state, run, *task, *share);
    }
  }
  if (any_refused) own_queue.Advance();
}

void DropReviews(State& state, const RunEntry* run) {
  for (const auto& [task_id, token] : std::map(state.attempts.reviews())) {
    const v1::Attempt& review = *state.attempts.Find(token);
    if (IsCurrent(review, state.queues.Holding(task_id)) &&
        (run == nullptr || review.run_id() != run->id()))
      continue;
    v1::FinishJobRequest result;
    result.set_lease(token);
    result.mutable_failure()->set_kind(v1::FAILURE_KIND_INTERRUPTED);
    result.mutable_failure()->set_summary("its verdict is no longer needed");
    *result.mutable_usage() = state.pool.Find(token)->usage;
    state.pool.RequestStop(token);
    EndJob(state, result);
  }
}

void EndReview(State& state, const v1::FinishJobRequest& result) {
  v1::Attempt review = state.attempts.Take(result.lease());

  review.set_ended_at(state.ledger.now().wall_ms);
  review.set_answer(result.answer());
  review.set_ending(result.ending());
  if (result.usage().ByteSizeLong() > 0) *review.mutable_usage() = result.usage();
  if (result.has_failure()) *review.mutable_failure() = result.failure();
  TaskEntry* task = state.tasks.Find(review.task_id());
  RunEntry* run = state.runs.FindActive(review.run_id());
  if (task != nullptr && run != nullptr) {
    BlameMachine(state, review.lease(), run->id(), NeedsOfReview(*run, *task),
                 review.has_failure() ? review.mutable_failure() : nullptr);
  }
  Account(state, review);
  state.ledger.Put(review, task != nullptr ? task->spec().item_id() : "");
  if (task == nullptr) return;
  if (review.has_usage())
    state.tasks.Edit(*task,
                     [&](v1::Task& record) { AddUsage(review.usage(), *record.mutable_usage()); });

  MergeQueue* queue = state.queues.Holding(task->id());
  const v1::FailureKind kind = review.failure().kind();
  const bool was_cut_short =
      kind == v1::FAILURE_KIND_INTERRUPTED || kind == v1::FAILURE_KIND_RATE_LIMIT;
  if (was_cut_short || !IsCurrent(review, queue)) {
    return state.tasks.Log("review_ended", *task, "the review was cut short");
  }
  const bool has_verdict = !review.has_failure() && (review.ending() == v1::ENDING_APPROVE ||
                                                     review.ending() == v1::ENDING_REVISE);
  if (!has_verdict) {
    BlameAgent(state, *task, review);
    const v1::Review& earlier = task->record.review();
    return NoteReview(
        state, *task, review.agent(), v1::ENDING_UNSPECIFIED,
        Or(review.failure().summary(), "it ended without reporting one"),
        1 + (earlier.work_commit() == review.reviewed_commit() ? earlier.misses() : 0));
  }
  NoteReview(state, *task, review.agent(), review.ending(), review.answer(), 0);
  if (review.ending() != v1::ENDING_REVISE) return;
  v1::Failure failure;
  failure.set_kind(v1::FAILURE_KIND_REVISE);
  failure.set_summary("the reviewer asks for changes: " + OneLine(review.answer()));
  if (OneLine(review.answer()) != review.answer()) failure.set_detail(review.answer());
  queue->SendBack(task->id(), failure);
}

}  // namespace platy
