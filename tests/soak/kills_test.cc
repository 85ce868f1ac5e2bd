// Kills Platy's real processes at random during real runs, and then looks for any broken promise.
#include <sys/wait.h>

#include <csignal>
#include <random>

#include "absl/strings/match.h"
#include "absl/strings/str_format.h"
#include "absl/strings/str_split.h"
#include "tests/soak/scale.h"
#include "tests/support/test_project.h"

namespace platy {
namespace {

// It notes each file once that is written, and leaves a descendant that only SIGKILL ends. A third
// of the first attempts do not pass.
constexpr char kSoakAgent[] = R"sh(
  (setsid sh -c 'trap "" TERM; sleep 0.5; [ $PLATY_ATTEMPT != 1 ] || sleep 600' &)
  mkdir -p $PLATY_ITEM_ID
  for step in a b; do
    file=$PLATY_ITEM_ID/$PLATY_ATTEMPT$step
    echo $file > $file; echo $file >> $SCRATCH/written; sleep 0.1
  done
  case $PLATY_ATTEMPT/$PLATY_ITEM_ID in
    1/*[369]) touch $PLATY_ITEM_ID/bad;;
    */*[05]) git add -A; git commit -qm Mine;;
    *) rm -f $PLATY_ITEM_ID/bad;;
  esac)sh";
constexpr char kVerify[] = "! ls */bad && sleep 0.1 && git rev-parse HEAD >> $SCRATCH/verified";

// Each is an argument of the processes of that kind. `run` is the command.
constexpr const char* kVictims[] = {"coordinator",  "coordinator",  "coordinator",
                                    "worker",       "worker",       "worker-agent",
                                    "worker-agent", "worker-agent", "run"};
constexpr int kMostKillsPerRound = 50;
constexpr int kLongestCalmMs = 700;

using Tally = std::map<std::string, int>;

std::set<std::string> Lines(const std::string& text) {
  return absl::StrSplit(text, '\n', absl::SkipEmpty());
}

// One project, worked to its end.
class Round : protected TestProject {
 public:
  Round(int items, std::mt19937& random, Tally& tally)
      : items_(items), random_(random), tally_(tally) {
    AddItems(items);
    for (int number = 4; number <= items; number += 4) {
      AddItem(absl::StrFormat("T-%03d", number), absl::StrFormat("depends_on: T-%03d", number - 3));
    }
    Configure(kSoakAgent, {{"verify", kVerify},
                           {"lease", "3s"},
                           {"snapshot_interval", "1s"},
                           {"max_attempts", 100},
                           {"workers", 3}});
    Sh("echo staged > staged; git add staged; echo edit >> README.md; echo mine > untracked");
    Must(MakeDirs(env()["TMPDIR"] = scratch() + "/tmp"));
    start_ = Sh("git rev-parse main");
    users_own_ = UsersOwn();
  }

  // Returns how many it killed before the work was done.
  int KillUpTo(int most) {
    int kills = 0;
    for (KeepRunning(); kills < most && KeepRunning();) {
      absl::SleepFor(absl::Milliseconds(random_() % kLongestCalmMs));
      if (random_() % 4 == 0) RecordEvidence();
      // Now and then several die together.
      do {
        kills += KillOne(kVictims[random_() % std::size(kVictims)]) ? 1 : 0;
      } while (kills < most && random_() % 4 == 0);
    }
    return kills;
  }

  void FinishAndCheck() {
    while (KeepRunning()) absl::SleepFor(absl::Milliseconds(20));
    CheckBranch();
    CheckRecords();
    std::cout << Try({"grep", "saving the work", ".platy/platy.log"}).out;
    Platy({"stop"});
    CheckWork();
    CheckLeftovers();
  }

 private:
  std::string UsersOwn() {
    return Sh(
        "git status --porcelain; git diff; git diff --cached; cat .git/config; ls .git/hooks");
  }

  // Starts `platy run` again if it has ended, as its user would. False once it has succeeded.
  bool KeepRunning() {
    if (run_) {
      siginfo_t exit{};
      waitid(P_PID, run_->pid(), &exit, WEXITED | WNOHANG | WNOWAIT);
      if (exit.si_pid == 0) return true;
      const Output output = std::exchange(run_, std::nullopt)->Wait();
      done_ = output.exit_status == 0;
      if (absl::StrContains(output.out, "Failed") || ++runs_ > 2 * kMostKillsPerRound) {
        throw std::runtime_error("the work does not finish: " + output.out + output.err);
      }
    }
    if (done_) return false;
    ++tally_["runs started"];
    run_ = Start({"run"});
    return true;
  }

