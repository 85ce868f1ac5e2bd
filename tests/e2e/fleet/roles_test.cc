// What each role can do with the raw API, over TLS.
#include "absl/strings/match.h"
#include "common/git/command.h"
#include "common/rpc/join.h"
#include "coordinator/access/access.h"
#include "coordinator/access/role_table.h"
#include "coordinator/landing/candidate.h"
#include "coordinator/rules/jobs/worker_pool.h"
#include "coordinator/store/sqlite_store.h"
#include "platy/v1/content.pb.h"
#include "platy/v1/options.pb.h"
#include "platy/v1/worker.pb.h"
#include "tests/support/test_fleet.h"

namespace platy {
namespace {

class RolesTest : public testing::Test, protected TestFleet {
 protected:
  v1::Join JoinAs(const std::string& role) { return Must(rpc::ParseJoin(Invite(role, address_))); }

  // Sends an empty request. A call that answers at all has been let in.
  static absl::Status Knock(const rpc::Client& client, const rpc::Method* method) {
    const std::unique_ptr<rpc::Message> request = rpc::NewMessage(method->input_type());
    if (auto* wait = dynamic_cast<v1::WaitRunRequest*>(request.get())) wait->set_timeout_seconds(0);
    const std::unique_ptr<rpc::Stream> stream = client.Open(*request);
    if (method->client_streaming()) stream->EndWrites();
    return stream->Read(*rpc::NewMessage(method->output_type())) ? absl::OkStatus()
                                                                 : stream->Finish();
  }

  static absl::Status Push(const rpc::Client& client, const std::string& lease,
                           const std::string& task_id, const std::string& commit,
                           const std::string& pack) {
    v1::PushWorkRequest request;
    request.set_lease(lease);
    request.set_task_id(task_id);
    request.set_commit(commit);
    request.set_data(pack);
    const std::unique_ptr<rpc::Stream> stream = client.Open(request);
    stream->EndWrites();
    v1::PushWorkResponse response;
    stream->Read(response);
    return stream->Finish();
  }

