#include "worker-agent/worktree.h"

#include <unistd.h>

#include <chrono>
#include <cstdlib>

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

int64_t ClockOffsetMs() {
  const auto steady = std::chrono::steady_clock::now().time_since_epoch();
  return absl::ToUnixMillis(absl::Now()) - absl::ToInt64Milliseconds(absl::FromChrono(steady));
}

// What has not changed since then is as git checked it out.
absl::Time CleanUntil(const v1::CheckoutRecord& last) {
  const bool clock_was_set = std::abs(ClockOffsetMs() - last.clock_offset_ms()) > kClockSlackMs;
  return last.finished_ns() == 0 || clock_was_set ? absl::InfinitePast()
                                                  : absl::FromUnixNanos(last.finished_ns());
}

void AddFingerprints(const NamedSecrets& secrets, v1::ScreeningRules& rules) {
  for (const auto& [value, name] : secrets) *rules.add_secrets() = FingerprintOf(value, name);
}

v1::ScreeningRules RulesOf(const v1::Job& job) {
  NamedSecrets secrets = SecretsIn(CurrentEnvironment());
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

void Worktree::Confine(std::optional<Sandbox> sandbox) {
  sandbox_ = std::move(sandbox);
  if (!sandbox_) return;
  sandbox_->readable.push_back(mirror_.dir());
  sandbox_->writable = {slot_dir_, mirror_.dir() + "/objects"};
  sandbox_->AllowFolder(mirror_.large_files_dir(), {});
}

absl::Status Worktree::Reset(const v1::Job& job, v1::JobKind kind, const rpc::Client& client) {
  const std::string record_file = slot_dir_ + "/checkout";
  v1::CheckoutRecord last;
  if (!last.ParseFromString(ReadFile(record_file).value_or(""))) last.Clear();
  RETURN_IF_ERROR(RemoveTree(record_file));
  rules_ = RulesOf(job);
  RETURN_IF_ERROR(mirror_.AdoptRules(job.clone()));

  const v1::RunSettings& settings = job.settings();
  Leftovers stay = {.ignored_files = kind == v1::JOB_KIND_ATTEMPT && settings.reuse_worktrees()};
  if (kind != v1::JOB_KIND_REVIEW)
    stay.cache.assign(settings.cache().begin(), settings.cache().end());
  if (!CheckOut(job.start(), stay, last).ok()) {
    RETURN_IF_ERROR(RemoveTree(dir_));
    last.Clear();
    RETURN_IF_ERROR(CheckOut(job.start(), stay, last));
  }
  v1::CheckoutRecord record;
  ASSIGN_OR_RETURN(*record.mutable_conversions(), Convert(job, last, client));
  RETURN_IF_ERROR(CreateJobRepository(client, mirror_, job, rules_.filters(), dir_));
  // git replaces an index rather than writing into it, so a second name is as good as a copy.
  const std::string index = dir_ + "/.git/index";
  if (link(index_.c_str(), index.c_str()) != 0) return FileError("create", index);
  if (!stay.ignored_files) {
    ASSIGN_OR_RETURN(const absl::Time now, MarkTime(slot_dir_));
    record.set_finished_ns(absl::ToUnixNanos(now));
    record.set_clock_offset_ms(ClockOffsetMs());
    record.set_has_cache(!stay.cache.empty());
  }
  RETURN_IF_ERROR(ReplaceFile(record_file, record.SerializeAsString(), Sync::kNo));
  RETURN_IF_ERROR(CheckOutSubmodules(client, mirror_, dir_));
  return WriteCopiedFiles(job);
}

absl::Status Worktree::CheckOut(const std::string& commit, const Leftovers& stay,
                                const v1::CheckoutRecord& last) {
  RETURN_IF_ERROR(MakeDirs(dir_));
  if (RealPath(dir_).value_or("") != RealPath(slot_dir_).value_or("") + "/work")
    return absl::FailedPreconditionError(dir_ + " is a link");
  RETURN_IF_ERROR(RemoveSubmodules());
  const bool is_known = !last.conversions().empty();
  bool is_untouched = false;
  if (!stay.ignored_files || !is_known) {
    // Git alone would miss a change of mode, a pipe, and a repository inside a tracked folder.
    ASSIGN_OR_RETURN(const bool changed,
                     RemoveChanged(dir_, CleanUntil(last), MatchingAny(stay.cache)));
    is_untouched = !changed && stay.cache.empty() && !last.has_cache();
  }
  RETURN_IF_ERROR(RemoveTree(dir_ + "/.git"));
  if (!is_known) RETURN_IF_ERROR(RemoveTree(index_));
  const git::Git git = IndexGit();
  // A merge looks only at the files that differ between the two commits.
  if (is_untouched && git.Do({"read-tree", "-m", "-u", commit}).ok()) return absl::OkStatus();
  const bool was_empty = ListDir(dir_).empty();
  RETURN_IF_ERROR(git.Do({"read-tree", "--reset", "-u", commit}));
  if (was_empty) return absl::OkStatus();
  std::vector<std::string> clean = {"clean", stay.ignored_files ? "-ffdq" : "-ffdqx"};
  for (const std::string& path : stay.cache) clean.push_back("--exclude=/" + path);
  return git.Do(clean);
}

absl::StatusOr<std::string> Worktree::Convert(const v1::Job& job, const v1::CheckoutRecord& last,
                                              const rpc::Client& client) {
  const git::Git git = IndexGit();
  ASSIGN_OR_RETURN(std::string rules, git.Run({"--no-literal-pathspecs", "ls-files", "-z",
                                               "--stage", "*.gitattributes"}));
  rules += job.clone().attributes();
  const bool has_attributes = !rules.empty();
  for (const Filter& filter : rules_.filters()) rules += filter.SerializeAsString();
  const std::string conversions = git::HashBlob(rules);
  if (!last.conversions().empty() && last.conversions() != conversions) {
    // Git leaves a file as it is when only its attributes change, but not one that it does not
    // know.
    RETURN_IF_ERROR(RemoveTree(index_));
    RETURN_IF_ERROR(git.Do({"read-tree", "--reset", "-u", job.start()}));
  }
  if (has_attributes) RETURN_IF_ERROR(mirror_.FillLargeFiles(client, git, dir_));
  if (!rules_.filters().empty()) {
    RETURN_IF_ERROR(ApplyFilters(git, mirror_.CheckoutAt(JobGit(), dir_, index_), dir_, filters()));
  }
  return conversions;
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
    RETURN_IF_ERROR(WriteFile(path, file.content(), file.executable() ? 0700 : 0600));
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
  AddFingerprints(SecretsIn(CurrentEnvironment()), rules_);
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
  RETURN_IF_ERROR(RemoveTree(slot_dir_ + "/checkout"));
  return MoveAside(dir_, kept_dir(), name);
}

}  // namespace platy