  bool KillOne(const std::string& kind) {
    const std::vector<pid_t> pids = Processes(kind);
    if (pids.empty() || kill(pids[random_() % pids.size()], SIGKILL) != 0) return false;
    ++tally_["kills of " + kind];
    return true;
  }

  void RecordEvidence() {
    const std::string summary = absl::StrCat("note ", acknowledged_.size(), ".", random_());
    if (Tool("record_evidence", {{"kind", "note"}, {"summary", summary}})["status"] ==
        "completed") {
      acknowledged_.push_back(summary);
    }
  }

  void CheckBranch() {
    std::vector<std::string> ids;
    for (int number = 1; number <= items_; ++number)
      ids.push_back(absl::StrFormat("T-%03d", number));
    EXPECT_THAT(Closed(), testing::UnorderedElementsAreArray(ids));
    const std::set<std::string> tips =
        Lines(Sh("git rev-parse main; git log -g --format=%H main | sed /" + start_ + "/,\\$d"));
    const std::set<std::string> verified = Lines(Note("verified"));
    for (const std::string& tip : tips) EXPECT_EQ(verified.count(tip), 1) << "unverified: " << tip;
    Sh("git fsck --strict --no-dangling --no-progress");
    EXPECT_EQ(UsersOwn(), users_own_);
    tally_["items closed once"] += items_;
    tally_["verified tips"] += static_cast<int>(tips.size());
  }

  void CheckRecords() {
    const std::string evidence = mcp::Dump(Tool("list_evidence", {{"limit", 200}}));
    for (const std::string& summary : acknowledged_) EXPECT_THAT(evidence, HasSubstr(summary));
    tally_["acknowledged records found"] += static_cast<int>(acknowledged_.size());

    // The number of each task's live attempt, and of the one that was handed in last.
    std::map<std::string, int> live, started, submitted;
    int64_t cursor = 0;
    for (Json page; page.is_null() || page["has_more"] == true;) {
      page = Tool("list_events", {{"cursor", cursor}, {"limit", 1000}})["data"];
      for (Json& event : page["events"]) {
        ASSERT_EQ(event["sequence"], ++cursor);
        if (!event["item_id"].is_string()) continue;
        const std::string item = event["item_id"], type = event["type"];
        EXPECT_THAT(event["summary"].get<std::string>(), Not(HasSubstr("could not be committed")));
        if (type == "attempt_started") {
          EXPECT_EQ(live[item], 0) << item << " has two owners";
          live[item] = ++started[item];
          ++tally_["attempts"];
        } else if (type == "work_submitted") {
          EXPECT_NE(live[item], 0) << item << " took a stale result";
          submitted[item] = std::exchange(live[item], 0);
        } else if (type == "attempt_interrupted" || type == "task_retrying") {
          live[item] = 0;
        }
      }
    }
    EXPECT_THAT(submitted, SizeIs(items_));
    for (const auto& [item, attempt] : submitted) {
      EXPECT_TRUE(Exists(absl::StrCat(root(), "/", item, "/", attempt, "b"))) << item;
    }
  }

  void CheckWork() {
    const std::set<std::string> kept =
        Lines(Sh("git log --all -m --name-only --format= | sort -u"));
    for (const std::string& file : Lines(Note("written"))) {
      EXPECT_EQ(kept.count(file), 1) << "lost: " << file;
      ++tally_["agents' files found in git"];
    }
  }

  void CheckLeftovers() {
    WaitUntil("no process is left", [&] { return Processes().empty(); });
    EXPECT_EQ(Sh("find .git -name '*.lock' -o -name 'tmp_*' -o -path .git/platy -o -name worktrees;"
                 "find .platy -name journal -o -name kept -o -name 'tmp_objdir*' -o -name moving;"
                 "ls -A $TMPDIR"),
              "");
  }

  const int items_;
  std::mt19937& random_;
  Tally& tally_;
  std::string start_, users_own_;
  std::optional<Running> run_;
  int runs_ = 0;
  bool done_ = false;
  std::vector<std::string> acknowledged_;
};

TEST(SoakTest, ThePromisesHoldWhileProcessesAreKilledAtRandom) {
  const int seed = NumberFromEnvironment("PLATY_SOAK_SEED", 1);
  std::mt19937 random(seed);
  Tally tally;
  for (int left = NumberFromEnvironment("PLATY_SOAK_KILLS", 8); left > 0 && !HasFailure();) {
    const int kills = std::min(left, kMostKillsPerRound);
    Round round(kills / 3 + 2, random, tally);
    left -= round.KillUpTo(kills);
    round.FinishAndCheck();
    ++tally["projects"];
  }
  for (const auto& [what, count] : tally) std::cout << absl::StrFormat("%8d  %s\n", count, what);
}

}  // namespace
}  // namespace platy
