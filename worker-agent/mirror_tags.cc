// The mirror's copy of the project's tags. They are one file, so thousands cost a job no process.
#include <map>

#include "absl/strings/str_cat.h"
#include "absl/strings/str_split.h"
#include "common/base/files.h"
#include "common/base/status.h"
#include "platy/v1/content.pb.h"
#include "worker-agent/mirror.h"

namespace platy {
namespace {

std::string PackedRefs(const v1::CloneFacts& clone) {
  std::map<absl::string_view, absl::string_view> sorted;
  for (const auto& [name, id] : clone.refs()) sorted.emplace(name, id);
  std::string text = sorted.empty() ? "" : "# pack-refs with: sorted \n";
  for (const auto& [name, id] : sorted) absl::StrAppend(&text, id, " ", name, "\n");
  return text;
}

}  // namespace

absl::StatusOr<std::string> Mirror::FetchTags(const rpc::Client& client,
                                              const v1::CloneFacts& clone) const {
  std::string text = PackedRefs(clone);
  if (ReadFile(tags_file()).value_or("") == text) return text;
  ASSIGN_OR_RETURN(const Fd lock, LockFile(dir_ + ".lock", absl::InfiniteDuration()));
  const std::set<std::string> known = TaggedObjects();
  v1::FetchTagsRequest request;
  for (const auto& [name, id] : clone.refs()) {
    if (known.count(id) == 0) request.add_want(id);
  }
  if (!request.want().empty()) {
    request.mutable_have()->Add(known.begin(), known.end());
    for (const std::string& tip : Tips()) request.add_have(tip);
    const absl::Status received = Receive(*client.Open(request));
    if (absl::IsUnavailable(received)) return received;
    if (!received.ok()) return ReadFile(tags_file()).value_or("");
  }
  RETURN_IF_ERROR(ReplaceFile(tags_file(), text, Sync::kNo));
  return text;
}

std::set<std::string> Mirror::TaggedObjects() const {
  std::set<std::string> ids;
  const std::string text = ReadFile(tags_file()).value_or("");
  for (const absl::string_view line : absl::StrSplit(text, '\n')) {
    const absl::string_view id = line.substr(0, line.find(' '));
    if (git::IsObjectId(id)) ids.emplace(id);
  }
  return ids;
}

}  // namespace platy
