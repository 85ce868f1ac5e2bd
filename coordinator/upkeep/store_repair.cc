#include "coordinator/upkeep/store_repair.h"

#include <fcntl.h>
#include <unistd.h>

#include <map>
#include <set>

#include "absl/cleanup/cleanup.h"
#include "absl/time/clock.h"
#include "common/base/files.h"
#include "common/base/status.h"
#include "common/base/text.h"
#include "coordinator/rules/origins/graph_commands.h"
#include "coordinator/rules/origins/origin.h"
#include "coordinator/rules/state.h"
#include "coordinator/store/sqlite_salvage.h"
#include "coordinator/store/sqlite_store.h"
#include "platy/v1/fleet.pb.h"
#include "platy/v1/plato.pb.h"

namespace platy::upkeep {
namespace {

template <typename Record, typename KeyOf>
bool Holds(const Row& row, KeyOf key_of) {
  Record record;
  return record.ParseFromString(row.value) && key_of(record) == row.key;
}

// The kinds that are not listed belong to others, and are passed on as they are.
bool IsSound(const Row& row) {
  const auto id = [](const auto& record) { return record.id(); };
  switch (row.kind) {
    case RowKind::kRun:
      return Holds<v1::Run>(row, id);
    case RowKind::kTask:
      return Holds<v1::Task>(row, [](const v1::Task& task) { return task.spec().id(); });
    case RowKind::kAttempt:
      return Holds<v1::Attempt>(row, [](const v1::Attempt& go) { return go.lease().token(); });
    case RowKind::kLanding:
      return Holds<v1::Landing>(row, id);
    case RowKind::kApproval:
      return Holds<v1::Approval>(row, id);
    case RowKind::kReceipt:
      return Holds<v1::Receipt>(row, [](const v1::Receipt& kept) { return kept.request_id(); });
    case RowKind::kEvidence:
      return Holds<v1::Evidence>(row, id);
    case RowKind::kFinding:
      return Holds<v1::Finding>(row, id);
    case RowKind::kAdvisoryLease:
      return Holds<v1::AdvisoryLease>(row, id);
    case RowKind::kHandoff:
      return Holds<v1::Handoff>(row, id);
    case RowKind::kCompletion:
      return Holds<v1::Completion>(row, id);
    case RowKind::kGraph:
      return Holds<v1::PlatoRecord>(row, id);
    // A coordinator does not start with one of these that it cannot read.
    case RowKind::kCredential:
      return v1::Credential().ParseFromString(row.value);
    case RowKind::kCertificate:
      return v1::Certificate().ParseFromString(row.value);
    default:
      return true;
  }
}

// The live rows, if a coordinator could go on from them.
absl::StatusOr<std::vector<Row>> LoadWhole(Store& store) {
  ASSIGN_OR_RETURN(const Loaded loaded, store.Load());
  for (const Row& row : loaded.rows) {
    if (!IsSound(row)) return DamagedRow(row);
  }
  RETURN_IF_ERROR(State::Restore("", loaded, {}).status());
  return loaded.rows;
}

template <typename Record>
Record Parsed(const Row& row) {
  Record record;
  if (!record.ParseFromString(row.value)) record.Clear();
  return record;
}

void Requeue(v1::Task& task, bool has_handoff, const v1::Work& progress) {
  if (!has_handoff) task.clear_holder();
  if (!progress.commit().empty()) *task.mutable_work() = progress;
  if (task.state() == v1::TASK_STATE_RUNNING) {
    // With this, work that its worker still hands in is where the next attempt starts.
    task.mutable_failure()->set_kind(v1::FAILURE_KIND_LOST);
    task.mutable_failure()->set_summary("the store was rebuilt during the attempt");
  }
  if (IsSettled(task.state())) return;
  if (!task.holder().empty()) {
    task.set_state(v1::TASK_STATE_HELD);
  } else if (task.pause() == v1::PAUSE_UNSPECIFIED || task.pause() == v1::PAUSE_APPROVAL) {
    task.set_state(task.cancelling() ? v1::TASK_STATE_CANCELLED : v1::TASK_STATE_QUEUED);
    task.clear_pause();
    task.clear_reason();
  }
  task.clear_cancelling();
}

// Runs, leases and landings refer to each other, so when some may be missing, all of them end. Each
// task keeps its saved work.
void EndAllInFlight(std::vector<Row>& rows) {
  std::set<std::string> handoffs;
  std::map<std::string, v1::Work> progress;
  std::set<std::string> questions;
  for (const Row& row : rows) {
    if (row.kind == RowKind::kHandoff) handoffs.insert(row.key);
    if (row.kind != RowKind::kAttempt || !row.live) continue;
    const auto attempt = Parsed<v1::Attempt>(row);
    progress[attempt.task_id()] = attempt.work();
  }
  std::erase_if(rows, [](const Row& row) {
    return row.live && (row.kind == RowKind::kAttempt || row.kind == RowKind::kLanding);
  });
  for (Row& row : rows) {
    if (row.live && row.kind == RowKind::kTask) {
      auto task = Parsed<v1::Task>(row);
      questions.insert(task.approval_ids().begin(), task.approval_ids().end());
      task.clear_approval_ids();
      Requeue(task, handoffs.count(row.key) != 0, progress[row.key]);
      row.value = task.SerializeAsString();
    } else if (row.live && row.kind == RowKind::kRun) {
      auto run = Parsed<v1::Run>(row);
      if (run.has_report()) continue;
      run.set_state(v1::RUN_STATE_STOPPED);
      run.clear_item_ids();
      run.mutable_report()->set_run_id(run.id());
      run.mutable_report()->set_state(run.state());
      run.mutable_report()->add_warnings("the store was rebuilt; `platy run` goes on");
      row.value = run.SerializeAsString();
    }
  }
  for (Row& row : rows) {
    if (row.kind != RowKind::kApproval || questions.count(row.key) == 0) continue;
    auto question = Parsed<v1::Approval>(row);
    if (question.status() == v1::APPROVAL_STATUS_PENDING) {
      question.set_status(v1::APPROVAL_STATUS_LAPSED);
    }
    row.value = question.SerializeAsString();
  }
}

// A graph is found through its names, and its tasks mean nothing without it.
void RepairGraphs(std::vector<Row>& rows, bool drop_orphans) {
  std::vector<Row> made;
  std::set<std::string> graphs;
  for (const Row& row : rows) {
    if (row.kind != RowKind::kGraph) continue;
    graphs.insert(row.key);
    for (Row& name : NameRowsOf(Parsed<v1::PlatoRecord>(row))) made.push_back(std::move(name));
  }
  std::erase_if(rows, [&](const Row& row) {
    if (!drop_orphans || row.kind != RowKind::kTask) return false;
    v1::TaskSpec spec = Parsed<v1::Task>(row).spec();
    FillInOrigin(spec);
    return spec.origin() != v1::ORIGIN_BACKLOG && spec.origin() != v1::ORIGIN_COMMAND &&
           graphs.count(row.item_id) == 0;
  });
  // In front, so that a name which was not lost keeps its value.

  rows.insert(rows.begin(), made.begin(), made.end());
}

absl::Status CopyStore(const Layout& layout, const std::string& folder) {
  RETURN_IF_ERROR(MakeDirs(folder));
  for (const std::string& from : {layout.store(), layout.store() + "-wal"}) {
    if (!Exists(from)) continue;
    const std::string to = folder + "/" + BaseName(from);
    RETURN_IF_ERROR(WriteFile(to, "", 0600));
    ASSIGN_OR_RETURN(const Fd source, OpenFile(from, O_RDONLY));
    ASSIGN_OR_RETURN(const Fd target, OpenFile(to, O_WRONLY));
    for (std::string piece; true; piece.clear()) {
      const ssize_t size = ReadSome(source.get(), piece);
      if (size < 0) return FileError("read", from);
      if (size == 0) break;
      if (!WriteAll(target.get(), piece).ok()) return FileError("write", to);
    }
    RETURN_IF_ERROR(SyncPath(to));
  }
  RETURN_IF_ERROR(SyncPath(folder));
  return SyncPath(DirName(folder));
}

struct Salvage {
  Batch batch;
  bool keeps_runs = false;
};

// Nothing if the store is sound.
absl::StatusOr<std::optional<Salvage>> SalvageCopy(const std::string& copy) {
  absl::StatusOr<std::vector<Row>> live;
  if (const auto store = OpenSqliteStore(copy); store.ok()) {
    live = LoadWhole(**store);
    if (live.ok() && CheckStore(**store).ok()) return std::nullopt;
  } else if (!absl::IsDataLoss(store.status())) {
    return store.status();
  }
  Salvage salvage = {.keeps_runs = live.ok()};
  ASSIGN_OR_RETURN(salvage.batch, SalvageSqlite(copy));
  std::vector<Row>& rows = salvage.batch.rows;
  std::erase_if(rows, [&](const Row& row) { return !IsSound(row) || (row.live && live.ok()); });
  if (live.ok()) {
    rows.insert(rows.end(), live->begin(), live->end());
  } else {
    EndAllInFlight(rows);
  }
  RepairGraphs(rows, /*drop_orphans=*/!live.ok());
  return salvage;
}

}  // namespace

absl::Status CheckStore(Store& store) {
  RETURN_IF_ERROR(store.Check());
  RETURN_IF_ERROR(store.Scan(std::nullopt, [](const Row& row) {
    return IsSound(row) ? absl::OkStatus() : DamagedRow({.key = OneLine(row.key, 100)});
  }));
  for (int64_t after = 0; true;) {
    ASSIGN_OR_RETURN(const std::vector<v1::Event> events, store.Events(after, "", kEventsPerRead));
    if (events.empty()) return absl::OkStatus();
    for (const v1::Event& event : events) {
      if (event.sequence() <= after || event.type().empty()) {
        return absl::DataLossError(absl::StrCat("the event after number ", after, " is damaged"));
      }
      after = event.sequence();
    }
  }
}

absl::StatusOr<std::string> RebuildStore(const Layout& layout) {
  const std::string scratch = layout.state_dir() + "/rebuilding";
  RETURN_IF_ERROR(RemoveTree(scratch));
  const absl::Cleanup remove = [&] { RemoveTree(scratch).IgnoreError(); };
  RETURN_IF_ERROR(CopyStore(layout, scratch));
  ASSIGN_OR_RETURN(const std::optional<Salvage> salvage,
                   SalvageCopy(scratch + "/" + BaseName(layout.store())));
  if (!salvage) return "the store's files are sound, and were left as they are";

  const std::string rebuilt = scratch + "/rebuilt.db";
  {
    ASSIGN_OR_RETURN(const std::unique_ptr<Store> store, OpenSqliteStore(rebuilt));
    RETURN_IF_ERROR(store->Commit(salvage->batch));
    RETURN_IF_ERROR(LoadWhole(*store).status());
    // Empties the journal into the file, which alone is moved.
    RETURN_IF_ERROR(store->Compact());
  }
  const std::string kept = absl::StrCat(
      DamagedDir(layout), "/", absl::FormatTime("%Y%m%d-%H%M%S-", absl::Now(), absl::UTCTimeZone()),
      RandomId().substr(0, 4));
  RETURN_IF_ERROR(CopyStore(layout, kept));
  // Whatever damaged the store may have reached the indexes of git and the backlog too.
  for (const std::string& path :
       {layout.cache_dir(), layout.store() + "-wal", layout.store() + "-shm"}) {
    RETURN_IF_ERROR(RemoveTree(path));
  }
  if (rename(rebuilt.c_str(), layout.store().c_str()) != 0) {
    return FileError("replace", layout.store());
  }
  RETURN_IF_ERROR(SyncPath(layout.state_dir()));
  return absl::StrCat("rebuilt it with the ", Count(std::ssize(salvage->batch.rows), "record"),
                      " and ", Count(std::ssize(salvage->batch.events), "event"),
                      " that could be read", salvage->keeps_runs ? "" : ", and ended any run",
                      "; the damaged files are in ", CleanUtf8(kept));
}

}  // namespace platy::upkeep
