#include "worker-agent/slot.h"

#include <unistd.h>

#include <utility>

#include "absl/strings/str_cat.h"
#include "absl/time/clock.h"
#include "common/base/status.h"
#include "common/base/text.h"
#include "common/base/worker_home.h"
#include "common/git/repository.h"
#include "common/process/linux.h"
#include "worker-agent/folder_walk.h"
#include "worker-agent/job_environment.h"
#include "worker-agent/job_repository.h"
#include "worker-agent/secret_search.h"
#include "worker-agent/secrets.h"
#include "worker-agent/snapshotter.h"

namespace platy {
namespace {

constexpr int kMostTries = 3;
constexpr absl::Duration kRetryPause = absl::Milliseconds(300);
// An agent may well write a shorter one, such as "{}", by chance.
constexpr size_t kShortestSecretFile = 8;

std::string JournalPath(const std::string& slot_dir) { return slot_dir + "/journal"; }

// For a worker on the coordinator's machine, the project's worker home. Otherwise "".
std::string HomeOf(const v1::Handover& handover) {
  return handover.socket().empty() ? "" : FindWorkerHome({DirName(DirName(handover.socket()))});
}

std::vector<std::string> HiddenFromJobs(const v1::Handover& handover) {
  std::vector<std::string> paths(handover.secret_files().begin(), handover.secret_files().end());
  if (!handover.socket().empty()) paths.push_back(DirName(handover.socket()));
  // Other workers' folders hold their jobs' secrets, also those of other projects.
  for (const std::string& folder : {handover.worker_dir(), HomeOf(handover), UserStateDir()}) {
    if (!folder.empty()) paths.push_back(folder);
  }
  return paths;
}

}  // namespace

std::string FinishingMark(const std::string& slot_dir) { return slot_dir + "/finishing"; }

bool HasUnfinishedJob(const std::string& worker_dir, const std::string& slot) {
  return Exists(JournalPath(worker_dir + "/" + slot));
}

std::string UnfinishedLease(const std::string& worker_dir, const std::string& slot) {
  v1::SlotJournal journal;
  const std::string bytes = ReadFile(JournalPath(worker_dir + "/" + slot)).value_or("");
  return journal.ParseFromString(bytes) ? journal.result().lease() : "";
}

v1::Failure NewFailure(v1::FailureKind kind, absl::string_view summary) {
  v1::Failure failure;
  failure.set_kind(kind);
  failure.set_summary(OneLine(summary, 1000));
  return failure;
}

Slot::Slot(const v1::Handover& handover, std::string dir, Link& link)
    : handover_(handover),
      home_(HomeOf(handover)),
      hidden_(HiddenFromJobs(handover)),
      dir_(std::move(dir)),
      link_(link),
      mirror_(handover.worker_dir()),
      worktree_(mirror_, dir_) {}

absl::Status Slot::WriteJournal(Sync sync) {
  return ReplaceFile(JournalPath(dir_), journal_.SerializeAsString(), sync);
}

absl::Status Slot::Recover() {
  const absl::StatusOr<std::string> bytes = ReadFile(JournalPath(dir_));
  if (absl::IsNotFound(bytes.status())) return absl::OkStatus();
  if (!journal_.ParseFromString(bytes.value_or("")) || result().lease().empty()) {
    // Whose work this is cannot be told any more.
    RETURN_IF_ERROR(worktree_.SetAside("unknown").status());
    return RemoveTree(JournalPath(dir_));
  }
  KillMarked(JobMark(result().lease()));
  if (journal_.sandboxed()) worktree_.Confine(NewSandbox(), {});
  worktree_.LoadRules(journal_);
  if (SaveWork() && refusal_) *result().mutable_failure() = WithRefusal(result().failure());
  WriteJournal(Sync::kNo).IgnoreError();
  return Deliver(/*is_own_job=*/false);
}

void Slot::Begin(const v1::Lease& lease) {
  journal_.Clear();
  refusal_.reset();
  result().set_request_id(RandomId());
  result().set_lease(lease.token());
  result().set_task_id(lease.task_id());
  // This is the result for as long as there is no other.
  *result().mutable_failure() = NewFailure(v1::FAILURE_KIND_LOST, "its worker-agent was killed");
}

absl::Status Slot::CheckOut(const v1::Job& job, v1::JobKind kind) {
  if (!handover_.socket().empty()) {
    hidden_.insert(hidden_.end(), job.clone().folders().begin(), job.clone().folders().end());
  }
  for (const std::string& commit : {BaseOf(job), job.start()})
    RETURN_IF_ERROR(link_.Persist([&] { return mirror_.Fetch(link_.client(), commit); }));
  for (const v1::CopiedFile& file : job.files()) {
    journal_.add_copied(file.path());
    if (file.content().size() >= kShortestSecretFile && Secrets::MayBeIn(file.content()))
      journal_.add_copied_blobs(git::HashBlob(file.content()));
  }
  journal_.set_sandboxed(job.settings().sandbox());
  RETURN_IF_ERROR(WriteJournal(Sync::kNo));
  if (journal_.sandboxed()) {
    RETURN_IF_ERROR(RemoveTree(NewSandbox().temp));
    RETURN_IF_ERROR(MakeDirs(NewSandbox().temp));
  }
  worktree_.Confine(journal_.sandboxed() ? std::optional(NewSandbox()) : std::nullopt,
                    job.settings());
  NewSetupStore().PutAway();
  RETURN_IF_ERROR(link_.Persist([&] { return worktree_.Reset(job, kind, link_.client()); }));
  checked_out_ = job.start();
  for (const Filter& filter : worktree_.filters()) {
    if (filter.failure().empty()) continue;
    link_.Log(
        absl::StrCat("the git filter ", filter.name(),
                     " does not run here, so its files are as committed, and cannot be changed: ",
                     filter.failure(), "\n"));
  }
  return absl::OkStatus();
}

Sandbox Slot::NewSandbox() const {
  return {.hidden = hidden_,
          .readable = {mirror_.dir() + "/objects", mirror_.large_files_dir(),
                       mirror_.submodules_dir(), OwnProgram()},
          .writable = {worktree_.dir()},
          .temp = dir_ + "/tmp"};
}

absl::Status Slot::BeginWork(const v1::Job& job) {
  if (!job.settings().setup().empty()) {
    ASSIGN_OR_RETURN(*journal_.mutable_setup_tree(), Snapshotter(worktree_, journal_).WriteTree());
  }
  journal_.set_base(job.head());
  journal_.set_start(job.start());
  RETURN_IF_ERROR(worktree_.StoreRules());
  RETURN_IF_ERROR(WriteJournal(Sync::kYes));
  ASSIGN_OR_RETURN(work_began_, MarkTime(dir_));
  return absl::OkStatus();
}

v1::Failure Slot::WithRefusal(v1::Failure failure) const {
  if (refusal_) absl::StrAppend(failure.mutable_detail(), "\n", refusal_->detail());
  return failure;
}

void Slot::SendProgress() {
  std::string tree = sent_tree_;
  const std::optional<v1::Work> work =
      Snapshotter(worktree_, journal_).TakeMeanwhile(tree).value_or(std::nullopt);
  if (!work ||
      !mirror_.Push(link_.client(), link_.lease().task_id(), link_.lease().token(), *work).ok())
    return;
  v1::KeepProgressRequest request;
  request.set_lease(link_.lease().token());
  *request.mutable_work() = *work;
  v1::KeepProgressResponse response;
  if (link_.client().Call(request, response).ok()) sent_tree_ = tree;
}

bool Slot::SaveWork() {
  if (journal_.base().empty()) return true;
  absl::StatusOr<WorkSnapshot> snapshot;
  const absl::Status taken = TryAFewTimes(
      [&] { return (snapshot = Snapshotter(worktree_, journal_).Take(work_began_)).status(); });
  journal_.clear_base();
  if (!taken.ok()) {
    KeepFiles(taken);
    return false;
  }
  if (snapshot->work) *result().mutable_work() = *snapshot->work;
  result().mutable_ignored_files()->Assign(snapshot->ignored_files.begin(),
                                           snapshot->ignored_files.end());
  refusal_ = snapshot->refusal;
  return true;
}

// Git can fail for a passing cause, such as a command that a killed process has left running.
absl::Status Slot::TryAFewTimes(absl::FunctionRef<absl::Status()> step) {
  absl::Status status = step();
  for (int tries = 1; tries < kMostTries && (absl::IsInternal(status) || absl::IsUnknown(status) ||
                                             absl::IsNotFound(status));
       ++tries) {
    WriteAll(STDERR_FILENO, absl::StrCat("platy: saving the work of ", result().task_id(),
                                         " again: ", status.message(), "\n"))
        .IgnoreError();
    absl::SleepFor(kRetryPause);
    status = step();
  }
  return status;
}

void Slot::KeepFiles(const absl::Status& cause) {
  worktree_.RemoveCopiedFiles(journal_);
  const absl::StatusOr<std::string> aside = worktree_.SetAside(result().task_id());
  result().clear_work();
  *result().mutable_failure() = NewFailure(
      v1::FAILURE_KIND_SETUP,
      absl::StrCat(
          "the work could not be committed (",
          WithoutSecrets(MessageOf(cause), SecretSearch(worktree_.rules()).Find(cause.message())),
          "); ", aside.ok() ? "its files are in " + *aside : MessageOf(aside.status())));
}

absl::Status Slot::Deliver(bool is_own_job) {
  worktree_.RemoveCopiedFiles(journal_);
  // Another clone may answer at the project's old path. The result waits in the slot.
  const auto has_moved = [&] { return HomeOf(handover_) != home_; };
  const auto moved = [] { return absl::UnauthenticatedError("the project was moved or removed"); };
  if (result().has_work()) {
    const auto push = [&] {
      if (has_moved()) return moved();
      return mirror_.Push(link_.client(), result().task_id(), result().lease(), result().work());
    };
    const absl::Status pushed = TryAFewTimes([&] { return link_.Persist(push); });
    if (absl::IsUnavailable(pushed) || absl::IsUnauthenticated(pushed)) return pushed;
    if (!pushed.ok()) KeepFiles(pushed);
  }
  if (is_own_job) {
    link_.EndHeartbeats();
    WriteFile(FinishingMark(dir_), "").IgnoreError();
  }
  v1::FinishJobResponse response;
  const absl::Status finished = link_.Persist(
      [&] { return has_moved() ? moved() : link_.client().Call(result(), response); });
  // A lapsed lease is the end of the matter: the work is under its ref. So is one that was given
  // under another join string: the files have been set aside.
  if (!finished.ok() && !absl::IsAborted(finished) && !absl::IsPermissionDenied(finished))
    return finished;
  return RemoveTree(JournalPath(dir_));
}

void Slot::Tidy() {
  if (checked_out_.empty()) return;
  NewSetupStore().PutAway();
  // If this fails, the next job starts from an empty folder.
  worktree_.Tidy(result().has_work() ? result().work().commit() : checked_out_).IgnoreError();
}

}  // namespace platy
