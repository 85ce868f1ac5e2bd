// Solves every CLASS/DOMAIN/p*.pddl under a folder on one thread, and prints coverage and quality.
// If the folder has a results.tsv, another planner's results in it stand alongside.
#include <sys/mman.h>
#include <sys/resource.h>
#include <sys/time.h>
#include <sys/wait.h>
#include <unistd.h>

#include <algorithm>
#include <csignal>
#include <cstdio>
#include <ctime>
#include <filesystem>
#include <fstream>
#include <map>
#include <sstream>

#include "absl/strings/ascii.h"
#include "absl/strings/match.h"
#include "absl/strings/numbers.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_join.h"
#include "absl/strings/str_split.h"
#include "absl/strings/strip.h"
#include "coordinator/planner/planner.h"

namespace platy::planner {
namespace {

namespace fs = std::filesystem;

constexpr char kUsage[] =
    "usage: planner_bench DIR [--seconds=10] [--first] [--verbose] [PART-OF-A-PATH...]\n";

struct Settings {
  fs::path folder;
  double seconds = 10;
  bool first = false;
  bool verbose = false;
  std::vector<std::string> filters;
};

// Quality is the competitions' score: the better of two plans gets 1, the other their ratio.
struct Tally {
  int problems = 0, solved = 0, baseline_solved = 0, both = 0, better = 0, worse = 0;
  double quality = 0, baseline_quality = 0;

  void Add(std::optional<double> value, std::optional<double> baseline, bool maximize) {
    ++problems;
    solved += value.has_value();
    baseline_solved += baseline.has_value();
    if (!value || !baseline) return;
    const double low = std::min(*value, *baseline);
    const double high = std::max(*value, *baseline);
    const double ratio = low == high ? 1 : low > 0 ? low / high : 0;
    const bool wins = low < high && (*value == high) == maximize;
    ++both;
    better += wins;
    worse += low < high && !wins;
    quality += wins ? 1 : ratio;
    baseline_quality += wins ? ratio : 1;
  }

