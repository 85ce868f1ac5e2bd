#include "coordinator/backlog/commit_message.h"

#include <re2/re2.h>

#include <algorithm>
#include <vector>

#include "absl/strings/ascii.h"
#include "absl/strings/match.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_replace.h"
#include "absl/strings/str_split.h"
#include "common/base/text.h"
#include "common/git/command.h"
#include "coordinator/backlog/inert_text.h"

namespace platy {
namespace {

constexpr size_t kBodyWidth = 72;
constexpr size_t kLongestSummary = 4000;
// commitlint's limit for a subject, and a little under that for a trailer's lines.
constexpr size_t kLongestHeader = 100;
constexpr size_t kTrailerWidth = 94;

constexpr LazyRE2 kConventional = {
    R"((build|chore|ci|docs|feat|fix|perf|refactor|revert|style|test)(?:\([^)]*\))?!?: (.+))"};

std::string TypeOf(const std::string& item_type) {
  const std::string type = absl::AsciiStrToLower(item_type);
  if (type == "foundation") return "chore";
  if (type == "safety" || type == "bug" || type == "bugfix") return "fix";
  for (const char* conventional :
       {"build", "chore", "ci", "docs", "fix", "perf", "refactor", "revert", "style", "test"}) {
    if (type == conventional) return type;
  }
  return "feat";
}

// commitlint refuses a subject that starts with a capital, unless that word is quoted as code.
std::string InLowerCase(std::string title) {
  static const LazyRE2 kPlainWord = {R"([A-Z](?:[a-z'-]+(?:[^\pL\pN].*)?|\s.*)?)"};
  static const LazyRE2 kCapitalWord = {R"(^(\p{Lu}[^\s`]*))"};
  if (RE2::FullMatch(title, *kPlainWord)) title[0] = absl::ascii_tolower(title[0]);
  RE2::Replace(&title, *kCapitalWord, R"(`\1`)");
  return title;
}

}  // namespace

bool IsConventional(absl::string_view pattern) { return absl::StartsWith(pattern, "{type}"); }

std::string CommitSubject(absl::string_view pattern, const v1::TaskSpec& task) {
  std::string title = Or(OneLine(task.title()), task.id());
  // An issue's title was not written to be a command to the forge.
  if (!task.issues().empty()) title = InertWords(title);
  if (pattern.empty()) return title;
  std::string type = task.item_type();
  if (IsConventional(pattern) && absl::StrContains(pattern, ": {title}")) {
    // A title such as "fix: handle null" says its own type.
    RE2::FullMatch(std::string(title), *kConventional, &type, &title);
    title = InLowerCase(title);
  }
  const std::string area = absl::StrReplaceAll(OneLine(task.area(), 40), {{"(", ""}, {")", ""}});
  std::string subject =
      absl::StrReplaceAll(pattern, {{"{title}", title},
                                    {"{type}", TypeOf(type)},
                                    {"({area})", area.empty() ? "" : absl::StrCat("(", area, ")")},
                                    {"{area}", area},
                                    {"{id}", task.item_id()}});
  if (!IsConventional(pattern)) return subject;
  if (subject.size() > kLongestHeader) {
    const size_t space = subject.rfind(' ', kLongestHeader);
    subject = Head(subject, space != subject.npos && space > kBodyWidth ? space : kLongestHeader);
  }
  return subject.substr(0, subject.find_last_not_of(". ") + 1);
}

std::string ClosingLines(const v1::TaskSpec& task) {
  std::string lines;
  for (const std::string& issue : task.issues()) absl::StrAppend(&lines, "Closes ", issue, "\n");
  return lines;
}

std::string CommitMessage(const v1::TaskSpec& task, const v1::Landing& landing,
                          const MessageParts& parts) {
  std::string message = CommitSubject(parts.subject_pattern, task) + "\n\n";
  if (const std::string body = Inert(Head(parts.summary, kLongestSummary), kBodyWidth);
      !body.empty()) {
    absl::StrAppend(&message, body, "\n\n");
  }
  if (parts.closes_item && !task.issues().empty())
    absl::StrAppend(&message, ClosingLines(task), "\n");
  std::string trailers = parts.trailers;
  for (const auto& [key, value] :
       {std::pair("Platypus-Agent", landing.agent()), {"Platypus-Model", landing.model()}}) {
    if (!value.empty()) absl::StrAppend(&trailers, key, ": ", OneLine(value, 80), "\n");
  }
  if (!IsConventional(parts.subject_pattern)) return message + trailers;
  for (const absl::string_view line : absl::StrSplit(trailers, '\n', absl::SkipEmpty())) {
    absl::StrAppend(
        &message,
        line.size() > kLongestHeader ? Wrapped(line, kTrailerWidth, " ") : std::string(line), "\n");
  }
  return message;
}

bool HasConventionalHistory(const std::string& root) {
  const std::vector<std::string> subjects =
      git::Git(root)
          .List(
              {"log", "-z", "--no-merges", "--no-show-signature", "--max-count=30", "--format=%s"})
          .value_or(std::vector<std::string>());
  const auto conventional = std::count_if(
      subjects.begin(), subjects.end(),
      [](const std::string& subject) { return RE2::FullMatch(subject, *kConventional); });
  return conventional > 0 && conventional * 3 >= std::ssize(subjects) * 2;
}

}  // namespace platy
