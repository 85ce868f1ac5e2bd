#include "coordinator/backlog/folder_index.h"

#include <sys/stat.h>

#include "absl/strings/ascii.h"
#include "absl/strings/match.h"
#include "absl/time/clock.h"
#include "common/base/files.h"
#include "common/base/status.h"
#include "common/base/text.h"
#include "common/git/repository.h"
#include "common/process/linux.h"
#include "coordinator/backlog/item_file.h"
#include "coordinator/backlog/plan_file.h"

namespace platy {
namespace {

// Fewer files are parsed faster than the cache is written.
constexpr int kParsesWorthSaving = 100;
// A file's times advance in steps, so a second write within one step would leave the same stamp.
constexpr absl::Duration kTimestampStep = absl::Milliseconds(20);

uint64_t StampOf(const struct stat& info) {
  const absl::Time changed = absl::TimeFromTimespec(info.st_ctim);
  const bool whole_seconds = info.st_ctim.tv_nsec == 0;
  if (absl::Now() - changed < (whole_seconds ? absl::Seconds(2) : kTimestampStep)) return 0;
  return std::hash<std::string>()(
      absl::StrCat(info.st_ino, " ", info.st_size, " ", absl::ToUnixNanos(changed)));
}

// A file that could not be read is parsed as empty, and gets this problem instead.
template <typename Parsed>
Parsed WithReadError(Parsed parsed, const absl::Status& error) {
  if (error.ok()) return parsed;
  parsed.clear_problems();
  parsed.add_problems(absl::StrCat(parsed.path(), ":1: ", error.message()));
  return parsed;
}

}  // namespace

FolderIndex::FolderIndex(Layout layout, std::string folder, Kind kind, FolderLimits limits)
    : layout_(std::move(layout)),
      folder_(std::move(folder)),
      kind_(kind),
      limits_(limits),
      watch_(layout_.root + "/" + folder_) {
  LoadCache();
}

bool FolderIndex::Refresh() {
  std::optional<std::set<std::string>> written = watch_.TakeChanges();
  if (!written) watch_.Restart();
  const bool was_refused = !refusal_.empty();
  if (was_refused && written && written->empty()) return false;
  bool changed = was_refused;
  std::set<std::string> doubtful = links_;
  if (!written || was_refused) {
    written.emplace();
    for (std::string& name : ListDir(layout_.root + "/" + folder_)) {
      doubtful.insert(doubtful.end(), std::move(name));
    }
    changed |=
        std::erase_if(files_, [&](const auto& file) { return !doubtful.count(file.first); }) > 0;
    refusal_ = LimitPassedWith(doubtful);
  } else if (!written->empty()) {
    for (const std::string& name : *written) changed |= files_.erase(name) > 0;
    refusal_ = LimitPassedWith(*written);
  }
  // Aliases can make a file stand for far more than its size.
  size_t parsed_bytes = 0;
  const auto refresh = [&](const std::string& name, bool suspect) {
    if (!refusal_.empty() || !RefreshFile(name, suspect)) return;
    changed = true;
    const auto file = files_.find(name);
    if (file != files_.end()) parsed_bytes += file->second->ByteSizeLong();
    if (parsed_bytes > limits_.bytes) refusal_ = LimitPassedWith({});
  };
  for (const std::string& name : *written) refresh(name, /*suspect=*/true);
  for (const std::string& name : doubtful) refresh(name, /*suspect=*/false);
  if (!refusal_.empty()) {
    files_.clear();
    links_.clear();
    return true;
  }
  if (parsed_since_save_ >= kParsesWorthSaving) {
    parsed_since_save_ = 0;
    SaveCache();
  }
  return changed;
}

std::string FolderIndex::LimitPassedWith(const std::set<std::string>& names) const {
  size_t count = files_.size();
  size_t bytes = 0;
  for (const auto& [name, file] : files_) bytes += file->ByteSizeLong();
  for (const std::string& name : names) {
    struct stat info {};
    if (!IsWanted(name) || files_.count(name) != 0 ||
        stat(absl::StrCat(layout_.root, "/", folder_, "/", name).c_str(), &info) != 0) {
      continue;
    }
    ++count;
    // A larger one is not read.
    if (static_cast<size_t>(info.st_size) <= kMaxProjectFileBytes) bytes += info.st_size;
  }
  if (count <= limits_.files && bytes <= limits_.bytes) return "";
  return absl::StrCat(folder_, " holds more than the limit of ",
                      count > limits_.files ? Count(static_cast<int64_t>(limits_.files), "file")
                                            : absl::StrCat(limits_.bytes >> 20, " MB"),
                      "; move those of closed items to another folder");
}

bool FolderIndex::IsWanted(const std::string& name) const {
  if (name[0] == '.' || name[0] == '#' || name[0] == '~') return false;
  const auto ends_in = [&](const char* ending) { return absl::EndsWithIgnoreCase(name, ending); };
  // An editor gave it the wrong ending. It is taken in so that the backlog can say so.
  if ((ends_in(".txt") || ends_in(".markdown")) && kind_ != Kind::kEpics) {
    const std::string stem = absl::AsciiStrToUpper(name.substr(0, name.find('.')));
    return kind_ == Kind::kItems ? stem != "README" : IsNumberedId(stem);
  }
  if (kind_ == Kind::kPlans) return ends_in(".yaml") || ends_in(".yml");
  return ends_in(".md") && !absl::EqualsIgnoreCase(name, "README.md");
}

bool FolderIndex::RefreshFile(const std::string& name, bool suspect) {
  if (!IsWanted(name)) return false;
  const std::string path = absl::StrCat(layout_.root, "/", folder_, "/", name);
  struct stat info {};
  links_.erase(name);
  if (lstat(path.c_str(), &info) != 0 || S_ISDIR(info.st_mode)) return files_.erase(name) > 0;
  const bool is_link = S_ISLNK(info.st_mode);
  if (is_link) {
    links_.insert(name);
    stat(path.c_str(), &info);
  }
  const uint64_t stamp = StampOf(info);
  std::shared_ptr<const v1::CachedFile>& file = files_[name];
  if (file != nullptr && !suspect && stamp != 0 && file->stamp() == stamp) return false;
  auto parsed = std::make_shared<v1::CachedFile>(Parse(name, is_link));
  parsed->set_stamp(stamp);
  file = std::move(parsed);
  ++parsed_since_save_;
  return true;
}

v1::CachedFile FolderIndex::Parse(const std::string& name, bool is_link) const {
  const std::string full = absl::StrCat(layout_.root, "/", folder_, "/", name);
  const bool escapes =
      is_link && !absl::StartsWith(RealPath(full).value_or(""), layout_.root + "/");
  const absl::StatusOr<std::string> read =
      escapes ? absl::InvalidArgumentError("this link is broken, or leads out of the project")
              : ReadFile(full, kMaxProjectFileBytes);
  const absl::string_view bytes = read.ok() ? absl::string_view(*read) : "";
  const std::string path = OneLine(absl::StrCat(folder_, "/", name), 1000);
  v1::CachedFile file;
  switch (kind_) {
    case Kind::kItems:
      *file.mutable_item() = WithReadError(ParseItem(path, bytes), read.status());
      break;
    case Kind::kEpics:
      *file.mutable_epic() = WithReadError(ParseEpic(path, bytes), read.status());
      break;
    case Kind::kPlans:
      *file.mutable_plan() = WithReadError(ParsePlan(path, bytes), read.status());
      break;
  }
  return file;
}

std::string FolderIndex::CachePath() const {
  return absl::StrCat(layout_.cache_dir(), "/folder-", static_cast<int>(kind_), "-",
                      git::HashBlob(folder_));
}

void FolderIndex::LoadCache() {
  const auto cache = std::make_shared<v1::FolderCache>();
  if (!cache->ParseFromString(ReadFile(CachePath()).value_or("")) ||
      cache->build_time() != OwnBuildTime()) {
    return;
  }
  for (const v1::CachedFile& file : cache->files()) {
    files_.emplace_hint(files_.end(), file.name(),
                        std::shared_ptr<const v1::CachedFile>(cache, &file));
  }
}

void FolderIndex::SaveCache() const {
  if (!IsDir(layout_.state_dir())) return;
  // Serialized messages that are joined parse as one, so no second copy of the files is built.
  v1::FolderCache part;
  part.set_build_time(OwnBuildTime());
  std::string bytes = part.SerializeAsString();
  for (const auto& [name, file] : files_) {
    part.Clear();
    (*part.add_files() = *file).set_name(name);
    if (!part.AppendToString(&bytes)) return;
  }
  ReplaceFile(CachePath(), bytes, Sync::kNo).IgnoreError();
}

}  // namespace platy
