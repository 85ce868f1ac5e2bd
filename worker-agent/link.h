// A worker-agent's connection to the coordinator.
#ifndef PLATY_WORKER_AGENT_LINK_H_
#define PLATY_WORKER_AGENT_LINK_H_

#include <optional>
#include <set>
#include <string>
#include <thread>
#include <vector>

#include "absl/functional/function_ref.h"
#include "absl/synchronization/mutex.h"
#include "common/process/signals.h"
#include "common/rpc/client.h"
#include "platy/v1/worker.pb.h"

namespace platy {

// Keeps the lease alive, if there is one, and streams the job's log. Raises `stop` when the job
// should end: on request, when the lease is lost, or when the coordinator stays away. Thread-safe.
class Link {
 public:
  Link(rpc::Client client, v1::Lease lease, Latch& stop);
  ~Link() { EndHeartbeats(); }

  const rpc::Client& client() const { return client_; }
  const v1::Lease& lease() const { return lease_; }

  // Repeats `call` while the coordinator cannot be reached, so that a job rides out a restart.
  absl::Status Persist(absl::FunctionRef<absl::Status()> call);

  // Never blocks: of a flood, only the newest part is sent.
  void Log(absl::string_view text);
  void SetActivity(std::string activity);

  // Asks often for messages to an agent: answers, and the guidance after the first `known` pieces.
  void Listen(int known);
  void StopListening();
  // What has come since the last call. Each answer comes once.
  v1::HeartbeatResponse TakeMessages();
  // How the agent stands now.
  void Report(const v1::Usage& usage, std::vector<v1::ToolRequest> requests, int guidance_passed);

  // Sends the rest of the log.
  void EndHeartbeats();

 private:
  void Beat();
  // Waits until a heartbeat is due, and fills it. Returns whether it is the last.
  bool Prepare(v1::HeartbeatRequest& request);
  void Receive(const v1::HeartbeatRequest& request, const v1::HeartbeatResponse& response);
  absl::Duration Patience() const;

  const rpc::Client client_;
  const v1::Lease lease_;
  Latch& stop_;

  absl::Mutex mutex_;
  std::string log_ ABSL_GUARDED_BY(mutex_);
  int64_t dropped_bytes_ ABSL_GUARDED_BY(mutex_) = 0;
  std::string activity_ ABSL_GUARDED_BY(mutex_);
  // The fields that every heartbeat repeats.
  v1::HeartbeatRequest standing_ ABSL_GUARDED_BY(mutex_);
  v1::HeartbeatResponse messages_ ABSL_GUARDED_BY(mutex_);
  std::set<std::string> answered_ ABSL_GUARDED_BY(mutex_);
  bool ending_ ABSL_GUARDED_BY(mutex_) = false;
  std::thread thread_;
};

}  // namespace platy

#endif  // PLATY_WORKER_AGENT_LINK_H_
