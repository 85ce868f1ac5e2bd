#include "coordinator/engine/engine.h"

#include <atomic>

#include "absl/synchronization/notification.h"
#include "coordinator/store/sqlite_store.h"
#include "tests/support/checks.h"

namespace platy {
namespace {

// A real store whose commits wait for the test, and fail if it says so.
class GatedStore : public Store {
 public:
  absl::Status Commit(const Batch& batch) override {
    ++commits;
    gate.WaitForNotification();
    return full ? absl::InternalError("the disk is full") : real_->Commit(batch);
  }
  absl::StatusOr<Loaded> Load() override { return real_->Load(); }
  absl::StatusOr<std::vector<std::string>> History(RowKind kind, const std::string& id,
                                                   int limit) override {
    return real_->History(kind, id, limit);
  }
  absl::StatusOr<std::vector<v1::Event>> Events(int64_t after, const std::string& id,
                                                int limit) override {
    return real_->Events(after, id, limit);
  }

  absl::StatusOr<std::optional<Row>> Get(RowKind kind, const std::string& key) override {
    return real_->Get(kind, key);
  }
  absl::Status Scan(std::optional<RowKind> kind,
                    absl::FunctionRef<absl::Status(const Row&)> visit) override {
    return real_->Scan(kind, visit);
  }
  absl::StatusOr<int64_t> DropEvents(int64_t through) override {
    return real_->DropEvents(through);
  }
  absl::Status Check() override { return real_->Check(); }
  absl::Status Compact() override { return real_->Compact(); }

  absl::Notification gate;
  std::atomic<int> commits = 0;
  std::atomic<bool> full = false;

 private:
  const std::unique_ptr<Store> real_ = Must(OpenSqliteStore(":memory:"));
};

class EngineTest : public testing::Test {
 protected:
  EngineTest() { Reopen(); }

  void Reopen() {
    engine_ = nullptr;
    engine_ = Must(Engine::Open(store_));
    engine_->Start(
        [this](const Effect& effect) {
          effects_ += std::holds_alternative<DropSession>(effect) ? 1 : 0;
        },
        [this](const absl::Status&) { failed_ = true; });
  }

  // It makes events, and an effect that drops the worker's call.
  static absl::Status Change(Rules& rules) {
    v1::AttendRequest request;
    request.mutable_worker()->set_id("worker");
    RETURN_IF_ERROR(rules.jobs.Attend(1, request));
    rules.jobs.Leave(1);
    return absl::OkStatus();
  }

  GatedStore store_;
  std::atomic<int> effects_ = 0;
  std::atomic<bool> failed_ = false;
  std::unique_ptr<Engine> engine_;
};

TEST_F(EngineTest, NothingIsAnsweredOrDoneBeforeItsCommitAndWaitingCommandsShareOne) {
  std::atomic<int> answers = 0;
  const auto count = [&](const absl::Status& status) { answers += status.ok() ? 1 : 0; };
  engine_->Post(Change, count);
  WaitUntil("the first commit", [&] { return store_.commits == 1; });
  engine_->Post([](Rules&) {}, count);
  for (int i = 0; i < 50; ++i) engine_->Post(Change, count);
  EXPECT_EQ(answers + effects_, 0);
  store_.gate.Notify();
  WaitUntil("all are answered", [&] { return answers == 52; });
  EXPECT_EQ(store_.commits, 2);
  EXPECT_EQ(effects_, 51);
}

TEST_F(EngineTest, AfterAFailedCommitNothingMoreIsTaken) {
  store_.gate.Notify();
  store_.full = true;
  EXPECT_THAT(engine_->Apply(Change).ToString(),
              HasSubstr("cannot save its state: the disk is full"));
  store_.full = false;
  EXPECT_FALSE(engine_->Apply(Change).ok());
  WaitUntil("the failure is reported", [&] { return failed_.load(); });
  EXPECT_EQ(effects_, 0);
}

TEST_F(EngineTest, ARepeatedRequestGetsItsFirstAnswerEvenAfterARestart) {
  store_.gate.Notify();
  int64_t runs = 0;
  const auto ask = [&](const char* request_id) {
    return Must(engine_->ApplyOnce<v1::Event>(request_id,
                                              [&](Rules&, v1::Event& answer) {
                                                answer.set_sequence(++runs);
                                                return absl::OkStatus();
                                              }))
        .sequence();
  };
  EXPECT_EQ(ask("one"), 1);
  Reopen();
  EXPECT_EQ(ask("one"), 1);
  EXPECT_EQ(ask("two"), 2);
}

TEST_F(EngineTest, AWaitEndsWithItsConditionItsPatienceOrTheEngine) {
  store_.gate.Notify();
  const auto has_events = [&] {
    return engine_->Read([](const State& state) { return state.ledger.last_event() > 0; });
  };
  EXPECT_FALSE(Must(engine_->Await(has_events, {absl::Milliseconds(1)})));
  const std::jthread writer([&] { engine_->Post(Change); });
  EXPECT_TRUE(Must(engine_->Await(has_events)));
  const std::jthread closer([&] { engine_->Close(); });
  EXPECT_TRUE(absl::IsUnavailable(engine_->Await([] { return false; }).status()));
}

}  // namespace
}  // namespace platy
