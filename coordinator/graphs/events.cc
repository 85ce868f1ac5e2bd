// Retells a graph's part of Platy's one log as Plato's events.
#include <deque>
#include <map>

#include "absl/algorithm/container.h"
#include "absl/strings/match.h"
#include "absl/time/time.h"
#include "coordinator/graphs/reports.h"

namespace platy::graphs {
namespace {

class Narrator {
 public:
  Narrator(const Graph& graph, const std::vector<v1::Attempt>& attempts) : graph_(graph) {
    for (const Member& member : graph.members) tracks_[member.id()].member = &member;
    for (const v1::Attempt& attempt : attempts)
      tracks_[attempt.task_id()].attempts[attempt.number()] = &attempt;
  }

  void Tell(const v1::Event& entry) {
    entry_ = &entry;
    const std::string& type = entry.type();
    if (type == "graph_created") return TellCreation();
    const auto found = tracks_.find(entry.task_id());
    if (found == tracks_.end()) return;
    Track& track = found->second;
    if (type == "attempt_started") {
      TellStart(track);
    } else if (type == "verification_started") {
      track.verifying = true;
      Verification(track, "verification.started", "");
    } else if (absl::StartsWith(type, "approval_")) {
      TellApproval(track);
    } else if (type == "task_resumed" || type == "task_requeued") {
      Reopen(track);
      Add(track, type == "task_resumed" ? "task.resumed" : "task.queued");
    } else if (type == "work_submitted") {
      EndSession(track);
    } else if (type == "task_interrupted" || type == "attempt_interrupted") {
      EndSession(track);
      Add(track, "task.interrupted").set_message(entry.summary());
    } else if (type == "task_retrying" || type == "rate_limited" || type == "allowance_spent") {
      EndSession(track);
      EndVerification(track, /*passed=*/false);
      Add(track, "task.retrying").set_message(entry.summary());
    } else if (type == "task_landed" || type == "task_failed" || type == "task_cancelled") {
      EndSession(track);
      EndVerification(track, type == "task_landed");
      End(track, type == "task_landed", entry.summary());
      TellSynthesis();
    }
  }

  std::vector<v1::PlatoEvent> Take() { return {told_.begin(), told_.end()}; }

 private:
  struct Track {
    const Member* member = nullptr;
    std::map<int, const v1::Attempt*> attempts;
    int attempt = 0;
    bool in_session = false;
    bool verifying = false;
    v1::PlatoClass outcome = v1::PLATO_CLASS_UNSPECIFIED;

    const v1::PlatoTask& task() const { return member->shown; }
    std::string session() const { return absl::StrCat(member->id(), ".", attempt); }
    bool DependsOn(const Track& other) const {
      return absl::c_linear_search(task().decomposition().dependency_task_ids(),
                                   other.task().task_id());
    }
  };

  // The events of tasks that were not asked about are made too, and dropped.
  v1::PlatoEvent& Add(const v1::PlatoTask& task, const char* type) {
    v1::PlatoEvent& event =
        task.task_id() == graph_.named_task().task_id() ? told_.emplace_back() : dropped_;
    event.Clear();
    event.set_task_id(task.task_id());
    event.set_type(type);
    event.set_sequence(entry_->sequence());
    event.set_time(absl::FormatTime("%Y-%m-%dT%H:%M:%E3SZ", absl::FromUnixMillis(entry_->time()),
                                    absl::UTCTimeZone()));
    event.set_runtime_id(task.execution().runtime_id());
    event.set_backend(task.execution().backend());
    event.set_parent_task_id(task.decomposition().parent_task_id());
    return event;
  }

  v1::PlatoEvent& Add(const Track& track, const char* type) {
    v1::PlatoEvent& event = Add(track.task(), type);
    if (track.attempt > 0) event.set_session_id(track.session());
    return event;
  }

  v1::PlatoEvent& OnParent(const char* type) {
    return graph_.is_lone() ? dropped_ : Add(graph_.parent, type);
  }

  void Verification(const Track& track, const char* type, const char* status) {
    v1::PlatoEvent& event = Add(track, type);
    event.set_verification_id(track.session() + (track.verifying ? ".verify" : ".checks"));
    event.set_verification_status(status);
  }

  void TellCreation() {
    OnParent("task.queued");
    OnParent("task.graph.created").set_graph_state(v1::PLATO_STATE_QUEUED);
    for (const auto& [id, track] : tracks_) {
      *Add(track, "task.queued").mutable_dependency_task_ids() =
          track.task().decomposition().dependency_task_ids();
      Add(track, "runtime.checked");
    }
  }

  void TellStart(Track& track) {
    ++track.attempt;
    track.in_session = true;
    track.verifying = false;
    Add(track, "session.started");
    Add(track, "task.started");
    if (!graph_.is_lone()) Add(track, "task.graph.worker.started");
  }

  // Its summary is "<id> is <status>: <title>".
  void TellApproval(const Track& track) {
    const std::string& text = entry_->summary();
    const std::string id = text.substr(0, text.find(' '));
    if (entry_->type() == "approval_lapsed") return;
    v1::PlatoEvent& event =
        Add(track, entry_->type() == "approval_requested"        ? "task.awaiting_approval"
                   : absl::StartsWith(text, id + " is approved") ? "task.approval.granted"
                                                                 : "task.approval.rejected");
    event.set_approval_request_id(id);
    event.set_requested_action(text.substr(text.find(": ") + 2));
  }

