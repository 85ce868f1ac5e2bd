#include "coordinator/service/engine.h"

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
    engine_->Start([this](const Effect&) { ++effects_; },
                   [this](const absl::Status&) { failed_ = true; });
  }

  static absl::Status Change(State& state) {
    state.records().Ask(v1::Approval());
    state.ledger().Emit(DropSession{});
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
  engine_->Post([](State&) { return absl::OkStatus(); }, count);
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
  EXPECT_THAT(engine_->Execute(Change).ToString(),
              HasSubstr("cannot save its state: the disk is full"));
  store_.full = false;
  EXPECT_FALSE(engine_->Execute(Change).ok());
  WaitUntil("the failure is reported", [&] { return failed_.load(); });
  EXPECT_EQ(effects_, 0);
}

TEST_F(EngineTest, ARepeatedRequestGetsItsFirstAnswerEvenAfterARestart) {
  store_.gate.Notify();
  int64_t runs = 0;
  const auto ask = [&](const char* request_id) {
    return Must(engine_->ExecuteOnce<v1::Event>(request_id,
                                                [&](State&, v1::Event& answer) {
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

}  // namespace
}  // namespace platy
