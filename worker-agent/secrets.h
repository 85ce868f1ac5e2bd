// Keeps secrets out of logs and failure reports.
#ifndef PLATY_WORKER_AGENT_SECRETS_H_
#define PLATY_WORKER_AGENT_SECRETS_H_

#include <string>
#include <utility>
#include <vector>

#include "absl/strings/string_view.h"
#include "common/process/subprocess.h"

namespace platy {

// Only exact text of eight bytes or more is masked: shorter values would hide ordinary words.
class Secrets {
 public:
  // The values of variables whose names speak of a key, token, secret or password.
  void AddFrom(const Environment& env);
  // Of a copied file: the value of each `name=value` or `name: value` line unless it looks
  // ordinary, and each other line whole.
  void AddFrom(absl::string_view file_content);

  // False only for a file of nothing but ordinary settings.
  static bool MayBeIn(absl::string_view file_content);

  std::string Mask(absl::string_view text) const;

 private:
  void Add(absl::string_view secret);

  std::vector<std::pair<std::string, absl::string_view>> replacements_;
};

}  // namespace platy

#endif  // PLATY_WORKER_AGENT_SECRETS_H_
