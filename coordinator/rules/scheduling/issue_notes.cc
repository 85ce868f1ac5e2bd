#include "coordinator/rules/scheduling/issue_notes.h"

#include "absl/strings/match.h"
#include "absl/strings/str_cat.h"
#include "platy/v1/issues.pb.h"

namespace platy {
namespace {

// Goes before the event's number in the key of a mark.
constexpr char kNoteMark[] = "issue note ";

// It has no kind if there is nothing to tell.
v1::IssueNote NoteOf(const TaskGraph& graph, const TaskEntry& task, absl::string_view type) {
  const v1::Task& record = task.record;
  const std::string& id = task.spec().item_id();
  v1::IssueNote note;
  const auto tell = [&](v1::IssueNote::Kind kind, std::string text, std::string quotation = "") {
    note.set_kind(kind);
    note.set_text(std::move(text));
    note.set_quotation(std::move(quotation));
  };
  if (type == "task_landed" && graph.IsClosed(id)) {
    tell(v1::IssueNote::KIND_LANDED,
         absl::StrCat("It is done", record.landed_commit().empty() ? "" : ", in ",
                      record.landed_commit(), "."));
  } else if (type == "question_asked") {
    tell(v1::IssueNote::KIND_STUCK,
         absl::StrCat("Its agent has a question. Answer with `platy say ", id, " TEXT`."),
         record.question());
  } else if (type == "task_failed" ||
             (type == "task_held" && record.pause() == v1::PAUSE_GAVE_UP)) {
    tell(v1::IssueNote::KIND_STUCK, absl::StrCat("It has failed. `platy why ", id, "` says more."),
         record.failure().summary());
  } else if (type == "attempt_started" && record.attempts() > 1) {
    tell(v1::IssueNote::KIND_PROGRESS, "An agent is working on it again.");
  } else if (type == "pull_request_opened" || type == "pull_request_updated") {
    tell(v1::IssueNote::KIND_PROGRESS, "The work is in " + record.pull_request().url());
  } else if (type == "task_cancelled" || type == "task_parked") {
    tell(v1::IssueNote::KIND_PROGRESS, "Work on it has been stopped.");
  }
  return note;
}

}  // namespace

void NoteForIssues(Ledger& ledger, const TaskGraph& graph, const TaskEntry& task,
                   absl::string_view event_type) {
  const RunEntry* run = task.owner();
  if (task.spec().issues().empty() || run == nullptr || !run->record.has_forge()) return;
  v1::IssueNote note = NoteOf(graph, task, event_type);
  note.set_closes(note.kind() == v1::IssueNote::KIND_LANDED && !run->settings().remote().empty());
  if (note.kind() == v1::IssueNote::KIND_UNSPECIFIED ||
      !(note.closes() || run->record.forge().report())) {
    return;
  }
  *note.mutable_forge() = run->record.forge();
  note.set_item_id(task.spec().item_id());
  *note.mutable_issues() = task.spec().issues();
  TellIssues effect = {absl::StrCat(kNoteMark, ledger.last_event()), note.SerializeAsString()};
  ledger.Put({RowKind::kMark, effect.key, "", /*live=*/true, effect.note});
  ledger.Emit(std::move(effect));
}

void RestoreIssueNotes(Ledger& ledger, const std::vector<Row>& rows) {
  for (const Row& row : rows) {
    if (row.kind == RowKind::kMark && absl::StartsWith(row.key, kNoteMark))
      ledger.Emit(TellIssues{row.key, row.value});
  }
}

void DropIssueNote(Ledger& ledger, const std::string& key) {
  ledger.Put({RowKind::kMark, key, "", /*live=*/true, ""});
}

}  // namespace platy
