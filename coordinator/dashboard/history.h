// What happened when, as the event log and the stored attempts tell it.
#ifndef PLATY_COORDINATOR_DASHBOARD_HISTORY_H_
#define PLATY_COORDINATOR_DASHBOARD_HISTORY_H_

#include <cstdint>
#include <map>
#include <optional>
#include <set>
#include <string>

#include "absl/container/flat_hash_map.h"
#include "coordinator/store/store.h"
#include "platy/v1/dashboard.pb.h"

namespace platy::dashboard {

// Follows the log for one watcher.
class History {
 public:
  explicit History(Store& store) : store_(store) {}

  // Leaves out what happened before the time.
  absl::Status SkipTo(int64_t time_ms, int64_t last_event);
  // Reads the events that are new, and adds the spans that they begin or end.
  absl::Status CatchUp(v1::ProjectUpdate& update);
  // For a worker that may have joined before the history begins.
  void NoteWorker(const std::string& id, const std::string& name) { names_[id] = name; }
  // Stands until the log says when.
  void NoteLanding(const std::string& item_id, int64_t time_ms) {
    landed_at_.try_emplace(item_id, time_ms);
  }

  // The last event that was read.
  int64_t cursor() const { return cursor_; }
  std::optional<int64_t> LandedAt(const std::string& item_id) const;
  // Lower for a task that entered its merge queue earlier.
  int64_t TicketOf(const std::string& task_id) const;

 private:
  struct Verification {
    v1::Span span;
    std::string run_id;
  };

  void Read(const v1::Event& event, v1::ProjectUpdate& update);
  void EndVerification(const std::string& task_id, v1::SpanEnd end, int64_t time_ms,
                       v1::ProjectUpdate& update);
  // Returns whether one of them is still running.
  absl::StatusOr<bool> AddAttempts(const std::string& item_id, v1::ProjectUpdate& update);

  Store& store_;
  int64_t cursor_ = 0;
  int64_t beginning_ms_ = 0;
  std::map<std::string, std::string> names_;
  absl::flat_hash_map<std::string, int64_t> landed_at_;
  absl::flat_hash_map<std::string, int64_t> tickets_;
  // Those that go on, by task.
  std::map<std::string, Verification> verifications_;
  // The items whose attempts and reviews have to be read again.
  std::set<std::string> at_work_;
  // How each of them had ended when it was last told.
  absl::flat_hash_map<std::string, v1::SpanEnd> told_;
};

}  // namespace platy::dashboard

#endif  // PLATY_COORDINATOR_DASHBOARD_HISTORY_H_
