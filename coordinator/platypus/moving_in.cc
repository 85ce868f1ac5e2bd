#include "coordinator/platypus/moving_in.h"

#include "absl/strings/match.h"
#include "common/base/enums.h"
#include "common/base/files.h"
#include "common/base/text.h"
#include "coordinator/backlog/item_file.h"
#include "coordinator/platypus/handoffs.h"
#include "coordinator/platypus/json_text.h"
#include "coordinator/platypus/old_database.h"

namespace platy::platypus {
namespace {

using Field = google::protobuf::FieldDescriptor;

constexpr char kOldName[] = "platypus.sqlite3";

// The records have the old columns' names, less `_json`.
template <typename Record>
Record FromRow(const OldRow& row) {
  Record record;
  const auto& to = *record.GetReflection();
  for (int i = 0; i < Record::descriptor()->field_count(); ++i) {
    const Field* field = Record::descriptor()->field(i);
    const std::string name(field->name());
    const std::string text = row.Text(name);
    const std::string json = row.Text(name == "evidence_refs" ? "evidence_json" : name + "_json");
    if (field->cpp_type() == Field::CPPTYPE_MESSAGE) continue;
    if (field->is_repeated()) {
      for (const std::string& entry : JsonTexts(json)) to.AddString(&record, field, entry);
    } else if (field->cpp_type() == Field::CPPTYPE_STRING) {
      to.SetString(&record, field, json.empty() ? text : JsonObjectOrNothing(json));
    } else if (field->cpp_type() == Field::CPPTYPE_INT64) {
      to.SetInt64(&record, field, row.Time(name));
    } else if (field->cpp_type() == Field::CPPTYPE_BOOL) {
      to.SetBool(&record, field, text == "1");
    } else if (field->cpp_type() == Field::CPPTYPE_ENUM) {
      to.SetEnumValue(&record, field, ParseEnum(field->enum_type(), text).value_or(0));
    }
  }
  return record;
}

v1::Bundle BundleFrom(const std::string& json) {
  OldRow row;
  for (int i = 0; i < v1::Bundle::descriptor()->field_count(); ++i) {
    const Field* field = v1::Bundle::descriptor()->field(i);
    const std::string name(field->name());
    if (!field->is_repeated()) row[name] = JsonTextAt(json, name);
  }
  auto bundle = FromRow<v1::Bundle>(row);
  for (const auto& [key, list] :
       {std::pair("acceptance", bundle.mutable_acceptance()),
        {"dependencies", bundle.mutable_dependencies()},
        {"owned_surfaces", bundle.mutable_owned_surfaces()},
        {"verification_command", bundle.mutable_verification_command()}}) {
    for (std::string& entry : JsonTexts(json, key)) list->Add(std::move(entry));
  }
  return bundle;
}

template <typename Record>
void PutNew(Records& records, const Book<Record>& book, const Record& record) {
  if (!record.id().empty() && book.Find(record.id()) == nullptr) records.Put(record);
}

void ImportRecords(OldTables& tables, const Backlog& backlog, Records& records) {
  for (const OldRow& row : tables["evidence"]) {
    auto evidence = FromRow<v1::Evidence>(row);
    // It names no tree, so it meets no gate.
    if (evidence.kind() == v1::EVIDENCE_KIND_VERIFICATION)
      evidence.set_verification_status(v1::VERIFICATION_STATUS_PASSED);
    PutNew(records, records.evidence(), evidence);
  }
  for (const OldRow& row : tables["findings"]) {
    auto finding = FromRow<v1::Finding>(row);
    if (finding.severity() == 0) finding.set_severity(v1::FINDING_SEVERITY_MEDIUM);
    PutNew(records, records.findings(), finding);
  }
  for (const OldRow& row : tables["leases"])
    PutNew(records, records.leases(), FromRow<v1::AdvisoryLease>(row));
  for (const OldRow& row : tables["approvals"]) {
    auto approval = FromRow<v1::Approval>(row);
    // An approval named no content, so it is bound to the plans as they are now.
    for (const std::string& id : JsonTexts(approval.metadata(), "item_ids")) {
      const BacklogItem* item = backlog.Find(id);
      v1::Approval::Subject& subject = *approval.add_subjects();
      subject.set_item_id(id);
      if (item != nullptr && item->plan != nullptr) subject.set_digest(item->plan->digest());
    }
    PutNew(records, records.approvals(), approval);
  }
}

void ImportEvents(OldTables& tables, State& state) {
  std::vector<const OldRow*> rows;
  for (const char* table : {"task_events", "events"}) {
    for (const OldRow& row : tables[table]) rows.push_back(&row);
  }
  std::stable_sort(rows.begin(), rows.end(), [](const OldRow* a, const OldRow* b) {
    return a->Text("created_at") < b->Text("created_at");
  });
  for (const OldRow* row : rows) {
    const std::string payload = JsonObjectOrNothing(row->Text("payload_json"));
    const std::string item_id =
        CleanId(Or(JsonTextAt(payload, "item_id"), ItemIdOf(row->Text("task_id"))));
    v1::Event& event = state.ledger().Log(row->Text("event_type"), "", item_id,
                                          row->Text("task_id"), row->Text("summary"));
    event.set_time(row->Time("created_at"));
    event.set_payload(payload);
    if (!row->Text("scope").empty()) event.set_scope(row->Text("scope"));
    if (event.type() != "backlog_item_completed" || !IsNumberedId(item_id)) continue;
    v1::Completion completion;
    completion.set_id(item_id);
    state.records().Put(completion);
  }
}

// A task that has yet to end or to land stays with its host, unless its item is closed.
void HandOutAgain(const ProjectView& view, State& state, v1::Handoff& handoff) {
  v1::HandoffTask& task = *handoff.mutable_task();
  for (const v1::Evidence* evidence : state.records().EvidenceOf(task.source_item_id())) {
    if (evidence->kind() != v1::EVIDENCE_KIND_COMMIT || evidence->source_task_id() != task.id())
      continue;
    for (const std::string& ref : evidence->refs()) {
      if (absl::StartsWith(ref, "commit:"))
        task.set_integrated_commit(ref.substr(ref.find(':') + 1));
    }
  }
  if (task.status() > v1::HANDOFF_STATUS_COMPLETED || !task.integrated_commit().empty()) return;
  const absl::StatusOr<ItemWork> work = TasksAround(view, task.id());
  if (work.ok() && state.records().completions().Find(work->item_id) == nullptr &&
      state.HandOut(*work, task.id(), Or(OneLine(task.worker(), 80), "a host")).ok()) {
    return;
  }
  if (HasEnded(task.status())) return;
  task.set_status(v1::HANDOFF_STATUS_CANCELLED);
  for (v1::Assignment& assignment : *handoff.mutable_assignments()) {
    if (!HasEnded(assignment.status())) assignment.set_status(v1::HANDOFF_STATUS_CANCELLED);
  }
}

void ImportTasks(OldTables& tables, const ProjectView& view, State& state) {
  std::map<std::string, std::vector<v1::Assignment>> assignments;
  for (const OldRow& row : tables["worker_assignments"]) {
    auto& assignment = assignments[row.Text("task_id")].emplace_back(FromRow<v1::Assignment>(row));
    *assignment.mutable_bundle() = BundleFrom(row.Text("bundle_json"));
    assignment.set_execution_mode(v1::EXECUTION_MODE_MANUAL_HANDOFF);
  }
  for (const OldRow& row : tables["tasks"]) {
    v1::Handoff handoff;
    handoff.set_id(row.Text("id"));
    // The id becomes a path and a branch.
    if (!IsTaskId(handoff.id()) || state.records().handoffs().Find(handoff.id()) != nullptr)
      continue;
    *handoff.mutable_task() = FromRow<v1::HandoffTask>(row);
    handoff.mutable_assignments()->Add(assignments[handoff.id()].begin(),
                                       assignments[handoff.id()].end());
    HandOutAgain(view, state, handoff);
    state.records().Put(handoff);
  }
}

}  // namespace

absl::Status MoveIn(Project& project, Engine& engine) {
  const std::string state_dir = project.layout().state_dir();
  const std::string path = absl::StrCat(state_dir, "/", kOldName);
  bool done = !Exists(path);
  RETURN_IF_ERROR(engine.Execute([&](State& state) {
    done |= state.records().IsMarked(kOldName);
    return absl::OkStatus();
  }));
  if (done) return absl::OkStatus();
  absl::StatusOr<OldTables> tables = ReadOldDatabase(path, state_dir + "/moving-in");
  if (!tables.ok()) {
    return NotNow("cannot import ", CleanUtf8(path), ": ", tables.status().message(),
                  "; repair it, or move it aside to go on without what it records");
  }
  const ProjectView view = project.View();
  return engine.Execute([&](State& state) {
    ImportRecords(*tables, *view.backlog, state.records());
    ImportEvents(*tables, state);
    ImportTasks(*tables, view, state);
    state.records().Mark(kOldName);
    state.ledger().Log("platypus_imported", "", "", "", absl::StrCat("imported .platy/", kOldName));
    return absl::OkStatus();
  });
}

}  // namespace platy::platypus