  void Print(const std::string& name) const {
    std::printf("%-12s %8d %6d %8d %7.3f %8.3f %6d %5d\n", name.c_str(), problems, solved,
                baseline_solved, quality / std::max(both, 1), baseline_quality / std::max(both, 1),
                better, worse);
  }
};

std::string Contents(const fs::path& path) {
  std::stringstream text;
  text << std::ifstream(path).rdbuf();
  return text.str();
}

// By problem, the metric of the plan or else its length. Only a problem's first row counts.
std::map<std::string, std::optional<double>> ReadBaseline(const fs::path& path) {
  enum { kProblem = 0, kSolved = 2, kLength = 4, kMetric = 7 };
  std::map<std::string, std::optional<double>> values;
  const std::string table = Contents(path);
  for (const absl::string_view line : absl::StrSplit(table, '\n')) {
    const std::vector<std::string> cells = absl::StrSplit(line, '\t');
    if (cells.size() <= kMetric) continue;
    double value = 0;
    const bool solved = cells[kSolved] == "yes" && (absl::SimpleAtod(cells[kMetric], &value) ||
                                                    absl::SimpleAtod(cells[kLength], &value));
    values.emplace(cells[kProblem], solved ? std::optional(value) : std::nullopt);
  }
  return values;
}

std::vector<std::string> ListProblems(const Settings& settings) {
  std::vector<std::string> names;
  for (const fs::path& path : fs::recursive_directory_iterator(settings.folder)) {
    if (path.extension() != ".pddl" || path.stem() == "domain" ||
        !fs::exists(path.parent_path() / "domain.pddl"))
      continue;
    const std::string name = path.lexically_relative(settings.folder);
    const auto matches = [&](const std::string& filter) { return absl::StrContains(name, filter); };
    if (settings.filters.empty() ||
        std::any_of(settings.filters.begin(), settings.filters.end(), matches))
      names.push_back(name);
  }
  std::sort(names.begin(), names.end());
  return names;
}

std::string Show(std::optional<double> value) { return value ? FormatNumber(*value) : "-"; }

double CpuSeconds() { return static_cast<double>(std::clock()) / CLOCKS_PER_SEC; }

// Shared with the process that searches.
struct Progress {
  std::optional<double> value;  // An empty plan has none.
  double first_seconds = 0;
  double best_seconds = 0;
  char outcome[400] = "stopped";
};

// The limit is on CPU time, so that a busy machine gives the same table.
[[noreturn]] void SearchOnce(const Settings& settings, const fs::path& path, Progress& progress) {
  const auto micros = static_cast<int64_t>(settings.seconds * 1e6);
  const itimerval limit = {.it_value = {micros / 1'000'000, micros % 1'000'000}};
  setitimer(ITIMER_PROF, &limit, nullptr);
  Options options = {.threads = 1, .optimize = !settings.first, .time_limit_seconds = 86400};
  options.on_progress = [&](const Solution& solution) {
    if (solution.plan->steps.empty()) return;
    progress.best_seconds = CpuSeconds();
    if (!progress.value) progress.first_seconds = progress.best_seconds;
    progress.value = solution.plan->metric.value_or(solution.plan->steps.size());
  };
  const absl::StatusOr<Solution> solution =
      Solve(Contents(path.parent_path() / "domain.pddl"), Contents(path), options);
  std::string outcome = !solution.ok()      ? std::string(solution.status().message())
                        : solution->optimal ? "optimal"
                                            : Name(solution->outcome);
  if (settings.verbose && solution.ok()) {
    absl::StrAppend(&outcome, "; ", solution->statistics.grounded_actions, " actions; ",
                    solution->statistics.evaluated_states, " states; ",
                    absl::StrJoin(solution->notes, "; "));
  }
  std::snprintf(progress.outcome, sizeof progress.outcome, "%s", outcome.c_str());
  _exit(0);
}

// Prints the problem's row.
std::optional<double> Measure(const Settings& settings, const std::string& name,
                              std::optional<double> baseline) {
  void* const shared =
      mmap(nullptr, sizeof(Progress), PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS, -1, 0);
  if (shared == MAP_FAILED) std::abort();
  Progress& progress = *new (shared) Progress;
  const pid_t child = fork();
  if (child == 0) SearchOnce(settings, settings.folder / name, progress);
  int status = 0;
  rusage usage = {};
  const bool ended_well = child > 0 && wait4(child, &status, 0, &usage) == child &&
                          (status == 0 || WTERMSIG(status) == SIGPROF);
  const double seconds = static_cast<double>(usage.ru_utime.tv_sec + usage.ru_stime.tv_sec) +
                         static_cast<double>(usage.ru_utime.tv_usec + usage.ru_stime.tv_usec) / 1e6;
  const std::optional<double> value = ended_well ? progress.value : std::nullopt;
  std::printf("%-44s %10s %10s %6.2f %6.2f %6.2f %5ld  %s\n", name.c_str(), Show(value).c_str(),
              Show(baseline).c_str(), progress.first_seconds, progress.best_seconds, seconds,
              usage.ru_maxrss / 1024, ended_well ? progress.outcome : "crashed");
  std::fflush(stdout);
  munmap(shared, sizeof(Progress));
  return value;
}

void Run(const Settings& settings) {
  auto baseline = ReadBaseline(settings.folder / "results.tsv");
  std::map<std::string, Tally> classes;
  Tally total;
  std::printf("%-44s %10s %10s %6s %6s %6s %5s  %s\n", "problem (times are CPU seconds)", "value",
              "baseline", "first", "best", "total", "MB", "outcome");
  for (const std::string& name : ListProblems(settings)) {
    const std::optional<double> value = Measure(settings, name, baseline[name]);
    const bool maximize =
        absl::StrContains(absl::AsciiStrToLower(Contents(settings.folder / name)), "maximize");
    for (Tally* tally : {&classes[name.substr(0, name.find('/'))], &total})
      tally->Add(value, baseline[name], maximize);
  }
  std::printf("\nclass        problems solved baseline quality baseline better worse\n");
  for (const auto& [name, tally] : classes) tally.Print(name);
  total.Print("all");
}

std::optional<Settings> ReadArguments(const std::vector<std::string>& arguments) {
  if (arguments.empty() || !fs::is_directory(arguments[0])) return std::nullopt;
  Settings settings = {arguments[0]};
  for (size_t i = 1; i < arguments.size(); ++i) {
    absl::string_view argument = arguments[i];
    if (absl::ConsumePrefix(&argument, "--seconds=")) {
      if (!absl::SimpleAtod(argument, &settings.seconds) || !(settings.seconds >= 0.01))
        return std::nullopt;
    } else if (argument == "--first") {
      settings.first = true;
    } else if (argument == "--verbose") {
      settings.verbose = true;
    } else if (absl::StartsWith(argument, "-")) {
      return std::nullopt;
    } else {
      settings.filters.push_back(arguments[i]);
    }
  }
  return settings;
}

}  // namespace
}  // namespace platy::planner

int main(int count, char** words) {
  const auto settings = platy::planner::ReadArguments({words + 1, words + count});
  if (!settings) {
    std::fputs(platy::planner::kUsage, stderr);
    return 2;
  }
  platy::planner::Run(*settings);
  return 0;
}
