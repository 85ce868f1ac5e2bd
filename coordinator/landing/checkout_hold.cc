#include "coordinator/landing/checkout_hold.h"

#include "absl/time/clock.h"
#include "common/base/files.h"
#include "common/base/text.h"
#include "coordinator/landing/git_activity.h"

namespace platy {
namespace {

constexpr absl::Duration kCommandPatience = absl::Seconds(30);
// For a command that has only just begun, and will stop at the lock.
constexpr absl::Duration kLatecomerPatience = absl::Seconds(2);
constexpr absl::Duration kLookInterval = absl::Milliseconds(2);

// Returns the command that is still running when the time is up, or "".
std::string AwaitCalm(const std::vector<std::string>& dirs, absl::Time deadline) {
  for (absl::Duration pause = kLookInterval; true;
       pause = std::min(pause * 1.2, 25 * kLookInterval)) {
    std::string command = ActiveGitCommand(dirs);
    if (command.empty() || absl::Now() >= deadline) return command;
    absl::SleepFor(pause);
  }
}

}  // namespace

CheckoutHold::CheckoutHold(const git::Repository& repository, const std::string& branch,
                           const std::string& retry_command)
    : dirs_(Checkout::AllDirs(repository)) {
  const absl::Time deadline = absl::Now() + kCommandPatience;
  const Checkout main = Checkout::Main(repository);
  const auto find = [&] { return Checkout::Of(branch, repository.common_dir(), main.dir()); };
  while (true) {
    const std::string command = AwaitCalm(dirs_, deadline);
    const std::optional<Checkout> found = find();
    has_branch_ = found.has_value();
    locked_ = found.value_or(main);
    if (!command.empty()) {
      // On another branch, one that takes this long waits for an editor, and concerns that branch.
      if (has_branch_) {
        status_ = absl::UnavailableError(
            absl::StrCat("`", command, "` is running in ", CleanUtf8(locked_->dir()),
                         "; let it finish, and ", retry_command, " lands the work"));
      }
      return;
    }
    if (!has_branch_ && locked_->IsLockedByOther()) return;
    const absl::Status taken = locked_->Lock();
    if (absl::IsAborted(taken)) continue;
    if (has_branch_) status_ = taken;
    if (!status_.ok()) return;
    // A command may have begun, and even ended, before the lock was taken.
    if (ActiveGitCommand(dirs_).empty()) {
      const std::optional<Checkout> again = find();
      if (again.has_value() == has_branch_ && (!again || again->dir() == locked_->dir())) return;
    }
    locked_->Unlock();
  }
}

CheckoutHold::~CheckoutHold() {
  // One that began meanwhile may have read the branch before it moved. The lock must stop it.
  if (status_.ok()) AwaitCalm(dirs_, absl::Now() + kLatecomerPatience);
  locked_->Unlock();
}

}  // namespace platy
