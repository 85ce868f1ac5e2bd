#include "coordinator/upkeep/moving_in.h"

#include "absl/strings/match.h"
#include "common/base/enums.h"
#include "common/base/files.h"
#include "common/base/json.h"
#include "common/base/text.h"
#include "coordinator/backlog/item_file.h"
#include "coordinator/handoffs/handoffs.h"
#include "coordinator/upkeep/old_database.h"

namespace platy {
namespace {

using Field = google::protobuf::FieldDescriptor;

constexpr char kOldName[] = "platypus.sqlite3";

std::string ObjectOrNothing(const std::string& json) {
  const std::optional<JsonValue> object = JsonValue::ParseObject(json);
  return object ? object->json() : "";
}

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
      for (const std::string& entry : JsonValue::Parse(json).texts())
        to.AddString(&record, field, entry);
    } else if (field->cpp_type() == Field::CPPTYPE_STRING) {
      to.SetString(&record, field, json.empty() ? text : ObjectOrNothing(json));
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
    if (!field->is_repeated()) row[name] = JsonValue::Parse(json)[name].text();
  }
  auto bundle = FromRow<v1::Bundle>(row);
  for (const auto& [key, list] :
       {std::pair("acceptance", bundle.mutable_acceptance()),
        {"dependencies", bundle.mutable_dependencies()},
        {"owned_surfaces", bundle.mutable_owned_surfaces()},
        {"verification_command", bundle.mutable_verification_command()}}) {
    for (std::string& entry : JsonValue::Parse(json)[key].texts()) list->Add(std::move(entry));
  }
  return bundle;
}

void ReadRecords(OldTables& tables, const Backlog& backlog, ImportedRecords& records) {
  for (const OldRow& row : tables["evidence"]) {
    auto evidence = FromRow<v1::Evidence>(row);
    // It names no tree, so it meets no gate.
    if (evidence.kind() == v1::EVIDENCE_KIND_VERIFICATION)
      evidence.set_verification_status(v1::VERIFICATION_STATUS_PASSED);
    records.evidence.push_back(evidence);
  }
  for (const OldRow& row : tables["findings"]) {
    auto finding = FromRow<v1::Finding>(row);
    if (finding.severity() == 0) finding.set_severity(v1::FINDING_SEVERITY_MEDIUM);
    records.findings.push_back(finding);
  }
  for (const OldRow& row : tables["leases"])
    records.leases.push_back(FromRow<v1::AdvisoryLease>(row));
  for (const OldRow& row : tables["approvals"]) {
    auto approval = FromRow<v1::Approval>(row);
    // An approval named no content, so it is bound to the plans as they are now.
    for (const std::string& id : JsonValue::Parse(approval.metadata())["item_ids"].texts()) {
      const BacklogItem* item = backlog.Find(id);
      v1::Approval::Subject& subject = *approval.add_subjects();
      subject.set_item_id(id);
      if (item != nullptr && item->plan != nullptr) subject.set_digest(item->plan->digest());
    }
    records.approvals.push_back(approval);
  }
}

void ReadEvents(OldTables& tables, ImportedRecords& records) {
  std::vector<const OldRow*> rows;
  for (const char* table : {"task_events", "events"}) {
    for (const OldRow& row : tables[table]) rows.push_back(&row);
  }
  std::stable_sort(rows.begin(), rows.end(), [](const OldRow* a, const OldRow* b) {
    return a->Text("created_at") < b->Text("created_at");
  });
  for (const OldRow* row : rows) {
    const std::string payload = ObjectOrNothing(row->Text("payload_json"));
    const std::string item_id =
        CleanId(Or(JsonValue::Parse(payload)["item_id"].text(), ItemOfTask(row->Text("task_id"))));
    const std::string type = row->Text("event_type");
    records.timed_events.push_back(
        {row->Time("created_at"),
         {type, item_id, row->Text("task_id"), row->Text("summary"), row->Text("scope"), payload}});
    if (type == "backlog_item_completed" && IsNumberedId(item_id))
      records.completions.emplace_back().set_id(item_id);
  }
}

void ReadTasks(OldTables& tables, const ProjectView& view, ImportedRecords& records) {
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
    if (!IsTaskId(handoff.id())) continue;
    *handoff.mutable_task() = FromRow<v1::HandoffTask>(row);
    handoff.mutable_assignments()->Add(assignments[handoff.id()].begin(),
                                       assignments[handoff.id()].end());
    const absl::StatusOr<ItemWork> item = TasksAround(view, handoff.id());
    records.handoffs.push_back({handoff, item.ok() ? std::optional(*item) : std::nullopt});
  }
}

}  // namespace

absl::Status MoveIn(Project& project, Engine& engine) {
  const std::string state_dir = project.layout().state_dir();
  const std::string path = absl::StrCat(state_dir, "/", kOldName);
  if (!Exists(path)) return absl::OkStatus();
  ASSIGN_OR_RETURN(const bool done, engine.Read([](const State& state) {
    return state.records.IsMarked(kOldName);
  }));
  if (done) return absl::OkStatus();
  absl::StatusOr<OldTables> tables = ReadOldDatabase(path, state_dir + "/moving-in");
  if (!tables.ok()) {
    return NotNow("cannot import ", CleanUtf8(path), ": ", tables.status().message(),
                  "; repair it, or move it aside to go on without what it records");
  }
  const ProjectView view = project.View();
  ImportedRecords records = {.step = kOldName};
  ReadRecords(*tables, *view.backlog, records);
  ReadEvents(*tables, records);
  ReadTasks(*tables, view, records);
  return engine.Apply([&](Rules& rules) {
    rules.records.Import(records);
    rules.records.Log(
        {.type = "platypus_imported", .summary = absl::StrCat("imported .platy/", kOldName)});
  });
}

}  // namespace platy