  const std::string address_ = NewAddress();
};

TEST_F(RolesTest, EveryRpcMeetsEveryRoleAndNoToken) {
  Configure();
  StartCoordinator("home", address_);
  std::map<v1::Role, rpc::Client> clients;
  for (const char* role : {"worker", "viewer", "operator"}) {
    const v1::Join join = JoinAs(role);
    clients.emplace(join.role(), rpc::Client(join));
  }
  v1::Join tokenless = JoinAs("operator");
  tokenless.clear_token();
  const rpc::Client stranger(tokenless);

  std::map<v1::Role, Words> admitted;
  for (const rpc::Method* method : rpc::AllMethods()) {
    const std::string name = absl::StrCat(method->service()->name(), ".", method->name());
    // The bridge answers these itself.
    if (absl::StartsWith(name, "BridgeService")) continue;
    SCOPED_TRACE(name);
    EXPECT_TRUE(absl::IsUnauthenticated(Knock(stranger, method)));
    EXPECT_TRUE(absl::IsUnauthenticated(Knock(stranger.WithToken("a guess"), method)));
    for (const auto& [role, client] : clients) {
      const bool let_in = !absl::StrContains(Knock(client, method).message(), "may not call");
      EXPECT_EQ(let_in, MayCall(role, method));
      if (let_in) admitted[role].push_back(name);
    }
    if (method->options().HasExtension(v1::tool) && MayCall(v1::ROLE_VIEWER, method)) {
      EXPECT_TRUE(method->options().GetExtension(v1::tool).read_only());
    }
  }
  EXPECT_THAT(admitted[v1::ROLE_WORKER],
              testing::Each(testing::AnyOf(
                  StartsWith("WorkerService"), StartsWith("AttemptService"),
                  StartsWith("ContentService"), "AdminService.GetInfo", "FleetService.WhoAmI")));
  EXPECT_THAT(admitted[v1::ROLE_VIEWER],
              AllOf(Contains("InspectService.GetStatus"), Not(Contains(StartsWith("Steer"))),
                    testing::IsSubsetOf(admitted[v1::ROLE_OPERATOR])));
  EXPECT_THAT(admitted[v1::ROLE_OPERATOR],
              AllOf(Contains("SteerService.ApproveItem"), Not(Contains("FleetService.Invite")),
                    Not(Contains("AdminService.Shutdown")), Not(Contains(StartsWith("Worker")))));
}

TEST_F(RolesTest, AWorkerTouchesOnlyItsOwnAttemptsAndItsPacksAreChecked) {
  AddItems(2);
  Configure();
  StartCoordinator("home", address_);
  const v1::Join shared = JoinAs("worker");
  const rpc::Client holder(shared, "one"), other(shared, "two");
  v1::AttendRequest attend;
  attend.mutable_worker()->set_slots(1);
  const std::unique_ptr<rpc::Stream> orders = holder.Open(attend);
  Ask({"run", "--workers", "0", "--detach"});
  v1::Order order;
  while (orders->Read(order) && !order.has_start()) continue;
  const v1::Lease lease = order.start();

  v1::HeartbeatRequest heartbeat;
  heartbeat.set_lease(lease.token());
  v1::HeartbeatResponse beaten;
  v1::FinishJobRequest finish;
  finish.set_lease(lease.token());
  v1::FinishJobResponse finished;
  EXPECT_TRUE(absl::IsPermissionDenied(other.Call(heartbeat, beaten)));
  EXPECT_TRUE(absl::IsPermissionDenied(other.Call(finish, finished)));
  // Under the holder's id it would end the holder's call, and its lease.
  attend.mutable_worker()->set_id(lease.worker_id());
  attend.mutable_worker()->set_slots(0);
  EXPECT_TRUE(other.Open(attend)->Read(order));
  Must(holder.Call(heartbeat, beaten));

  const std::string commit = Sh(R"(git clone -q . $SCRATCH/elsewhere; cd $SCRATCH/elsewhere
    git commit -q --allow-empty -m Sound; echo HEAD | git pack-objects -q --revs --stdout > ../sound
    tree=$(printf '100644 blob %s\t.git\n' $(git rev-parse HEAD:README.md) | git mktree)
    git commit-tree -m Unsound $tree | git pack-objects -q --revs --stdout > ../unsound
    git rev-parse HEAD)");
  EXPECT_TRUE(absl::IsPermissionDenied(Push(other, lease.token(), lease.task_id(), commit, "")));
  EXPECT_TRUE(absl::IsPermissionDenied(Push(holder, lease.token(), "T-002-T001", commit, "")));
  EXPECT_THAT(Push(holder, lease.token(), lease.task_id(), commit, Note("unsound")).ToString(),
              HasSubstr("hasDotgit"));
  EXPECT_FALSE(
      Push(holder, lease.token(), lease.task_id(), commit, Note("sound").substr(0, 40)).ok());
  EXPECT_EQ(Sh("git for-each-ref refs/platy"), "");
  Must(Push(holder, lease.token(), lease.task_id(), commit, Note("sound")));
  EXPECT_EQ(Sh("git rev-parse " + git::WorkRef(lease.task_id(), commit)), commit);

  finish.set_lease("made-up" + lease.token());
  finish.set_task_id("T-002-T001");
  finish.mutable_work()->set_commit(commit);
  finish.mutable_work()->set_base(commit);
  EXPECT_TRUE(absl::IsPermissionDenied(holder.Call(finish, finished)));
  v1::PushLargeFileRequest large;
  large.set_lease(finish.lease());
  large.set_id(std::string(64, 'a'));
  v1::PushLargeFileResponse stored;
  const std::unique_ptr<rpc::Stream> upload = holder.Open(large);
  upload->EndWrites();
  upload->Read(stored);
  EXPECT_TRUE(absl::IsPermissionDenied(upload->Finish()));
}

TEST_F(RolesTest, AMadeUpBaseLeadsNoChangeToAFileThatItsDiffDoesNotShow) {
  Configure();
  BuildCandidate order;
  order.landing.set_id("lease" + LeaseSuffix("far"));
  order.landing.set_branch("main");
  order.settings.set_enforce_scope(true);
  v1::Work& work = *order.landing.mutable_work();
  work.set_base(
      Sh("git checkout -q --detach; git mv platy.yaml x; git commit -qm Base; git rev-parse HEAD"));
  work.set_commit(Sh("echo >> x; git commit -qam Work; git rev-parse HEAD"));
  const BuildResult built =
      Must(BuildCandidateCommit(*Must(git::Repository::Open(root())), order, true));
  EXPECT_THAT(built.failure.summary(), HasSubstr("would also change: platy.yaml"));
}

// Stands for a call that has only just come in.
class IdleCall : public rpc::Call {
 public:
  void Send(const rpc::Message&) override {}
  bool Flush() override { return true; }
  bool Read(rpc::Message&) override { return false; }
  void Finish(const absl::Status&) override {}
  void Reply(const rpc::Message&) override {}
  bool closed() override { return false; }
  void OnClosed(std::function<void()>) override {}
};

TEST(GateTest, NamesBothProtocolsAndDropsTheCallersEnvironment) {
  const std::unique_ptr<Store> store = Must(OpenSqliteStore(":memory:"));
  const std::unique_ptr<Access> access = Must(Access::Open(*store, std::nullopt, nullptr));
  v1::InviteRequest invite;
  invite.set_role(v1::ROLE_OPERATOR);
  invite.set_token_hash(rpc::Sha256("token"));
  Must(access->Add(invite));
  v1::StartRunRequest request;
  request.add_environment("LD_PRELOAD=x");
  const auto admit = [&](const std::string& protocol) {
    return access->gate()({"token", "", protocol}, rpc::MethodTaking(request.GetDescriptor()),
                          std::make_shared<IdleCall>());
  };
  EXPECT_THAT(admit("99").status().ToString(),
              AllOf(HasSubstr("protocol 99"), HasSubstr("upgrade")));
  Must(Must(admit(""))(request));
  EXPECT_THAT(request.environment(), IsEmpty());
}

}  // namespace
}  // namespace platy
