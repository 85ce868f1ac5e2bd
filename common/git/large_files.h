// Git LFS: its pointers, and the folder in which a repository keeps what they point to.
#ifndef PLATY_COMMON_GIT_LARGE_FILES_H_
#define PLATY_COMMON_GIT_LARGE_FILES_H_

#include <optional>
#include <string>

#include "absl/functional/function_ref.h"
#include "absl/status/statusor.h"
#include "common/git/command.h"
#include "platy/v1/content.pb.h"

namespace platy::git {

inline constexpr size_t kLargestPointerBytes = 1024;

// Nothing if the text is no pointer.
std::optional<v1::LargeFile> ReadPointer(absl::string_view text);
std::string PointerTo(const v1::LargeFile& file);

// 64 lower-case hex digits.
bool IsLargeFileId(absl::string_view text);

// Several processes may use one at once. Every id must satisfy IsLargeFileId.
class LargeFileStore {
 public:
  explicit LargeFileStore(std::string dir) : dir_(std::move(dir)) {}
  // The one that git-lfs uses in this repository.
  static absl::StatusOr<LargeFileStore> Of(const Git& git);

  bool empty() const;
  bool Has(const std::string& id) const;

  // The sink returns false to give up.
  absl::Status Send(const std::string& id, absl::FunctionRef<bool(absl::string_view)> sink) const;
  // Stores and syncs what `source` gives piece by piece, ending with "", if that has this id.
  absl::Status Receive(const std::string& id, absl::FunctionRef<std::string()> source) const;

 private:
  std::string PathOf(const std::string& id) const;

  std::string dir_;
};

}  // namespace platy::git

#endif  // PLATY_COMMON_GIT_LARGE_FILES_H_
