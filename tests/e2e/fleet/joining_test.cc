// Workers and people on other machines.
#include <csignal>

#include "absl/strings/match.h"
#include "absl/strings/str_split.h"
#include "common/rpc/join.h"
#include "tests/support/test_fleet.h"

namespace platy {
namespace {

class JoiningTest : public testing::Test, protected TestFleet {
 protected:
  Running Serve(Words more = {}) { return StartCoordinator("home", address_, std::move(more)); }
  std::string JoinAs(const std::string& role, Words more = {}) {
    return Invite(role, address_, std::move(more));
  }
  Running StartRun() { return Start({"run", "--workers", "0", "--json"}); }
  std::string Why(const std::string& id) { return Ask({"why", id})["reason"]; }
  std::string NameOfFirstWorker() { return Ask({"workers"})["workers"][0]["name"]; }

  const std::string address_ = NewAddress();
};

TEST_F(JoiningTest, AWorkerNeedsOnlyItsStringWhichReachesNoAgentLogOrStore) {
  AddItems(3);
  Configure(kWriteOwnFile + R"(; env; p=$$
    for _ in 1 2 3; do cat /proc/$p/environ /proc/$p/cmdline; p=$(cut -d' ' -f4 /proc/$p/stat); done)",
            {{"sandbox", false}});
  const Running coordinator = Serve({"--log-format", "json"});
  const std::string join = JoinAs("worker");
  StartWorker("far", join);
  EXPECT_THAT(Ask({"run", "--workers", "0"})["landed"], SizeIs(3));
  EXPECT_THAT(Platy({"logs", "T-001"}).out, AllOf(HasSubstr("MACHINE=far"), HasSubstr("--dir")));
  EXPECT_THAT(Platy({"metrics"}).out, AllOf(HasSubstr("platy_events_total{type=\"task_landed\"} 3"),
                                            HasSubstr("platy_slots{kind=\"attempt\"} 4")));
  kill(coordinator.pid(), SIGTERM);
  const Output served = coordinator.Wait();
  EXPECT_EQ(served.exit_status, 0);
  Words types;
  for (const absl::string_view line : absl::StrSplit(served.err, '\n', absl::SkipEmpty())) {
    types.push_back(Must(mcp::ParseJson(line))["type"]);
  }
  EXPECT_THAT(types, testing::IsSupersetOf({"serving", "worker_joined", "task_landed", "stopped"}));
  for (const std::string& secret : {join, Must(rpc::ParseJoin(join)).token()}) {
    EXPECT_EQ(Try({"grep", "-rlF", "-e", secret, root(), scratch()}).out, "");
  }
}

TEST_F(JoiningTest, AnItemWaitsForAWorkerWithItsLabels) {
  AddItem("T-001", "worker_labels: [GPU, os=linux]");
  AddItem("T-002");
  Configure("echo $MACHINE > $PLATY_ITEM_ID.txt");
  Serve();
  const std::string join = JoinAs("worker");
  StartWorker("plain", join, {"--label", "os=linux"});
  const Running run = StartRun();
  WaitUntil("the other has landed", [&] { return !Closed().empty(); });
  EXPECT_EQ(Why("T-001"),
            "waits for a worker to join with `platy worker --label gpu --label os=linux`");
  StartWorker("strong", join, {"--label", "os=linux,gpu,big"});
  EXPECT_EQ(run.Wait().exit_status, 0);
  EXPECT_EQ(Read("T-001.txt") + Read("T-002.txt"), "strong\nplain\n");
  EXPECT_THAT(Platy({"worker", "--label", "two words"}).err, HasSubstr("is no label"));
}

TEST_F(JoiningTest, AMachineWithoutTheAgentFailsNothingThatAnotherCanDo) {
  AddItems(4);
  Configure("", {{"agents", {{"scripted", {{"command", {"our-agent"}}}}}}, {"max_attempts", 1}});
  Must(WriteFile(scratch() + "/bin/our-agent", "#!/bin/sh\n" + kWriteOwnFile, 0755));
  Serve();
  const std::string join = JoinAs("worker");
  StartWorker("bare", join);
  EXPECT_THAT(FirstReason(Ask({"run", "T-001", "--workers", "0"}, 1)["failed"]),
              HasSubstr("our-agent"));
  env()["PATH"] += ":" + scratch() + "/bin";
  StartWorker("equipped", join, {"--slots", "1"});
  const Output run = Platy({"run", "--workers", "0"});
  EXPECT_THAT(run.err, HasSubstr("other workers take over from"));
  EXPECT_THAT(Closed(), SizeIs(4));
}

TEST_F(JoiningTest, AMachineThatCannotSetUpOrVerifyFailsNothingThatAnotherCanDo) {
  AddItems(4);
  Serve();
  const std::string join = JoinAs("worker");
  StartWorker("broken", join, {"--slots", "8"});
  StartWorker("sound", join, {"--slots", "1"});
  const std::string tool = "[ $MACHINE = sound ] || no-such-tool";
  Configure(kWriteOwnFile, {{"setup", tool}, {"verify", "true"}, {"max_attempts", 1}});
  EXPECT_THAT(Ask({"run", "T-001", "T-002", "--workers", "0"})["landed"], SizeIs(2));
  Configure(kWriteOwnFile, {{"verify", tool}, {"max_attempts", 1}});
  EXPECT_THAT(Platy({"run", "T-003", "--workers", "0"}).err, HasSubstr("other workers take over"));
  EXPECT_THAT(Closed(), SizeIs(3));

  Configure(kWriteOwnFile, {{"setup", "false"}, {"max_attempts", 2}});
  EXPECT_THAT(FirstReason(Ask({"run", "--workers", "0"}, 1)["blocked"]),
              AllOf(HasSubstr("is broken"), HasSubstr("set-up `false`")));
}

TEST_F(JoiningTest, OfTwoWorkersWithCopiesOfOneDirectoryTheFirstEndsAndSaysWhy) {
  Configure();
  Serve();
  const std::string join = JoinAs("worker");
  const Running first = StartWorker("original", join);
  Sh("cd $SCRATCH; mkdir -p image/image; cp original/original/id image/image");
  StartWorker("image", join);
  EXPECT_THAT(first.Wait().err, HasSubstr("a copy of this one's directory"));
}

TEST_F(JoiningTest, AnOperatorsRunOutlivesItsConnectionForAWhile) {
  AddItems(1);
  Configure(PauseAt("agent") + "; " + kWriteOwnFile);
  Serve();
  StartWorker("far", JoinAs("worker"));
  const Running run = StartOn("desk", {"run"}, JoinAs("operator"));
  AwaitPause("agent");
  AwaitSaying(run, "attempt 1 started");
  Kill("desk");
  Resume("agent");
  WaitUntil("it has landed", [&] { return !Closed().empty(); });
}

TEST_F(JoiningTest, AnOperatorRunsAndAViewerOnlyLooksFromAnyFolder) {
  AddItems(1);
  Configure();
  Serve();
  StartWorker("far", JoinAs("worker"));
  const std::string viewer = JoinAs("viewer");
  const Output refused = PlatyOn("desk", {"run"}, viewer);
  EXPECT_THAT(refused.err, HasSubstr("needs an operator's join string"));
  EXPECT_NE(refused.exit_status, 0);
  EXPECT_THAT(AskOn("desk", {"run"}, JoinAs("operator"))["landed"], ElementsAre("T-001"));
  EXPECT_THAT(PlatyOn("desk", {"diff", "T-001"}, viewer).out, HasSubstr("+T-001"));
  EXPECT_THAT(ListDir(scratch() + "/desk"), IsEmpty());

  Must(WriteFile(scratch() + "/join", "\xEF\xBB\xBF" + viewer + "\r\n"));
  const Output served = Platy({"--root", scratch(), "mcp", "--join-file", scratch() + "/join"}, R"(
{"jsonrpc":"2.0","id":1,"method":"initialize","params":{"protocolVersion":"2025-06-18"}}
{"jsonrpc":"2.0","id":2,"method":"tools/call","params":{"name":"explain_item","arguments":{"item_id":"T-001"}}}
{"jsonrpc":"2.0","id":3,"method":"tools/call","params":{"name":"start_run"}}
)");
  EXPECT_THAT(served.out, AllOf(HasSubstr("closed by commit"), HasSubstr("permission_denied")));
}

TEST_F(JoiningTest, AgentsRideOutARestartAndADrainedWorkerStaysDrained) {
  AddItems(2);
  Configure(PauseAt("agent") + "; echo $MACHINE $PLATY_ATTEMPT > $PLATY_ITEM_ID.txt");
  const Running coordinator = Serve();
  const std::string join = JoinAs("worker");
  const Running worker = StartWorker("old", join, {"--slots", "1"});
  const std::string run_id = Ask({"run", "--workers", "0", "--detach"})["run_id"];
  AwaitPause("agent");
  const std::string name = NameOfFirstWorker();
  EXPECT_THAT(Platy({"workers", "drain", name}).out, HasSubstr("finishes 1 job"));
  kill(coordinator.pid(), SIGKILL);
  coordinator.Wait();
  AwaitSaying(worker, "nothing listens there");
  Serve();
  AwaitSaying(worker, "Joined", 2);
  Resume("agent");
  WaitUntil("it is drained", [&] { return absl::StrContains(Platy({"workers"}).out, "drained"); });
  EXPECT_THAT(Why("T-002"), HasSubstr("a worker to join"));
  Platy({"workers", "resume", name});
  EXPECT_THAT(Tool("wait_run", {{"run_id", run_id}})["data"]["landed"], SizeIs(2));
  EXPECT_EQ(Read("T-001.txt"), "old 1\n");

  Platy({"stop"});
  Serve();
  AwaitSaying(worker, "Joined", 3);
}

TEST_F(JoiningTest, ADeadMachinesTaskGoesOnElsewhereFromItsLastSnapshot) {
  AddItems(1);
  Configure("if [ $MACHINE = doomed ]; then echo 1 > half; " + PauseAt("early") +
                "; echo 2 > half; sleep 600; fi; mv half whole",
            {{"lease", "3s"}, {"snapshot_interval", "100ms"}});
  Serve();
  const std::string join = JoinAs("worker");
  StartWorker("doomed", join);
  const Running run = StartRun();
  const auto await_only_snapshot = [&](const std::string& text) {
    WaitUntil("the snapshot has " + text, [&] {
      return Try({"sh", "-c",
                  R"(for ref in $(git for-each-ref --format='%(refname)' refs/platy/work)
                                 do git show $ref:half; done)"})
                 .out == text;
    });
  };
  await_only_snapshot("1\n");
  Resume("early");
  await_only_snapshot("2\n");
  Kill("doomed");
  StartWorker("heir", join);
  EXPECT_EQ(run.Wait().exit_status, 0);
  EXPECT_EQ(Read("whole"), "2\n");
}

TEST_F(JoiningTest, RevokingAStringCutsItsWorkerOffAndKeepsItsFiles) {
  AddItems(1);
  Configure(kWriteOwnFile + "; [ $MACHINE = trusted ] || { " + PauseAt("agent") + "; }");
  Serve();
  const std::string join = JoinAs("worker", {"--name", "the lab"});
  const Running worker = StartWorker("lab", join);
  const Running run = StartRun();
  AwaitPause("agent");
  const std::string name = NameOfFirstWorker();
  EXPECT_THAT(Ask({"workers", "revoke", "the lab"})["workers"], ElementsAre(name));
  const Output ended = worker.Wait();
  EXPECT_EQ(ended.exit_status, 1);
  EXPECT_THAT(ended.err, HasSubstr("has been revoked"));
  EXPECT_THAT(PlatyOn("lab", {"worker", "--dir", "lab"}, join).err, HasSubstr("has been revoked"));

  StartWorker("trusted", JoinAs("worker"));
  EXPECT_EQ(run.Wait().exit_status, 0);
  StartWorker("lab", JoinAs("worker"));
  EXPECT_EQ(Sh("cat $SCRATCH/lab/lab/kept/*/T-001.txt"), "T-001");
}

TEST_F(JoiningTest, AStringThatExpiresEndsItsOpenCalls) {
  Configure();
  Serve();
  const Output ended = PlatyOn("desk", {"events", "-f"}, JoinAs("viewer", {"--expires", "1s"}));
  EXPECT_THAT(ended.err, HasSubstr("has expired"));
  EXPECT_THAT(Ask({"workers"})["credentials"], IsEmpty());
}

TEST_F(JoiningTest, AStringTrustsOnlyItsOwnCoordinator) {
  Configure();
  Sh(R"(cd $SCRATCH; new="openssl req -newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes -x509"
        $new -subj /CN=authority -keyout ca.key -out ca.pem
        $new -subj /CN=host -CA ca.pem -CAkey ca.key -addext subjectAltName=IP:127.0.0.1 \
          -keyout key.pem -out cert.pem)");
  const std::string generated = JoinAs("viewer");
  const auto at = [&](const char* name) { return scratch() + "/" + name; };
  EXPECT_THAT(Platy({"coordinator", "--tls-cert", at("cert.pem"), "--tls-key", at("ca.key")}).err,
              HasSubstr("is not the key of"));
  Serve({"--tls-cert", at("cert.pem"), "--tls-key", at("key.pem"), "--tls-ca", at("ca.pem")});
  const std::string own = JoinAs("viewer");
  EXPECT_EQ(PlatyOn("desk", {"status"}, own).exit_status, 0);

  v1::Join forged = Must(rpc::ParseJoin(own));
  forged.set_token("a guess\n");
  for (const auto& [join, complaint] : std::map<std::string, std::string>{
           {generated, "its certificate is not the one"},
           {rpc::FormatJoin(forged), "does not know this join string"},
           {own.substr(0, own.size() - 8), "cut short"},
           {"platy2_abc", "newer Platy"},
           {"hello", "no join string"}}) {
    const Output output = PlatyOn("desk", {"status"}, join);
    EXPECT_THAT(output.err, HasSubstr(complaint));
    EXPECT_NE(output.exit_status, 0);
  }
}

}  // namespace
}  // namespace platy
