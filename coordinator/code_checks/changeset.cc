#include "coordinator/code_checks/changeset.h"

#include <deque>
#include <filesystem>

#include "absl/algorithm/container.h"
#include "absl/strings/ascii.h"
#include "absl/strings/match.h"
#include "absl/strings/str_split.h"
#include "common/base/files.h"
#include "common/base/status.h"
#include "common/base/text.h"
#include "common/git/command.h"

namespace platy::code_checks {
namespace {

constexpr int kMostLinks = 40;
constexpr size_t kMostPathBytes = 4096;
constexpr size_t kMostFileBytes = 32 << 20;

// Follows links as opening the file would, also where it does not exist. "" if they never end.
std::string Resolve(const std::string& root, const std::string& path, bool follow_last) {
  std::string resolved = path[0] == '/' ? "/" : root;
  std::deque<std::string> parts = absl::StrSplit(path, '/', absl::SkipEmpty());
  for (int links = 0; !parts.empty();) {
    const std::string next = AbsolutePath(resolved, parts.front());
    parts.pop_front();
    std::error_code not_a_link;
    const std::string target = std::filesystem::read_symlink(next, not_a_link);
    if (not_a_link || (parts.empty() && !follow_last)) {
      resolved = next;
      continue;
    }
    if (++links > kMostLinks) return "";
    if (target[0] == '/') resolved = "/";
    const std::vector<std::string> more = absl::StrSplit(target, '/', absl::SkipEmpty());
    parts.insert(parts.begin(), more.begin(), more.end());
  }
  return resolved;
}

void DeclineRequest(Verdict& verdict, absl::string_view next_step) {
  Decline(verdict, Verdict::REASON_INTERNAL_ERROR, next_step, Verdict::CAUSE_INVALID_REQUEST);
}

// What keeps the buffer from standing for a file at `full`, or "".
std::string Obstacle(const v1::CodeBuffer& buffer, const std::string& full) {
  if (IsDir(full) && RealPath(full).value_or("") == full) return "This is a folder; name a file.";
  std::string above = DirName(full);
  while (!Exists(above)) above = DirName(above);
  if (!IsDir(above)) return absl::StrCat(CleanUtf8(BaseName(above)), " is a file, not a folder.");
  if (!buffer.has_content() && !Exists(full)) return "There is no such file.";
  return "";
}

// Of the checks' reasons, the one from the check that comes closest to taking the file.
Verdict::Reason ReasonToDecline(const std::vector<Check>& checks, const std::string& path) {
  Verdict::Reason closest = Verdict::REASON_UNSUPPORTED_TYPE;
  for (const Check& check : checks) {
    const Verdict::Reason reason = check.Declines(path);
    if (reason == Verdict::REASON_UNSPECIFIED) return reason;
    closest = std::max(closest, reason);
  }
  return closest;
}

const char* AdviceFor(Verdict::Reason reason) {
  switch (reason) {
    case Verdict::REASON_IGNORED:
      return "The file is on a check's ignore list, so it was not checked.";
    case Verdict::REASON_MISPLACED_SOURCE:
      return "The platform loads such files only from app/, marketplace_builder/ and "
             "modules/*/{public,private}/. Move it there.";
    default:
      return "No entry under checks in platy.yaml covers this file, so it was not checked.";
  }
}

absl::Status ReadSides(const v1::CodeBuffer& buffer, const std::string& root, Change& change) {
  const absl::StatusOr<std::string> on_disk = ReadFile(root + "/" + change.path, kMostFileBytes);
  if (!buffer.on_disk()) {
    if (on_disk.ok()) change.before = *on_disk;
    if (buffer.has_content()) change.after = buffer.content();
    return absl::OkStatus();
  }
  RETURN_IF_ERROR(on_disk.status());
  change.after = *on_disk;
  std::string committed;
  const auto keep = [&](absl::string_view bytes) {
    absl::StrAppend(&committed, bytes);
    return committed.size() <= kMostFileBytes;
  };
  if (git::Git(root).Run({"cat-file", "blob", "HEAD:./" + change.path}, {.on_output = keep}).ok()) {
    change.before = std::move(committed);
  }
  return absl::OkStatus();
}

// `change` has its path.
void AdmitOne(const v1::CodeBuffer& buffer, const std::string& root,
              const std::vector<Check>& checks, Change& change) {
  const std::vector<absl::string_view> parts = absl::StrSplit(change.path, '/');
  const Verdict::Reason reason = ReasonToDecline(checks, change.path);
  Verdict& verdict = change.verdict;
  if (change.path.empty()) {
    Decline(verdict, Verdict::REASON_OUTSIDE_PROJECT,
            absl::StrCat("The path does not lead to a file inside ", CleanUtf8(root), "."));
  } else if (absl::c_linear_search(parts, ".git") || absl::c_linear_search(parts, ".platy")) {
    Decline(verdict, Verdict::REASON_IGNORED,
            "Files under .git and .platy are not checked. For a task's worktree, give task_id.");
  } else if (const std::string obstacle = Obstacle(buffer, root + "/" + change.path);
             !obstacle.empty()) {
    DeclineRequest(verdict, obstacle);
  } else if (buffer.content().size() > kMostBufferBytes &&
             reason != Verdict::REASON_UNSUPPORTED_TYPE) {
    Decline(
        verdict, Verdict::REASON_TOO_LARGE,
        "The content is over the limit of 128 KiB. Write the file, then run `platy check` on it.");
  } else if (const absl::Status read = ReadSides(buffer, root, change); !read.ok()) {
    DeclineRequest(verdict, read.message());
  } else {
    if (reason != Verdict::REASON_UNSPECIFIED) Decline(verdict, reason, AdviceFor(reason));
    return;
  }
  change.path.clear();
}

// Two entries for one file, or one that the other would need as a folder. "" if there are none.
std::string FindClash(const std::vector<Change>& changes) {
  for (const Change& first : changes) {
    for (const Change& second : changes) {
      if (&first == &second || first.path.empty()) continue;
      if (first.path == second.path || Inside(first.path, second.path))
        return CleanUtf8(first.path);
    }
  }
  return "";
}

}  // namespace

void Decline(Verdict& verdict, Verdict::Reason reason, absl::string_view next_step,
             Verdict::Cause cause) {
  verdict.set_status(Verdict::STATUS_NOT_APPLICABLE);
  verdict.set_not_applicable_reason(reason);
  verdict.set_cause(cause);
  verdict.set_next_step(CleanUtf8(next_step));
  verdict.mutable_errors()->Clear();
  verdict.mutable_warnings()->Clear();
  verdict.mutable_infos()->Clear();
  verdict.mutable_impact()->set_status(v1::CodeImpact::STATUS_NOT_APPLICABLE);
}

absl::StatusOr<std::vector<v1::CodeBuffer>> BuffersOf(const v1::ValidateCodeRequest& request) {
  std::vector<v1::CodeBuffer> buffers(request.files().list().begin(), request.files().list().end());
  if (request.has_files() && (buffers.empty() || buffers.size() > kMostBatchFiles)) {
    return absl::InvalidArgumentError(
        absl::StrCat("files must hold 1 to ", kMostBatchFiles, " files, not ", buffers.size()));
  }
  for (const v1::CodeBuffer& buffer : buffers) {
    if (buffer.on_disk() || buffer.has_content() != buffer.delete_()) continue;
    return absl::InvalidArgumentError(absl::StrCat("the entry for \"", OneLine(buffer.file_path()),
                                                   "\" needs either content or delete"));
  }
  if (request.has_file_path()) {
    buffers.emplace_back().set_file_path(request.file_path());
    buffers.back().set_content(request.content());
  }
  for (const v1::CodeBuffer& buffer : buffers) {
    const std::string& path = buffer.file_path();
    if (absl::StripAsciiWhitespace(path).empty())
      return absl::InvalidArgumentError("file_path is blank");
    if (path.size() > kMostPathBytes || absl::c_any_of(path, absl::ascii_iscntrl)) {
      return absl::InvalidArgumentError(
          "file_path must be at most 4096 bytes, without control characters");
    }
  }
  const bool one_form = request.has_files() ? !request.has_file_path() && !request.has_content()
                                            : request.has_file_path() && request.has_content();
  if (!one_form) buffers.clear();
  return buffers;
}

Changeset Admit(const std::vector<v1::CodeBuffer>& buffers, const std::string& root,
                const std::vector<Check>& checks) {
  Changeset set;
  size_t bytes = 0;
  for (const v1::CodeBuffer& buffer : buffers) {
    bytes += buffer.content().size();
    const std::string full = Resolve(root, buffer.file_path(), !buffer.delete_());
    set.changes.push_back({.path = Inside(root, full).value_or("")});
  }
  const bool too_large = buffers.size() > 1 && bytes > kMostBatchBytes;
  if (too_large) {
    set.refusal = "Together the files are over the limit of 266 KiB. Send them in smaller batches.";
  } else if (const std::string clash = FindClash(set.changes); !clash.empty()) {
    set.refusal = absl::StrCat("Two entries stand for ", clash, ". Send each file once.");
  }
  for (size_t i = 0; i < buffers.size(); ++i) {
    Change& change = set.changes[i];
    if (set.refusal.empty()) {
      AdmitOne(buffers[i], root, checks, change);
      continue;
    }
    change.path.clear();
    too_large ? Decline(change.verdict, Verdict::REASON_TOO_LARGE, set.refusal)
              : DeclineRequest(change.verdict, set.refusal);
  }
  return set;
}

}  // namespace platy::code_checks
