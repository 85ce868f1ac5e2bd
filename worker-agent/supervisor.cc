#include "worker-agent/supervisor.h"

#include <unistd.h>

#include <algorithm>

#include "absl/time/clock.h"
#include "common/base/status.h"
#include "common/base/text.h"
#include "common/base/worker_home.h"
#include "common/git/repository.h"
#include "common/process/frames.h"
#include "common/process/linux.h"
#include "common/rpc/join.h"
#include "worker-agent/folder_walk.h"
#include "worker-agent/job_repository.h"
#include "worker-agent/job_shell.h"
#include "worker-agent/setup_store.h"
#include "worker-agent/snapshotter.h"
#include "worker-agent/watchdog.h"
#include "worker-agent/worktree.h"

namespace platy {
namespace {

// For the supervisor of a killed worker, which may still be saving its work.
constexpr absl::Duration kSlotPatience = absl::Seconds(60);
constexpr absl::Duration kChildPatience = absl::Seconds(1);
constexpr int kMostTries = 3;
// A task's own checks may be flaky, and running them again is cheaper than running the agent.
constexpr int kMostCheckRuns = 3;
constexpr absl::Duration kRetryPause = absl::Milliseconds(300);
// An agent may well write a shorter one, such as "{}", by chance.
constexpr size_t kShortestSecretFile = 8;

std::string JournalPath(const std::string& slot_dir) { return slot_dir + "/journal"; }

absl::StatusOr<v1::Handover> ReadHandover() {
  if (v1::Handover handover; ReadFrameFromStdin(handover)) return handover;
  return absl::InvalidArgumentError(
      "a worker-agent gets its job from the worker that starts it; use `platy run` or `platy "
      "worker`");
}

v1::Failure NewFailure(v1::FailureKind kind, absl::string_view summary) {
  v1::Failure failure;
  failure.set_kind(kind);
  failure.set_summary(OneLine(summary, 1000));
  return failure;
}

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

// Returns whether all have exited. The sandbox's own processes end a moment after its command.
bool AwaitChildren() {
  const absl::Time deadline = absl::Now() + kChildPatience;
  while (!std::ranges::all_of(Children(), HasExited)) {
    if (absl::Now() > deadline) return false;
    absl::SleepFor(absl::Milliseconds(2));
  }
  return true;
}

std::string Heading(v1::JobKind kind, const v1::Job& job) {
  const std::string head = git::Abbreviate(job.head());
  const std::string& agent = job.settings().agent().name();
  if (kind == v1::JOB_KIND_VERIFICATION) return "verifying " + head;
  if (kind == v1::JOB_KIND_REVIEW) return absl::StrCat("review of ", head, " by ", agent);
  return absl::StrCat("attempt ", job.attempt(), " by ", agent, ", from ", head);
}

class Supervisor {
 public:
  Supervisor(const v1::Handover& handover, const std::string& slot_dir, Link& link,
             const Latch& stop)
      : handover_(handover),
        lease_(handover.lease()),
        home_(HomeOf(handover)),
        hidden_(HiddenFromJobs(handover)),
        slot_dir_(slot_dir),
        link_(link),
        stop_(stop),
        mirror_(handover.worker_dir()),
        worktree_(mirror_, slot_dir) {}

  absl::Status Recover() {
    const absl::StatusOr<std::string> bytes = ReadFile(JournalPath(slot_dir_));
    if (absl::IsNotFound(bytes.status())) return absl::OkStatus();
    if (!journal_.ParseFromString(bytes.value_or("")) || result().lease().empty()) {
      // Whose work this is cannot be told any more.
      RETURN_IF_ERROR(worktree_.SetAside("unknown").status());
      return RemoveTree(JournalPath(slot_dir_));
    }
    KillMarked(JobMark(result().lease()));
    if (journal_.sandboxed()) worktree_.Confine(NewSandbox(), {});
    worktree_.LoadRules(journal_);
    if (SaveWork() && refusal_) *result().mutable_failure() = WithRefusal(result().failure());
    return Deliver();
  }

