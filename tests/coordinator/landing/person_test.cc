// Landing does not disturb a person who goes on working in the checkout.
#include <atomic>
#include <random>
#include <thread>

#include "absl/strings/str_format.h"
#include "coordinator/landing/checkout.h"
#include "coordinator/landing/git_activity.h"
#include "tests/coordinator/landing/lander_test.h"

namespace platy {
namespace {

constexpr int kLandings = 200;

// A person who works in the checkout without pause. Each commit adds a file of their own.
class Person {
 public:
  explicit Person(const TestProject& project) : project_(project) {}

  void TakeAStep() {
    const std::string file = absl::StrCat("mine-", ++steps_);
    switch (random_() % 5) {
      case 0:
        Git(std::exchange(on_main_, !on_main_) ? "checkout -q topic" : "checkout -q main");
        break;
      case 1:
        project_.Write(file, "mine\n");
        Git("add " + file);
        Git("commit -qm Mine");
        (on_main_ ? files_on_main : files_on_topic).push_back(file);
        break;
      case 2:
        Git("stash -q");
        Git("stash pop -q");
        break;
      case 3:
        if (!on_main_) Git("rebase -q --autostash main");
        break;
      default:
        project_.Write("b", draft = file + "\n");
    }
    EXPECT_EQ(project_.Sh("git --no-optional-locks status --porcelain -- . ':!landed-*'"), " M b")
        << "after step " << steps_;
  }

  std::string draft = "draft\n";
  std::vector<std::string> files_on_main, files_on_topic;

 private:
  // As with any two users of one repository, a command can meet the other's lock, and is repeated.
  void Git(const std::string& arguments) {
    WaitUntil("git " + arguments + " succeeds", [&] {
      return project_.Try({"sh", "-c", "git " + arguments}).exit_status == 0;
    });
  }

  const TestProject& project_;
  std::mt19937 random_{7};
  int steps_ = 0;
  bool on_main_ = true;
};

TEST_F(LanderTest, TheIndexLockIsNotTakenFromUnderACommandThatHasBegun) {
  Checkout checkout = Checkout::Main(*Must(git::Repository::Open(root())));
  Sh("echo draft > b; mkfifo $SCRATCH/paths");
  const std::jthread person([&] { Sh("git stash push -q --pathspec-from-file=$SCRATCH/paths"); });
  WaitUntil("the command has begun", [&] { return !ActiveGitCommand({root()}).empty(); });
  EXPECT_EQ(checkout.Lock().code(), absl::StatusCode::kAborted);
  Sh("echo b > $SCRATCH/paths");
  WaitUntil("the lock is taken", [&] { return checkout.Lock().ok(); });
  checkout.Unlock();
  EXPECT_EQ(Sh("git status --porcelain; git stash list --format=%gd"), "stash@{0}");
}

TEST_F(LanderTest, APersonSwitchesCommitsStashesAndRebasesThroughoutTwoHundredLandings) {
  Sh("git config gc.auto 0; git branch topic; echo draft > b");
  const auto repository = Must(git::Repository::Open(root()));
  Person person(*this);
  std::atomic<int> landed = 0;
  std::jthread work([&](const std::stop_token& stop) {
    try {
      for (int seen = 0; !stop.stop_requested(); seen = landed) {
        person.TakeAStep();
        WaitUntil("something lands", [&] { return landed > seen || stop.stop_requested(); });
      }
    } catch (const std::exception& error) {
      ADD_FAILURE() << error.what();
    }
  });
  for (; landed < kLandings && !HasFailure(); ++landed) {
    const std::string base = Must(repository->LocalTip("main"));
    const std::string tree =
        Must(repository->EditTree(base, {{absl::StrCat("landed-", landed.load()),
                                          {git::kModeFile, Must(repository->WriteBlob("x\n"))}}}));
    order_.task.set_item_id(absl::StrFormat("T-%03d", landed + 1));
    order_.task.set_id(order_.task.item_id() + "-T001");
    order_.landing.mutable_work()->set_base(base);
    order_.landing.mutable_work()->set_commit(
        Must(repository->Commit({tree, {base}, "Work\n", order_.author, order_.author})));
    WaitUntil("the work lands", [&] {
      return Build().kind == BuildResult::kBuilt && Move().kind == MoveResult::kMoved;
    });
  }
  work.request_stop();
  work.join();

  EXPECT_EQ(Sh("git status --porcelain; git stash list"), " M b");
  EXPECT_EQ(Read("b"), person.draft);
  EXPECT_EQ(Sh("git ls-tree --name-only main | grep -c landed-"), absl::StrCat(kLandings));
  EXPECT_EQ(Sh("git log main topic --format= --name-only --diff-filter=DM"), "");
  for (const std::string& file : person.files_on_main) Sh("git cat-file -e main:" + file);
  for (const std::string& file : person.files_on_topic) Sh("git cat-file -e topic:" + file);
}

}  // namespace

}  // namespace platy
