// Whole runs, from the command's start to its exit.
#include "absl/strings/str_format.h"
#include "tests/bench/bench.h"

namespace platy::bench {
namespace {

// Fails for one in five of the numbers that the kernel makes up.
constexpr char kFlaky[] = "test $(( $(od -An -N2 -tu2 /dev/urandom) % 5 )) != 0";
const std::string kCountRun = "echo >> $SCRATCH/ran; ";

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

void ReportAgentRuns(const std::string& work, const TestProject& project, int items,
                     double target) {
  const double runs = static_cast<double>(project.Note("ran").size()) / items;
  const int lost = items - static_cast<int>(project.Closed().size());
  Report(work, absl::StrFormat("%.2f, and %d did not land", runs, lost), "",
         absl::StrCat("at most ", target, ", all land"), Met(runs <= target && lost == 0));
}

void HotFile() {
  const TestProject project;
  project.AddItems(12);
  project.Write("CHANGES", "Changes\n");
  project.Configure(kCountRun +
                        "sleep 0.5; sed -i '/^[<=>|]\\{7\\}/d' CHANGES; grep -q $PLATY_ITEM_ID "
                        "CHANGES || echo $PLATY_ITEM_ID >> CHANGES",
                    {{"workers", 12}});
  project.Platy({"run"});
  ReportAgentRuns("Agent runs for each good item: one hot file, 12 at once", project, 12, 2);
}

void FlakesAndAnOutage() {
  const TestProject project;
  project.AddItems(100);
  // The outage begins with the fiftieth item, and lasts 5 seconds.
  project.Configure(
      kCountRun +
          "[ $PLATY_ITEM_ID != T-050 ] || echo $(( $(date +%s) + 5 )) > $SCRATCH/up; sleep 0.2; " +
          kWriteOwnFile,
      {{"verify", {"test $(date +%s) -ge $(cat $SCRATCH/up || echo 0)", kFlaky}}});
  project.Platy({"run"});
  ReportAgentRuns("The same: 100 items, a check that fails 20% of the time, one outage", project,
                  100, 1.05);
}

void QuietNight() {
  const TestProject project;
  project.AddItems(32);
  project.Configure("sleep 0.5; " + kWriteOwnFile, {{"verify", "echo >> $SCRATCH/checks"}});
  TimeRun(project, 32);
  const size_t checks = project.Note("checks").size();
  Report("Verifications of 32 items when nothing is wrong", absl::StrCat(checks), "", "at most 33",
         Met(checks <= 33));
}

}  // namespace

void Night() {
  HotFile();
  FlakesAndAnOutage();
  QuietNight();
}

void Makespan() {
  ReportAgainstBound("32 items, 2 s agent, 1 s verify, 8 workers, 8 verifiers",
                     TimeGraph(32, kWriteOwnFile, "true"), 9, 1.12);
  ReportAgainstBound("The same, with a check that fails 20% of the time",
                     TimeGraph(32, kWriteOwnFile, kFlaky), 9, 1.5);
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

void Sandbox() {
  constexpr int kItems = 30;
  // Each item of a chain is an attempt and then a verification, with nothing beside them.
  const auto millis_a_job = [](bool confined) {
    const TestProject project;
    for (int number = 1; number <= kItems; ++number) {
      project.AddItem(absl::StrFormat("T-%03d", number),
                      number == 1 ? "" : absl::StrFormat("depends_on: [T-%03d]", number - 1));
    }
    project.Configure(kWriteOwnFile, {{"sandbox", confined}, {"workers", 1}});
    return Seconds([&] { project.Ask({"run"}); }) * 1000 / (2 * kItems);
  };
  std::vector<double> with, without;
  for (int round = 0; round < 3; ++round) {
    with.push_back(millis_a_job(true));
    without.push_back(millis_a_job(false));
  }
  const double base = Percentile(without, 0.5), added = Percentile(with, 0.5) - base;
  Report("What the sandbox adds to a job", absl::StrFormat("%.0f ms", added),
         absl::StrFormat("%.0f ms a job without it", base), "under 30 ms", Met(added < 30));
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
         absl::StrFormat("`git worktree` script %.1f s", baseline), "6x faster",
         Met(baseline / seconds >= 6));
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
