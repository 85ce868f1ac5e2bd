#include "worker-agent/supervisor.h"

#include <algorithm>

#include "absl/time/clock.h"
#include "common/base/status.h"
#include "common/base/text.h"
#include "common/git/repository.h"
#include "common/process/frames.h"
#include "common/process/linux.h"
#include "common/rpc/join.h"
#include "worker-agent/folder_walk.h"
#include "worker-agent/job_shell.h"
#include "worker-agent/setup_store.h"
#include "worker-agent/slot.h"
#include "worker-agent/watchdog.h"

namespace platy {
namespace {

// For the supervisor of a killed worker, which may still be saving its work.
constexpr absl::Duration kSlotPatience = absl::Seconds(60);
constexpr absl::Duration kChildPatience = absl::Seconds(1);
// A task's own checks may be flaky, and running them again is cheaper than running the agent.
constexpr int kMostCheckRuns = 3;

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
  Supervisor(Slot& slot, Link& link, const Latch& stop)
      : lease_(link.lease()), slot_(slot), link_(link), stop_(stop) {}

  absl::Status Run() {
    slot_.Begin(lease_);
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
    RETURN_IF_ERROR(slot_.WriteJournal(Sync::kNo));
    RETURN_IF_ERROR(slot_.Deliver(/*is_own_job=*/true));
    if (!stop_.raised()) slot_.Tidy();
    return absl::OkStatus();
  }

 private:
  bool is_attempt() const { return lease_.kind() == v1::JOB_KIND_ATTEMPT; }
  bool has_agent() const { return lease_.kind() != v1::JOB_KIND_VERIFICATION; }
  v1::FinishJobRequest& result() { return slot_.result(); }

  absl::StatusOr<v1::Job> Prepare() {
    v1::BeginJobRequest request;
    request.set_lease(lease_.token());
    v1::Job job;
    RETURN_IF_ERROR(link_.Persist([&] { return link_.client().Call(request, job); }));
    link_.Log(absl::StrCat("=== ", Heading(lease_.kind(), job), "\n"));
    link_.SetActivity("preparing the worktree");
    const Watchdog watchdog(stop_, absl::Milliseconds(job.settings().timeout_ms()));
    const absl::Status checked_out = slot_.CheckOut(job, lease_.kind());
    if (watchdog.has_struck()) {
      return absl::DeadlineExceededError("git was ended, as it outlasted run.timeout or a stop");
    }
    RETURN_IF_ERROR(checked_out);
    return job;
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
    JobShell shell(job, lease_, slot_.worktree_dir(), port.number, link_, stop_);
    if (job.settings().sandbox()) {
      if (std::optional<v1::Failure> failure = shell.Confine(slot_.NewSandbox())) {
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
    SetupStore store = slot_.NewSetupStore();
    if (store.Restore(job)) {
      link_.Log("reusing what the set-up made, since run.setup_inputs are unchanged\n");
      return std::nullopt;
    }
    if (job.settings().setup().empty() || job.settings().setup_inputs().empty())
      return shell.RunSetup();
    const absl::StatusOr<absl::Time> start = MarkTime(slot_.dir());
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
    return TakeReport(shell.RunAgent(slot_.dir() + "/agent"));
  }

  absl::StatusOr<std::optional<v1::Failure>> Attempt(const v1::Job& job, JobShell& shell) {
    RETURN_IF_ERROR(slot_.BeginWork(job));
    AgentReport report = shell.RunAgent(
        slot_.dir() + "/agent",
        {absl::Milliseconds(job.settings().snapshot_ms()), [this] { slot_.SendProgress(); }});
    const std::optional<v1::Failure> failure = TakeReport(report);

    // Before the checks, so that what they write is no part of the work.
    link_.SetActivity("saving the work");
    if (!slot_.SaveWork()) return result().failure();
    result().set_kept_conversation(KeepConversation(std::move(report.conversation)));
    const std::optional<v1::Failure>& refusal = slot_.refusal();
    if (refusal && (failure || !HasStoppedShort()))
      return failure ? slot_.WithRefusal(*failure) : refusal;
    if (refusal) absl::StrAppend(result().mutable_answer(), "\n\n", refusal->detail());
    if (failure || !NeedsChecks(job)) return failure;
    RETURN_IF_ERROR(slot_.WriteJournal(Sync::kNo));
    return RunOwnChecks(shell);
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

  const v1::Lease lease_;
  Slot& slot_;
  Link& link_;
  const Latch& stop_;
};

absl::Status DoJob(const v1::Handover& handover, const rpc::Client& client, Latch& stop) {
  const InputWatcher input([&] { stop.Raise(); });
  Link link(client, handover.lease(), stop);
  const std::string slot_dir = handover.worker_dir() + "/" + handover.slot();
  RETURN_IF_ERROR(MakeDirs(slot_dir));
  ASSIGN_OR_RETURN(const Fd lock, LockFile(slot_dir + "/lock", kSlotPatience));
  Slot slot(handover, slot_dir, link);
  RETURN_IF_ERROR(slot.Recover());
  return handover.has_lease() ? Supervisor(slot, link, stop).Run() : absl::OkStatus();
}

}  // namespace

absl::StatusOr<rpc::Client> ClientFor(const v1::Handover& handover) {
  if (handover.join().empty()) return rpc::Client(handover.socket());
  ASSIGN_OR_RETURN(const v1::Join join, rpc::ParseJoin(handover.join()));
  return rpc::Client(join, handover.worker_id());
}

absl::Status Supervise() {
  v1::Handover handover;
  if (!ReadFrameFromStdin(handover)) {
    return absl::InvalidArgumentError(
        "a worker-agent gets its job from the worker that starts it; use `platy run` or `platy "
        "worker`");
  }
  AdoptOrphans();
  if (!handover.bubblewrap().empty()) Sandbox::Trust(handover.bubblewrap());
  Latch stop;
  const SignalWatcher signals([&] { stop.Raise(); });
  ASSIGN_OR_RETURN(const rpc::Client client, ClientFor(handover));
  do {
    RETURN_IF_ERROR(DoJob(handover, client, stop));
  } while (!stop.raised() && WriteAll(STDOUT_FILENO, "free\n").ok() &&
           ReadFrameFromStdin(handover));
  return absl::OkStatus();
}

}  // namespace platy
