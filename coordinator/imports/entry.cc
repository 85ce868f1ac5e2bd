#include "coordinator/imports/entry.h"

#include "absl/strings/ascii.h"
#include "absl/strings/match.h"
#include "absl/strings/str_cat.h"
#include "common/base/enums.h"
#include "common/base/files.h"
#include "common/base/status.h"
#include "common/base/text.h"

namespace platy::imports {

Status StatusNamed(const std::string& word) {
  constexpr std::pair<Status, const char*> kWords[] = {
      {Status::kDone, " done closed completed complete finished resolved merged shipped "},
      {Status::kDropped,
       " wontfix wontdo tombstone cancelled canceled dropped rejected duplicate obsolete abandoned "
       "archived superseded "},
      {Status::kDeferred,
       " deferred postponed later someday somedaymaybe icebox onhold draft parked "}};
  std::string letters = absl::AsciiStrToLower(word);
  std::erase_if(letters, [](char c) { return !absl::ascii_isalpha(c); });
  for (const auto& [status, words] : kWords) {
    if (absl::StrContains(words, absl::StrCat(" ", letters, " "))) return status;
  }
  return Status::kOpen;
}

v1::Priority PriorityNamed(const std::string& word) {
  const bool is_digit = word.size() == 1 && absl::ascii_isdigit(word[0]);
  return static_cast<v1::Priority>(
      ParseEnum(v1::Priority_descriptor(), is_digit ? "P" + word : word).value_or(0));
}

absl::StatusOr<std::string> ReadText(const SourceFile& file) {
  constexpr size_t kLargestFile = 64 << 20;
  ASSIGN_OR_RETURN(const std::string bytes, ReadFile(file.path, kLargestFile));
  absl::StatusOr<std::string> text = DecodeText(bytes);
  if (text.ok()) return text;
  return absl::InvalidArgumentError(absl::StrCat(file.name, ":", text.status().message()));
}

}  // namespace platy::imports
