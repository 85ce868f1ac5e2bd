// Looking at a large backlog in a long history.
#include "absl/strings/match.h"
#include "absl/strings/str_format.h"
#include "tests/bench/bench.h"

namespace platy::bench {
namespace {

constexpr int kItems = 10'000;
constexpr int kCommits = 100'000;

// One commit in a hundred closes an item.
void AddHistory(const TestProject& project) {
  std::string stream;
  for (int i = 1; i <= kCommits; ++i) {
    const std::string message =
        absl::StrCat("Change ", i, "\n",
                     i % 100 == 0 ? absl::StrFormat("\nPlatypus-Closes: T-%03d\n", i / 100) : "");
    absl::StrAppendFormat(
        &stream,
        "commit refs/heads/main\ncommitter Test <test@example.com> %d +0000\ndata %d\n%s%s\n",
        1'600'000'000 + i, message.size(), message, i == 1 ? "from refs/heads/main^0\n" : "");
  }
  if (project.Try({"git", "fast-import", "--quiet"}, stream).exit_status != 0)
    throw std::runtime_error("no history");
}

// The time of each of `count` calls through a new bridge, in seconds.
std::vector<double> TimeQueueCalls(TestProject& project, int count) {
  Pipe in = Must(MakePipe());
  Pipe out = Must(MakePipe());
  const pid_t bridge = Must(
      Spawn({{kBinary, "mcp"}, project.root(), project.env()}, {in.read.get(), out.write.get()}));
  out.write.Close();
  std::vector<double> times;
  for (int i = 0; i < count; ++i) {
    std::string reply;
    times.push_back(Seconds([&] {
      Must(WriteAll(
          in.write.get(),
          R"({"jsonrpc":"2.0","id":1,"method":"tools/call","params":{"name":"inspect_work_queue"}})"
          "\n"));
      while (!absl::EndsWith(reply, "\n") && ReadSome(out.read.get(), reply) > 0) continue;
    }));
    if (!absl::StrContains(reply, R"("closed_count":1000,)"))
      throw std::runtime_error("a wrong answer: " + reply);
  }
  in.write.Close();
  WaitForExit(bridge);
  return times;
}

double TimeBacklogMd() {
  const TestProject project;
  const std::string backlog = kSourceDir + "/tests/bench/node_modules/.bin/backlog";
  project.Sh("'" + backlog +
             "' init bench --defaults --integration-mode none --check-branches false "
             "--include-remote false");
  for (int i = 1; i <= kItems; ++i) {
    project.Write(absl::StrCat("backlog/tasks/task-", i, " - Do-it.md"),
                  absl::StrCat("---\nid: task-", i,
                               "\ntitle: Do it\nstatus: To Do\ncreated_date: '2026-01-01'\n",
                               "dependencies: []\n---\n\n## Description\n\nThe goal.\n"));
  }
  std::string listed;
  const double seconds = Seconds([&] {
    listed =
        project.Sh("'" + backlog + "' task list --plain > $SCRATCH/list; wc -l < $SCRATCH/list");
  });
  if (std::stoi(listed) < kItems) throw std::runtime_error("Backlog.md did not list every task");
  return seconds;
}

}  // namespace

void Import() {
  constexpr int kEntries = 10'000;
  const TestProject project;
  project.Configure();
  std::string beads;
  for (int i = 0; i < kEntries; ++i) {
    absl::StrAppendFormat(
        &beads,
        R"({"id":"b-%d","title":"Task %d","description":"%s","blockedBy":["b-%d"]})"
        "\n",
        i, i, std::string(500, 'x'), i / 2);
  }
  project.Write("issues.jsonl", beads);
  size_t created = 0;
  const double seconds = Seconds([&] {
    created = project.Ask({"import", "issues.jsonl"})["created"].size();
  });
  Report("`platy import` of 10,000 beads", absl::StrFormat("%.1f s", seconds), "", "under 5 s",
         Met(seconds < 5 && created == kEntries));
}

void Reads() {
  TestProject project;
  for (int i = 1; i <= kItems; ++i) {
    project.AddItem(absl::StrFormat("T-%03d", i),
                    i > 200 ? absl::StrFormat("depends_on: T-%03d", i / 2) : "");
  }
  project.Configure();
  AddHistory(project);

  const std::string work = "`inspect_work_queue` over MCP, 10,000 items, 100,000 commits: ";
  const std::vector<double> times = TimeQueueCalls(project, 200);
  const double median_ms = Percentile(times, 0.5) * 1000;
  Report(work + "median", absl::StrFormat("%.1f ms", median_ms), "", "5 ms", Met(median_ms <= 5));
  Report("The first call ever", absl::StrFormat("%.2f s", times[0]), "", "3 s", Met(times[0] <= 3));
  project.Platy({"stop"});
  const double restarted = TimeQueueCalls(project, 1)[0];
  Report("The first call after a restart", absl::StrFormat("%.2f s", restarted), "", "0.5 s",
         Met(restarted <= 0.5));

  std::vector<double> status_times(21);
  for (double& time : status_times)
    time = Seconds([&] { project.Platy({"status", "--limit", "10000"}); });
  const double full = Percentile(status_times, 0.5);
  for (double& time : status_times) time = Seconds([&] { project.Platy({"status"}); });
  const double status = Percentile(status_times, 0.5);
  const double baseline = TimeBacklogMd();
  const std::string baseline_text =
      absl::StrFormat("Backlog.md `task list --plain` %.1f s", baseline);
  Report("`platy status`, 10,000 items",
         absl::StrFormat("%.0f ms, %.0fx faster", status * 1000, baseline / status), baseline_text,
         "200x faster", Met(baseline / status >= 200));
  Report("The same, listing every open item",
         absl::StrFormat("%.0f ms, %.0fx faster", full * 1000, baseline / full), baseline_text, "",
         Verdict::kNoTarget);
}

}  // namespace platy::bench
