#include "worker-agent/secrets.h"

#include <re2/re2.h>

#include "absl/strings/ascii.h"
#include "absl/strings/match.h"
#include "absl/strings/str_replace.h"
#include "absl/strings/str_split.h"
#include "absl/strings/strip.h"
#include "worker-agent/secret_search.h"

namespace platy {
namespace {

constexpr size_t kShortestMasked = 8;
// A larger file is data, and searching for all its lines would slow the agent down.
constexpr size_t kLargestSecretFile = 64 << 10;

absl::string_view Unquoted(absl::string_view value) {
  value = absl::StripAsciiWhitespace(value);
  if (!value.empty() && (value[0] == '"' || value[0] == '\'')) {
    return value.substr(1, value.find(value[0], 1) - 1);
  }
  return absl::StripAsciiWhitespace(value.substr(0, value.find(" #")));
}

bool SpeaksOfSecret(absl::string_view name) {
  static constexpr LazyRE2 kWord = {"(?i)key|token|secret|pass|pwd|credential"};
  return RE2::PartialMatch(std::string(name), *kWord);
}

bool IsWorthMasking(absl::string_view name, absl::string_view value) {
  static constexpr LazyRE2 kLastWord = {R"((?i)(key|token|secret|password)\W*$)"};
  return !LooksOrdinary(value) || RE2::PartialMatch(std::string(name), *kLastWord);
}

}  // namespace

void Secrets::AddFrom(const Environment& env) {
  for (const auto& [name, value] : env) {
    // A path, as in PWD or PASSWORD_STORE_DIR, is in every error message.
    if (SpeaksOfSecret(name) && !absl::StartsWith(value, "/") && IsWorthMasking(name, value))
      Add(value);
  }
  for (const auto& [value, name] : SecretsOfUser(env)) Add(value);
}

void Secrets::AddFrom(absl::string_view file_content) {
  if (file_content.size() > kLargestSecretFile) return;
  for (absl::string_view line : absl::StrSplit(file_content, '\n')) {
    line = absl::StripAsciiWhitespace(line);
    if (absl::StartsWith(line, "#")) continue;
    const size_t mark = line.find_first_of("=:");
    const absl::string_view value = mark == line.npos ? "" : Unquoted(line.substr(mark + 1));
    // A line of base64 may end in `=`, and so does a setting that is empty.
    if (absl::StripSuffix(value, "=").empty()) {
      if (mark == line.npos || !LooksOrdinary(absl::AsciiStrToLower(line.substr(0, mark))))
        Add(line);
      continue;
    }
    // With its name, even a short value can be found.
    if (SpeaksOfSecret(line.substr(0, mark))) Add(line);
    if (IsWorthMasking(line.substr(0, mark), value)) Add(value);
  }
  for (const auto& [value, name] : SecretsInFile("", file_content)) Add(value);
}

bool Secrets::MayBeIn(absl::string_view file_content) {
  if (file_content.size() > kLargestSecretFile || !absl::StrContains(file_content, '=') ||
      absl::StrContains(file_content, '\0') || SpeaksOfSecret(file_content))
    return true;
  Secrets secrets;
  secrets.AddFrom(file_content);
  return !secrets.replacements_.empty();
}

std::string Secrets::Mask(absl::string_view text) const {
  return absl::StrReplaceAll(text, replacements_);
}

void Secrets::Add(absl::string_view secret) {
  if (secret.size() >= kShortestMasked) replacements_.emplace_back(secret, "[masked]");
}

}  // namespace platy
