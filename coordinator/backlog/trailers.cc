#include "coordinator/backlog/trailers.h"

#include <algorithm>
#include <utility>
#include <vector>

#include "absl/strings/ascii.h"
#include "absl/strings/match.h"
#include "absl/strings/str_split.h"
#include "absl/strings/strip.h"
#include "common/base/text.h"
#include "common/git/command.h"
#include "coordinator/backlog/item_file.h"

namespace platy {
namespace {

constexpr absl::string_view kRevertLine = "This reverts commit ";
constexpr absl::string_view kMainlineLine = "changes made to ";
constexpr absl::string_view kSquashedCommitLine = "commit ";
constexpr absl::string_view kSquashIndent = "    ";
// git abbreviates to no fewer digits.
constexpr size_t kShortestCommitId = 4;
constexpr size_t kLongestSubject = 200;

using Lines = std::vector<absl::string_view>;

// The key of an unindented `Key: value` line, or "".
absl::string_view TrailerKeyOf(absl::string_view line) {
  const size_t colon = line.find(':');
  const absl::string_view key = absl::StripTrailingAsciiWhitespace(line.substr(0, colon));
  const bool is_token = std::all_of(key.begin(), key.end(),
                                    [](char c) { return absl::ascii_isalnum(c) || c == '-'; });
  return colon != line.npos && is_token ? key : "";
}

void ReadTrailer(absl::string_view line, v1::MarkedCommit& marks) {
  const absl::string_view key = TrailerKeyOf(line);
  if (!absl::StartsWithIgnoreCase(key, "Platypus-")) return;
  const std::vector<std::string> words = absl::StrSplit(CleanUtf8(line.substr(line.find(':') + 1)),
                                                        absl::ByAnyChar(", \t"), absl::SkipEmpty());
  if (absl::EqualsIgnoreCase(key, kItemTrailer) && !words.empty()) {
    v1::ItemIdentity& identity = *marks.add_identities();
    identity.set_id(absl::AsciiStrToUpper(words.front()));
    for (absl::string_view word : words) {
      if (absl::ConsumePrefix(&word, "uid=")) identity.set_uid(std::string(word));
      if (absl::ConsumePrefix(&word, "digest=")) identity.set_digest(std::string(word));
    }
  }
  for (const std::string& word : words) {
    const std::string id = absl::AsciiStrToUpper(word);
    // Among several words, only a numbered id can be told from the rest.
    const bool is_id = words.size() == 1 ? IsItemId(id) : IsNumberedId(id);
    if (absl::EqualsIgnoreCase(key, kClosesTrailer) && is_id) marks.add_closes(id);
    if (absl::EqualsIgnoreCase(key, kTaskTrailer) && IsTaskId(id)) marks.add_tasks(id);
  }
}

// The commit id that `text` starts with, whole or abbreviated, or "".
std::string LeadingCommitId(absl::string_view text) {
  const absl::string_view id = text.substr(0, text.find_first_not_of("0123456789abcdef"));
  const bool ends_word = id.size() == text.size() || !absl::ascii_isalnum(text[id.size()]);
  return ends_word && id.size() >= kShortestCommitId && id.size() <= 40 ? std::string(id) : "";
}

// `rest` follows "This reverts commit ". With `revert.reference` it is "ID (SUBJECT, DATE).".
void ReadRevert(absl::string_view rest, absl::string_view subject, v1::MarkedCommit& marks) {
  const std::string id = LeadingCommitId(rest);
  if (id.empty()) return;
  v1::RevertedCommit& reverted = *marks.add_reverts();
  reverted.set_commit(id);
  rest.remove_prefix(id.size());
  rest = absl::StripSuffix(rest, ", reversing");
  absl::string_view named;
  if (absl::ConsumePrefix(&rest, " (")) {
    named = rest.substr(0, rest.rfind(", "));
  } else if (absl::ConsumePrefix(&subject, "Revert \"")) {
    named = absl::StripSuffix(subject, "\"");
  }
  reverted.set_subject(std::string(named.substr(0, kLongestSubject)));
}

// Returns the lines that are neither the subject nor fenced; each of those becomes " ".
Lines Unquoted(const Lines& lines) {
  Lines unquoted;
  bool fenced = false;
  bool is_subject = true;
  for (const absl::string_view line : lines) {
    if (absl::StartsWith(line, "```")) fenced = !fenced;
    unquoted.push_back(!line.empty() && (std::exchange(is_subject, false) || fenced) ? " " : line);
  }
  return unquoted;
}

absl::string_view SubjectOf(const Lines& lines) {
  const auto first = std::find_if(lines.begin(), lines.end(), [](auto l) { return !l.empty(); });
  return first == lines.end() ? "" : *first;
}

v1::MarkedCommit ReadOneMessage(const Lines& lines) {
  v1::MarkedCommit marks;
  std::vector<Lines> paragraphs(1);
  for (absl::string_view line : Unquoted(lines)) {
    if (line.empty()) {
      if (!paragraphs.back().empty()) paragraphs.emplace_back();
      continue;
    }
    paragraphs.back().push_back(line);
    if (absl::ConsumePrefix(&line, kRevertLine)) {
      ReadRevert(line, SubjectOf(lines), marks);
    } else if (!marks.reverts().empty() && absl::ConsumePrefix(&line, kMainlineLine)) {
      marks.mutable_reverts()->rbegin()->set_mainline(LeadingCommitId(line));
    }
  }
  if (paragraphs.back().empty()) paragraphs.pop_back();
  for (const Lines& paragraph : paragraphs) {
    if (&paragraph == &paragraphs.back() ||
        std::none_of(paragraph.begin(), paragraph.end(),
                     [](absl::string_view line) { return TrailerKeyOf(line).empty(); })) {
      for (const absl::string_view line : paragraph) ReadTrailer(line, marks);
    }
  }
  return marks;
}

// `git merge --squash` lists the commits as `git log` does: newest first, each message indented.
void ReadSquashedCommits(const Lines& lines, v1::MarkedCommit& marks) {
  const Lines unquoted = Unquoted(lines);
  std::vector<std::string> reverted;
  for (size_t i = 0; i + 1 < unquoted.size(); ++i) {
    absl::string_view id = unquoted[i];
    if (!absl::ConsumePrefix(&id, kSquashedCommitLine) || !git::IsObjectId(id) ||
        TrailerKeyOf(unquoted[i + 1]).empty()) {
      continue;
    }
    size_t next = i + 1;
    while (next < lines.size() && !lines[next].empty()) ++next;
    Lines message;
    for (; next < lines.size(); ++next) {
      absl::string_view line = lines[next];
      if (!line.empty() && !absl::ConsumePrefix(&line, kSquashIndent)) break;
      message.push_back(line);
    }
    i = next - 1;
    const auto names_it = [&](const std::string& prefix) { return absl::StartsWith(id, prefix); };
    if (std::any_of(reverted.begin(), reverted.end(), names_it)) {
      // The two cancel out within this commit.
      auto& reverts = *marks.mutable_reverts();
      reverts.erase(std::remove_if(reverts.begin(), reverts.end(),
                                   [&](const auto& each) { return names_it(each.commit()); }),
                    reverts.end());
      continue;
    }
    const v1::MarkedCommit squashed = ReadOneMessage(message);
    for (const v1::RevertedCommit& each : squashed.reverts()) reverted.push_back(each.commit());
    marks.MergeFrom(squashed);
  }
}

}  // namespace

v1::MarkedCommit ReadMarks(absl::string_view message) {
  Lines lines = absl::StrSplit(message, '\n');
  for (absl::string_view& line : lines) line = absl::StripTrailingAsciiWhitespace(line);
  v1::MarkedCommit marks = ReadOneMessage(lines);
  if (absl::StrContains(message, "\ncommit ")) ReadSquashedCommits(lines, marks);
  if (marks.closes().empty() && marks.tasks().empty() && marks.reverts().empty()) return {};
  marks.set_subject(std::string(SubjectOf(lines).substr(0, kLongestSubject)));
  return marks;
}

const v1::ItemIdentity& IdentityIn(const v1::MarkedCommit& commit, absl::string_view item_id) {
  for (const v1::ItemIdentity& identity : commit.identities()) {
    if (identity.id() == item_id) return identity;
  }
  return v1::ItemIdentity::default_instance();
}

}  // namespace platy
