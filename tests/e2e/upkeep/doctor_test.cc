// `platy doctor`, and state that is truncated, corrupted or deleted, or has no room.
#include <csignal>

#include "coordinator/store/sqlite_store.h"
#include "tests/e2e/upkeep/upkeep_test.h"

namespace platy {
namespace {

constexpr size_t kPage = 4096;
constexpr char kStore[] = ".platy/platy.db";

using DoctorTest = UpkeepTest;

TEST_F(DoctorTest, LeadsFromAnEmptyFolderToARunAndLeavesNothingThere) {
  EXPECT_THAT(Platy({"doctor", "--repair"}).out,
              AllOf(HasSubstr("platy.yaml is missing"), HasSubstr("Run `platy init`")));
  EXPECT_FALSE(Exists(root() + "/.platy"));

  AddItem("T-001", "priority: soon");
  Write("platy.yaml", "run: {agent: mine, agents: {mine: {command: [no-such-agent]}}}");
  Sh("touch -d '1 hour ago' .git/index.lock");
  const Json diagnosis = Ask({"doctor", "--repair"}, 1);
  EXPECT_THAT(Checks(diagnosis, "fail"),
              ElementsAre(HasSubstr("T-001.md:7: priority"), HasSubstr("no-such-agent")));
  EXPECT_THAT(Checks(diagnosis, "warn"), Contains(HasSubstr("index.lock")));

  Sh("rm .git/index.lock");
  AddItem("T-001");
  Configure();
  EXPECT_THAT(Checks(Ask({"doctor"}), "pass"), Contains(HasSubstr("with the agent scripted")));
}

struct Damage {
  const char* name;
  void (*apply)(std::string& bytes);
  // Whether the rows outside git can still be reached.
  bool spares_records;
};

void PrintTo(const Damage& damage, std::ostream* out) { *out << damage.name; }

class DamagedStoreTest : public UpkeepTest, public testing::WithParamInterface<Damage> {};

TEST_P(DamagedStoreTest, IsNamedKeptAndRebuilt) {
  LandOneAndFailOne();
  Tool("record_finding", {{"title", "Only in the store"}, {"summary", "So"}, {"required", false}});
  Platy({"stop"});
  std::string bytes = Read(kStore);
  GetParam().apply(bytes);
  Write(kStore, bytes);

  const Output refused = Platy({"run"});
  EXPECT_EQ(refused.exit_status, 1);
  EXPECT_THAT(refused.err, HasSubstr("`platy doctor --repair`"));
  const Json diagnosis = Ask({"doctor"}, 1);
  EXPECT_THAT(Checks(diagnosis, "fail"), ElementsAre(StartsWith("store: ")));
  EXPECT_THAT(Checks(diagnosis, "pass"), Contains(StartsWith("run_readiness")));

  EXPECT_THAT(Repair(), Contains(HasSubstr("the damaged files are in")));
  EXPECT_TRUE(Read(Sh("echo .platy/damaged/*/platy.db")) == bytes);
  EXPECT_THAT(Tool("list_findings")["data"]["findings"], SizeIs(GetParam().spares_records ? 1 : 0));
  EXPECT_EQ(Ask({"why", "T-001"})["state"], "closed");
  ExpectTheDraftToLand();
}

INSTANTIATE_TEST_SUITE_P(
    Kinds, DamagedStoreTest,
    testing::Values(
        Damage{"Emptied", [](std::string& bytes) { bytes.clear(); }, false},
        Damage{"Truncated", [](std::string& bytes) { bytes.resize(bytes.size() - kPage); }, true},
        Damage{"HeaderOverwritten", [](std::string& bytes) { bytes.replace(0, 200, 200, 'x'); },
               true},
        Damage{"RecordsOverwritten",
               [](std::string& bytes) { bytes.replace(kPage, kPage, kPage, 'x'); }, false},
        Damage{"TaskOverwritten",
               [](std::string& bytes) {
                 for (size_t at = 0; (at = bytes.find("Do T-002")) != bytes.npos;)
                   bytes[at] = '\xFF';
               },
               true}),
    testing::PrintToStringParamName());

TEST_F(DoctorTest, DamagedHistoryIsRepairedUnderARunWhichGoesOn) {
  AddItems(1);
  Configure(PauseAt("agent") + ";" + kWriteOwnFile);
  Ask({"status"});
  Platy({"stop"});
  Batch history;
  for (int number = 0; number < 60; ++number) {
    v1::Attempt attempt;
    attempt.mutable_lease()->set_token(absl::StrCat("old-", number));
    attempt.set_answer(absl::StrCat("answer ", number, std::string(1000, '.')));
    history.rows.push_back({RowKind::kAttempt, attempt.lease().token(), "T-009", /*live=*/false,
                            attempt.SerializeAsString()});
  }
  Must(Must(OpenSqliteStore(root() + "/" + kStore))->Commit(history));
  const size_t page = Read(kStore).find("answer 30.") / kPage;

  const Running run = Start({"run"});
  AwaitPause("agent");
  Ask({"doctor"});
  Sh(absl::StrCat("dd if=/dev/zero of=", kStore, " bs=4096 count=1 conv=notrunc seek=", page));
  EXPECT_THAT(Failures(), ElementsAre(StartsWith("store: ")));
  EXPECT_THAT(Repair(), ElementsAre(Not(HasSubstr("ended any run"))));
  Resume("agent");
  EXPECT_EQ(run.Wait().exit_status, 0);
  EXPECT_THAT(Ask({"why", "T-001"})["attempts"], SizeIs(1));
  const auto store = Must(OpenSqliteSnapshot(root() + "/" + kStore));
  EXPECT_THAT(Must(store->History(RowKind::kAttempt, "T-009", 100)), SizeIs(57))
      << "a page holds three";
}

TEST_F(DoctorTest, DeletedStateIsRebuiltFromGitWithItsSavedWork) {
  LandOneAndFailOne();
  const std::string worktree = HandOut("T-003");
  Sh("cd '" + worktree +
     "'; git checkout -q --detach; touch a; git add a; git commit -qm Detached");
  Sh("git worktree add -q -b mine $SCRATCH/mine; rm -r $SCRATCH/mine .platy");
  WaitUntil("the coordinator has noticed", [&] { return Processes("coordinator").empty(); });

  EXPECT_EQ(Ask({"status"})["closed_count"], 1);
  EXPECT_THAT(Failures(), ElementsAre(HasSubstr("T-003-T001, which is gone"),
                                      HasSubstr("the saved work of T-002-T001")));
  EXPECT_THAT(Repair(), SizeIs(3));
  EXPECT_THAT(Repair(), IsEmpty());
  EXPECT_THAT(Sh("git worktree list"), AllOf(HasSubstr("mine"), Not(HasSubstr("T-003"))));
  EXPECT_THAT(Ask({"diff", "T-003"})["files"], ElementsAre("a"));
  ExpectTheDraftToLand();
}

// The state is on a file system of its own, which lasts as long as the script.
TEST_F(DoctorTest, AFullDiskIsNamedAndLosesNothing) {
  AddItems(1);
  Configure("[ -e draft ] && exit; echo precious > draft; " + PauseAt("agent"));
  Sh("mkdir .platy");
  const std::string script = R"sh(
    fill() { cat /dev/zero > .platy/filler 2>/dev/null; }
    "$0" run > "$SCRATCH/cut-short" 2>&1 &
    until [ -e "$SCRATCH/agent.here" ]; do sleep 0.02; done
    fill; "$0" tool record_finding '{"title": "Refused", "summary": "So"}' > "$SCRATCH/refused"
    fill; touch "$SCRATCH/agent.go"
    "$0" doctor > "$SCRATCH/doctor"
    "$0" stop; wait
    rm .platy/filler
    "$0" doctor --repair && "$0" run; status=$?
    "$0" stop; exit $status)sh";
  const Output output = Try({"bwrap", "--dev-bind", "/", "/", "--size", "8000000", "--tmpfs",
                             root() + "/.platy", "sh", "-c", script, kBinary});
  EXPECT_EQ(output.exit_status, 0) << output.out << output.err << Note("cut-short");
  EXPECT_THAT(Note("refused"), AllOf(HasSubstr("\"failed\""), HasSubstr("disk is full")));
  EXPECT_THAT(Note("doctor"), HasSubstr("the disk is full"));
  EXPECT_EQ(Sh("git show main:draft"), "precious");
  EXPECT_THAT(Closed(), ElementsAre("T-001"));
}

TEST_F(DoctorTest, StaleWorktreesAreSavedThenRemovedAndThoseInUseStay) {
  Configure();
  const std::string cancelled = HandOut("T-001");
  const std::string closed = HandOut("T-002");
  const std::string vanished = HandOut("T-003");
  const std::string in_use = HandOut("T-004");
  for (const std::string& worktree : {cancelled, closed, vanished, in_use}) {
    Sh("cd '" + worktree + "'; touch committed; git add .; git commit -qm Work; touch untracked");
  }
  Ask({"cancel", "T-001"});
  Sh("git commit -q --allow-empty -m 'By hand' -m 'Platypus-Closes: T-002'");
  Sh("git init -q '" + closed + "/nested'; rm -r '" + vanished + "'");

  EXPECT_THAT(Failures(), ElementsAre(HasSubstr("T-002 is closed"), HasSubstr("belongs to no task"),
                                      HasSubstr("T-003-T001 is handed out, but")));
  EXPECT_TRUE(Exists(cancelled));
  EXPECT_THAT(Repair(), SizeIs(4));
  EXPECT_THAT(ListDir(root() + "/.platy/worktrees"), ElementsAre("T-003-T001", "T-004-T001"));
  EXPECT_EQ(Sh("git diff --name-only main $(git for-each-ref --format='%(refname)' "
               "refs/platy/work/T-001-T001)"),
            "committed\nuntracked");
  Sh("test -e .platy/kept/T-002-T001-*/nested/.git");
  EXPECT_TRUE(Exists(vanished + "/committed") && Exists(in_use + "/untracked"));
  EXPECT_THAT(Checks(Ask({"doctor"}), "warn"), Contains(HasSubstr("could not be committed")));
}

TEST_F(DoctorTest, AKilledWorkersAgentIsEndedAndItsWorkSaved) {
  AddItems(1);
  Configure("[ -e draft ] && exit; echo precious > draft; " + PauseAt("agent"),
            {{"verify", "echo yes > '" + scratch() + "/checked'"}});
  const Running run = Start({"run"});
  AwaitPause("agent");
  WaitUntil("the check of the branch is over", [&] {
    return !Note("checked").empty() &&
           Sh("ls $(cat .git/platy-workers/home)/1/*/journal 2>/dev/null | wc -l") == "1";
  });
  for (const int signal : {SIGSTOP, SIGKILL}) {
    for (const pid_t pid : Processes(kBinary)) kill(pid, signal);
  }
  run.Wait();
  WaitUntil("only the agent is left", [&] { return Processes(kBinary).empty(); });

  EXPECT_THAT(Failures(), ElementsAre(HasSubstr("a killed worker left 1 job")));
  EXPECT_THAT(Repair(), SizeIs(1));
  EXPECT_THAT(Processes("-ec"), IsEmpty());
  EXPECT_THAT(Platy({"diff", "T-001"}).out, HasSubstr("+precious"));
}

TEST_F(DoctorTest, ADamagedMirrorAndLostRefsAreRepaired) {
  LandOneAndFailOne();
  EXPECT_THAT(Checks(Ask({"doctor"}), "warn"), Contains(HasSubstr("T-002-T001: the agent exited")));
  const std::string ref = Ask({"why", "T-002"})["tasks"][0]["saved_ref"];
  Sh("git update-ref -d " + ref + "; touch -d '1 hour ago' .git/" + ref + ".lock");
  Sh("rm -rf $(cat .git/platy-workers/home)/1/mirror.git/objects/??");
  EXPECT_THAT(Failures(), ElementsAre(HasSubstr(".lock"), HasSubstr("mirror"),
                                      HasSubstr("no ref keeps the saved work")));
  EXPECT_THAT(Repair(), SizeIs(3));
  ExpectTheDraftToLand();
}

TEST_F(DoctorTest, ATaskWhoseWorkIsGoneStartsAgain) {
  LandOneAndFailOne();
  Platy({"stop"});
  const std::string ref = Ask({"why", "T-002"})["tasks"][0]["saved_ref"];
  Sh("rm -f .git/objects/$(git rev-parse " + ref + " | sed 's|..|&/|')");
  EXPECT_THAT(Failures(), ElementsAre(HasSubstr("commit that is missing"), HasSubstr("is gone")));
  EXPECT_THAT(Repair(), SizeIs(2));
  Sh("git fsck");
  Configure();
  EXPECT_EQ(Ask({"run"})["landed"], Json({"T-002"}));
}

TEST_F(DoctorTest, CommitsInAWorktreesSubmoduleOutliveIt) {
  Sh(R"(git config --global protocol.file.allow always
    git clone -q . $SCRATCH/lib; git submodule -q add $SCRATCH/lib lib)");
  Configure();
  for (const char* id : {"T-001", "T-002", "T-003"}) {
    Sh("cd '" + HandOut(id) + "'; git submodule -q update --init");
  }
  Sh(R"(cd .platy/worktrees; for each in T-00[12]*; do
    git -C $each/lib commit -q --allow-empty -m Precious; touch -d '1 year ago' $each; done)");
  EXPECT_THAT(Tool("worktree_cleanup", {{"task_id", "T-001-T001"}, {"force", true}})["summary"],
              HasSubstr(".platy/kept/T-001-T001"));
  Ask({"cancel", "T-002"});
  Ask({"cancel", "T-003"});
  EXPECT_THAT(Repair(), SizeIs(2));
  Ask({"gc", "--drop-unlanded"});
  EXPECT_EQ(Sh("for each in .platy/kept/*; do git -C $each/lib log -1 --format=%s; done"),
            "Precious\nPrecious");
  EXPECT_THAT(Sh("git worktree list"), Not(HasSubstr("T-00")));
}

TEST_F(DoctorTest, RevertedWorkIsNotTakenForLost) {
  AddItems(1);
  Configure();
  Ask({"run"});
  Sh("git revert --no-edit -m 1 HEAD");
  const Running run = Start({"run", "--workers", "0"});
  WaitUntil("the run has it", [&] { return Ask({"why", "T-001"})["state"] == "queued"; });
  EXPECT_THAT(Repair(), IsEmpty());
}

}  // namespace
}  // namespace platy
