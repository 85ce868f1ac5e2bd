// The coordinator as a durable queue.
#include <sys/resource.h>

#include "absl/strings/str_format.h"
#include "tests/bench/bench.h"
#include "tests/bench/fleet.h"
#include "tests/support/postgres_server.h"
#include "tests/support/test_fleet.h"

namespace platy::bench {
namespace {

struct Measured {
  double rate = 0;
  // From sending a result to receiving the next lease.
  double p99_ms = 0;
  double cpu_ms_per_task = 0;
  double peak_mb = 0;
};

enum class Backend { kSqlite, kPostgres };

Measured Measure(const Load& load, Backend backend = Backend::kSqlite) {
  rlimit files{};
  getrlimit(RLIMIT_NOFILE, &files);
  files.rlim_cur = files.rlim_max;
  setrlimit(RLIMIT_NOFILE, &files);

  const TestProject project;
  project.Configure("true", {{"max_attempts", 1}, {"workers", 0}, {"lease", "60s"}});
  project.AddItems(load.tasks);
  std::optional<PostgresServer> server;
  if (backend == Backend::kPostgres) {
    AwaitSaying(project.Start({"coordinator", "--store", server.emplace(project).url()}),
                "Serving");
  }
  project.Sh("sync");
  if (project.Tool("start_run")["status"] != "completed")
    throw std::runtime_error("the run did not start");
  const pid_t coordinator = CoordinatorOf(project);
  double cpu_before = 0;
  const std::vector<double> latencies = RunFleet(project.root() + "/.platy/coordinator.sock", load,
                                                 [&] { cpu_before = CpuSeconds(coordinator); });
  const auto count = static_cast<double>(latencies.size());
  return {count / absl::ToDoubleSeconds(load.duration), Percentile(latencies, 0.99) * 1000,
          (CpuSeconds(coordinator) - cpu_before) * 1000 / count,
          ProcessFigure(coordinator, "VmHWM") / 1024};
}

// Claims and completions a second, each a synced transaction of its own, on a throwaway server.
double PostgresRate() {
  const TestProject project;
  const PostgresServer server(project);
  server.Sql(R"(CREATE TABLE tasks (id int PRIMARY KEY, state int NOT NULL, worker int);
                INSERT INTO tasks SELECT n, 0 FROM generate_series(1, 100000) n;
                CREATE INDEX ON tasks (id) WHERE state = 0; ANALYZE; CHECKPOINT)");
  return std::stod(server.Sh(R"(
    printf '%s\n' 'UPDATE tasks SET state = 1, worker = :client_id WHERE id = (SELECT id FROM tasks
        WHERE state = 0 ORDER BY id LIMIT 1 FOR UPDATE SKIP LOCKED) RETURNING id \gset' \
      'UPDATE tasks SET state = 2 WHERE id = :id AND worker = :client_id;' > queue.sql
    sync
    pgbench -n -M prepared -c 64 -j 2 -T 5 -f queue.sql | sed -n 's/^tps = //p')"));
}

}  // namespace

void Claims() {
  const double baseline = PostgresRate();
  const Load load = {64, 100'000, absl::ZeroDuration(), absl::Seconds(5)};
  const double rate = Measure(load).rate;
  Report("Durable claim and complete, 64 workers over gRPC",
         absl::StrFormat("%.0f/s, %.1fx", rate, rate / baseline),
         absl::StrFormat("PostgreSQL `SKIP LOCKED` %.0f/s", baseline), "3x",
         Met(rate >= 3 * baseline));
  const double shared = Measure(load, Backend::kPostgres).rate;
  Report("The same with PostgreSQL as the store",
         absl::StrFormat("%.0f/s, %.1fx", shared, shared / baseline), "the same", "",
         Verdict::kNoTarget);
}

void Scale() {
  const Measured small = Measure({100, 10'000, absl::Seconds(2), absl::Seconds(10)});
  const Measured large = Measure({1000, 100'000, absl::Seconds(2), absl::Seconds(10)});
  const auto compare = [](const std::string& work, const char* unit, double at_large,
                          double at_small, const std::string& target, bool met) {
    Report(work, absl::StrFormat("%.3g %s", at_large, unit),
           absl::StrFormat("%.3g %s at a tenth", at_small, unit), target, Met(met));
  };
  compare("1,000 workers with heartbeats, 100,000 tasks: claim p99", "ms", large.p99_ms,
          small.p99_ms, "25 ms", large.p99_ms < 25);
  compare("The coordinator's peak memory", "MB", large.peak_mb, small.peak_mb, "250 MB",
          large.peak_mb < 250);
  compare("Its CPU time for each task", "ms", large.cpu_ms_per_task, small.cpu_ms_per_task,
          "no more than at a tenth", large.cpu_ms_per_task <= small.cpu_ms_per_task);
}

}  // namespace platy::bench