  absl::Status Run() {
    journal_.Clear();
    refusal_.reset();
    result().set_request_id(RandomId());
    result().set_lease(lease_.token());
    result().set_task_id(lease_.task_id());
    // This is the result for as long as there is no other.
    *result().mutable_failure() = NewFailure(v1::FAILURE_KIND_LOST, "its worker-agent was killed");
    const absl::StatusOr<std::optional<v1::Failure>> outcome = Work();
    if (!outcome.ok()) {
      const bool interrupted = stop_.raised() || absl::IsAborted(outcome.status()) ||
                               absl::IsUnavailable(outcome.status());
      const v1::FailureKind fault = has_agent() ? v1::FAILURE_KIND_SETUP : v1::FAILURE_KIND_LOST;
      *result().mutable_failure() =
          NewFailure(interrupted ? v1::FAILURE_KIND_INTERRUPTED : fault,
                     "the worktree could not be prepared: " + MessageOf(outcome.status()));
      result().mutable_failure()->set_may_be_machine(!interrupted);
    } else if (*outcome) {
      *result().mutable_failure() = **outcome;
    } else {
      result().clear_failure();
    }
    link_.Log(
        absl::StrCat("=== ", result().has_failure() ? result().failure().summary() : "done", "\n"));
    RETURN_IF_ERROR(WriteJournal(Sync::kNo));
    RETURN_IF_ERROR(Deliver(/*is_own_job=*/true));
    if (!checked_out_.empty() && !stop_.raised()) {
      NewSetupStore().PutAway();
      // If this fails, the next job starts from an empty folder.
      worktree_.Tidy(result().has_work() ? result().work().commit() : checked_out_).IgnoreError();
    }
    return absl::OkStatus();
  }

 private:
  bool is_attempt() const { return lease_.kind() == v1::JOB_KIND_ATTEMPT; }
  bool has_agent() const { return lease_.kind() != v1::JOB_KIND_VERIFICATION; }
  v1::FinishJobRequest& result() { return *journal_.mutable_result(); }

  absl::Status WriteJournal(Sync sync) {
    return ReplaceFile(JournalPath(slot_dir_), journal_.SerializeAsString(), sync);
  }

  absl::StatusOr<v1::Job> Prepare() {
    v1::BeginJobRequest request;
    request.set_lease(lease_.token());
    v1::Job job;
    RETURN_IF_ERROR(link_.Persist([&] { return link_.client().Call(request, job); }));
    link_.Log(absl::StrCat("=== ", Heading(lease_.kind(), job), "\n"));
    if (!handover_.socket().empty()) {
      hidden_.insert(hidden_.end(), job.clone().folders().begin(), job.clone().folders().end());
    }
    link_.SetActivity("preparing the worktree");
    const Watchdog watchdog(stop_, absl::Milliseconds(job.settings().timeout_ms()));
    const absl::Status checked_out = CheckOut(job);
    if (watchdog.has_struck()) {
      return absl::DeadlineExceededError("git was ended, as it outlasted run.timeout or a stop");
    }
    RETURN_IF_ERROR(checked_out);
    return job;
  }

