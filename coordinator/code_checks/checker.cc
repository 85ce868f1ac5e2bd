#include "coordinator/code_checks/checker.h"

#include <re2/re2.h>

#include <thread>

#include "absl/algorithm/container.h"
#include "absl/strings/match.h"
#include "absl/strings/str_join.h"
#include "absl/strings/str_replace.h"
#include "absl/time/clock.h"
#include "common/base/status.h"
#include "common/base/text.h"
#include "common/base/thread_pool.h"
#include "common/process/bounded_command.h"

namespace platy::code_checks {
namespace {

using Words = std::vector<std::string>;
using Placeholders = std::map<std::string, Words>;

constexpr unsigned kMostParallelRuns = 8;
// After so many, the check's other files are not tried.
constexpr int kMostTimeouts = 3;
constexpr size_t kMostOutputBytes = 32 << 20;
constexpr size_t kQuotedOutputBytes = 600;
// Shells exit so when they cannot start a program, and above 128 when a signal ends it.
constexpr int kNotExecutable = 126;
constexpr int kNotFound = 127;
constexpr int kSignalled = 128;
constexpr int kLastSignalled = 192;

// A shell must not read a value as code, so it gets each in a variable.
std::string FillScript(absl::string_view script, const Placeholders& placeholders,
                       Environment& env) {
  std::string filled;
  std::string quote;
  int variables = 0;
  while (!script.empty()) {
    const auto found = absl::c_find_if(
        placeholders, [&](const auto& entry) { return absl::StartsWith(script, entry.first); });
    if (found != placeholders.end() && !absl::EndsWith(filled, "$")) {
      const auto refer = [&](std::string* out, const std::string& value) {
        const std::string name = absl::StrCat("PLATY_WORD_", ++variables);
        env[name] = value;
        absl::StrAppend(out, "\"${", name, "}\"");
      };
      absl::StrAppend(&filled, quote, absl::StrJoin(found->second, " ", refer), quote);
      script.remove_prefix(found->first.size());
      continue;
    }
    const absl::string_view piece = script.substr(0, script[0] == '\\' && quote != "'" ? 2 : 1);
    if (piece == quote) {
      quote.clear();
    } else if (quote.empty() && (piece == "'" || piece == "\"")) {
      quote = std::string(piece);
    }
    absl::StrAppend(&filled, piece);
    script.remove_prefix(piece.size());
  }
  return filled;
}

bool IsScript(const Words& words, size_t index) {
  static const LazyRE2 kShell = {"(?:.*/)?(?:ba|da|k|z)?sh"};
  static const LazyRE2 kScriptFlag = {"-[a-z]*c[a-z]*"};
  return index >= 2 && RE2::FullMatch(words[index - 1], *kScriptFlag) &&
         std::any_of(words.begin(), words.begin() + static_cast<ptrdiff_t>(index),
                     [](const std::string& word) { return RE2::FullMatch(word, *kShell); });
}

absl::StatusOr<Command> CommandFor(const Workbench& bench, const Run& run) {
  const Check& check = *run.check;
  Words files;
  for (const std::string& file : run.files) {
    const bool looks_like_option = absl::StrContains("-@+", file[0]);
    files.push_back(looks_like_option ? "./" + file : file);
  }
  Placeholders placeholders = {{"{root}", {bench.shadow.dir()}}};
  placeholders[check.scope == Check::Scope::kOneFile ? "{file}" : "{files}"] = files;
  if (absl::StrContains(absl::StrJoin(check.command, " "), "{compile_flags}")) {
    ASSIGN_OR_RETURN(placeholders["{compile_flags}"],
                     bench.compile_flags.For(bench.shadow, check.compile_commands, run.files[0]));
  }
  std::map<std::string, std::string> joined;
  for (const auto& [name, words] : placeholders) joined[name] = absl::StrJoin(words, " ");

  Command command = {.dir = bench.shadow.dir(), .env = bench.environment};
  for (size_t i = 0; i < check.command.size(); ++i) {
    const std::string& word = check.command[i];
    if (IsScript(check.command, i)) {
      command.argv.push_back(FillScript(word, placeholders, command.env));
    } else if (const auto whole = placeholders.find(word); whole != placeholders.end()) {
      absl::c_copy(whole->second, std::back_inserter(command.argv));
    } else {
      command.argv.push_back(absl::StrReplaceAll(word, joined));
    }
  }
  // git must not find the user's repository from inside the copy.
  for (const char* name : {"GIT_DIR", "GIT_WORK_TREE", "GIT_INDEX_FILE"}) command.env.erase(name);
  command.env["GIT_CEILING_DIRECTORIES"] = DirName(command.dir);
  command.env["PWD"] = command.dir;
  // Has GCC print its fix-its, and word its findings in English.
  if (check.reader == ReadGcc) command.env["GCC_EXTRA_DIAGNOSTIC_OUTPUT"] = "fixits-v1";
  command.env["LANGUAGE"] = "en";
  return command;
}

// Where the files of a run bring in the one that has the finding.
std::vector<Place> HomesOf(const Finding& finding, const Words& files, Sources& sources) {
  for (const Place& place : finding.trail) {
    if (absl::c_linear_search(files, place.path)) return {place};
  }
  std::vector<Place> homes;
  for (const std::string& file : files) {
    const int line = LineThatNames(sources.Text(file).whole(), finding.path);
    if (line > 0) homes.push_back({file, line});
  }
  return homes.empty() ? std::vector<Place>{{files[0], 1}} : homes;
}

// A file whose header is broken does not compile, wherever the checker points.
void BringErrorsHome(const Words& files, Sources& sources, Report& report) {
  for (Finding& finding : std::exchange(report.findings, {})) {
    if (absl::c_linear_search(files, finding.path)) {
      report.findings.push_back(std::move(finding));
      continue;
    }
    if (!finding.is_error()) continue;
    const Diagnostic& error = finding.diagnostic;
    const std::string message = absl::StrCat("in ", finding.path, ": ", error.message());
    for (const Place& home : HomesOf(finding, files, sources)) {
      AddHint(report.Add(sources, home.path, {home.line}, error.severity(), error.check(), message)
                  .diagnostic,
              absl::StrCat("It is at line ", error.line(), ", column ", error.column(),
                           " of that file."));
    }
  }
}

absl::StatusOr<Report> Interpret(const Workbench& bench, const Run& run,
                                 const BoundedOutput& output) {
  if (output.out_truncated || output.err_truncated)
    return absl::InternalError("it printed over 32 MB");
  const Check& check = *run.check;
  Sources sources(bench.shadow.dir(), bench.shadow.source());
  for (const std::string& file : run.files) {
    if (bench.buffers.count(file) != 0) sources.Remember(file, *bench.buffers.at(file));
  }
  const auto failure = [&](absl::StatusCode code, const std::string& what) {
    const std::string said = sources.Tidy(output.err.empty() ? output.out : output.err);
    return absl::Status(
        code, absl::StrCat(what, said.empty() ? "" : ": ", OneLine(said, kQuotedOutputBytes)));
  };
  const int exit = output.exit_status;
  if (exit == kNotFound || exit == kNotExecutable) {
    return failure(absl::StatusCode::kNotFound, "its program cannot be started");
  }
  if (exit > kSignalled && exit <= kLastSignalled) {
    return failure(absl::StatusCode::kInternal,
                   absl::StrCat("it crashed with signal ", exit - kSignalled));
  }
  absl::StatusOr<Report> report = check.reader({output.out, output.err, check.columns}, sources);
  if (absl::IsDataLoss(report.status())) {
    return failure(absl::StatusCode::kInternal,
                   absl::StrCat(report.status().message(), " and exited with status ", exit));
  }
  RETURN_IF_ERROR(report.status());
  if (exit != 0 && report->findings.empty()) {
    return failure(absl::StatusCode::kInternal,
                   absl::StrCat("it exited with status ", exit, " and no finding"));
  }
  for (Finding& finding : report->findings) {
    if (finding.diagnostic.check().empty()) finding.diagnostic.set_check(check.name);
  }
  if (check.scope != Check::Scope::kProject) BringErrorsHome(run.files, sources, *report);
  return report;
}

// The time that one check has for one call to RunAll. Thread-safe.
class Allowance {
 public:
  absl::StatusOr<Report> Spend(const Workbench& bench, const Run& run) {
    const absl::Status late = absl::DeadlineExceededError(absl::StrCat(
        "it did not finish within its timeout of ", absl::FormatDuration(run.check->timeout),
        run.for_impact
            ? ", or its impact_timeout of " + absl::FormatDuration(run.check->impact_timeout)
            : ""));
    absl::Time deadline = absl::Now() + run.check->timeout;
    {
      absl::MutexLock lock(&mutex_);
      if (run.for_impact) {
        impact_deadline_ = std::min(impact_deadline_, absl::Now() + run.check->impact_timeout);
        deadline = std::min(deadline, impact_deadline_);
      }
      if (timeouts_ >= (run.for_impact ? 1 : kMostTimeouts) || absl::Now() >= deadline) return late;
    }
    if (bench.stop.raised()) return absl::CancelledError("the call was cancelled");
    ASSIGN_OR_RETURN(Command command, CommandFor(bench, run));
    ASSIGN_OR_RETURN(const BoundedOutput output,
                     RunBounded(std::move(command),
                                {deadline - absl::Now(), kMostOutputBytes, bench.stop.fd()}));
    if (!output.cut_short) return Interpret(bench, run, output);
    absl::MutexLock lock(&mutex_);
    ++timeouts_;
    return late;
  }

 private:
  absl::Mutex mutex_;
  absl::Time impact_deadline_ ABSL_GUARDED_BY(mutex_) = absl::InfiniteFuture();
  int timeouts_ ABSL_GUARDED_BY(mutex_) = 0;
};

}  // namespace

void RunAll(const Workbench& bench, const std::vector<Run*>& runs) {
  std::map<const Check*, Allowance> allowances;
  ThreadPool pool(std::clamp(std::thread::hardware_concurrency(), 2U, kMostParallelRuns));
  for (Run* run : runs) {
    pool.Run([&bench, run, &allowance = allowances[run->check]] {
      run->report = allowance.Spend(bench, *run);
    });
  }
}

}  // namespace platy::code_checks
