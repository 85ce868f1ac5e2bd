// Workers, their slots and the leases that they hold.
#ifndef PLATY_COORDINATOR_RULES_JOBS_WORKER_POOL_H_
#define PLATY_COORDINATOR_RULES_JOBS_WORKER_POOL_H_

#include <cstdint>
#include <map>
#include <optional>
#include <set>
#include <string>
#include <tuple>
#include <vector>

#include "absl/strings/match.h"
#include "coordinator/rules/ledger.h"
#include "coordinator/rules/scheduling/needs.h"

namespace platy {

struct LeaseEntry {
  v1::Lease lease;
  int64_t granted_at_ms = 0;
  int64_t deadline_ms = 0;
  // The holder has been heard from.
  bool begun = false;
  bool stop_requested = false;
  std::string activity = "starting";
  int64_t last_heartbeat = 0;
  // Of an attempt: what its agent has used so far, and whether that takes guidance now.
  v1::Usage usage;
  bool listens = false;
};

// A worker that joined with a credential has an id that starts with this, and leases that end with
// LeaseSuffix of that id. So whose a lease was can be told even after it has ended.
inline std::string WorkerIdPrefix(const std::string& credential) { return credential + "."; }
inline std::string LeaseSuffix(const std::string& worker_id) { return "@" + worker_id; }
inline bool IsOfJoinedWorker(const std::string& lease) {
  return absl::StrContains(lease, LeaseSuffix(""));
}

// The jobs that a worker can be unfit for.
struct JobType {
  std::string run_id;
  v1::JobKind kind = v1::JOB_KIND_ATTEMPT;
  // Of an attempt. Empty: the run's.
  std::string agent;
  auto operator<=>(const JobType&) const = default;
};

class WorkerPool {
 public:
  explicit WorkerPool(Ledger& ledger) : ledger_(ledger) {}

  // The worker must have no other session.
  void Join(int64_t session, const v1::Worker& worker);
  // Returns the worker, unless the session had ended already. Its leases stay until they expire.
  std::optional<v1::Worker> Leave(int64_t session);

  // A draining worker is given no jobs, even after it has joined again.
  void SetDraining(const std::string& worker_id, bool draining);
  bool IsDraining(const std::string& worker_id) const { return draining_.count(worker_id) != 0; }

  // The worker gets no such job while another could have it: until it joins again, or for a rest
  // that doubles each time.
  enum class Unfit { kForGood, kForAWhile };
  void MarkUnfit(const std::string& worker_id, const JobType& type, Unfit how_long);
  void MarkFit(const std::string& worker_id, const JobType& type);
  // The workers on which this task's job of this kind has failed for what may be their own fault.
  std::set<std::string>& SuspectsFor(const v1::Lease& job) {
    return suspects_[{job.task_id(), job.kind()}];
  }
  void ClearSuspects(const v1::Lease& job) {
    if (!suspects_.empty()) suspects_.erase({job.task_id(), job.kind()});
  }

  // Those that are connected.
  std::vector<v1::Worker> Workers() const;
  // Also those that still hold leases. Of one that has not joined since a restart, only the id.
  std::vector<v1::Worker> KnownWorkers() const;
  std::optional<int64_t> SessionOf(const std::string& worker_id) const;
  // That of the process which joined last.
  const std::string& InstanceOf(const std::string& worker_id) const {
    return workers_.at(worker_id).worker.instance();
  }
  std::string NameOf(const std::string& worker_id) const;
  std::vector<std::string> LeasesOf(const std::string& worker_id) const;

  // The slots, free or not, that could serve the run.
  int Capacity(const std::string& run_id, v1::JobKind kind) const;
  // Whether one of them is on a worker that has all the labels, and is not unfit.
  bool HasWorkerFor(const std::string& run_id, v1::JobKind kind, const Needs& needs = {}) const;
  bool HasFreeSlot(const std::string& run_id, v1::JobKind kind, const Needs& needs = {}) const {
    return Choose(run_id, kind, needs) != nullptr;
  }

  // Gives the job to the worker with the most free slots; the run's own worker goes first.
  // Requires HasFreeSlot.
  v1::Lease Grant(const std::string& run_id, v1::JobKind kind, const std::string& task_id,
                  int64_t duration_ms, const Needs& needs = {});
  // Takes back a lease from the store, with a fresh period.
  void Restore(const v1::Lease& lease);

  // Null unless the lease is live.
  const LeaseEntry* Find(const std::string& token) const;
  LeaseEntry* Find(const std::string& token) {
    return const_cast<LeaseEntry*>(std::as_const(*this).Find(token));
  }
  const std::map<std::string, LeaseEntry>& leases() const { return leases_; }

  void Renew(LeaseEntry& entry);
  // Asks the holder to stop. The lease stays live, so that it can hand in its work.
  void RequestStop(const std::string& token);
  void Release(const std::string& token);

  // Tells the workers that were started for the run to exit.
  void Dismiss(const std::string& run_id);

  std::optional<int64_t> NextDeadline() const;
  // One lease whose time is up, or null.
  const LeaseEntry* Expired() const;

 private:
  struct Rest {
    int64_t length_ms = 0;
    int64_t until_ms = 0;
  };
  struct WorkerEntry {
    v1::Worker worker;
    std::optional<int64_t> session;
    std::set<std::string> leases;
    std::map<v1::JobKind, int> busy;
    std::map<JobType, Rest> unfit;
  };
  // The workers of one run, or of any run, that take one kind of job.
  struct Group {
    int capacity = 0;
    // Minus the number of free slots, and the worker's id.
    std::set<std::pair<int, std::string>> free;
  };

  bool IsUnfit(const WorkerEntry& entry, const JobType& type) const;
  const Group* FindGroup(const std::string& run_id, v1::JobKind kind) const;
  const WorkerEntry* Choose(const std::string& run_id, v1::JobKind kind, const Needs& needs) const;
  void Index(const WorkerEntry& entry, int sign);
  void Insert(const v1::Lease& lease, bool begun);
  void Send(const WorkerEntry& entry, const v1::Order& order);
  void ForgetIfIdle(const std::string& worker_id);

  Ledger& ledger_;
  std::map<std::string, WorkerEntry> workers_;
  std::map<int64_t, std::string> sessions_;
  std::set<std::string> draining_;
  std::map<std::pair<std::string, v1::JobKind>, std::set<std::string>> suspects_;
  std::map<std::pair<std::string, v1::JobKind>, Group> groups_;
  std::map<std::string, LeaseEntry> leases_;
  std::set<std::pair<int64_t, std::string>> deadlines_;
};

}  // namespace platy

#endif  // PLATY_COORDINATOR_RULES_JOBS_WORKER_POOL_H_
