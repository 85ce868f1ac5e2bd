#include "worker-agent/supervisor.h"

#include <unistd.h>

#include "absl/time/clock.h"
#include "common/base/status.h"
#include "common/base/text.h"
#include "common/git/repository.h"
#include "common/process/frames.h"
#include "common/rpc/join.h"
#include "worker-agent/job_shell.h"
#include "worker-agent/watchdog.h"
#include "worker-agent/worktree.h"

namespace platy {
namespace {

// For the supervisor of a killed worker, which may still be saving its work.
constexpr absl::Duration kSlotPatience = absl::Seconds(60);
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

std::vector<std::string> HiddenFromJobs(const v1::Handover& handover) {
  std::vector<std::string> paths(handover.secret_files().begin(), handover.secret_files().end());
  if (!handover.socket().empty()) paths.push_back(DirName(handover.socket()));
  paths.push_back(handover.worker_dir());
  return paths;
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
      : lease_(handover.lease()),
        is_local_(!handover.socket().empty()),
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
    if (journal_.sandboxed()) worktree_.Confine(NewSandbox());
    SaveWork();
    return Deliver();
  }

  absl::Status Run() {
    journal_.Clear();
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
    return Deliver(/*is_own_job=*/true);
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
    if (is_local_) {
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
    RETURN_IF_ERROR(link_.Persist([&] { return mirror_.Fetch(link_.client(), job.start()); }));
    for (const v1::CopiedFile& file : job.files()) {
      journal_.add_copied(file.path());
      if (file.content().size() >= kShortestSecretFile)
        journal_.add_copied_blobs(git::HashBlob(file.content()));
    }
    journal_.set_sandboxed(job.settings().sandbox());
    RETURN_IF_ERROR(WriteJournal(Sync::kNo));
    return link_.Persist([&] { return worktree_.Reset(job, lease_.kind(), link_.client()); });
  }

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
      RETURN_IF_ERROR(EmptyTemp());
      if (std::optional<v1::Failure> failure = shell.Confine(NewSandbox())) {
        failure->set_may_be_machine(true);
        return failure;
      }
      worktree_.Confine(NewSandbox());
    }
    if (std::optional<v1::Failure> failure = shell.RunSetup()) {
      if (failure->kind() != v1::FAILURE_KIND_SETUP || !has_agent() || !job.despite_setup())
        return failure;
      shell.AddToBrief(absl::StrCat(
          "\n## The set-up fails\n\nOn the files that you start from, ", failure->summary(),
          ". It has to pass for any work to land.\n\n", failure->detail(), "\n"));
    }
    if (!has_agent()) return shell.RunChecks();
    return is_attempt() ? Attempt(job, shell) : Review(shell);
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
      ASSIGN_OR_RETURN(*journal_.mutable_setup_tree(), worktree_.WriteTree(journal_));
    }
    journal_.set_base(job.head());
    journal_.set_start(job.start());
    RETURN_IF_ERROR(WriteJournal(Sync::kYes));
    AgentReport report = shell.RunAgent(
        slot_dir_ + "/agent",
        {absl::Milliseconds(job.settings().snapshot_ms()), [this] { SendProgress(); }});
    const std::optional<v1::Failure> failure = TakeReport(report);

    // Before the checks, so that what they write is no part of the work.
    link_.SetActivity("saving the work");
    if (!SaveWork()) return result().failure();
    result().set_kept_conversation(KeepConversation(std::move(report.conversation)));
    if (failure || !NeedsChecks(job)) return failure;
    RETURN_IF_ERROR(WriteJournal(Sync::kNo));
    return RunOwnChecks(shell);
  }

  bool NeedsChecks(const v1::Job& job) {
    const v1::Ending ending = result().ending();
    if (job.checks().empty() || ending == v1::ENDING_QUESTION || ending == v1::ENDING_GAVE_UP)
      return false;
    return result().has_work() || job.may_change_nothing() || ending == v1::ENDING_ALREADY_DONE;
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
        worktree_.SnapshotMeanwhile(journal_, tree).value_or(std::nullopt);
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
    absl::StatusOr<std::optional<v1::Work>> work;
    TryAFewTimes([&] { return (work = worktree_.Snapshot(journal_)).status(); }).IgnoreError();
    journal_.clear_base();
    if (!work.ok()) KeepFiles(work.status());
    if (work.ok() && *work) *result().mutable_work() = **work;
    return work.ok();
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
        absl::StrCat("the work could not be committed (", cause.message(), "); ",
                     aside.ok() ? "its files are in " + *aside : MessageOf(aside.status())));
  }

  absl::Status Deliver(bool is_own_job = false) {
    worktree_.RemoveCopiedFiles(journal_);
    if (result().has_work()) {
      const auto push = [&] {
        return mirror_.Push(link_.client(), result().task_id(), result().lease(), result().work());
      };
      const absl::Status pushed = TryAFewTimes([&] { return link_.Persist(push); });
      if (absl::IsUnavailable(pushed) || absl::IsUnauthenticated(pushed)) return pushed;
      if (!pushed.ok()) KeepFiles(pushed);
    }
    if (is_own_job) link_.EndHeartbeats();
    v1::FinishJobResponse response;
    const absl::Status finished =
        link_.Persist([&] { return link_.client().Call(result(), response); });
    // A lapsed lease is the end of the matter: the work is under its ref. So is one that was given
    // under another join string: the files have been set aside.
    if (!finished.ok() && !absl::IsAborted(finished) && !absl::IsPermissionDenied(finished))
      return finished;
    return RemoveTree(JournalPath(slot_dir_));
  }

  const v1::Lease lease_;
  const bool is_local_;
  std::vector<std::string> hidden_;
  const std::string slot_dir_;
  Link& link_;
  const Latch& stop_;
  const Mirror mirror_;
  Worktree worktree_;
  v1::SlotJournal journal_;
  std::string sent_tree_;
};

}  // namespace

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
