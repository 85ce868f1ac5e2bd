// Five machines in network namespaces of the test's own making, and the loss of each kind.
#include <unistd.h>

#include "absl/strings/match.h"
#include "absl/strings/str_format.h"
#include "absl/strings/str_join.h"
#include "absl/strings/str_split.h"
#include "tests/support/postgres_server.h"
#include "tests/support/test_fleet.h"

namespace platy {
namespace {

constexpr int kItems = 60;
constexpr int kItemsPerFault = 15;
constexpr char kFirst[] = "10.0.0.1:7420";
constexpr char kSecond[] = "10.0.0.2:7420";

// The first item of each fifteen stops halfway the first time, and tells where. The next fifteen
// depend on it, so each fault strikes a busy cluster.
const std::string kAgent = R"(
  case $PLATY_ITEM_ID in T-001|T-016|T-031|T-046)
    if mkdir $SCRATCH/$PLATY_ITEM_ID.once; then
      echo $MACHINE > early-$PLATY_ITEM_ID; printf $MACHINE > $SCRATCH/$PLATY_ITEM_ID.machine
      )" + PauseAt("$PLATY_ITEM_ID") +
                           R"(
    fi
  esac
  )" + kWriteOwnFile;

std::string ItemId(int number) { return absl::StrFormat("T-%03d", number); }

// The namespaces have no names, so they go with the processes that hold them.
class ClusterTest : public testing::Test, protected TestFleet {
 protected:
  void SetUp() override {
    env()["PATH"] += ":/usr/sbin:/sbin";
    try {
      hub_ = NewNamespace(getuid() == 0 ? "unshare" : "unshare --user --map-root-user");
      Sh(Enter(hub_) +
         " sh -ec 'ip link add hub type bridge; ip link set hub up; nft list ruleset'");
      for (const char* machine : {"home", "spare", "w1", "w2", "w3"}) Connect(machine);
    } catch (const std::runtime_error& error) {
      GTEST_SKIP() << "network namespaces are not allowed here: " << error.what();
    }
  }

  void CutOff(const std::string& machine) {
    Sh(Enter(namespaces_.at(machine)) + R"( nft 'table inet cut {
         chain in { type filter hook input priority 0; policy drop; }
         chain out { type filter hook output priority 0; policy drop; }; }')");
  }
  void Reconnect(const std::string& machine) {
    Sh(Enter(namespaces_.at(machine)) + " nft flush ruleset");
  }

  // Returns the machine on which the item has stopped, once its work so far has been sent.
  std::string AwaitHalfway(const std::string& id, const std::string& clone) {
    AwaitPause(id);
    WaitUntil("a snapshot of " + id + " is on record", [&] {
      const Json attempts = AskOn(clone, {"why", id})["attempts"];
      return std::any_of(attempts.begin(), attempts.end(),
                         [](const Json& attempt) { return !attempt["work"].is_null(); });
    });
    return Note(id + ".machine");
  }

  void AwaitClosed(const std::string& id) {
    WaitUntil(id + " is closed", [&] {
      absl::SleepFor(absl::Milliseconds(100));
      const Words closed = ClosedOnOrigin();
      return std::count(closed.begin(), closed.end(), id) > 0;
    });
  }

 private:
  static std::string Enter(const std::string& holder) {
    return absl::StrCat("nsenter -t ", holder, getuid() == 0 ? "" : " -U --preserve-credentials",
                        " -n");
  }

  std::string NewNamespace(const std::string& unshare) {
    return Sh(unshare + " --net sh -c 'sleep 600 >/dev/null 2>&1 & echo $!'");
  }

  void Connect(const std::string& machine) {
    const std::string holder = namespaces_[machine] = NewNamespace(Enter(hub_) + " unshare");
    Sh(
        absl::StrFormat("%1$s ip link add v%3$s type veth peer name eth0 netns %4$s\n"
                        "%1$s ip link set v%3$s master hub up\n"
                        "%2$s ip address add 10.0.0.%5$d/24 dev eth0\n"
                        "%2$s ip link set eth0 up; %2$s ip link set lo up",
                        Enter(hub_), Enter(holder), machine, holder, namespaces_.size()));
    Wrap(machine, absl::StrSplit(Enter(holder), ' '));
  }

  std::string hub_;
  // By machine: the process that holds its namespace.
  std::map<std::string, std::string> namespaces_;
};

TEST_F(ClusterTest, SixtyItemsCloseOnceThroughTheLossOfWorkersCoordinatorAndDatabase) {
  Words all;
  for (int number = 1; number <= kItems; ++number) {
    const int previous = (number - 1) / kItemsPerFault * kItemsPerFault + 1 - kItemsPerFault;
    all.push_back(ItemId(number));
    AddItem(all.back(), previous < 1 ? "" : "depends_on: " + ItemId(previous));
  }
  Configure(kAgent, {{"remote", "origin"},
                     {"lease", "4s"},
                     {"snapshot_interval", "300ms"},
                     {"max_attempts", 10},
                     {"verify", "git rev-parse HEAD >> $SCRATCH/verified"}});
  AddOrigin();
  CloneOn("spare");
  const std::string start = Sh("git rev-parse HEAD");
  const PostgresServer server(*this);
  StartCoordinator("home", kFirst, {"--store", server.url()});
  const Running spare = StartCoordinator("spare", kSecond, {"--store", server.url()});
  const std::string addresses = absl::StrCat(kFirst, ",", kSecond);
  const std::string join = Invite("worker", addresses);
  const std::string viewer = Invite("viewer", addresses);
  std::map<std::string, Running> workers;
  for (const char* name : {"w1", "w2", "w3"}) {
    workers.emplace(name, StartWorker(name, join, {"--slots", "2"}));
  }
  Ask({"run", "--workers", "0", "--detach"});

  const std::string killed = AwaitHalfway("T-001", "home");
  Kill(killed);

  const std::string isolated = AwaitHalfway("T-016", "home");
  CutOff(isolated);
  AwaitClosed("T-016");
  Resume("T-016");
  Reconnect(isolated);
  AwaitSaying(workers.at(isolated), "Joined", 2);

  AwaitHalfway("T-031", "home");
  Kill("home");
  Resume("T-031");
  AwaitSaying(spare, "Serving");
  StartCoordinator("home", kFirst, {"--store", server.url()});

  AwaitHalfway("T-046", "spare");
  server.Restart();
  Resume("T-046");
  Json ended;
  WaitUntil("the run has ended", [&] {
    const Output waited = PlatyOn(isolated, {"tool", "wait_run"}, viewer);
    ended = mcp::ParseJson(waited.out).value_or(Json::object())["data"];
    return ended.is_object() && ended["done"] == true;
  });

  EXPECT_THAT(ended["failed"], IsEmpty());
  EXPECT_THAT(ended["blocked"], IsEmpty());
  EXPECT_EQ(ClosedOnOrigin(), all);
  EXPECT_EQ(Sh("git -C $SCRATCH/origin show main:early-T-001"), killed);
  EXPECT_EQ(Sh("git -C $SCRATCH/origin show main:early-T-016"), isolated);
  const Words tips = absl::StrSplit(Sh("git -C $SCRATCH/origin log -g --format=%H main"), '\n');
  EXPECT_GT(tips.size(), kItems / kItemsPerFault);
  for (const std::string& tip : tips) EXPECT_THAT(Note("verified") + start, HasSubstr(tip));
  Sh("git -C $SCRATCH/origin fsck --strict");
}

}  // namespace
}  // namespace platy
