#include "worker-agent/secret_search.h"

#include <algorithm>
#include <cstdint>
#include <cstring>
#include <initializer_list>

#include "absl/strings/ascii.h"
#include "absl/strings/match.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_replace.h"
#include "absl/strings/str_split.h"
#include "common/base/files.h"
#include "common/base/text.h"
#include "common/git/repository.h"
#include "re2/re2.h"
#include "worker-agent/machine_paths.h"

namespace platy {
namespace {

constexpr size_t kShortestSecret = sizeof(uint64_t);
// A larger file is data.
constexpr size_t kLargestSettingsFile = 256 << 10;
// A setting that is just called "key" is more often a name than a secret.
constexpr size_t kShortestBareKey = 16;

using WordList = std::initializer_list<absl::string_view>;

bool IsOneOf(absl::string_view word, WordList words) {
  return std::find(words.begin(), words.end(), word) != words.end();
}

uint16_t AnchorAt(const char* bytes) {
  uint64_t start = 0;
  std::memcpy(&start, bytes, sizeof start);
  return static_cast<uint16_t>(start * 0x9e3779b97f4a7c15 >> 48);
}

// "dbPassword_2" has the words "db" and "password".
std::vector<std::string> WordsOf(absl::string_view name) {
  std::string spaced;
  char last = ' ';
  for (const char c : name) {
    if (absl::ascii_isupper(c) && absl::ascii_islower(last)) spaced += ' ';
    spaced += absl::ascii_isalpha(c) ? absl::ascii_tolower(c) : ' ';
    last = c;
  }
  return absl::StrSplit(spaced, ' ', absl::SkipEmpty());
}

// What a setting's name says of its value.
enum class Secrecy {
  kNone,
  // The name is like API_KEYS or TOKEN_STORAGE. A number or plain words are then an ordinary value.
  kPossible,
  kLikely,
};

Secrecy SecrecyOfWord(const std::string& word, const std::string& before, bool is_last) {
  const auto ends_in = [&](WordList ends) {
    return std::any_of(ends.begin(), ends.end(),
                       [&](absl::string_view end) { return absl::EndsWith(word, end); });
  };
  if (IsOneOf(before, {"cache", "config", "foreign", "partition", "primary", "routing", "sort"}) &&
      IsOneOf(word, {"key", "keys"}))
    return Secrecy::kNone;
  if (ends_in({"secret", "password", "passwd", "passphrase", "apikey"}) ||
      IsOneOf(word,
              {"pass", "credential", "credentials", "secretkey", "accesskey", "privatekey"}) ||
      (word == "pwd" && !before.empty()))
    return Secrecy::kLikely;
  if (word == "key" || ends_in({"token"})) return is_last ? Secrecy::kLikely : Secrecy::kPossible;
  const bool may_be = word == "keys" || word == "auth" ||
                      ends_in({"tokens", "secrets", "passwords", "apikeys", "pass", "dbpwd"});
  return may_be && is_last && !ends_in({"bypass"}) ? Secrecy::kPossible : Secrecy::kNone;
}

Secrecy SecrecyOf(const std::vector<std::string>& words) {
  // These say something about a secret without being one.
  if (words.empty() ||
      IsOneOf(words.back(),
              {"file",   "path",    "dir",    "url",     "uri",       "endpoint", "host",
               "id",     "name",    "type",   "header",  "prefix",    "length",   "size",
               "limit",  "ttl",     "expiry", "timeout", "algorithm", "provider", "store",
               "helper", "command", "region", "issuer",  "audience",  "field",    "version",
               "in",     "age",     "ms",     "seconds", "lifetime",  "storage"})) {
    return Secrecy::kNone;
  }
  Secrecy secrecy = Secrecy::kNone;
  for (size_t i = 0; i < words.size(); ++i) {
    if (IsOneOf(words[i], {"public", "publishable"})) return Secrecy::kNone;
    secrecy = std::max(secrecy,
                       SecrecyOfWord(words[i], i > 0 ? words[i - 1] : "", i + 1 == words.size()));
  }
  return secrecy;
}

bool IsStandIn(const std::string& value) {
  static const RE2& pattern = *new RE2(
      R"((?i)password|postgres|change.?me|development|production|localhost|undefined|disabled|)"
      R"(required|optional|placeholder|x+|\*+|your[-_ ].*|<.*>|\$\{.*|\$[A-Z_]+|\{\{.*|~/.*|\.\.?/.*|)"
      R"([a-z_.]+[(\[]["'].*)");
  return RE2::FullMatch(value, pattern) || (value[0] == '/' && Exists(value));
}

void Add(const std::string& value, const std::string& name, NamedSecrets& secrets) {
  if (value.size() >= kShortestSecret && !IsStandIn(value))
    secrets.emplace(value.substr(0, kLongestSecret), OneLine(name));
}

// `origin` is added to the name.
void AddSetting(const std::string& name, const std::string& value, const std::string& origin,
                NamedSecrets& secrets) {
  static const RE2& url = *new RE2(R"(^[a-z][a-z0-9+:]*://[^/\s:@]*:([^/\s@]+)@)");
  const std::vector<std::string> words = WordsOf(name);
  if (std::string password; RE2::PartialMatch(value, url, &password))
    return Add(password, name + origin, secrets);
  const bool is_bare_key = words.size() == 1 && words[0] == "key";
  if (is_bare_key &&
      (value.size() < kShortestBareKey || value.find_first_of("0123456789") == std::string::npos)) {
    return;
  }
  const Secrecy secrecy = SecrecyOf(words);
  if (absl::StartsWith(value, "-----BEGIN ")) return;
  if (secrecy == Secrecy::kLikely)
    Add(std::string(absl::StripAsciiWhitespace(value)), name + origin, secrets);
  if (secrecy != Secrecy::kPossible) return;
  for (absl::string_view part : absl::StrSplit(value, ',')) {
    part = absl::StripAsciiWhitespace(part);
    if (!LooksOrdinary(part)) Add(std::string(part), name + origin, secrets);
  }
}

// The settings within a connection string or a URL's query, and the elements of XML.
void AddInnerSettings(absl::string_view text, const std::string& origin, NamedSecrets& secrets) {
  static const RE2& inner =
      *new RE2(R"((?:[;&?] *([A-Za-z_][\w.-]*)=([^;&"'\s]+))|<(\w+)>([^<\s]+)</)", RE2::Latin1);
  re2::StringPiece rest(text.data(), text.size());
  for (std::string name, value, element, content;
       RE2::FindAndConsume(&rest, inner, &name, &value, &element, &content);)
    AddSetting(name + element, value + content, origin, secrets);
}

std::string ValueAtStartOf(absl::string_view rest) {
  rest = absl::StripAsciiWhitespace(rest);
  if (!rest.empty() && (rest[0] == '"' || rest[0] == '\''))
    return std::string(rest.substr(1, rest.find(rest[0], 1) - 1));
  return std::string(absl::StripAsciiWhitespace(rest.substr(0, rest.find(" #"))));
}

}  // namespace

NamedSecrets SecretsIn(const Environment& env) {
  NamedSecrets secrets;
  for (const auto& [name, value] : env) {
    for (const std::string& key : PrivateKeysIn(value)) Add(key, name, secrets);
    AddSetting(name, value, "", secrets);
    AddInnerSettings(value, " in " + name, secrets);
  }
  return secrets;
}

NamedSecrets SecretsInFile(const std::string& path, absl::string_view content) {
  NamedSecrets secrets;
  if (content.size() > kLargestSettingsFile) return secrets;
  for (const absl::string_view folder : absl::StrSplit(path, '/')) {
    if (IsOneOf(folder, {"node_modules", "site-packages", "vendor"})) return secrets;
  }
  for (const std::string& key : PrivateKeysIn(content)) Add(key, path, secrets);
  static const RE2& only_a_value = *new RE2(R"(\s*([^\s=:]+=*)\s*)");
  if (std::string value;
      RE2::FullMatch(re2::StringPiece(content.data(), content.size()), only_a_value, &value)) {
    if (SecrecyOf(WordsOf(path)) != Secrecy::kNone) Add(value, path, secrets);
    return secrets;
  }
  static const RE2& setting = *new RE2(R"(([A-Za-z_][\w.-]*)["']?[ \t]*(?:=>|[=:]))", RE2::Latin1);
  for (const absl::string_view line : absl::StrSplit(content, '\n')) {
    re2::StringPiece rest(line.data(), line.size());
    for (std::string name; RE2::FindAndConsume(&rest, setting, &name);) {
      const absl::string_view after(rest.data(), std::min(rest.size(), 2 * kLongestSecret));
      AddSetting(name, ValueAtStartOf(after), " in " + path, secrets);
    }
    AddInnerSettings(line, " in " + path, secrets);
  }
  return secrets;
}

NamedSecrets SecretsOfUser(const Environment& env) {
  NamedSecrets secrets = SecretsIn(env);
  for (const std::string& path : InstallerSettings(env)) {
    const absl::StatusOr<std::string> content = ReadFile(InHome(path, env), kLargestSettingsFile);
    if (content.ok()) secrets.merge(SecretsInFile(path, *content));
  }
  return secrets;
}

bool LooksOrdinary(absl::string_view value) {
  static const std::string& word = *new std::string(
      R"((?:[A-Z]?[a-z]{1,14}|[a-z]{2,14}(?:[A-Z][a-z]+){1,3}|[A-Z]{1,10}|\d{1,5}))");
  static const RE2& pattern =
      *new RE2(absl::StrCat(R"(\d{1,10}|(?:[a-z]+:)?[./~]*)", word, "(?:[-_.:/ ]+", word, ")*/?"));
  // More words than that may be a passphrase or a licence key.
  constexpr int kMostGaps = 2;
  return std::count_if(value.begin(), value.end(), [](char c) { return c == '-' || c == ' '; }) <=
             kMostGaps &&
         RE2::FullMatch(re2::StringPiece(value.data(), value.size()), pattern);
}

v1::Fingerprint FingerprintOf(const std::string& value, const std::string& name) {
  v1::Fingerprint fingerprint;
  fingerprint.set_name(name);
  fingerprint.set_length(value.size());
  fingerprint.set_anchor(AnchorAt(value.data()));
  fingerprint.set_digest(git::HashBlob(value));
  return fingerprint;
}

SecretSearch::SecretSearch(const v1::ScreeningRules& rules)
    : secrets_(rules.secrets().begin(), rules.secrets().end()) {
  for (const v1::Fingerprint& secret : secrets_) anchors_.set(secret.anchor() % anchors_.size());
}

NamedSecrets SecretSearch::Find(absl::string_view text) const {
  NamedSecrets found;
  for (size_t at = 0; !secrets_.empty() && at + kShortestSecret <= text.size(); ++at) {
    const uint16_t anchor = AnchorAt(text.data() + at);
    if (!anchors_[anchor]) continue;
    for (const v1::Fingerprint& secret : secrets_) {
      const absl::string_view value = text.substr(at, secret.length());
      if (secret.anchor() == anchor && git::HashBlob(value) == secret.digest())
        found.emplace(value, secret.name());
    }
  }
  for (const std::string& key : PrivateKeysIn(text)) found.emplace(key, kPrivateKey);
  return found;
}

std::string WithoutSecrets(const std::string& text, const NamedSecrets& secrets) {
  std::vector<std::pair<std::string, std::string>> replacements;
  for (const auto& [value, name] : secrets)
    replacements.emplace_back(value, absl::StrCat("[secret removed: ", name, "]"));
  return absl::StrReplaceAll(text, replacements);
}

std::vector<std::string> PrivateKeysIn(absl::string_view text) {
  constexpr absl::string_view kStart = "-----BEGIN ";
  // In source code, quotes and escapes may lie between the lines. In some formats every key has
  // the same first line, so the second is taken if there is one.
  static const RE2& key =
      *new RE2(R"((?s)^[A-Z0-9 ]*PRIVATE KEY(?: BLOCK)?-----((?:\\[nr]|.){0,200}?))"
               R"(([A-Za-z0-9+/]{60,})(?:(?:\\[nr]|[^A-Za-z0-9]){1,40}([A-Za-z0-9+/]{60,}))?)",
               RE2::Latin1);
  std::vector<std::string> lines;
  for (size_t at = text.find(kStart); at != absl::string_view::npos;
       at = text.find(kStart, at + 1)) {
    const absl::string_view rest = text.substr(at + kStart.size(), kLongestSecret - kStart.size());
    std::string gap;
    std::string first;
    std::string second;
    if (absl::StrContains(rest.substr(0, 40), "PRIVATE KEY") &&
        RE2::PartialMatch(re2::StringPiece(rest.data(), rest.size()), key, &gap, &first, &second) &&
        !absl::StrContains(gap, "-----END")) {
      lines.push_back(second.empty() ? first : second);
    }
  }
  return lines;
}

}  // namespace platy
