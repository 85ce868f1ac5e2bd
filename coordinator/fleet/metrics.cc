#include "coordinator/fleet/metrics.h"

#include <prometheus/counter.h>
#include <prometheus/gauge.h>
#include <prometheus/registry.h>
#include <prometheus/text_serializer.h>

#include "common/base/agent_kinds.h"
#include "common/base/enums.h"
#include "common/base/version.h"
#include "coordinator/rules/explain.h"

namespace platy {
namespace {

// Filled afresh for each request, so that no series outlives what it describes.
class Sample {
 public:
  prometheus::Gauge& Gauge(const char* name, const char* help,
                           const prometheus::Labels& labels = {}) {
    return prometheus::BuildGauge().Name(name).Help(help).Register(registry_).Add(labels);
  }
  prometheus::Counter& Counter(const char* name, const char* help,
                               const prometheus::Labels& labels = {}) {
    return prometheus::BuildCounter().Name(name).Help(help).Register(registry_).Add(labels);
  }
  std::string Text() const { return prometheus::TextSerializer().Serialize(registry_.Collect()); }

 private:
  prometheus::Registry registry_;
};

void SampleRuns(const State& state, Sample& sample) {
  sample.Gauge("platy_runs", "Active runs.").Set(static_cast<double>(state.runs.active().size()));
  v1::Usage usage;
  for (const RunEntry& run : state.runs.active()) AddUsage(ProgressOf(state, run).usage(), usage);
  sample.Gauge("platy_spent_dollars", "Spent by the active runs.").Set(usage.cost_usd());
  sample.Gauge("platy_spent_tokens", "Used by the active runs.")
      .Set(static_cast<double>(TokensOf(usage)));
  for (int number = v1::TASK_STATE_QUEUED; number <= v1::TaskState_MAX; ++number) {
    prometheus::Gauge& tasks = sample.Gauge("platy_tasks", "Tasks of the active runs.",
                                            {{"state", Spell(static_cast<v1::TaskState>(number))}});
    for (const RunEntry& run : state.runs.active()) tasks.Increment(run.count.at(number));
  }
}

void SampleWorkers(const WorkerPool& pool, Sample& sample) {
  const std::vector<v1::Worker> workers = pool.Workers();
  for (const bool draining : {false, true}) {
    sample
        .Gauge("platy_workers", "Connected workers.",
               {{"state", draining ? "draining" : "working"}})
        .Set(static_cast<double>(std::count_if(workers.begin(), workers.end(), [&](const auto& w) {
          return w.draining() == draining;
        })));
  }
  for (const v1::JobKind kind : {v1::JOB_KIND_ATTEMPT, v1::JOB_KIND_VERIFICATION}) {
    const prometheus::Labels labels = {{"kind", Spell(kind)}};
    prometheus::Gauge& slots = sample.Gauge("platy_slots", "Slots of connected workers.", labels);
    for (const v1::Worker& worker : workers) {
      slots.Increment(kind == v1::JOB_KIND_ATTEMPT ? worker.slots() : worker.verify_slots());
    }
    prometheus::Gauge& leases = sample.Gauge("platy_leases", "Live leases.", labels);
    for (const auto& [token, entry] : pool.leases()) {
      if (entry.lease.kind() == kind) leases.Increment();
    }
  }
}

}  // namespace

absl::StatusOr<v1::GetMetricsResponse> GetMetrics(Services& services, const v1::GetMetricsRequest&,
                                                  rpc::Call&) {
  Sample sample;
  sample.Gauge("platy_build_info", "The coordinator's version.", {{"version", kVersion}}).Set(1);
  RETURN_IF_ERROR(services.engine.Read([&](const State& state) {
    SampleRuns(state, sample);
    SampleWorkers(state.pool, sample);
  }));
  const Engine::Totals totals = services.engine.totals();
  sample.Counter("platy_store_commits_total", "Transactions synced to the store.")
      .Increment(static_cast<double>(totals.commits));
  sample.Counter("platy_store_commit_seconds_total", "Time spent on those transactions.")
      .Increment(absl::ToDoubleSeconds(totals.commit_time));
  for (const auto& [type, count] : totals.events) {
    sample.Counter("platy_events_total", "Events logged by this coordinator.", {{"type", type}})
        .Increment(static_cast<double>(count));
  }
  v1::GetMetricsResponse response;
  response.set_text(sample.Text());
  return response;
}

}  // namespace platy
