#include "absl/strings/strip.h"
#include "coordinator/rules/origins/origin.h"
#include "coordinator/rules/scheduling/superseded.h"
#include "coordinator/upkeep/garbage.h"

namespace platy::upkeep {
namespace {

constexpr size_t kRowsPerCommit = 1000;

struct OldEvents {
  int64_t through = 0;
  // Less the newest of all, which a store always keeps.
  int64_t count = 0;
};

absl::StatusOr<OldEvents> FindOldEvents(ToolCall& call, const Policy& policy) {
  int64_t last = 0;
  // Whoever watches a run reads all of its events.
  int64_t needed_from_ms = std::numeric_limits<int64_t>::max();
  RETURN_IF_ERROR(call.engine().Read([&](const State& state) {
    last = state.ledger.last_event();
    if (!state.runs.active().empty())
      needed_from_ms = state.runs.active().front().record.started_at();
  }));
  for (OldEvents old; true;) {
    ASSIGN_OR_RETURN(const auto events,
                     call.services().store.Events(old.through, "", kEventsPerRead));
    if (events.empty()) return old;
    for (const v1::Event& event : events) {
      if (event.sequence() <= old.through) return DamagedRow({.key = "an event"});
      const bool is_old = absl::FromUnixMillis(event.time()) <= policy.cutoff ||
                          event.sequence() <= last - policy.max_events;
      if (!is_old || event.time() >= needed_from_ms || event.sequence() > last) return old;
      old.through = event.sequence();
      if (event.sequence() < last) ++old.count;
    }
  }
}

// Whether the row is history that depends on nothing but its item's age, or is spent by itself.
bool MayGo(const Row& row, const Policy& policy, const std::set<std::string>& snapshots) {
  if (row.live) return false;
  if (row.kind == RowKind::kRun) {
    v1::Run run;
    return run.ParseFromString(row.value) &&
           absl::FromUnixMillis(run.started_at() + run.report().elapsed_ms()) <= policy.cutoff;
  }
  if (row.kind == RowKind::kLanding) {
    v1::Landing landing;
    return landing.ParseFromString(row.value) && snapshots.count(landing.work().commit()) == 0;
  }
  if (absl::string_view key = row.key; row.kind == RowKind::kMark) {
    return absl::ConsumePrefix(&key, kSupersededMark) && snapshots.count(std::string(key)) == 0;
  }
  return true;
}

// Without their values.
absl::StatusOr<std::vector<Row>> FindOldRows(Store& store, const Policy& policy,
                                             const std::set<std::string>& snapshots,
                                             int64_t last_old_event) {
  std::vector<Row> rows;
  std::map<std::string, bool> is_quiet = {{"", true}};
  // A graph is reviewed and landed from its history.
  RETURN_IF_ERROR(store.Scan(RowKind::kGraph, [&](const Row& graph) {
    is_quiet[graph.key] = is_quiet[LandingIdOf(graph.key)] = false;
    return absl::OkStatus();
  }));
  const auto consider = [&](const Row& row) {
    if (!MayGo(row, policy, snapshots)) return absl::OkStatus();
    if (is_quiet.count(row.item_id) == 0) {
      ASSIGN_OR_RETURN(const auto newer, store.Events(last_old_event, row.item_id, 1));
      is_quiet[row.item_id] = newer.empty();
    }
    if (is_quiet[row.item_id]) rows.push_back({row.kind, row.key, row.item_id, /*live=*/false});
    return absl::OkStatus();
  };
  for (const RowKind kind :
       {RowKind::kRun, RowKind::kTask, RowKind::kAttempt, RowKind::kLanding, RowKind::kMark}) {
    RETURN_IF_ERROR(store.Scan(kind, consider));
  }
  return rows;
}

}  // namespace

absl::Status CollectHistory(ToolCall& call, const Policy& policy,
                            const std::set<std::string>& snapshots, Collected& collected) {
  Store& store = call.services().store;
  ASSIGN_OR_RETURN(const OldEvents events, FindOldEvents(call, policy));
  ASSIGN_OR_RETURN(const std::vector<Row> rows,
                   FindOldRows(store, policy, snapshots, events.through));
  for (size_t start = 0; start < rows.size(); start += kRowsPerCommit) {
    RETURN_IF_ERROR(call.engine().Apply([&](Rules& rules) {
      for (size_t i = start; i < std::min(rows.size(), start + kRowsPerCommit); ++i) {
        if (rules.records.DropHistory(rows[i], policy.dry_run))
          collected.set_records(collected.records() + 1);
      }
    }));
  }
  collected.set_events(events.count);
  if (policy.dry_run || collected.events() + collected.records() == 0) return absl::OkStatus();
  ASSIGN_OR_RETURN(const int64_t dropped, store.DropEvents(events.through));
  collected.set_events(dropped);
  return store.Compact();
}

}  // namespace platy::upkeep
