#include "worker-agent/handoff.h"

#include "absl/cleanup/cleanup.h"
#include "common/base/status.h"
#include "common/base/text.h"
#include "common/git/repository.h"
#include "platy/v1/handoff.pb.h"
#include "worker-agent/job_environment.h"
#include "worker-agent/job_shell.h"
#include "worker-agent/orphan_guard.h"

namespace platy {
namespace {

constexpr int kVerificationSeconds = 600;

std::string TempOf(const Takeover& takeover) { return takeover.worktree + ".tmp"; }

template <typename Response>
absl::StatusOr<Response> Ask(const Takeover& takeover, rpc::Message& request) {
  Response response;
  RETURN_IF_ERROR(takeover.call(request, response));
  return response;
}

// The worktree shares the user's repository, which it may only read.
absl::StatusOr<Sandbox> SandboxFor(const Takeover& takeover) {
  ASSIGN_OR_RETURN(const auto repository, git::Repository::Open(takeover.project.root));
  Sandbox sandbox = {.hidden = {takeover.project.root},
                     .readable = {repository->common_dir(), OwnProgram()},
                     .writable = {takeover.worktree},
                     .frozen = {takeover.worktree + "/.git"},
                     .temp = TempOf(takeover)};
  RETURN_IF_ERROR(MakeDirs(sandbox.temp));
  return sandbox;
}

// Returns when the lease has ended, and nothing of the agent's is running. Puts the sandbox into
// `verification`.
absl::StatusOr<v1::FinishJobRequest> RunAttempt(const Takeover& takeover,
                                                const v1::AttachToWorktreeResponse& attached,
                                                v1::RunTaskVerificationRequest& verification) {
  AdoptOrphans();
  Latch stop;
  const SignalWatcher signals([&] { stop.Raise(); });
  Link link(rpc::Client(takeover.project.socket()), attached.lease(), stop);
  ASSIGN_OR_RETURN(const ReservedPort port, ReservePort());
  v1::FinishJobRequest result;
  result.set_request_id(RandomId());
  result.set_lease(attached.lease().token());
  result.set_task_id(takeover.task_id);
  {
    v1::Job job = attached.job();
    job.mutable_clone()->add_folders(takeover.project.root);
    JobShell shell(job, attached.lease(), takeover.worktree, port.number, link, stop);
    std::optional<v1::Failure> failure;
    if (job.settings().sandbox()) {
      ASSIGN_OR_RETURN(Sandbox sandbox, SandboxFor(takeover));
      failure = shell.Confine(std::move(sandbox));
    }
    for (const std::string& word : shell.Wrapper()) verification.add_wrapper(word);
    if (!failure) failure = shell.RunSetup();
    AgentReport report =
        failure ? AgentReport{*failure} : shell.RunAgent(takeover.worktree + ".agent");
    if (report.ending == v1::ENDING_QUESTION || report.ending == v1::ENDING_GAVE_UP) {
      report.failure.set_kind(v1::FAILURE_KIND_AGENT);
      report.failure.set_summary("the agent stopped short: " + OneLine(report.answer));
    }
    if (report.failure.kind() != v1::FAILURE_KIND_UNSPECIFIED)
      *result.mutable_failure() = report.failure;
    if (report.usage.ByteSizeLong() > 0) *result.mutable_usage() = report.usage;
    result.set_answer(report.answer);
  }
  link.EndHeartbeats();
  RETURN_IF_ERROR(InContext("the assignment was ended meanwhile",
                            Ask<v1::FinishJobResponse>(takeover, result).status()));
  return result;
}

absl::StatusOr<v1::VerificationStatus> Verify(const Takeover& takeover,
                                              v1::RunTaskVerificationRequest& request) {
  request.set_timeout_seconds(kVerificationSeconds);
  ASSIGN_OR_RETURN(const auto response, Ask<v1::RunTaskVerificationResponse>(takeover, request));
  takeover.say(response.outcome().summary());
  if (response.outcome().status() != v1::OUTCOME_STATUS_COMPLETED)
    return v1::VERIFICATION_STATUS_SKIPPED;
  return response.status() == "passed" ? v1::VERIFICATION_STATUS_PASSED
                                       : v1::VERIFICATION_STATUS_FAILED;
}

}  // namespace

absl::StatusOr<bool> TakeOver(const Takeover& takeover) {
  ASSIGN_OR_RETURN(const Fd guard, StartOrphanGuard());
  v1::AttachToWorktreeRequest attach;
  attach.set_task_id(takeover.task_id);
  attach.set_agent(takeover.agent);
  ASSIGN_OR_RETURN(const auto attached, Ask<v1::AttachToWorktreeResponse>(takeover, attach));
  if (!attached.has_lease()) return absl::FailedPreconditionError(attached.outcome().summary());
  RETURN_IF_ERROR(WriteAll(guard.get(), JobMark(attached.lease().token())));
  takeover.say(absl::StrCat("Working ", attached.assignment_id(), " with ",
                            attached.job().settings().agent().name(), "; `platy logs -f ",
                            takeover.task_id, "` follows it."));
  const absl::Cleanup remove_temp = [&] { RemoveTree(TempOf(takeover)).IgnoreError(); };
  v1::RunTaskVerificationRequest verification;
  ASSIGN_OR_RETURN(const v1::FinishJobRequest result, RunAttempt(takeover, attached, verification));
  if (result.failure().kind() == v1::FAILURE_KIND_INTERRUPTED) {
    takeover.say("Stopped. The work stays in the worktree.");
    return false;
  }

  v1::CompleteWorkerTaskRequest ending;
  ending.mutable_turn()->set_assignment_id(attached.assignment_id());
  ending.set_status(result.has_failure() ? v1::HANDOFF_STATUS_FAILED
                                         : v1::HANDOFF_STATUS_COMPLETED);
  ending.set_summary(result.has_failure() ? result.failure().summary()
                                          : Or(result.answer(), "The agent has finished."));
  if (result.has_failure()) {
    takeover.say(ending.summary());
  } else {
    *verification.mutable_turn() = ending.turn();
    ASSIGN_OR_RETURN(const v1::VerificationStatus verified, Verify(takeover, verification));
    ending.set_verification_status(verified);
  }
  ASSIGN_OR_RETURN(const auto ended, Ask<v1::AssignmentResponse>(takeover, ending));
  takeover.say(ended.outcome().summary());
  const bool ready = ended.assignment().status() == v1::HANDOFF_STATUS_COMPLETED &&
                     !ended.assignment().changed_files().empty() &&
                     ending.verification_status() != v1::VERIFICATION_STATUS_FAILED;
  if (ready) {
    takeover.say(absl::StrCat(R"(To land it: platy tool integrate_worker_result '{"task_id": ")",
                              takeover.task_id, R"("}')"));
  }
  return ready;
}

}  // namespace platy
