#include "common/base/labels.h"

#include <set>

#include "absl/strings/ascii.h"
#include "absl/strings/str_cat.h"
#include "common/base/text.h"

namespace platy {
namespace {

constexpr size_t kMostLabels = 32;
constexpr size_t kLongestLabel = 63;

}  // namespace

absl::Status NormalizeLabels(google::protobuf::RepeatedPtrField<std::string>& labels) {
  std::set<std::string> unique;
  for (const std::string& written : labels) {
    const std::string label = absl::AsciiStrToLower(written);
    if (label.empty() || label.size() > kLongestLabel || !absl::ascii_isalnum(label[0]) ||
        label.find_first_not_of("abcdefghijklmnopqrstuvwxyz0123456789-_.=") != std::string::npos) {
      return absl::InvalidArgumentError(
          absl::StrCat("\"", OneLine(written, 80), "\" is no label: one has up to ", kLongestLabel,
                       " letters, digits and - _ . =, such as gpu or os=linux"));
    }
    unique.insert(label);
  }
  if (unique.size() > kMostLabels) {
    return absl::InvalidArgumentError(
        absl::StrCat("there may be ", kMostLabels, " labels at most"));
  }
  labels.Assign(unique.begin(), unique.end());
  return absl::OkStatus();
}

}  // namespace platy
