#include "coordinator/rules/ledger.h"

#include <algorithm>

#include "absl/strings/str_cat.h"

namespace platy {

std::string Ledger::NewToken() { return absl::StrCat(epoch_, "-", ++last_token_); }

void Ledger::Put(Row row) {
  // One command often changes a record several times, and only the last needs writing.
  constexpr ptrdiff_t kRowsRecalled = 4;
  auto& rows = changes_.batch.rows;
  const auto recent = rows.end() - std::min(kRowsRecalled, std::ssize(rows));
  const auto earlier = std::find_if(
      std::make_reverse_iterator(rows.end()), std::make_reverse_iterator(recent),
      [&](const Row& other) { return other.kind == row.kind && other.key == row.key; });
  if (earlier.base() != recent) {
    *earlier = std::move(row);
  } else {
    rows.push_back(std::move(row));
  }
}

void Ledger::Put(const v1::Run& run, bool live) {
  Put({RowKind::kRun, run.id(), "", live, run.SerializeAsString()});
}

void Ledger::Put(const v1::Task& task, bool live) {
  Put({RowKind::kTask, task.spec().id(), task.spec().item_id(), live, task.SerializeAsString()});
}

void Ledger::Put(const v1::Attempt& attempt, const std::string& item_id) {
  Put({RowKind::kAttempt, attempt.lease().token(), item_id, !attempt.has_ended_at(),
       attempt.SerializeAsString()});
}

void Ledger::Put(const v1::Landing& landing, const std::string& item_id) {
  const bool live = landing.state() == v1::LANDING_STATE_QUEUED ||
                    landing.state() == v1::LANDING_STATE_MOVING ||
                    landing.state() == v1::LANDING_STATE_BLOCKED ||
                    landing.state() == v1::LANDING_STATE_PUBLISHING ||
                    landing.state() == v1::LANDING_STATE_PROPOSED;
  Put({RowKind::kLanding, landing.id(), item_id, live, landing.SerializeAsString()});
}

v1::Event& Ledger::Log(const std::string& type, const std::string& run_id,
                       const std::string& item_id, const std::string& task_id,
                       std::string summary) {
  v1::Event& event = changes_.batch.events.emplace_back();
  event.set_sequence(++last_event_);
  event.set_time(now_.wall_ms);
  event.set_type(type);
  if (!run_id.empty()) event.set_run_id(run_id);
  if (!item_id.empty()) event.set_item_id(item_id);
  if (!task_id.empty()) event.set_task_id(task_id);
  event.set_summary(std::move(summary));
  return event;
}

}  // namespace platy
