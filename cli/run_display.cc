#include "cli/run_display.h"

#include <sys/ioctl.h>
#include <unistd.h>

#include <algorithm>
#include <map>

#include "absl/strings/str_cat.h"
#include "absl/strings/str_join.h"
#include "absl/time/time.h"
#include "cli/output.h"
#include "common/base/agent_kinds.h"
#include "common/base/files.h"
#include "common/base/text.h"
#include "coordinator/rules/merge_queue/flakes.h"

namespace platy::cli {
namespace {

constexpr int kBarWidth = 24;
constexpr size_t kMostLandedNamed = 100;

// The events that a person following a run wants to see.
struct Shown {
  const char* type;
  const char* prefix;
  Color color;
  // On a terminal the job's own line says it.
  bool live_on_terminal = false;
};

constexpr Shown kShown[] = {
    {"attempt_started", "", Color::kDim, true},
    {"task_landed", "", Color::kGreen},
    {"task_retrying", "goes back to its agent: ", Color::kYellow},
    {"task_failed", "failed: ", Color::kRed},
    {"task_cancelled", "", Color::kRed},
    {"task_held", "is blocked: ", Color::kYellow},
    {"landing_blocked", "is blocked: ", Color::kYellow},
    {"attempt_interrupted", "", Color::kYellow},
    {"task_interrupted", "", Color::kYellow},
    {"task_resumed", "", Color::kDim},
    {"tool_requested", "", Color::kYellow},
    {"agent_progress", "", Color::kDim},
    {"agent_finding", "found ", Color::kYellow},
    {"rate_limited", "waits: ", Color::kYellow},
    {"worker_unfit", "", Color::kYellow},
    {"allowance_spent", "", Color::kYellow},
    {"scope_warning", "warning: ", Color::kYellow},
    {"checkout_warning", "warning: ", Color::kRed},
    {"pull_request_opened", "", Color::kCyan},
    {"pull_request_updated", "", Color::kCyan},
    {"pull_request_pushed_to", "", Color::kYellow},
    {"pull_request_check_failed", "", Color::kYellow},
    {"merge_raced", "warning: ", Color::kYellow},
    {"check_flaky", "warning: ", Color::kYellow},
    {"outage_started", "", Color::kRed},
    {"outage_ended", "", Color::kGreen},
    {"branch_broken", "", Color::kRed},
    {"agent_stopped", "", Color::kRed},
    {"agent_gave_up", "gave up: ", Color::kYellow},
    {"expectations_altered", "", Color::kYellow},
    {"review_ended", "", Color::kDim},
    {"task_outdated", "", Color::kYellow},
    {"task_reopened", "", Color::kYellow},
    {"candidate_outdated", "", Color::kDim},
    {"run_stopping", "", Color::kYellow},
};

std::string EventLine(const v1::Event& event, bool terminal) {
  for (const Shown& shown : kShown) {
    if (event.type() != shown.type || (terminal && shown.live_on_terminal)) continue;
    const std::string time =
        absl::FormatTime("%H:%M:%S ", absl::FromUnixMillis(event.time()), absl::LocalTimeZone());
    const std::string name =
        event.has_item_id() ? ShortName(event.item_id(), event.task_id()) : event.run_id();
    return absl::StrCat(Paint(STDERR_FILENO, Color::kDim, time),
                        Paint(STDERR_FILENO, shown.color, name), " ", shown.prefix, event.summary(),
                        "\n");
  }
  return "";
}

std::string Repeat(absl::string_view piece, int count) {
  std::string text;
  for (int i = 0; i < count; ++i) absl::StrAppend(&text, piece);
  return text;
}

std::string ProgressLine(const v1::RunProgress& progress) {
  const int filled = progress.landed() * kBarWidth / std::max(progress.total(), 1);
  std::string line =
      absl::StrCat(Paint(STDERR_FILENO, Color::kGreen, Repeat("█", filled)),
                   Paint(STDERR_FILENO, Color::kDim, Repeat("░", kBarWidth - filled)), " ",
                   progress.landed(), "/", progress.total(), " landed");
  for (const auto& [count, word] : {std::pair(progress.running(), "running"),
                                    {progress.merging(), "merging"},
                                    {progress.failed(), "failed"},
                                    {progress.blocked(), "blocked"}}) {
    if (count > 0) absl::StrAppend(&line, ", ", count, " ", word);
  }
  if (progress.has_usage()) absl::StrAppend(&line, "; ", DescribeUsage(progress.usage()));
  return line + "\n";
}

// It has to fit on the screen, or it could not be erased.
std::string LivePart(const v1::RunProgress& progress) {
  winsize size = {};
  ioctl(STDERR_FILENO, TIOCGWINSZ, &size);
  const size_t room = std::max((size.ws_row > 0 ? size.ws_row : 24) - 5, 1);
  std::vector<std::vector<std::string>> rows = JobRows(progress);
  const size_t hidden = rows.size() - std::min(rows.size(), room);
  rows.resize(rows.size() - hidden);
  for (auto& row : rows) {
    row.front() = Paint(STDERR_FILENO, Color::kCyan, row.front());
    row.back() = Paint(STDERR_FILENO, Color::kDim, row.back());
  }
  return absl::StrCat(
      ProgressLine(progress), Table(rows, "  "),
      hidden == 0 ? "" : absl::StrCat("  and ", hidden, " more\n"),
      progress.has_waiting_for() ? "  waiting for " + progress.waiting_for() + "\n" : "");
}

std::string ReasonList(const char* title, Color color,
                       const google::protobuf::RepeatedPtrField<v1::ItemReason>& entries) {
  if (entries.empty()) return "";
  std::vector<std::vector<std::string>> rows;
  // A reason that many items share is given once.
  std::vector<std::string> reasons;
  std::map<std::string, std::vector<std::string>> ids;
  for (const v1::ItemReason& entry : entries) {
    if (ids[entry.reason()].empty()) reasons.push_back(entry.reason());
    ids[entry.reason()].push_back(entry.item_id());
  }
  for (const std::string& reason : reasons) {
    const std::vector<std::string>& sharing = ids[reason];
    rows.push_back({sharing.front(), reason});
    if (sharing.size() > 1)
      rows.push_back(
          {"", "the same for " + ListSome({sharing.begin() + 1, sharing.end()}, kMostLandedNamed)});
  }
  return absl::StrCat(Paint(STDOUT_FILENO, color, title), " (", entries.size(), "):\n",
                      Table(rows, "  "));
}

}  // namespace

RunDisplay::RunDisplay() : terminal_(IsTerminal(STDERR_FILENO)) {}

void RunDisplay::Show(const v1::RunUpdate& update) {
  std::string lines;
  for (const v1::Event& event : update.events()) lines += EventLine(event, terminal_);
  const std::string& waiting_for = update.progress().waiting_for();
  if (!terminal_ && std::exchange(waiting_for_, waiting_for) != waiting_for &&
      !waiting_for.empty()) {
    absl::StrAppend(&lines, "waiting for ", waiting_for, "\n");
  }
  Draw(lines, terminal_ && update.has_progress() ? LivePart(update.progress()) : "");
}

void RunDisplay::Draw(const std::string& lines, const std::string& live) {
  std::string text = live_lines_ > 0 ? absl::StrCat("\r\x1b[", live_lines_, "A\x1b[J") : "";
  text += lines;
  // With wrapping off, the terminal cuts long lines, so each takes exactly one row.
  if (!live.empty()) absl::StrAppend(&text, "\x1b[?7l", live, "\x1b[?7h");
  live_lines_ = static_cast<int>(std::count(live.begin(), live.end(), '\n'));
  WriteAll(STDERR_FILENO, text).IgnoreError();
}

std::string DescribeReport(const v1::RunReport& report) {
  std::string text;
  if (!report.landed().empty()) {
    absl::StrAppend(
        &text, Paint(STDOUT_FILENO, Color::kGreen, "Landed"), " on ", report.branch(), " (",
        report.landed_size(),
        "): ", ListSome({report.landed().begin(), report.landed().end()}, kMostLandedNamed), "\n");
  }
  text += ReasonList("Failed", Color::kRed, report.failed());
  text += ReasonList("Blocked", Color::kYellow, report.blocked());
  for (const v1::FlakyCheck& flaky : report.flaky()) {
    absl::StrAppend(&text, Paint(STDOUT_FILENO, Color::kYellow, "Flaky"), ": ",
                    DescribeFlaky(flaky), ". The last time:\n",
                    Indented(LastOutputOf(flaky), "  "));
  }
  const std::string usage = DescribeUsage(report.usage());
  absl::StrAppend(&text, report.landed().empty() ? "Nothing landed. " : "",
                  report.state() == v1::RUN_STATE_STOPPED ? "Stopped after " : "Took ",
                  FormatMillis(report.elapsed_ms()), usage.empty() ? "" : "; ", usage, ".\n");
  if (!report.failed().empty()) {
    const std::string& id = report.failed(0).item_id();
    absl::StrAppend(&text, "See `platy why ", id, "` and `platy logs ", id,
                    "`. Another `platy run` tries again from the saved work.\n");
  }
  return text;
}

}  // namespace platy::cli
