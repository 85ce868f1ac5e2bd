// The active runs, and the last few that have ended.
#ifndef PLATY_COORDINATOR_RULES_RUNS_RUN_TABLE_H_
#define PLATY_COORDINATOR_RULES_RUNS_RUN_TABLE_H_

#include <deque>
#include <list>
#include <string>

#include "coordinator/rules/ledger.h"
#include "coordinator/rules/scheduling/task_graph.h"

namespace platy {

class RunTable {
 public:
  explicit RunTable(Ledger& ledger) : ledger_(ledger) {}

  // Oldest first.
  const std::list<RunEntry>& active() const { return active_; }
  std::list<RunEntry>& active() { return active_; }
  const RunEntry* FindActive(const std::string& run_id) const;
  RunEntry* FindActive(const std::string& run_id) {
    return const_cast<RunEntry*>(std::as_const(*this).FindActive(run_id));
  }
  // An active or recently ended run; for an empty id, the newest. Null if there is none.
  const v1::Run* Find(const std::string& run_id) const;
  // The newest running run of the backlog that has this one's branch, agent and checks; or null.
  const RunEntry* FindLike(const v1::Run& run) const;

  // From the store, oldest first. Null for a run that has ended.
  RunEntry* Restore(v1::Run run);
  // Gives the run its id, state and time.
  RunEntry& Open(v1::Run run);
  // Keeps only the record of a run that has its report. The entry is gone afterwards.
  void Retire(RunEntry& run);

  // Also gives the run more time before it counts as abandoned.
  void ChangeClients(RunEntry& run, int change);

 private:
  RunEntry& Activate(v1::Run run);
  std::string NewestId() const;

  Ledger& ledger_;
  std::list<RunEntry> active_;
  std::deque<v1::Run> ended_;
  int64_t last_number_ = 0;
};

}  // namespace platy

#endif  // PLATY_COORDINATOR_RULES_RUNS_RUN_TABLE_H_
