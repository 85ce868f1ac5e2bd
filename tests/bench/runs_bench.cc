// Whole runs, from the command's start to its exit.
#include "absl/strings/str_format.h"
#include "tests/bench/bench.h"

namespace platy::bench {
namespace {

std::string Id(int number) { return absl::StrFormat("T-%03d", number); }

double TimeRun(const TestProject& project, size_t items) {
  const double seconds = Seconds([&] { project.Platy({"run"}); });
  if (project.Closed().size() != items) throw std::runtime_error("not every item landed");
  return seconds;
}

// Each of 32 items depends on the one `width` before it.
double TimeGraph(int width, const std::string& agent, const std::string& verify) {
  const TestProject project;
  for (int i = 1; i <= 32; ++i)
    project.AddItem(Id(i), i > width ? "depends_on: " + Id(i - width) : "");
  project.Configure("sleep 2; " + agent,
                    {{"verify", "sleep 1; " + verify}, {"workers", 8}, {"verifiers", 8}});
  return TimeRun(project, 32);
}

void ReportAgainstBound(const std::string& work, double seconds, double bound, double target = 0) {
  Report(work, absl::StrFormat("%.1f s, %.2fx", seconds, seconds / bound),
         absl::StrFormat("lower bound %.0f s", bound),
         target > 0 ? absl::StrCat("at most ", target, "x") : "",
         target > 0 ? Met(seconds / bound <= target) : Verdict::kNoTarget);
}

void AddLargeTreeAndChain(const TestProject& project) {
  for (int i = 0; i < 10'000; ++i) {
    project.Write(absl::StrCat("src/", i / 100, "/", i, ".txt"),
                  absl::StrCat(i, std::string(1000, 'x'), "\n"));
  }
  for (int i = 1; i <= 20; ++i) project.AddItem(Id(i), i > 1 ? "depends_on: " + Id(i - 1) : "");
  project.Sh("git config gc.auto 0");
  project.Configure();
  // As in a clone that has been in use: packed, and with an index that is newer than its files.
  project.Sh("git gc -q; sleep 1; git status; sync");
}

}  // namespace

void Makespan() {
  ReportAgainstBound("32 items, 2 s agent, 1 s verify, 8 workers, 8 verifiers",
                     TimeGraph(32, kWriteOwnFile, "true"), 9, 1.25);
  // 35 attempts take five rounds of the 8 workers.
  ReportAgainstBound(
      "The same, with 3 items that fail verification once",
      TimeGraph(32,
                "rm -f *.bad; case $PLATY_ITEM_ID-$PLATY_ATTEMPT in T-0[012]5-1) touch "
                "$PLATY_ITEM_ID.bad; esac; " +
                    kWriteOwnFile,
                "! ls *.bad"),
      11);
  ReportAgainstBound("The same, as 4 chains of 8 items", TimeGraph(4, kWriteOwnFile, "true"), 24);
}

void Chain() {
  const TestProject scripted, project;
  AddLargeTreeAndChain(scripted);
  const double baseline = Seconds([&] {
    scripted.Sh(
        "for i in $(seq 20); do git worktree add -q -b t$i $SCRATCH/w main;"
        " (cd $SCRATCH/w; echo $i > $i.txt; git add -A; git commit -qm $i);"
        " git merge -q --no-ff --no-edit t$i; git worktree remove $SCRATCH/w; done");
  });
  AddLargeTreeAndChain(project);
  const double seconds = TimeRun(project, 20);
  Report("A chain of 20 instant items in 10,000 files, from cold",
         absl::StrFormat("%.1f s, %.1fx faster", seconds, baseline / seconds),
         absl::StrFormat("`git worktree` script %.1f s", baseline), "5x faster",
         Met(baseline / seconds >= 5));
}

void Idle() {
  const TestProject project;
  project.AddItems(1);
  project.Configure(PauseAt("agent") + ";" + kWriteOwnFile);
  const Running run = project.Start({"run"});
  project.AwaitPause("agent");
  const double agent_mb = ProcessFigure(project.Processes("worker-agent").at(0), "VmRSS") / 1024;
  project.Resume("agent");
  run.Wait();

  const pid_t coordinator = CoordinatorOf(project);
  absl::SleepFor(absl::Seconds(1));
  const double cpu_before = CpuSeconds(coordinator);
  absl::SleepFor(absl::Seconds(10));
  const double cpu_ms = (CpuSeconds(coordinator) - cpu_before) * 1000;
  const double coordinator_mb = ProcessFigure(coordinator, "VmRSS") / 1024;
  Report("Idle coordinator",
         absl::StrFormat("%.0f MB, %.1f ms of CPU in 10 s", coordinator_mb, cpu_ms), "",
         "under 40 MB", Met(coordinator_mb < 40));
  Report("A waiting worker-agent", absl::StrFormat("%.1f MB", agent_mb), "", "under 20 MB",
         Met(agent_mb < 20));
}

}  // namespace platy::bench
