#include "worker-agent/secrets.h"

#include "absl/strings/ascii.h"
#include "absl/strings/match.h"
#include "absl/strings/str_replace.h"
#include "absl/strings/str_split.h"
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

}  // namespace

void Secrets::AddFrom(const Environment& env) {
  for (const auto& [name, value] : env) {
    const std::string upper = absl::AsciiStrToUpper(name);
    for (const char* word : {"KEY", "TOKEN", "SECRET", "PASSWORD"}) {
      if (absl::StrContains(upper, word)) Add(value);
    }
  }
  for (const auto& [value, name] : SecretsIn(env)) Add(value);
}

void Secrets::AddFrom(absl::string_view file_content) {
  if (file_content.size() > kLargestSecretFile) return;
  for (absl::string_view line : absl::StrSplit(file_content, '\n')) {
    line = absl::StripAsciiWhitespace(line);
    if (absl::StartsWith(line, "#")) continue;
    Add(line);
    if (const size_t mark = line.find_first_of("=:"); mark != line.npos)
      Add(Unquoted(line.substr(mark + 1)));
  }
  for (const auto& [value, name] : SecretsInFile("", file_content)) Add(value);
}

std::string Secrets::Mask(absl::string_view text) const {
  return absl::StrReplaceAll(text, replacements_);
}

void Secrets::Add(absl::string_view secret) {
  if (secret.size() >= kShortestMasked) replacements_.emplace_back(secret, "[masked]");
}

}  // namespace platy
