#include "cli/output.h"

#include <unistd.h>

#include <algorithm>

#include "absl/strings/ascii.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_format.h"
#include "absl/strings/str_split.h"
#include "common/base/agent_kinds.h"
#include "common/base/files.h"
#include "common/base/text.h"
#include "common/process/subprocess.h"
#include "mcp-bridge/bridge.h"

namespace platy::cli {
namespace {

// In characters, leaving out the colour codes of Paint.
size_t Width(absl::string_view text) {
  size_t width = 0;
  for (size_t i = 0; i < text.size(); ++i) {
    if (text[i] == '\x1b') {
      i = std::min(text.find('m', i), text.size());
    } else if ((text[i] & 0xC0) != 0x80) {
      ++width;
    }
  }
  return width;
}

}  // namespace

void Print(absl::string_view text) {
  if (!WriteAll(STDOUT_FILENO, text).ok()) _exit(kFailed);
}

void Say(absl::string_view line) {
  WriteAll(STDERR_FILENO, absl::StrCat(line, "\n")).IgnoreError();
}

void Warn(const google::protobuf::RepeatedPtrField<std::string>& warnings) {
  for (const std::string& warning : warnings) {
    Say(absl::StrCat(Paint(STDERR_FILENO, Color::kYellow, "warning: "), warning));
  }
}

ExitStatus PrintJson(const google::protobuf::Message& message) {
  Print(mcp::ToJsonLine(message) + "\n");
  return kDone;
}

ExitStatus ReportError(const absl::Status& error) {
  for (const absl::string_view line : absl::StrSplit(error.message(), '\n')) {
    Say(absl::StrCat(Paint(STDERR_FILENO, Color::kRed, "platy: "), line));
  }
  const bool users_to_repair = absl::IsInvalidArgument(error) ||
                               absl::IsFailedPrecondition(error) || absl::IsNotFound(error) ||
                               absl::IsAlreadyExists(error);
  return users_to_repair ? kBadUsage : kFailed;
}

bool IsTerminal(int fd) { return isatty(fd) != 0 && GetEnv("TERM") != "dumb"; }

std::string Paint(int fd, Color color, absl::string_view text) {
  if (!IsTerminal(fd) || !GetEnv("NO_COLOR").empty()) return std::string(text);
  return absl::StrCat("\x1b[", static_cast<int>(color), "m", text, "\x1b[0m");
}

std::string Table(const std::vector<std::vector<std::string>>& rows, absl::string_view indent) {
  std::vector<size_t> widths;
  for (const auto& row : rows) {
    widths.resize(std::max(widths.size(), row.size()));
    for (size_t i = 0; i < row.size(); ++i) widths[i] = std::max(widths[i], Width(row[i]));
  }
  std::string text;
  for (const auto& row : rows) {
    std::string line(indent);
    for (size_t i = 0; i < row.size(); ++i) {
      line += row[i];
      if (i + 1 < row.size()) line.append(widths[i] - Width(row[i]) + 2, ' ');
    }
    absl::StrAppend(&text, absl::StripTrailingAsciiWhitespace(line), "\n");
  }
  return text;
}

std::string Indented(absl::string_view text, absl::string_view indent) {
  std::string result;
  for (absl::string_view line : absl::StrSplit(absl::StripTrailingAsciiWhitespace(text), '\n')) {
    const size_t margin = line.size() - absl::StripLeadingAsciiWhitespace(line).size();
    absl::StrAppend(&result, indent, std::string(margin, ' '), OneLine(line, 1000), "\n");
  }
  return result;
}

std::string LastOutputOf(const v1::FlakyCheck& flaky) {
  constexpr size_t kMostBytes = 600;
  return Tail(Or(flaky.output(), flaky.summary()), kMostBytes);
}

std::string ShortName(const std::string& item_id, const std::string& task_id) {
  return task_id.empty() || task_id == item_id + "-T001" ? item_id : task_id;
}

std::vector<std::vector<std::string>> JobRows(const v1::RunProgress& progress) {
  std::vector<std::vector<std::string>> rows;
  for (const v1::Activity& job : progress.jobs()) {
    rows.push_back({Or(ShortName(job.item_id(), job.task_id()), "branch"),
                    job.kind() == v1::JOB_KIND_ATTEMPT  ? absl::StrCat("attempt ", job.attempt())
                    : job.kind() == v1::JOB_KIND_REVIEW ? "reviewing"
                                                        : "verifying",
                    job.elapsed_ms() < 1000 ? "0s" : FormatMillis(job.elapsed_ms()),
                    absl::StrCat(job.has_usage() ? "(" + DescribeUsage(job.usage()) + ") " : "",
                                 job.activity())});
  }
  return rows;
}

}  // namespace platy::cli
