#include "worker-agent/worktree.h"

#include <unistd.h>

#include <chrono>
#include <cstdint>
#include <cstdlib>
#include <filesystem>

#include "absl/strings/match.h"
#include "absl/strings/str_cat.h"
#include "absl/time/clock.h"
#include "common/base/status.h"
#include "common/git/repository.h"
#include "common/git/submodules.h"
#include "worker-agent/folder_walk.h"
#include "worker-agent/job_repository.h"
#include "worker-agent/secret_search.h"
#include "worker-agent/submodules.h"

namespace platy {
namespace {

// Reading the two clocks takes far less.
constexpr int64_t kClockSlackMs = 20;
// No process of a job is left in a tidied worktree. After longer, a person may have been in it.
constexpr int64_t kTidyLastsMs = 5000;
// About 2,000 files. Looking at fewer takes less time than the further git commands.
constexpr uintmax_t kSmallestIndexToTidy = 160 << 10;

int64_t ClockOffsetMs() {
  const auto steady = std::chrono::steady_clock::now().time_since_epoch();
  return absl::ToUnixMillis(absl::Now()) - absl::ToInt64Milliseconds(absl::FromChrono(steady));
}

bool ClockWasSet(const v1::CheckoutRecord& last) {
  return std::abs(ClockOffsetMs() - last.clock_offset_ms()) > kClockSlackMs;
}

// What has not changed since then is as git checked it out.
absl::Time CleanUntil(const v1::CheckoutRecord& last) {
  return last.finished_ns() == 0 || ClockWasSet(last) ? absl::InfinitePast()
                                                      : absl::FromUnixNanos(last.finished_ns());
}

bool WasJustTidied(const v1::CheckoutRecord& last) {
  return !ClockWasSet(last) && absl::ToUnixMillis(absl::Now()) - last.tidied_ms() < kTidyLastsMs;
}

// The index's entries for .gitattributes and .gitignore files.
struct RuleFiles {
  std::string attributes;
  std::string ignores;
};

absl::StatusOr<RuleFiles> ListRuleFiles(const git::Git& git) {
  ASSIGN_OR_RETURN(const auto entries, git.List({"--no-literal-pathspecs", "ls-files", "-z",
                                                 "--stage", "*.gitattributes", "*.gitignore"}));
  RuleFiles files;
  for (const std::string& entry : entries)
    (absl::EndsWith(entry, ".gitignore") ? files.ignores : files.attributes) += entry;
  return files;
}

void AddFingerprints(const NamedSecrets& secrets, v1::ScreeningRules& rules) {
  for (const auto& [value, name] : secrets) *rules.add_secrets() = FingerprintOf(value, name);
}

v1::ScreeningRules ScreeningRulesOf(const v1::Job& job) {
  NamedSecrets secrets = SecretsOfUser(CurrentEnvironment());
  for (const v1::CopiedFile& file : job.files())
    secrets.merge(SecretsInFile(file.path(), file.content()));
  v1::ScreeningRules rules;
  AddFingerprints(secrets, rules);
  *rules.mutable_surfaces() = job.surfaces();
  *rules.mutable_filters() = FiltersOf(job.clone());
  return rules;
}

}  // namespace

Worktree::Worktree(const Mirror& mirror, std::string slot_dir)
    : mirror_(mirror),
      slot_dir_(std::move(slot_dir)),
      dir_(slot_dir_ + "/work"),
      index_(slot_dir_ + "/index") {
  unlink((index_ + ".lock").c_str());
}

git::Git Worktree::IndexGit() const {
  return WithoutFilters(mirror_.CheckoutAt(git::Git(dir_), dir_, index_), rules_.filters());
}

git::Git Worktree::FilesGit() const {
  return WithFilters(mirror_.CheckoutAt(JobGit(), dir_, index_), rules_.filters());
}

git::Git Worktree::JobGit() const {
  const git::Git git = git::Git(dir_).With("GIT_CEILING_DIRECTORIES", slot_dir_);
  return sandbox_ ? git.Under(sandbox_->Wrapper(dir_, CurrentEnvironment())) : git;
}

void Worktree::Confine(std::optional<Sandbox> sandbox, const v1::RunSettings& settings) {
  sandbox_ = std::move(sandbox);
  if (!sandbox_) return;
  sandbox_->readable.push_back(mirror_.dir());
  sandbox_->writable = {slot_dir_, mirror_.dir() + "/objects"};
  sandbox_->AllowFolder(mirror_.large_files_dir(), {});
  sandbox_->FitToUser(settings, CurrentEnvironment());
}

absl::Status Worktree::Reset(const v1::Job& job, v1::JobKind kind, const rpc::Client& client) {
  ASSIGN_OR_RETURN(v1::CheckoutRecord last, TakeRecord());
  rules_ = ScreeningRulesOf(job);
  RETURN_IF_ERROR(mirror_.AdoptRules(job.clone()));
  const v1::RunSettings& settings = job.settings();
  keeps_ignored_ = kind == v1::JOB_KIND_ATTEMPT && settings.reuse_worktrees();
  if (kind != v1::JOB_KIND_REVIEW) cache_.assign(settings.cache().begin(), settings.cache().end());

  // A merge looks only at the files that differ between the two commits.
  const bool merged = WasJustTidied(last) && last.leftovers() == DescribeLeftovers() &&
                      IndexGit().Do({"read-tree", "-m", "-u", job.start()}).ok();
  if (!merged && !CheckOut(job.start(), last).ok()) {
    RETURN_IF_ERROR(RemoveTree(dir_));
    last.Clear();
    RETURN_IF_ERROR(CheckOut(job.start(), last));
  }
  ASSIGN_OR_RETURN(const v1::CheckoutRecord record, ApplyRules(job, last, client));
  if (merged && record.ignore_rules() != last.ignore_rules()) RETURN_IF_ERROR(RemoveUntracked());
  RETURN_IF_ERROR(CreateJobRepository(client, mirror_, job, rules_.filters(), dir_));
  // git replaces an index rather than writing into it, so a second name is as good as a copy.
  const std::string index = dir_ + "/.git/index";
  if (link(index_.c_str(), index.c_str()) != 0) return FileError("create", index);
  RETURN_IF_ERROR(WriteRecord(record));
  RETURN_IF_ERROR(CheckOutSubmodules(client, mirror_, dir_));
  return WriteCopiedFiles(job);
}

absl::Status Worktree::Tidy(const std::string& commit) {
  std::error_code error;
  if (!Exists(record_file()) || std::filesystem::file_size(index_, error) < kSmallestIndexToTidy)
    return absl::OkStatus();
  ASSIGN_OR_RETURN(v1::CheckoutRecord record, TakeRecord());
  RETURN_IF_ERROR(CheckOut(commit, record));
  record.set_tidied_ms(absl::ToUnixMillis(absl::Now()));
  // An attempt may have changed them, and the next job may not get that change.
  if (keeps_ignored_) {
    ASSIGN_OR_RETURN(const RuleFiles files, ListRuleFiles(IndexGit()));
    record.set_ignore_rules(git::HashBlob(files.ignores + mirror_.Excludes()));
  }
  return WriteRecord(record);
}

absl::StatusOr<v1::CheckoutRecord> Worktree::TakeRecord() const {
  v1::CheckoutRecord record;
  if (!record.ParseFromString(ReadFile(record_file()).value_or(""))) record.Clear();
  RETURN_IF_ERROR(RemoveTree(record_file()));
  return record;
}

absl::Status Worktree::WriteRecord(v1::CheckoutRecord record) const {
  if (!keeps_ignored_) {
    ASSIGN_OR_RETURN(const absl::Time now, MarkTime(slot_dir_));
    record.set_finished_ns(absl::ToUnixNanos(now));
  }
  record.set_clock_offset_ms(ClockOffsetMs());
  record.set_leftovers(DescribeLeftovers());
  return ReplaceFile(record_file(), record.SerializeAsString(), Sync::kNo);
}

std::string Worktree::DescribeLeftovers() const {
  return absl::StrCat(keeps_ignored_ ? "ignored files" : "", git::NulSeparated(cache_));
}

absl::Status Worktree::CheckOut(const std::string& commit, const v1::CheckoutRecord& last) {
  RETURN_IF_ERROR(MakeDirs(dir_));
  if (IsBehindLink(slot_dir_, "work/.git"))
    return absl::FailedPreconditionError(dir_ + " is a link");
  RETURN_IF_ERROR(RemoveSubmodules());
  const bool is_known = !last.conversions().empty();
  bool is_untouched = false;
  if (!keeps_ignored_ || !is_known) {
    // Git alone would miss a change of mode, a pipe, and a repository inside a tracked folder.
    ASSIGN_OR_RETURN(const bool changed,
                     RemoveChanged(dir_, CleanUntil(last), MatchingAny(cache_)));
    is_untouched = !changed && cache_.empty() && last.leftovers().empty();
  }
  RETURN_IF_ERROR(RemoveTree(dir_ + "/.git"));
  if (!is_known) RETURN_IF_ERROR(RemoveTree(index_));
  const git::Git git = IndexGit();
  if (is_untouched && git.Do({"read-tree", "-m", "-u", commit}).ok()) return absl::OkStatus();
  const bool was_empty = ListDir(dir_).empty();
  RETURN_IF_ERROR(git.Do({"read-tree", "--reset", "-u", commit}));
  return was_empty ? absl::OkStatus() : RemoveUntracked();
}

absl::Status Worktree::RemoveUntracked() {
  std::vector<std::string> clean = {"clean", keeps_ignored_ ? "-ffdq" : "-ffdqx"};
  for (const std::string& path : cache_) clean.push_back("--exclude=/" + path);
  return IndexGit().Do(clean);
}

absl::StatusOr<v1::CheckoutRecord> Worktree::ApplyRules(const v1::Job& job,
                                                        const v1::CheckoutRecord& last,
                                                        const rpc::Client& client) {
  const git::Git git = IndexGit();
  ASSIGN_OR_RETURN(const RuleFiles files, ListRuleFiles(git));
  const std::string attributes = files.attributes + job.clone().attributes();
  std::string conversions = attributes;
  for (const Filter& filter : rules_.filters()) conversions += filter.SerializeAsString();
  v1::CheckoutRecord record;
  record.set_conversions(git::HashBlob(conversions));
  record.set_ignore_rules(git::HashBlob(files.ignores + mirror_.Excludes()));
  if (!last.conversions().empty() && last.conversions() != record.conversions()) {
    // Git does not write a file again for a change of its attributes, unless it is new to the
    // index.
    RETURN_IF_ERROR(RemoveTree(index_));
    RETURN_IF_ERROR(git.Do({"read-tree", "--reset", "-u", job.start()}));
  }
  if (!attributes.empty()) RETURN_IF_ERROR(mirror_.FillLargeFiles(client, git, dir_));
  if (!rules_.filters().empty()) {
    RETURN_IF_ERROR(ApplyFilters(git, mirror_.CheckoutAt(JobGit(), dir_, index_), dir_, filters()));
  }
  return record;
}

absl::Status Worktree::RemoveSubmodules() {
  if (!Exists(dir_ + "/.gitmodules")) return absl::OkStatus();
  ASSIGN_OR_RETURN(const std::vector<git::Gitlink> links, git::GitlinksIn(IndexGit()));
  for (const git::Gitlink& link : links) {
    if (!IsBehindLink(dir_, link.path)) RETURN_IF_ERROR(RemoveTree(dir_ + "/" + link.path));
  }
  return absl::OkStatus();
}

absl::Status Worktree::WriteCopiedFiles(const v1::Job& job) {
  for (const v1::CopiedFile& file : job.files()) {
    if (IsBehindLink(dir_, file.path())) {
      return absl::InvalidArgumentError("run.copy names " + file.path() +
                                        ", which is behind a link");
    }
    const std::string path = dir_ + "/" + file.path();
    RETURN_IF_ERROR(RemoveTree(path));
    if (file.link().empty()) {
      RETURN_IF_ERROR(WriteFile(path, file.content(), file.executable() ? 0700 : 0600));
      continue;
    }
    RETURN_IF_ERROR(MakeDirs(DirName(path)));
    if (symlink(file.link().c_str(), path.c_str()) != 0) return FileError("create", path);
  }
  return absl::OkStatus();
}

absl::Status Worktree::StoreRules() const {
  const std::string path = slot_dir_ + "/screening";
  const std::string bytes = rules_.SerializeAsString();
  if (ReadFile(path).value_or("") == bytes) return absl::OkStatus();
  return ReplaceFile(path, bytes, Sync::kYes);
}

void Worktree::LoadRules(const v1::SlotJournal& journal) {
  if (!rules_.ParseFromString(ReadFile(slot_dir_ + "/screening").value_or(""))) rules_.Clear();
  if (!rules_.secrets().empty()) return;
  // The job was an older Platy's, or had none.
  AddFingerprints(SecretsOfUser(CurrentEnvironment()), rules_);
  for (const std::string& path : journal.copied())
    AddFingerprints(SecretsInFile(path, ReadFile(absl::StrCat(dir_, "/", path)).value_or("")),
                    rules_);
}

void Worktree::RemoveCopiedFiles(const v1::SlotJournal& journal) {
  for (const std::string& path : journal.copied()) {
    if (!IsBehindLink(dir_, path)) unlink((dir_ + "/" + path).c_str());
  }
}

absl::StatusOr<std::string> Worktree::SetAside(const std::string& name) {
  RETURN_IF_ERROR(RemoveTree(record_file()));
  return MoveAside(dir_, kept_dir(), name);
}

}  // namespace platy
