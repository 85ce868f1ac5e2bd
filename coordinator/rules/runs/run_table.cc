#include "coordinator/rules/runs/run_table.h"

#include <algorithm>
#include <tuple>

#include "absl/strings/numbers.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_join.h"
#include "absl/strings/strip.h"

namespace platy {
namespace {

// How many ended runs can still be asked for their report.
constexpr size_t kEndedRunsKept = 8;
// A run's client may need longer than a short lease to start, or to find a restarted coordinator.
constexpr int64_t kLeastClientGraceMs = 10'000;

}  // namespace

const RunEntry* RunTable::FindActive(const std::string& run_id) const {
  for (const RunEntry& run : active_) {
    if (run.id() == run_id) return &run;
  }
  return nullptr;
}

const v1::Run* RunTable::Find(const std::string& run_id) const {
  const std::string id = run_id.empty() ? NewestId() : run_id;
  if (const RunEntry* run = FindActive(id)) return &run->record;
  for (const v1::Run& run : ended_) {
    if (run.id() == id) return &run;
  }
  return nullptr;
}

const RunEntry* RunTable::FindLike(const v1::Run& run) const {
  const auto key = [](const v1::Run& each) {
    const v1::RunSettings& settings = each.settings();
    return std::tuple(settings.branch(), settings.agent().SerializeAsString(),
                      absl::StrJoin(settings.verify(), "\n"), each.pull_requests());
  };
  const RunEntry* newest = nullptr;
  for (const RunEntry& other : active_) {
    const bool lives = other.running() && (!other.is_abandoned() || other.expects_client);
    if (lives && !other.record.base_commit().empty() && key(other.record) == key(run))
      newest = &other;
  }
  return newest;
}

RunEntry* RunTable::Restore(v1::Run run) {
  if (int64_t number = 0; absl::SimpleAtoi(absl::StripPrefix(run.id(), "run-"), &number))
    last_number_ = std::max(last_number_, number);
  if (!run.has_report()) return &Activate(std::move(run));
  ended_.push_back(std::move(run));
  return nullptr;
}

RunEntry& RunTable::Open(v1::Run run) {
  ++last_number_;
  run.set_id(NewestId());
  run.set_state(v1::RUN_STATE_RUNNING);
  run.set_started_at(ledger_.now().wall_ms);
  RunEntry& entry = Activate(std::move(run));
  entry.expects_client = true;
  return entry;
}

void RunTable::Retire(RunEntry& run) {
  run.record.clear_item_ids();
  run.record.clear_named_items();
  run.record.clear_flaky();
  ledger_.Put(run.record);
  ended_.push_back(std::move(run.record));
  if (ended_.size() > kEndedRunsKept) {
    // The newest run always stays live, because its number is where counting goes on.
    const auto oldest = ended_.begin() + (ended_.front().id() == NewestId() ? 1 : 0);
    ledger_.Put(*oldest, /*live=*/false);
    ended_.erase(oldest);
  }
  active_.remove_if([&](const RunEntry& entry) { return &entry == &run; });
}

void RunTable::ChangeClients(RunEntry& run, int change) {
  run.clients += change;
  run.expects_client = false;
  run.abandon_at_ms =
      ledger_.now().steady_ms + std::max(run.settings().lease_ms(), kLeastClientGraceMs);
}

RunEntry& RunTable::Activate(v1::Run run) {
  RunEntry& entry = active_.emplace_back();
  entry.record = std::move(run);
  entry.named = {entry.record.named_items().begin(), entry.record.named_items().end()};
  ChangeClients(entry, 0);
  return entry;
}

std::string RunTable::NewestId() const { return absl::StrCat("run-", last_number_); }

}  // namespace platy
