// Tells secrets from ordinary settings, and finds them in what an agent wrote.
#ifndef PLATY_WORKER_AGENT_SECRET_SEARCH_H_
#define PLATY_WORKER_AGENT_SECRET_SEARCH_H_

#include <bitset>
#include <map>
#include <string>
#include <vector>

#include "absl/strings/string_view.h"
#include "common/process/subprocess.h"
#include "platy/v1/slot.pb.h"

namespace platy {

// No secret is longer, so texts that overlap by this much can be searched one at a time.
inline constexpr size_t kLongestSecret = 4096;

// By value, each with a name that says where it comes from.
using NamedSecrets = std::map<std::string, std::string>;

// The values of settings whose names speak of a key, token, secret or password, the passwords in
// URLs, and a line of each private key. Short values, paths and usual stand-ins are left out.
NamedSecrets SecretsIn(const Environment& env);
NamedSecrets SecretsInFile(const std::string& path, absl::string_view content);
// Those of the environment, and those in the settings of installers such as npm, which jobs can
// read.
NamedSecrets SecretsOfUser(const Environment& env);

// Whether it is made of words and short numbers, as a name, a host or a duration is.
bool LooksOrdinary(absl::string_view value);

v1::Fingerprint FingerprintOf(const std::string& value, const std::string& name);

class SecretSearch {
 public:
  // The name of a private key that has no fingerprint.
  static constexpr char kPrivateKey[] = "a private key";

  explicit SecretSearch(const v1::ScreeningRules& rules);

  // The secrets in the text that have a fingerprint, and its private keys.
  NamedSecrets Find(absl::string_view text) const;

 private:
  std::vector<v1::Fingerprint> secrets_;
  std::bitset<1 << 16> anchors_;
};

// The text with a note, which names it, in the place of each secret.
std::string WithoutSecrets(const std::string& text, const NamedSecrets& secrets);

// A line of each private key in the text, which tells it from other keys.
std::vector<std::string> PrivateKeysIn(absl::string_view text);

}  // namespace platy

#endif  // PLATY_WORKER_AGENT_SECRET_SEARCH_H_
