#include "coordinator/dashboard/lender.h"

#include <vector>

#include "absl/strings/escaping.h"
#include "absl/strings/str_join.h"
#include "absl/strings/str_split.h"
#include "common/base/files.h"

namespace platy::dashboard {
namespace {

constexpr int kMostListed = 1000;

}  // namespace

void Lender::Lend(const std::string& token_hash, const Strings& variables) {
  absl::MutexLock turn(&writing_);
  std::vector<std::string> hashes =
      absl::StrSplit(ReadFile(list_path_).value_or(""), '\n', absl::SkipEmpty());
  hashes.push_back(absl::BytesToHexString(token_hash));
  if (std::ssize(hashes) > kMostListed) hashes.erase(hashes.begin(), hashes.end() - kMostListed);
  // Without the list, a page only has to be opened anew after a restart.
  ReplaceFile(list_path_, absl::StrJoin(hashes, "\n") + "\n", Sync::kNo).IgnoreError();

  // The newest environment serves every page, so a new `platy ui` is how to change it.
  const auto shared = std::make_shared<const Strings>(variables);
  absl::MutexLock lock(&mutex_);
  for (const std::string& hash : hashes) environments_[hash] = shared;
}

std::shared_ptr<const Strings> Lender::EnvironmentOf(const std::string& token_hash) const {
  absl::MutexLock lock(&mutex_);
  const auto found = environments_.find(absl::BytesToHexString(token_hash));
  return found == environments_.end() ? nullptr : found->second;
}

}  // namespace platy::dashboard
