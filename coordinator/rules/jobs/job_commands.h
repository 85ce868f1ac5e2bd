// Workers, and the jobs that they run under leases. A `token` is a lease's; a command under one
// that is not live is ABORTED.
#ifndef PLATY_COORDINATOR_RULES_JOBS_JOB_COMMANDS_H_
#define PLATY_COORDINATOR_RULES_JOBS_JOB_COMMANDS_H_

#include <cstdint>
#include <string>
#include <vector>

#include "absl/status/statusor.h"
#include "coordinator/rules/commands.h"
#include "coordinator/rules/jobs/worker_pool.h"
#include "platy/v1/records.pb.h"
#include "platy/v1/worker.pb.h"

namespace platy {

struct TaskEntry;

// What a lease is for.
struct JobOrder {
  v1::JobKind kind = v1::JOB_KIND_UNSPECIFIED;
  // Empty for a verification of the branch itself.
  v1::Task task;
  // Its agent is the task's.
  v1::RunSettings settings;
  v1::Identity author;
  // The commit to judge, and the commit of the branch that it builds on.
  std::string commit;
  std::string base;
  // For an attempt: what it may spend, and the tasks that it depends on and that left an answer.
  v1::Budget allowance;
  std::vector<v1::Task> dependencies;
  // Why earlier work on its item was reverted, oldest first.
  std::vector<std::string> reverts;
  // For a review.
  v1::Landing landing;
  // For an attempt: the heads of the pull requests that it builds on.
  std::vector<std::string> under;
};

class JobCommands : public Commands {
 public:
  using Commands::Commands;

  // `session` is new for each call.
  absl::Status Attend(int64_t session, const v1::AttendRequest& request);
  void Leave(int64_t session);
  // Tells the workers that serve any run to exit.
  void DismissWorkers();
  // Lets a worker finish its jobs and gives it no more, or gives it jobs again.
  void Drain(const std::string& worker_id, bool draining);
  // Takes their jobs from the workers that joined with the credential.
  void CutOff(const std::string& credential);

  absl::StatusOr<JobOrder> Begin(const std::string& token);
  // Ends an attempt that cannot begin, because the pull requests under it conflict.
  void WaitForMerge(const std::string& token);
  absl::StatusOr<const LeaseEntry*> Renew(const std::string& token);
  // Renews the lease, takes the heartbeat's news, all but its log, and answers it.
  absl::Status Heartbeat(const v1::HeartbeatRequest& heartbeat, v1::HeartbeatResponse& response);
  // What an agent reports through its tools.
  absl::Status ReportProgress(const std::string& token, const std::string& summary);
  absl::StatusOr<v1::Finding> ReportFinding(const std::string& token, v1::Finding finding);
  // Notes a snapshot of a running attempt, which stands for its work if its lease is lost. Returns
  // the one that it replaces, if any.
  absl::StatusOr<v1::Work> KeepProgress(const std::string& token, const v1::Work& work);
  // Safe to repeat. Under a lapsed lease it fails, but if nobody has had the task since, the work
  // becomes the next attempt's starting point.
  absl::Status Finish(const v1::FinishJobRequest& result);
};

// The task of the agent that calls under this lease.
absl::StatusOr<const TaskEntry*> TaskUnder(const State& state, const std::string& token);

}  // namespace platy

#endif  // PLATY_COORDINATOR_RULES_JOBS_JOB_COMMANDS_H_
