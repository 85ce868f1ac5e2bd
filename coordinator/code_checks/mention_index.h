// Finds the files that may depend on a file, in any language, by the names in their text.
#ifndef PLATY_COORDINATOR_CODE_CHECKS_MENTION_INDEX_H_
#define PLATY_COORDINATOR_CODE_CHECKS_MENTION_INDEX_H_

#include <cstdint>
#include <functional>
#include <string>
#include <vector>

#include "absl/container/flat_hash_map.h"
#include "absl/container/flat_hash_set.h"

namespace platy::code_checks {

struct Dependant {
  std::string path;
  // False if it merely has the name as a word.
  bool refers = false;
};

// Reads a file only when it has changed and an answer is needed. Not thread-safe.
class MentionIndex {
 public:
  explicit MentionIndex(std::string root) : root_(std::move(root)) {}

  // The file is new, changed or gone.
  void Touch(const std::string& path) { unread_.insert(path); }

  // Reads what has changed, of the files that are `wanted`. `version` changes when that does.
  void Update(const std::string& version, const std::function<bool(const std::string&)>& wanted);

  // The likeliest first: the files that include or import `path`, those that include or import one
  // of these and so on, then those that merely have its name as a word. Files in a folder that
  // was removed may be among them.
  std::vector<Dependant> Dependants(const std::string& path) const;

 private:
  struct Mention {
    uint32_t file : 31;
    // It is on a line that includes or imports something.
    uint32_t is_reference : 1;
  };

  void Read(const std::string& path);
  void Visit(const std::string& path, const std::function<void(Mention)>& visit) const;

  const std::string root_;
  std::string version_;
  absl::flat_hash_set<std::string> unread_, unwanted_;
  // A file gets a new number each time it is read, and its old one an empty path.
  std::vector<std::string> paths_;
  absl::flat_hash_map<std::string, uint32_t> numbers_;
  // By the hash of a word.
  absl::flat_hash_map<uint64_t, std::vector<Mention>> mentions_;
};

// The first line of `text` that includes or imports `path`; 0 if none does.
int LineThatNames(absl::string_view text, const std::string& path);

}  // namespace platy::code_checks

#endif  // PLATY_COORDINATOR_CODE_CHECKS_MENTION_INDEX_H_
