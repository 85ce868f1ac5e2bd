#include "worker-agent/setup_store.h"

#include <fcntl.h>
#include <sys/stat.h>

#include <algorithm>
#include <cerrno>
#include <cstdint>
#include <cstdio>
#include <filesystem>
#include <functional>
#include <set>

#include "absl/strings/str_cat.h"
#include "absl/strings/strip.h"
#include "common/base/files.h"
#include "common/base/status.h"
#include "common/base/text.h"
#include "common/git/repository.h"
#include "common/process/subprocess.h"

namespace platy {
namespace {

namespace fs = std::filesystem;

uint64_t StampOf(const std::string& path, const struct stat& info) {
  std::string facts = absl::StrCat(info.st_mode, " ", path);
  if (!S_ISDIR(info.st_mode)) {
    absl::StrAppend(&facts, " ", info.st_ino, " ", info.st_size, " ",
                    absl::ToUnixNanos(absl::TimeFromTimespec(info.st_mtim)));
    // A file that is linked from a package store gets a new ctime with each further link.
    if (info.st_nlink == 1) absl::StrAppend(&facts, " ", absl::ToUnixNanos(ChangeTimeOf(info)));
  }
  return std::hash<std::string>()(facts);
}

// What is no part of the set-up, wherever it lies.
PathTest NotOfSetup(const v1::Job& job) {
  std::set<std::string> copied;
  for (const v1::CopiedFile& file : job.files()) copied.insert(file.path());
  const auto& cache = job.settings().cache();
  return [copied = std::move(copied), is_cached = MatchingAny({cache.begin(), cache.end()})](
             const std::string& path) { return copied.count(path) != 0 || is_cached(path); };
}

// Copies what is at `path` and `to` lacks, with its modes and times.
absl::Status CopyMissing(const std::string& from, const std::string& to, const std::string& path,
                         const PathTest& skip) {
  absl::Status status = MakeDirs(DirName(absl::StrCat(to, "/", path)));
  const auto enter = [&](const std::string& entry, const struct stat& info) {
    if (skip(entry)) return false;
    const std::string copy = absl::StrCat(to, "/", entry);
    if (S_ISDIR(info.st_mode)) {
      status.Update(MakeDirs(copy));
      chmod(copy.c_str(), S_IRWXU);
    } else if ((S_ISREG(info.st_mode) || S_ISLNK(info.st_mode)) && !Exists(copy)) {
      std::error_code error;
      fs::copy(absl::StrCat(from, "/", entry), copy, fs::copy_options::copy_symlinks, error);
      errno = error.value();
      if (error) status.Update(FileError("copy", entry));
      const timespec times[] = {info.st_atim, info.st_mtim};
      utimensat(AT_FDCWD, copy.c_str(), times, AT_SYMLINK_NOFOLLOW);
    }
    return status.ok();
  };
  const auto leave = [&](const std::string& entry, const struct stat& info) {
    chmod(absl::StrCat(to, "/", entry).c_str(), info.st_mode & ALLPERMS);
  };
  RETURN_IF_ERROR(Walk(from, path, {enter, leave}));
  return status;
}

}  // namespace

SetupStore::SetupStore(const std::string& slot_dir, std::string dir, git::Git git)
    : store_(slot_dir + "/setup"), dir_(std::move(dir)), git_(std::move(git)) {
  if (!record_.ParseFromString(ReadFile(store_ + "/record").value_or(""))) record_.Clear();
}

void SetupStore::PutAway() {
  for (const std::string& path : record_.paths()) {
    const std::string here = absl::StrCat(dir_, "/", path);
    const std::string away = absl::StrCat(store_, "/away/", path);
    // What cannot be moved comes back from the copy.
    if (!IsBehindLink(dir_, path) && Exists(here) && RemoveTree(away).ok() &&
        MakeDirs(DirName(away)).ok() && rename(here.c_str(), away.c_str()) != 0) {
      RemoveTree(here).IgnoreError();
    }
  }
}

bool SetupStore::Restore(const v1::Job& job) {
  if (!Exists(store_)) return false;
  const auto has_room = [&](const std::string& path) {
    const std::string full = absl::StrCat(dir_, "/", path);
    return !IsBehindLink(dir_, path) && IsDir(DirName(full)) && !Exists(full);
  };
  if (!record_.key().empty() && KeyOf(job).value_or("") == record_.key() &&
      std::all_of(record_.paths().begin(), record_.paths().end(), has_room)) {
    if (PutBack(NotOfSetup(job)).ok()) return true;
    for (const std::string& path : record_.paths())
      RemoveTree(absl::StrCat(dir_, "/", path)).IgnoreError();
  }
  // The record goes first, so that half a copy is never taken for a whole one.
  RemoveTree(store_ + "/record").IgnoreError();
  RemoveTree(store_).IgnoreError();
  return false;
}

absl::Status SetupStore::PutBack(const PathTest& skip) {
  std::vector<uint64_t> stamps(record_.stamps().begin(), record_.stamps().end());
  std::sort(stamps.begin(), stamps.end());
  size_t intact = 0;
  absl::Status status;
  const auto remove_if_changed = [&](const std::string& path, const struct stat& info) {
    if (skip(path)) return false;
    if (std::binary_search(stamps.begin(), stamps.end(), StampOf(path, info))) {
      ++intact;
      return true;
    }
    status.Update(RemoveTree(absl::StrCat(dir_, "/", path)));
    return false;
  };
  for (const std::string& path : record_.paths()) {
    const std::string away = absl::StrCat(store_, "/away/", path);
    if (rename(away.c_str(), absl::StrCat(dir_, "/", path).c_str()) == 0)
      RETURN_IF_ERROR(Walk(dir_, path, {remove_if_changed}));
  }
  if (!status.ok() || intact == stamps.size()) return status;
  for (const std::string& path : record_.paths()) {
    if (!Exists(absl::StrCat(store_, "/copy/", path))) return absl::DataLossError("no copy");
    RETURN_IF_ERROR(CopyMissing(store_ + "/copy", dir_, path, skip));
  }
  return WriteRecord(skip);
}

absl::Status SetupStore::Keep(const v1::Job& job, absl::Time since) {
  const PathTest skip = NotOfSetup(job);
  record_.Clear();
  ASSIGN_OR_RETURN(*record_.mutable_key(), KeyOf(job));
  ASSIGN_OR_RETURN(const std::vector<std::string> made, FindMade(since, skip));
  RETURN_IF_ERROR(RemoveTree(store_));
  RETURN_IF_ERROR(MakeDirs(store_));
  for (const std::string& path : made) {
    RETURN_IF_ERROR(CopyMissing(dir_, store_ + "/copy", path, skip));
    record_.add_paths(path);
  }
  return WriteRecord(skip);
}

absl::StatusOr<std::string> SetupStore::KeyOf(const v1::Job& job) const {
  const v1::RunSettings& settings = job.settings();
  if (settings.setup_inputs().empty()) return absl::NotFoundError("run.setup_inputs is not set");
  std::vector<std::string> list = {"--no-literal-pathspecs", "ls-files", "-z", "--stage", "--"};
  for (const std::string& input : settings.setup_inputs()) {
    const std::string pattern = absl::StrCat(":(glob)", absl::StripSuffix(input, "/"));
    list.insert(list.end(), {pattern, pattern + "/**"});
  }
  ASSIGN_OR_RETURN(std::vector<std::string> parts, git_.List(list));
  const PathTest is_input =
      MatchingAny({settings.setup_inputs().begin(), settings.setup_inputs().end()});
  bool has_input = !parts.empty();
  for (const v1::CopiedFile& file : job.files()) {
    parts.insert(parts.end(), {file.path(), git::HashBlob(file.content()), file.link()});
    has_input |= is_input(file.path());
  }
  if (!has_input) return absl::NotFoundError("run.setup_inputs names no file of this commit");
  parts.insert(parts.end(), settings.setup().begin(), settings.setup().end());
  parts.insert(parts.end(), settings.cache().begin(), settings.cache().end());
  // Another PATH may mean another compiler or interpreter.
  parts.insert(parts.end(), {dir_, GetEnv("PATH"), settings.sandbox() ? "confined" : "free"});
  return git::HashBlob(git::NulSeparated(parts));
}

absl::StatusOr<std::vector<std::string>> SetupStore::FindMade(absl::Time since,
                                                              const PathTest& skip) const {
  ASSIGN_OR_RETURN(const auto listed,
                   git_.List({"ls-files", "-z", "--others", "--directory", "--deleted"}));
  const auto refuse = [](const std::string& path) {
    return absl::FailedPreconditionError(
        absl::StrCat("it changes ", OneLine(path), ", which is tracked or in a submodule"));
  };
  std::set<std::string> untracked;
  for (const std::string& entry : listed) {
    if (!Exists(absl::StrCat(dir_, "/", entry))) return refuse(entry);
    untracked.emplace(absl::StripSuffix(entry, "/"));
  }
  std::vector<std::string> made;
  std::string outer;
  absl::Status status;
  const auto enter = [&](const std::string& path, const struct stat& info) {
    if (skip(path)) return false;
    if (untracked.count(path) != 0) outer = path;
    const bool is_untracked = !outer.empty() && IsWithin(path, outer);
    if (is_untracked && !made.empty() && made.back() == outer) return false;
    if (ChangeTimeOf(info) < since) return true;
    if (is_untracked) {
      made.push_back(outer);
    } else if (!S_ISDIR(info.st_mode)) {
      status.Update(refuse(path));
    }
    return !is_untracked;
  };
  RETURN_IF_ERROR(Walk(dir_, "", {enter}));
  RETURN_IF_ERROR(status);
  return made;
}

absl::Status SetupStore::WriteRecord(const PathTest& skip) {
  record_.clear_stamps();
  const auto stamp = [&](const std::string& path, const struct stat& info) {
    if (skip(path)) return false;
    record_.add_stamps(StampOf(path, info));
    return true;
  };
  for (const std::string& path : record_.paths()) RETURN_IF_ERROR(Walk(dir_, path, {stamp}));
  // A write within the same tick of the clock would leave a stamp as it is.
  RETURN_IF_ERROR(MarkTime(store_).status());
  return ReplaceFile(store_ + "/record", record_.SerializeAsString(), Sync::kNo);
}

}  // namespace platy
