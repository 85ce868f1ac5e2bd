#include "absl/strings/str_join.h"
#include "absl/strings/str_replace.h"
#include "absl/time/time.h"
#include "cli/commands.h"
#include "cli/connection.h"
#include "cli/output.h"
#include "common/base/agent_kinds.h"
#include "common/base/text.h"
#include "common/git/command.h"
#include "coordinator/rules/merge_queue/flakes.h"
#include "platy/v1/report.pb.h"

namespace platy::cli {
namespace {

using Report = v1::ReportRunResponse;

struct ReportArguments : Arguments {
  std::string run_id;
  int limit = 1000;
};

constexpr size_t kSummaryCharacters = 600;

// On one line, and unable to start HTML, a link or an image.
std::string Plain(absl::string_view text, size_t most = 2000) {
  std::string line;
  bool in_code = false;
  const std::string clean = OneLine(text, most);
  const bool is_paired =
      std::count(clean.begin(), clean.end(), '`') % 2 == 0 && !absl::StrContains(clean, "``");
  for (const char c : clean) {
    if (c == '`' && is_paired) in_code = !in_code;
    if (!in_code && (c == '<' || c == '[' || c == '\\')) line += '\\';
    line += c;
  }
  return line;
}

std::string Heading(const char* title, int count) {
  return count == 0 ? "" : absl::StrCat("\n## ", title, " (", count, ")\n\n");
}

std::string OpenItems(const char* title,
                      const google::protobuf::RepeatedPtrField<Report::Open>& items) {
  std::string text = Heading(title, items.size());
  for (const Report::Open& item : items) {
    absl::StrAppend(&text, "- **", item.item_id(), "** ", Plain(item.title()), ": ",
                    item.behind().empty()
                        ? Plain(item.reason())
                        : "waits behind " + ListSome({item.behind().begin(), item.behind().end()}),
                    "\n");
    if (!item.command().empty()) absl::StrAppend(&text, "  - Next: `", item.command(), "`\n");
  }
  return text;
}

std::string Markdown(const Report& report) {
  const std::string usage = DescribeUsage(report.usage());
  std::string text = absl::StrCat(
      "# ", report.outcome().summary(), "\n\nStarted on ", report.branch(), ", ",
      absl::FormatTime("%a %d %b at %H:%M", absl::FromUnixMillis(report.started_at()),
                       absl::LocalTimeZone()),
      ". ",
      report.state() == v1::RUN_STATE_FINISHED  ? "It took "
      : report.state() == v1::RUN_STATE_STOPPED ? "It was stopped after "
                                                : "It has been going for ",
      FormatMillis(report.elapsed_ms()), usage.empty() ? "" : ", and used ", usage, ".\n");
  text += OpenItems("Needs you", report.needs_you());
  text += Heading("Landed", report.landed_size());
  for (const Report::Landed& item : report.landed()) {
    std::vector<std::string> commits;
    for (const std::string& commit : item.commits()) commits.push_back(git::Abbreviate(commit));
    absl::StrAppend(&text, "- **", item.item_id(), "** ", Plain(item.title()),
                    commits.empty() ? "" : " (" + absl::StrJoin(commits, ", ") + ")", "\n");
    if (!item.summary().empty())
      absl::StrAppend(&text, "  - ", Plain(item.summary(), kSummaryCharacters), "\n");
  }
  text += OpenItems("Failed", report.failed());
  text += OpenItems("Waiting", report.waiting());
  text += OpenItems("Under way", report.under_way());
  text += Heading("Flaky checks", report.flaky_size());
  for (const v1::FlakyCheck& flaky : report.flaky()) {
    absl::StrAppend(&text, "- ", Plain(DescribeFlaky(flaky)), "\n\n",
                    Indented(LastOutputOf(flaky), "      "));
  }
  text += Heading("Warnings", report.warnings_size());
  for (const std::string& warning : report.warnings())
    absl::StrAppend(&text, "- ", Plain(warning), "\n");
  if (report.truncated()) text += "\nA list was cut short; --limit shows more.\n";
  return text;
}

Result ShowReport(const ReportArguments& arguments) {
  v1::ReportRunRequest request;
  request.set_run_id(arguments.run_id);
  request.set_limit(arguments.limit);
  ASSIGN_OR_RETURN(const auto report, Ask<Report>(arguments.root, request));
  if (arguments.json) return PrintJson(report);
  Print(Markdown(report));
  return kDone;
}

}  // namespace

void AddReportCommand(const Command& platy) {
  const Command report =
      platy.Add("report", "Show what a run landed, what it did not, and what needs you",
                "It prints Markdown, and works while the run goes on and after it.");
  ReportArguments& flags = report.Runs(ShowReport);
  report.Value("run", &flags.run_id, "Such as run-3. Default: the newest").Named("RUN").Text();
  report.Value("--limit", &flags.limit, "Entries in each list").Between(1, 10000);
  report.JsonFlag(flags);
}

}  // namespace platy::cli
