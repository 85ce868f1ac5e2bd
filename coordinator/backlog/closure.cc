#include "coordinator/backlog/closure.h"

#include <algorithm>

#include "absl/strings/ascii.h"
#include "absl/strings/match.h"
#include "absl/strings/str_split.h"
#include "absl/strings/strip.h"
#include "common/base/files.h"
#include "common/base/status.h"
#include "common/git/command.h"
#include "common/process/linux.h"
#include "coordinator/backlog/item_file.h"

namespace platy {
namespace {

constexpr int kCommitsWorthSaving = 200;
constexpr absl::string_view kRevertLine = "This reverts commit ";

using Lines = std::vector<absl::string_view>;

// The key of an unindented `Key: value` line, or "".
absl::string_view KeyOf(absl::string_view line) {
  const size_t colon = line.find(':');
  const absl::string_view key = absl::StripTrailingAsciiWhitespace(line.substr(0, colon));
  const bool is_token = std::all_of(key.begin(), key.end(),
                                    [](char c) { return absl::ascii_isalnum(c) || c == '-'; });
  return colon != line.npos && is_token ? key : "";
}

void ReadTrailers(const Lines& paragraph, v1::MarkedCommit& marks) {
  for (const absl::string_view line : paragraph) {
    const bool closes = absl::EqualsIgnoreCase(KeyOf(line), kClosesTrailer);
    if (!closes && !absl::EqualsIgnoreCase(KeyOf(line), kTaskTrailer)) continue;
    for (absl::string_view word : absl::StrSplit(line.substr(line.find(':') + 1),
                                                 absl::ByAnyChar(", \t"), absl::SkipEmpty())) {
      const std::string id = absl::AsciiStrToUpper(word);
      if (closes && IsItemId(id)) marks.add_closes(id);
      if (!closes && IsTaskId(id)) marks.add_tasks(id);
    }
  }
}

}  // namespace

v1::MarkedCommit ReadMarks(absl::string_view message) {
  v1::MarkedCommit marks;
  std::vector<Lines> paragraphs(1);
  bool fenced = false;
  bool is_subject = true;
  for (absl::string_view line : absl::StrSplit(message, '\n')) {
    line = absl::StripTrailingAsciiWhitespace(line);
    if (absl::StartsWith(line, "```")) fenced = !fenced;
    if (line.empty()) {
      if (!paragraphs.back().empty()) paragraphs.emplace_back();
    } else if (std::exchange(is_subject, false) || fenced) {
      paragraphs.back().push_back(" ");
    } else {
      paragraphs.back().push_back(line);
      if (absl::ConsumePrefix(&line, kRevertLine) && git::IsObjectId(line.substr(0, 40))) {
        marks.add_reverts(std::string(line.substr(0, 40)));
      }
    }
  }
  if (paragraphs.back().empty()) paragraphs.pop_back();
  for (const Lines& paragraph : paragraphs) {
    if (&paragraph == &paragraphs.back() ||
        std::none_of(paragraph.begin(), paragraph.end(),
                     [](absl::string_view line) { return KeyOf(line).empty(); })) {
      ReadTrailers(paragraph, marks);
    }
  }
  return marks;
}

ClosureIndex::ClosureIndex(Layout layout, const std::string& branch)
    : layout_(std::move(layout)),
      cache_path_(absl::StrCat(layout_.cache_dir(), "/closure-", git::HashBlob(branch))) {
  if (!cache_.ParseFromString(ReadFile(cache_path_).value_or("")) ||
      cache_.build_time() != OwnBuildTime()) {
    cache_.Clear();
  }
  Rebuild();
}

absl::Status ClosureIndex::AdvanceTo(const git::Repository& repository, const std::string& tip) {
  if (tip == cache_.tip()) return absl::OkStatus();
  if (!cache_.tip().empty() && !repository.Contains(tip, cache_.tip())) {
    cache_.Clear();
    Rebuild();
  }
  std::vector<v1::MarkedCommit> found;
  RETURN_IF_ERROR(
      repository.Walk(tip, cache_.tip(), [&](const std::string& id, const char* message) {
        ++walked_since_save_;
        v1::MarkedCommit marks = ReadMarks(message);
        if (marks.ByteSizeLong() == 0 || marked_.contains(id)) return;
        marks.set_commit(id);
        found.push_back(std::move(marks));
      }));
  cache_.set_tip(tip);
  bool reverts = false;
  for (auto commit = found.rbegin(); commit != found.rend(); ++commit) {
    reverts |= !commit->reverts().empty();
    marked_.insert(commit->commit());
    Apply(*cache_.add_commits() = std::move(*commit));
  }
  if (reverts) Rebuild();
  if (walked_since_save_ >= kCommitsWorthSaving && IsDir(layout_.state_dir())) {
    walked_since_save_ = 0;
    cache_.set_build_time(OwnBuildTime());
    ReplaceFile(cache_path_, cache_.SerializeAsString(), Sync::kNo).IgnoreError();
  }
  return absl::OkStatus();
}

const std::string* ClosureIndex::CommitOf(const std::string& id) const {
  const auto found = commit_of_.find(id);
  return found == commit_of_.end() ? nullptr : &found->second;
}

void ClosureIndex::Apply(const v1::MarkedCommit& commit) {
  ++version_;
  for (const std::string& id : commit.closes()) commit_of_[id] = commit.commit();
  for (const std::string& id : commit.tasks()) commit_of_[id] = commit.commit();
}

void ClosureIndex::Rebuild() {
  // Newest first, so that a revert that was itself reverted is known before its turn.
  reverted_.clear();
  for (auto commit = cache_.commits().rbegin(); commit != cache_.commits().rend(); ++commit) {
    if (reverted_.contains(commit->commit())) continue;
    reverted_.insert(commit->reverts().begin(), commit->reverts().end());
  }
  ++version_;
  marked_.clear();
  commit_of_.clear();
  for (const v1::MarkedCommit& commit : cache_.commits()) {
    marked_.insert(commit.commit());
    if (!reverted_.contains(commit.commit())) Apply(commit);
  }
}

}  // namespace platy