  void EndSession(Track& track) {
    if (!std::exchange(track.in_session, false)) return;
    const v1::Attempt* attempt = track.attempts[track.attempt];
    if (attempt == nullptr) return;
    if (!attempt->answer().empty()) {
      v1::PlatoEvent& output = Add(track, "session.output");
      output.set_stream("stdout");
      output.set_message(attempt->answer());
    }
    Add(track, "session.exited").set_message(attempt->failure().summary());
    if (attempt->check_output().empty()) return;
    Verification(track, "verification.started", "");
    attempt->has_failure() ? Verification(track, "verification.failed", "failed")
                           : Verification(track, "verification.completed", "passed");
  }

  void EndVerification(Track& track, bool passed) {
    if (!track.verifying) return;
    passed ? Verification(track, "verification.completed", "passed")
           : Verification(track, "verification.failed", "failed");
    track.verifying = false;
  }

  void End(Track& track, bool completed, const std::string& message, const char* code = nullptr) {
    if (track.outcome != v1::PLATO_CLASS_UNSPECIFIED) return;
    // The log does not say what kind of failure it was, but the task does until it is retried.
    const Member& now = *track.member;
    const bool still_so = !completed && code == nullptr && now.outcome > v1::PLATO_CLASS_COMPLETED;
    track.outcome = completed  ? v1::PLATO_CLASS_COMPLETED
                    : still_so ? now.outcome
                               : v1::PLATO_CLASS_FAILED;
    v1::PlatoEvent& end = Add(track, completed ? "task.completed" : "task.failed");
    end.set_message(still_so ? now.shown.reason() : message);
    if (!completed) end.set_error_code(still_so ? now.error_code : code ? code : "TASK_FAILED");

    for (const char* type :
         {"task.graph.result.collected",
          completed ? "task.graph.child.completed" : "task.graph.child.failed"}) {
      v1::PlatoEvent& event = OnParent(type);
      event.set_child_task_id(track.task().task_id());
      event.set_result_id(ResultId(now));
      event.set_result_classification(track.outcome);
    }
    if (!completed && !std::exchange(failed_, true)) {
      v1::PlatoEvent& event = OnParent("task.graph.failed");
      event.set_graph_state(v1::PLATO_STATE_FAILED);
      event.set_error_code("TASK_GRAPH_CHILD_FAILED");
    }
    for (auto& [id, other] : tracks_) {
      if (!other.DependsOn(track)) continue;
      const std::string& name = track.task().task_id();
      if (completed) {
        Add(other, "task.graph.dependency.satisfied").set_dependency_task_id(name);
      } else {
        Add(other, "task.graph.dependency.blocked").add_blocked_by_task_ids(name);
        End(other, false, "its dependency " + name + " failed", "TASK_GRAPH_DEPENDENCY_FAILED");
      }
    }
  }

  void Reopen(Track& track) {
    if (std::exchange(track.outcome, v1::PLATO_CLASS_UNSPECIFIED) == v1::PLATO_CLASS_UNSPECIFIED)
      return;
    for (auto& [id, other] : tracks_) {
      if (other.DependsOn(track)) Reopen(other);
    }
  }

  void TellSynthesis() {
    v1::PlatoClass worst = v1::PLATO_CLASS_COMPLETED;
    for (const auto& [id, track] : tracks_) {
      if (track.outcome == v1::PLATO_CLASS_UNSPECIFIED) return;
      worst = std::max(worst, track.outcome);
    }
    v1::PlatoEvent& event = OnParent("task.graph.synthesized");
    event.set_synthesis_id(SynthesisId(graph_));
    event.set_result_classification(worst);
    if (worst == v1::PLATO_CLASS_COMPLETED)
      OnParent("task.graph.completed").set_graph_state(v1::PLATO_STATE_COMPLETED);
  }

  const Graph& graph_;
  // By internal id.
  std::map<std::string, Track> tracks_;
  bool failed_ = false;
  const v1::Event* entry_ = nullptr;
  std::deque<v1::PlatoEvent> told_;
  v1::PlatoEvent dropped_;
};

}  // namespace

absl::StatusOr<std::vector<v1::PlatoEvent>> EventsOf(Store& store, const Graph& graph) {
  const std::string& id = graph.record.id();
  ASSIGN_OR_RETURN(const auto attempts, HistoryOf<v1::Attempt>(store, RowKind::kAttempt, id));
  Narrator narrator(graph, attempts);
  for (int64_t cursor = 0; cursor < graph.last_event;) {
    ASSIGN_OR_RETURN(const auto entries, store.Events(cursor, id, kEventsPerRead));
    for (const v1::Event& entry : entries) {
      if (entry.sequence() <= graph.last_event) narrator.Tell(entry);
    }
    cursor = entries.empty() ? graph.last_event : entries.back().sequence();
  }
  return narrator.Take();
}

}  // namespace platy::graphs
