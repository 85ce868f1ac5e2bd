
#include <algorithm>

#include "absl/strings/str_join.h"
#include "common/base/text.h"
#include "common/git/command.h"
#include "coordinator/backlog/commit_message.h"
#include "coordinator/backlog/item_identity.h"
#include "coordinator/backlog/work_plan.h"
#include "coordinator/landing/candidate.h"
#include "coordinator/landing/work_archive.h"
#include "coordinator/readiness/preflight.h"
#include "coordinator/runs/handlers.h"
#include "platy/v1/steer.pb.h"

namespace platy {
namespace {

constexpr size_t kLongestReason = 4000;

using Items = std::vector<const BacklogItem*>;

// On one line, so that it can forge no trailer.
absl::StatusOr<std::string> ReadReason(const std::string& text) {
  if (text.size() > kLongestReason)
    return absl::InvalidArgumentError("a reason may have 4,000 bytes at most");
  std::string reason = OneLine(text, kLongestReason);
  if (reason.empty()) return absl::InvalidArgumentError("give a reason; it goes into the commit");
  return reason;
}

// `verb` is in upper case, and makes the task's id.
v1::TaskSpec TaskWithoutAgent(const BacklogItem& item, const char* verb, std::string title,
                              std::string message) {
  v1::TaskSpec spec;
  spec.set_id(absl::StrCat(item.id(), "-", verb));
  spec.set_item_id(spec.id());
  spec.set_title(std::move(title));
  spec.set_origin(v1::ORIGIN_COMMAND);
  spec.set_commit_message(std::move(message));
  return spec;
}

std::vector<std::string> IdsOf(const Items& items) {
  std::vector<std::string> ids;
  ids.reserve(items.size());
  for (const BacklogItem* item : items) ids.push_back(item->id());
  return ids;
}

std::set<std::string> CommitsOf(const BacklogItem& item) {
  std::set<std::string> commits;
  if (!item.closed_by.empty()) commits.insert(item.closed_by);
  for (const auto& [task_id, commit] : item.landed_tasks) commits.insert(commit);
  return commits;
}

// The items with landed work that depend on `item`, directly or not, or that share its commit.
Items LandedDependantsOf(const Backlog& backlog, const BacklogItem& item) {
  std::multimap<std::string, const BacklogItem*> by_need;
  for (const BacklogItem& other : backlog.items()) {
    if (CommitsOf(other).empty()) continue;
    for (const std::string& id : other.file->depends_on()) by_need.emplace(id, &other);
    if (!other.closed_by.empty()) by_need.emplace(other.closed_by, &other);
  }
  Items found = {&item};
  std::set<const BacklogItem*> seen = {&item};
  for (size_t next = 0; next < found.size(); ++next) {
    for (const std::string& need : {found[next]->id(), found[next]->closed_by}) {
      for (auto [row, end] = by_need.equal_range(need); row != end; ++row) {
        if (seen.insert(row->second).second) found.push_back(row->second);
      }
    }
  }
  found.erase(found.begin());
  return found;
}

struct Revert {
  v1::Work work;
  // Newest first.
  std::vector<std::string> commits;
  std::vector<std::string> conflicts;
};

absl::StatusOr<Revert> BuildRevert(git::Repository& repository, const v1::Run& run,
                                   const Items& items) {
  const v1::RunSettings& settings = run.settings();
  ASSIGN_OR_RETURN(const std::string tip,
                   LandingTip(repository, settings.remote(), settings.branch()));
  Revert revert;
  for (const BacklogItem* item : items) {
    for (const std::string& commit : CommitsOf(*item)) {
      if (!repository.Contains(tip, commit)) {
        return absl::FailedPreconditionError(
            absl::StrCat("the commit of ", item->id(), ", ", git::Abbreviate(commit),
                         ", is not on the branch where work lands; use `git revert` on the commit "
                         "that now holds its work"));
      }
      const auto older = std::find_if(
          revert.commits.begin(), revert.commits.end(),
          [&](const std::string& other) { return repository.Contains(commit, other); });
      if (older == revert.commits.end() || *older != commit) revert.commits.insert(older, commit);
    }
  }
  revert.work.set_base(tip);
  revert.work.set_commit(tip);
  for (const std::string& commit : revert.commits) {
    ASSIGN_OR_RETURN(const std::string parent, repository.FirstParent(commit));
    ASSIGN_OR_RETURN(git::Merged merged, repository.Merge(commit, revert.work.commit(), parent));
    revert.conflicts = std::move(merged.conflicts);
    if (!revert.conflicts.empty()) break;
    ASSIGN_OR_RETURN(
        *revert.work.mutable_commit(),
        repository.Commit({merged.tree, {tip}, "Revert\n", run.author(), run.committer()}));
  }
  return revert;
}

// What the item's next agent is told.
absl::StatusOr<v1::Evidence> NoteOnRevert(Store& store, const BacklogItem& item,
                                          const std::string& reason) {
  std::string text =
      absl::StrCat("A person had the earlier work on this item reverted: ", reason,
                   "\nWhat was tried: `git show ", absl::StrJoin(CommitsOf(item), " "), "`");
  ASSIGN_OR_RETURN(const std::vector<std::string> attempts,
                   store.History(RowKind::kAttempt, item.id(), 5));
  std::string answer;
  for (const std::string& value : attempts) {
    if (v1::Attempt attempt; attempt.ParseFromString(value) && attempt.reviewed_commit().empty())
      answer = attempt.answer();
  }
  if (!answer.empty()) absl::StrAppend(&text, "\nIts author said: ", answer);
  v1::Evidence evidence;
  evidence.set_source_item_id(item.id());
  evidence.set_kind(v1::EVIDENCE_KIND_NOTE);
  evidence.set_summary(text);
  return evidence;
}

template <typename Response>
Response NothingDone(const std::string& summary, Response response = {}) {
  SetOutcome(response.mutable_outcome(), v1::OUTCOME_STATUS_SKIPPED, summary);
  return response;
}

absl::StatusOr<v1::CloseItemResponse> CloseItem(Services& services,
                                                const v1::CloseItemRequest& request, rpc::Call&) {
  v1::CloseItemResponse earlier;
  ASSIGN_OR_RETURN(const bool answered, services.engine.Recall(request.request_id(), earlier));
  if (answered) return earlier;
  const ProjectView view = services.project.View();
  ASSIGN_OR_RETURN(const BacklogItem* item, view.backlog->Resolve(request.item_id()));
  ASSIGN_OR_RETURN(const std::string reason, ReadReason(request.reason()));
  if (item->closed()) return NothingDone<v1::CloseItemResponse>(item->id() + " is closed already.");
  v1::StartRunRequest wish;
  wish.set_workers(0);
  *wish.mutable_environment() = request.environment();
  ASSIGN_OR_RETURN(const v1::Run run, Preflight(services.project, view, wish, NeedsAgent::kNo));
  services.effects.forge().NoteCaller(EnvironmentFrom(request.environment()));
  const v1::TaskSpec spec = TaskWithoutAgent(
      *item, "CLOSE", "the closing of " + item->id(),
      absl::StrCat(IsConventional(run.commit_subject())
                       ? "chore: close " + item->id()
                       : absl::StrCat("Close ", item->id(), ": ", OneLine(item->file->title())),
                   "\n\nClosed without work: ", reason, "\n\n",
                   LandingTrailers(WholeItem(*item), /*closes_item=*/true)));
  return services.engine.ApplyOnce<v1::CloseItemResponse>(
      request.request_id(), [&](Rules& rules, v1::CloseItemResponse& response) {
        ASSIGN_OR_RETURN(*response.mutable_run_id(), rules.runs.LandCommit(run, spec, {}));
        for (const TaskEntry* task : rules.state.tasks.TasksOf(item->id())) {
          // One that is landing at this moment closes the item by itself.
          if (task->busy() || task->startable()) rules.steering.Cancel(task->id()).IgnoreError();
        }
        SetOutcome(response.mutable_outcome(), v1::OUTCOME_STATUS_COMPLETED,
                   "Closing " + item->id() + ".", "Call wait_run until it is done.");
        return absl::OkStatus();
      });
}

absl::StatusOr<v1::RevertItemResponse> StartRevert(Services& services,
                                                   const v1::RevertItemRequest& request) {
  v1::RevertItemResponse planned;
  ASSIGN_OR_RETURN(const bool answered, services.engine.Recall(request.request_id(), planned));
  if (answered) return planned;
  ASSIGN_OR_RETURN(const std::string reason, ReadReason(request.reason()));
  v1::StartRunRequest wish;
  wish.set_workers(request.no_verify() ? 0 : 1);
  *wish.mutable_environment() = request.environment();
  ASSIGN_OR_RETURN(v1::Run run,
                   Preflight(services.project, services.project.View(), wish, NeedsAgent::kNo));
  RETURN_IF_ERROR(RequireVerification(services.project.layout().root, request.no_verify(), run));
  services.effects.forge().NoteCaller(EnvironmentFrom(request.environment()));
  // Preflight has fetched from the remote.
  const ProjectView view = services.project.View();
  ASSIGN_OR_RETURN(const BacklogItem* item, view.backlog->Resolve(request.item_id()));
  if (CommitsOf(*item).empty())
    return NothingDone(item->id() + " has no commit on the branch, so there is nothing to revert.",
                       planned);

  Items items = {item};
  const Items dependants = LandedDependantsOf(*view.backlog, *item);
  if (request.with_dependants()) items.insert(items.end(), dependants.begin(), dependants.end());
  for (const BacklogItem* each : items) planned.add_reverted(each->id());
  std::string offer;
  if (!request.with_dependants() && !dependants.empty()) {
    for (const BacklogItem* each : dependants) planned.add_dependants(each->id());
    offer = absl::StrCat(
        ListSome(IdsOf(dependants), 20),
        " landed on top of it; --with-dependants (with_dependants over MCP) reverts them too.");
    if (std::any_of(dependants.begin(), dependants.end(),
                    [&](const BacklogItem* each) { return each->closed_by == item->closed_by; })) {
      return NothingDone(
          absl::StrCat("The commit of ", item->id(), " closes other items too. ", offer), planned);
    }
  }
  ASSIGN_OR_RETURN(const Revert revert,
                   services.project.WithRepository([&](git::Repository& repository) {
                     return BuildRevert(repository, run, items);
                   }));
  if (!revert.conflicts.empty()) {
    return NothingDone(absl::StrCat("The revert conflicts with later changes to ",
                                    OneLine(ListSome(revert.conflicts)), ". ",
                                    Or(offer, "Use `git revert` and resolve that by hand.")),
                       planned);
  }

  std::string message =
      absl::StrCat("Revert ", ListSome(IdsOf(items)), ": ", OneLine(item->file->title()),
                   "\n\nThe reason: ", reason, "\n\n");
  for (const std::string& commit : revert.commits)
    absl::StrAppend(&message, "This reverts commit ", commit, ".\n");
  const v1::TaskSpec spec =
      TaskWithoutAgent(*item, "REVERT", "the revert of " + item->id(), message);
  std::vector<v1::Evidence> notes;
  for (const BacklogItem* each : items) {
    ASSIGN_OR_RETURN(
        notes.emplace_back(),
        NoteOnRevert(
            services.store, *each,
            each == item ? reason : absl::StrCat("it built on ", item->id(), " (", reason, ")")));
  }
  RETURN_IF_ERROR(SetWorkRef(services.project, spec.id(), revert.work.commit()));
  RETURN_IF_ERROR(services.archive.Keep(spec.id(), revert.work.commit()));
  return services.engine.ApplyOnce<v1::RevertItemResponse>(
      request.request_id(), [&](Rules& rules, v1::RevertItemResponse& response) {
        response = planned;
        ASSIGN_OR_RETURN(*response.mutable_run_id(), rules.runs.LandCommit(run, spec, revert.work));
        for (v1::Evidence& note : notes) {
          note.set_id(rules.state.records.evidence().NextId(kRevertPrefix));
          rules.records.AddEvidence(note);
        }
        SetOutcome(response.mutable_outcome(), v1::OUTCOME_STATUS_COMPLETED,
                   absl::StrCat("Reverting ", ListSome(IdsOf(items), 20), "."),
                   absl::StrCat("Call wait_run until it is done.",
                                offer.empty() ? "" : " If it fails: ", offer));
        return absl::OkStatus();
      });
}

absl::StatusOr<v1::RevertItemResponse> RevertItem(Services& services,
                                                  const v1::RevertItemRequest& request,
                                                  rpc::Call&) {
  ASSIGN_OR_RETURN(v1::RevertItemResponse response, StartRevert(services, request));
  RETURN_IF_ERROR(
      StartLocalWorker(services, response.run_id(), EnvironmentFrom(request.environment())));
  return response;
}

}  // namespace

void AddClosingService(Services& services, rpc::Handlers& handlers) {
  Serve(services, handlers, CloseItem);
  Serve(services, handlers, RevertItem);
}

}  // namespace platy
