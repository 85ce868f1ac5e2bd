#include "common/process/landlock.h"

#include <fcntl.h>
#include <linux/landlock.h>
#include <sys/prctl.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <unistd.h>

#include <cstdio>

#include "absl/algorithm/container.h"
#include "absl/strings/match.h"
#include "common/base/files.h"
#include "common/process/linux.h"

namespace platy {
namespace {

// Debian's headers end at version 2 of the interface, the first that lets files move between
// folders.
constexpr int kOldestVersion = 2;
constexpr int kTruncateVersion = 3, kScopeVersion = 6, kSocketVersion = 9;
constexpr uint64_t kTruncate = 1ULL << 14, kConnectToSocket = 1ULL << 16;
constexpr uint64_t kScopeSignals = 1ULL << 1;

constexpr uint64_t kRead =
    LANDLOCK_ACCESS_FS_EXECUTE | LANDLOCK_ACCESS_FS_READ_FILE | kConnectToSocket;
constexpr uint64_t kFileRights = kRead | LANDLOCK_ACCESS_FS_WRITE_FILE | kTruncate;
constexpr uint64_t kFirstRights = (LANDLOCK_ACCESS_FS_REFER << 1) - 1;
constexpr int kCannotRun = 126;

int Version() {
  return static_cast<int>(
      syscall(SYS_landlock_create_ruleset, nullptr, 0, LANDLOCK_CREATE_RULESET_VERSION));
}

class Ruleset {
 public:
  Ruleset() {
    const int version = Version();
    handled_ = (kFirstRights & ~LANDLOCK_ACCESS_FS_READ_DIR) |
               (version >= kTruncateVersion ? kTruncate : 0) |
               (version >= kSocketVersion ? kConnectToSocket : 0);
    // For files, for the network, and the scopes.
    const uint64_t attributes[] = {handled_, 0, version >= kScopeVersion ? kScopeSignals : 0};
    fd_ = Fd(
        static_cast<int>(syscall(SYS_landlock_create_ruleset, attributes, sizeof attributes, 0)));
  }

  // A path that is missing, or a link, is passed over.
  void Grant(const std::string& path, uint64_t rights) const {
    const Fd file(open(path.c_str(), O_PATH | O_NOFOLLOW | O_CLOEXEC));
    struct stat facts = {};
    if (fstat(file.get(), &facts) != 0 || S_ISLNK(facts.st_mode)) return;
    const landlock_path_beneath_attr rule = {
        .allowed_access = rights & handled_ & (S_ISDIR(facts.st_mode) ? handled_ : kFileRights),
        .parent_fd = file.get()};
    syscall(SYS_landlock_add_rule, fd_.get(), LANDLOCK_RULE_PATH_BENEATH, &rule, 0);
  }

  // A folder that holds something hidden is granted entry by entry.
  void GrantReading(const std::string& path, const std::vector<std::string>& hidden) const {
    if (absl::c_linear_search(hidden, path)) return;
    const std::string start = path == "/" ? path : path + "/";
    if (absl::c_none_of(hidden,
                        [&](const std::string& one) { return absl::StartsWith(one, start); }))
      return Grant(path, kRead);
    for (const std::string& name : ListDir(path)) GrantReading(start + name, hidden);
  }

  bool Enforce() const {
    return prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0) == 0 &&
           syscall(SYS_landlock_restrict_self, fd_.get(), 0) == 0;
  }

 private:
  uint64_t handled_ = 0;
  Fd fd_;
};

}  // namespace

bool HasLandlock() { return Version() >= kOldestVersion; }

std::vector<std::string> LandlockWrapper(const LandlockRules& rules) {
  std::vector<std::string> argv = {OwnProgram(), kLandlockFlag};
  for (const std::string& path : rules.hidden) argv.push_back("h" + path);
  for (const std::string& path : rules.readable) argv.push_back("r" + path);
  for (const std::string& path : rules.writable) argv.push_back("w" + path);
  argv.emplace_back("--");
  return argv;
}

void ExecUnderLandlock(char** words) {
  LandlockRules rules = {.readable = {"/"}};
  for (; *words != nullptr && absl::string_view(*words).size() > 1 && **words != '-'; ++words) {
    (**words == 'w'   ? rules.writable
     : **words == 'r' ? rules.readable
                      : rules.hidden)
        .emplace_back(*words + 1);
  }
  if (*words == nullptr || words[1] == nullptr) _exit(kCannotRun);
  const Ruleset ruleset;
  for (const std::string& path : rules.readable) ruleset.GrantReading(path, rules.hidden);
  for (const std::string& path : rules.writable) ruleset.Grant(path, ~uint64_t{0});
  if (!ruleset.Enforce()) {
    std::perror("Landlock");
    _exit(kCannotRun);
  }
  execvp(words[1], words + 1);
  std::perror(words[1]);
  _exit(kCannotRun);
}

}  // namespace platy
