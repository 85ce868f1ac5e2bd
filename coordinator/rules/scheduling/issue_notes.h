// What the issues that an item came from are told. A note is stored with the event that caused it,
// so neither a kill nor a forge that is down loses it.
#ifndef PLATY_COORDINATOR_RULES_SCHEDULING_ISSUE_NOTES_H_
#define PLATY_COORDINATOR_RULES_SCHEDULING_ISSUE_NOTES_H_

#include <string>
#include <vector>

#include "coordinator/rules/ledger.h"
#include "coordinator/rules/scheduling/task_graph.h"

namespace platy {

// Emits TellIssues if the event that has just been logged for the task is worth it.
void NoteForIssues(Ledger& ledger, const TaskGraph& graph, const TaskEntry& task,
                   absl::string_view event_type);

// Emits it again for each note among the rows.
void RestoreIssueNotes(Ledger& ledger, const std::vector<Row>& rows);

// The answer to TellIssues.
void DropIssueNote(Ledger& ledger, const std::string& key);

}  // namespace platy

#endif  // PLATY_COORDINATOR_RULES_SCHEDULING_ISSUE_NOTES_H_
