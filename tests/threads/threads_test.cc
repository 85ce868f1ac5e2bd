// The parts that share memory between threads, used from many at once. `make sanitize` runs these
// under TSan too.
#include <atomic>
#include <latch>

#include "absl/strings/str_split.h"
#include "common/base/files.h"
#include "common/base/text.h"
#include "common/base/thread_pool.h"
#include "common/rpc/server.h"
#include "coordinator/engine/engine.h"
#include "coordinator/store/sqlite_store.h"
#include "tests/support/checks.h"
#include "worker-agent/link.h"

namespace platy {
namespace {

constexpr int kThreads = 6;
constexpr int kRounds = 25;

void OnEachThread(const std::function<void(int)>& work) {
  std::latch all_there(kThreads);
  ThreadPool threads(kThreads);
  for (int number = 0; number < kThreads; ++number) {
    threads.Run([&, number] {
      all_there.arrive_and_wait();
      work(number);
    });
  }
}

TEST(ThreadsTest, APoolRunsEachJobOnceWhoeverGivesIt) {
  std::vector<int> runs(static_cast<size_t>(kThreads) * kRounds);
  ThreadPool pool(3);
  OnEachThread([&](int number) {
    for (int round = 0; round < kRounds; ++round) {
      pool.Run([&count = runs[number * kRounds + round]] { ++count; });
    }
  });
  pool.Drain();
  EXPECT_THAT(runs, testing::Each(1));
}

TEST(ThreadsTest, WhatTheEngineHasAnsweredCanBeReadWhileOthersWriteWaitAndCompact) {
  const std::unique_ptr<Store> store = Must(OpenSqliteStore(":memory:"));
  const std::unique_ptr<Engine> engine = Must(Engine::Open(*store));
  std::atomic<int> effects = 0;
  engine->Start(
      [&](const Effect& effect) { effects += std::holds_alternative<DropSession>(effect) ? 1 : 0; },
      [](const absl::Status&) {});
  OnEachThread([&](int number) {
    const std::string item_id = absl::StrCat("A-", number);
    for (int round = 1; round <= kRounds; ++round) {
      Must(engine->Apply([&](Rules& rules) {
        rules.records.Log({"noted", item_id});
        // Its leaving drops its call.
        v1::AttendRequest request;
        request.mutable_worker()->set_id("worker");
        Must(rules.jobs.Attend(1, request));
        rules.jobs.Leave(1);
      }));
      EXPECT_THAT(Must(store->Events(0, item_id, kRounds)), SizeIs(round));
      EXPECT_FALSE(Must(engine->Await([] { return false; }, {absl::Milliseconds(1)})));
      if (round % 10 == 0) Must(number % 2 == 0 ? store->Compact() : store->Check());
    }
  });
  engine->Close();
  EXPECT_EQ(effects, kThreads * kRounds);
}

class ServedThreadsTest : public testing::Test {
 protected:
  ~ServedThreadsTest() override { RemoveTree(socket_).IgnoreError(); }

  const std::string socket_ = testing::TempDir() + "platy-test-" + RandomId() + ".sock";
  rpc::Handlers handlers_;
};

TEST_F(ServedThreadsTest, StreamsAreFedFromOtherThreadsCancelledAndCutOff) {
  ThreadPool feeders(3);
  std::atomic<int> closed = 0;
  handlers_.AddQuick<v1::AttendRequest>([&](const v1::AttendRequest&, const rpc::CallPtr& call) {
    call->OnClosed([&] { ++closed; });
    for (int i = 0; i < 3; ++i) feeders.Run([call] { call->Send(v1::Order()); });
  });
  handlers_.AddStream<v1::PushWorkRequest>([](const v1::PushWorkRequest&, rpc::Call& call) {
    for (v1::PushWorkRequest piece; call.Read(piece);) continue;
    call.Reply(v1::PushWorkResponse());
    return absl::OkStatus();
  });
  std::unique_ptr<rpc::Server> server = Must(rpc::Server::Start(handlers_, socket_));
  const rpc::Client client(socket_);
  std::vector<std::unique_ptr<rpc::Stream>> left_open(kThreads);
  OnEachThread([&](int number) {
    for (int round = 0; round < kRounds; ++round) {
      v1::Order order;
      left_open[number] = client.Open(v1::AttendRequest());
      EXPECT_TRUE(left_open[number]->Read(order));
      const std::unique_ptr<rpc::Stream> push = client.Open(v1::PushWorkRequest());
      EXPECT_TRUE(push->Write(v1::PushWorkRequest()));
      if (round % 2 == 0) continue;
      push->EndWrites();
      v1::PushWorkResponse response;
      EXPECT_TRUE(push->Read(response) && push->Finish().ok());
    }
  });
  server.reset();
  feeders.Drain();
  EXPECT_EQ(closed, kThreads * kRounds);
}

TEST_F(ServedThreadsTest, ALinkSendsEachLineOnceAndPassesOnGuidance) {
  absl::Mutex mutex;
  std::string log;
  handlers_.Add<v1::HeartbeatRequest>([&](const v1::HeartbeatRequest& request, rpc::Call&) {
    absl::MutexLock lock(&mutex);
    log += request.log();
    v1::HeartbeatResponse response;
    if (request.guidance_received() == 0) response.add_guidance("Be brief");
    return absl::StatusOr<v1::HeartbeatResponse>(response);
  });
  const std::unique_ptr<rpc::Server> server = Must(rpc::Server::Start(handlers_, socket_));
  v1::Lease lease;
  lease.set_token("1");
  lease.set_duration_ms(8);
  Latch stop;
  Link link(rpc::Client(socket_), lease, stop);
  link.Listen(0);
  std::atomic<int> guidance = 0;
  OnEachThread([&](int number) {
    for (int round = 0; round < kRounds; ++round) {
      // Without the yields, each call's lock would order the others' accesses too.
      link.Log(absl::StrCat(number, " ", round, "\n"));
      std::this_thread::yield();
      link.SetActivity("busy");
      std::this_thread::yield();
      link.Report({}, {}, round);
      std::this_thread::yield();
    }
    WaitUntil("guidance has come",
              [&] { return (guidance += link.TakeMessages().guidance_size()) > 0; });
    link.Log(absl::StrCat(number, " done\n"));
  });
  link.EndHeartbeats();
  absl::MutexLock lock(&mutex);
  const std::vector<std::string> lines = absl::StrSplit(log, '\n', absl::SkipEmpty());
  EXPECT_THAT(lines, SizeIs(kThreads * (kRounds + 1)));
  EXPECT_THAT(std::set<std::string>(lines.begin(), lines.end()), SizeIs(lines.size()));
  EXPECT_EQ(guidance, 1);
  EXPECT_FALSE(stop.raised());
}

}  // namespace
}  // namespace platy
