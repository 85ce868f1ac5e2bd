// How far a run can trust a failed verification.
#ifndef PLATY_COORDINATOR_RULES_MERGE_QUEUE_FLAKES_H_
#define PLATY_COORDINATOR_RULES_MERGE_QUEUE_FLAKES_H_

#include "coordinator/rules/ledger.h"
#include "coordinator/rules/merge_queue/check.h"

namespace platy {

// How often a commit must fail before that is believed: more often once the run has seen a flaky
// check, and less where its failures have been real.
int FailuresNeeded(const RunEntry& run, const Check& check);

// The commit has passed. If it had failed before, this records the command as flaky. `task` is null
// for a commit of the branch itself.
void NotePass(Ledger& ledger, RunEntry& run, const TaskEntry* task, const Check& check);

// "`make check` is flaky: it failed 2 of 14 verifications on commits that also passed".
std::string DescribeFlaky(const v1::FlakyCheck& flaky);

}  // namespace platy

#endif  // PLATY_COORDINATOR_RULES_MERGE_QUEUE_FLAKES_H_