  absl::Status CheckOut(const v1::Job& job) {
    for (const std::string& commit : {BaseOf(job), job.start()})
      RETURN_IF_ERROR(link_.Persist([&] { return mirror_.Fetch(link_.client(), commit); }));
    for (const v1::CopiedFile& file : job.files()) {
      journal_.add_copied(file.path());
      if (file.content().size() >= kShortestSecretFile)
        journal_.add_copied_blobs(git::HashBlob(file.content()));
    }
    journal_.set_sandboxed(job.settings().sandbox());
    RETURN_IF_ERROR(WriteJournal(Sync::kNo));
    if (journal_.sandboxed()) RETURN_IF_ERROR(EmptyTemp());
    worktree_.Confine(journal_.sandboxed() ? std::optional(NewSandbox()) : std::nullopt,
                      job.settings());
    NewSetupStore().PutAway();
    RETURN_IF_ERROR(
        link_.Persist([&] { return worktree_.Reset(job, lease_.kind(), link_.client()); }));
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

  SetupStore NewSetupStore() const { return {slot_dir_, worktree_.dir(), worktree_.IndexGit()}; }

  Sandbox NewSandbox() const {
    return {.hidden = hidden_,
            .readable = {mirror_.dir() + "/objects", mirror_.large_files_dir(),
                         mirror_.submodules_dir(), OwnProgram()},
            .writable = {worktree_.dir()},
            .temp = slot_dir_ + "/tmp"};
  }

  absl::Status EmptyTemp() const {
    RETURN_IF_ERROR(RemoveTree(NewSandbox().temp));
    return MakeDirs(NewSandbox().temp);
  }

  // Returns whether the coordinator has it.
  bool KeepConversation(v1::Conversation conversation) {
    if (conversation.transcript().empty()) return false;
    v1::KeepConversationRequest request;
    request.set_lease(lease_.token());
    *request.mutable_conversation() = std::move(conversation);
    v1::KeepConversationResponse response;
    return link_.Persist([&] { return link_.client().Call(request, response); }).ok();
  }

  // The job's failure, if it has one. An error is Platy's own.
  absl::StatusOr<std::optional<v1::Failure>> Work() {
    ASSIGN_OR_RETURN(const v1::Job job, Prepare());
    ASSIGN_OR_RETURN(const ReservedPort port, ReservePort());
    JobShell shell(job, lease_, worktree_.dir(), port.number, link_, stop_);
    if (journal_.sandboxed()) {
      if (std::optional<v1::Failure> failure = shell.Confine(NewSandbox())) {
        failure->set_may_be_machine(true);
        return failure;
      }
    }
    if (std::optional<v1::Failure> failure = SetUp(job, shell)) {
      if (failure->kind() != v1::FAILURE_KIND_SETUP || !has_agent() || !job.despite_setup())
        return failure;
      shell.AddToBrief(absl::StrCat(
          "\n## The set-up fails\n\nOn the files that you start from, ", failure->summary(),
          ". It has to pass for any work to land.\n\n", failure->detail(), "\n"));
    }
    if (!has_agent()) return shell.RunChecks();
    return is_attempt() ? Attempt(job, shell) : Review(shell);
  }

  std::optional<v1::Failure> SetUp(const v1::Job& job, JobShell& shell) {
    SetupStore store = NewSetupStore();
    if (store.Restore(job)) {
      link_.Log("reusing what the set-up made, since run.setup_inputs are unchanged\n");
      return std::nullopt;
    }
    if (job.settings().setup().empty() || job.settings().setup_inputs().empty())
      return shell.RunSetup();
    const absl::StatusOr<absl::Time> start = MarkTime(slot_dir_);
    if (std::optional<v1::Failure> failure = shell.RunSetup()) return failure;
    absl::Status kept = start.status();
    if (!AwaitChildren()) kept = absl::FailedPreconditionError("it leaves a process running");
    if (kept.ok()) kept = store.Keep(job, *start);
    if (!kept.ok())
      link_.Log(absl::StrCat("the set-up cannot be reused: ", OneLine(kept.message()), "\n"));
    return std::nullopt;
  }

  // Returns the agent's failure, if it has one.
  std::optional<v1::Failure> TakeReport(const AgentReport& report) {
    result().set_answer(report.answer);
    result().set_ending(report.ending);
    if (report.usage.ByteSizeLong() > 0) *result().mutable_usage() = report.usage;
    if (report.failure.kind() == v1::FAILURE_KIND_UNSPECIFIED) return std::nullopt;
    return report.failure;
  }

  std::optional<v1::Failure> Review(JobShell& shell) {
    return TakeReport(shell.RunAgent(slot_dir_ + "/agent"));
  }

  absl::StatusOr<std::optional<v1::Failure>> Attempt(const v1::Job& job, JobShell& shell) {
    if (!job.settings().setup().empty()) {
      ASSIGN_OR_RETURN(*journal_.mutable_setup_tree(),
                       Snapshotter(worktree_, journal_).WriteTree());
    }
    journal_.set_base(job.head());
    journal_.set_start(job.start());
    RETURN_IF_ERROR(worktree_.StoreRules());
    RETURN_IF_ERROR(WriteJournal(Sync::kYes));
    ASSIGN_OR_RETURN(agent_start_, MarkTime(slot_dir_));
    AgentReport report = shell.RunAgent(
        slot_dir_ + "/agent",
        {absl::Milliseconds(job.settings().snapshot_ms()), [this] { SendProgress(); }});
    const std::optional<v1::Failure> failure = TakeReport(report);

    // Before the checks, so that what they write is no part of the work.
    link_.SetActivity("saving the work");
    if (!SaveWork()) return result().failure();
    result().set_kept_conversation(KeepConversation(std::move(report.conversation)));
    if (refusal_ && (failure || !HasStoppedShort()))
      return failure ? WithRefusal(*failure) : refusal_;
    if (refusal_) absl::StrAppend(result().mutable_answer(), "\n\n", refusal_->detail());
    if (failure || !NeedsChecks(job)) return failure;
    RETURN_IF_ERROR(WriteJournal(Sync::kNo));
    return RunOwnChecks(shell);
  }

  // The failure, also telling the next attempt what was taken out of the work.
  v1::Failure WithRefusal(v1::Failure failure) const {
    if (refusal_) absl::StrAppend(failure.mutable_detail(), "\n", refusal_->detail());
    return failure;
  }

  bool HasStoppedShort() {
    return result().ending() == v1::ENDING_QUESTION || result().ending() == v1::ENDING_GAVE_UP;
  }

  bool NeedsChecks(const v1::Job& job) {
    if (job.checks().empty() || HasStoppedShort()) return false;
    return result().has_work() || job.may_change_nothing() ||
           result().ending() == v1::ENDING_ALREADY_DONE;
  }

  std::optional<v1::Failure> RunOwnChecks(JobShell& shell) {
    std::optional<v1::Failure> failure = shell.RunChecks();
    for (int run = 2; run <= kMostCheckRuns && failure && failure->kind() == v1::FAILURE_KIND_CHECK;
         ++run) {
      link_.Log(absl::StrCat("=== running the task's checks again, in case they are flaky (", run,
                             " of ", kMostCheckRuns, ")\n"));
      failure = shell.RunChecks();
    }
    result().set_check_output(shell.check_output());
    return failure;
  }

  // On another thread, while the agent works. What fails is tried again next time.
  void SendProgress() {
    std::string tree = sent_tree_;
    const std::optional<v1::Work> work =
        Snapshotter(worktree_, journal_).TakeMeanwhile(tree).value_or(std::nullopt);
    if (!work || !mirror_.Push(link_.client(), lease_.task_id(), lease_.token(), *work).ok())
      return;
    v1::KeepProgressRequest request;
    request.set_lease(lease_.token());
    *request.mutable_work() = *work;
    v1::KeepProgressResponse response;
    if (link_.client().Call(request, response).ok()) sent_tree_ = tree;
  }

  // Takes a snapshot, if the worktree may hold work that has none. Returns whether that went well.
  bool SaveWork() {
    if (journal_.base().empty()) return true;
    absl::StatusOr<WorkSnapshot> snapshot;
    const absl::Status taken = TryAFewTimes(
        [&] { return (snapshot = Snapshotter(worktree_, journal_).Take(agent_start_)).status(); });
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
  absl::Status TryAFewTimes(absl::FunctionRef<absl::Status()> step) {
    absl::Status status = step();
    for (int tries = 1; tries < kMostTries && (absl::IsInternal(status) ||
                                               absl::IsUnknown(status) || absl::IsNotFound(status));
         ++tries) {
      WriteAll(STDERR_FILENO, absl::StrCat("platy: saving the work of ", result().task_id(),
                                           " again: ", status.message(), "\n"))
          .IgnoreError();
      absl::SleepFor(kRetryPause);
      status = step();
    }
    return status;
  }

  void KeepFiles(const absl::Status& cause) {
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

  absl::Status Deliver(bool is_own_job = false) {
    worktree_.RemoveCopiedFiles(journal_);
    // Another clone may answer at the project's old path. The result waits in the slot.
    const auto has_moved = [&] { return HomeOf(handover_) != home_; };
    const auto moved = [] {
      return absl::UnauthenticatedError("the project was moved or removed");
    };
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
      WriteFile(FinishingMark(slot_dir_), "").IgnoreError();
    }
    v1::FinishJobResponse response;
    const absl::Status finished = link_.Persist(
        [&] { return has_moved() ? moved() : link_.client().Call(result(), response); });
    // A lapsed lease is the end of the matter: the work is under its ref. So is one that was given
    // under another join string: the files have been set aside.
    if (!finished.ok() && !absl::IsAborted(finished) && !absl::IsPermissionDenied(finished))
      return finished;
    return RemoveTree(JournalPath(slot_dir_));
  }

  const v1::Handover& handover_;
  const v1::Lease lease_;
  const std::string home_;
  std::vector<std::string> hidden_;
  const std::string slot_dir_;
  Link& link_;
  const Latch& stop_;
  const Mirror mirror_;
  Worktree worktree_;
  v1::SlotJournal journal_;
  // The commit, once the worktree has the job's files.
  std::string checked_out_;
  std::string sent_tree_;
  // Unknown for a job that is recovered.
  absl::Time agent_start_ = absl::InfiniteFuture();
  // Says what was taken out of the work, if anything was.
  std::optional<v1::Failure> refusal_;
};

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

absl::StatusOr<rpc::Client> ClientFor(const v1::Handover& handover) {
  if (handover.join().empty()) return rpc::Client(handover.socket());
  ASSIGN_OR_RETURN(const v1::Join join, rpc::ParseJoin(handover.join()));
  return rpc::Client(join, handover.worker_id());
}

absl::Status Supervise() {
  ASSIGN_OR_RETURN(const v1::Handover handover, ReadHandover());
  AdoptOrphans();
  Latch stop;
  const SignalWatcher signals([&] { stop.Raise(); });
  const InputWatcher input([&] { stop.Raise(); });
  ASSIGN_OR_RETURN(rpc::Client client, ClientFor(handover));
  Link link(std::move(client), handover.lease(), stop);

  const std::string slot_dir = handover.worker_dir() + "/" + handover.slot();
  RETURN_IF_ERROR(MakeDirs(slot_dir));
  ASSIGN_OR_RETURN(const Fd lock, LockFile(slot_dir + "/lock", kSlotPatience));
  Supervisor supervisor(handover, slot_dir, link, stop);
  RETURN_IF_ERROR(supervisor.Recover());
  return handover.has_lease() ? supervisor.Run() : absl::OkStatus();
}

}  // namespace platy
