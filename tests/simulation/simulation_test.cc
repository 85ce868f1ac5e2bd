// Random graphs under random faults. World checks the invariants at every step; a seed replays.
#include <random>

#include "absl/strings/str_format.h"
#include "tests/support/world.h"

namespace platy {
namespace {

constexpr int kSeeds = 400;
constexpr int kSteps = 120;

class Simulation {
 public:
  explicit Simulation(int seed) : random_(seed) {
    world_.settings.set_verifiers(1 + Below(4));
    world_.settings.set_max_attempts(1 + Below(3));
    world_.settings.set_review(Below(4) == 0);
    for (int i = 0, count = 2 + Below(12); i < count; ++i) {
      const std::string id = absl::StrFormat("A-%03d", i);
      std::vector<std::string> after, surfaces;
      if (i > 0 && Below(3) == 0) after.push_back(AnyItem());
      if (Below(4) == 0) surfaces.push_back(absl::StrCat("dir", Below(2)));
      if (Below(6) == 0) bad_.insert(id);
      if (i > 0 && Below(6) == 0) conflicts_with_[id] = AnyItem();
      items_.push_back(Work(id, after, surfaces));
      items_.back().tasks[0].set_requires_approval(Below(8) == 0);
    }
    world_.passes = [this](const World::Items& items) {
      return std::none_of(items.begin(), items.end(),
                          [&](const auto& id) { return bad_.count(id) != 0; });
    };
    world_.conflicts = [this](const std::string& id, const World::Items& items) {
      return conflicts_with_.count(id) != 0 && items.count(conflicts_with_.at(id)) != 0;
    };
  }

  void Run() {
    StartRun();
    for (int step = 0; step < kSteps; ++step) Step();
    for (const std::string& id : world_.closed()) EXPECT_EQ(bad_.count(id), 0) << id;

    // Without faults, every run ends; and with the work mended and approved, everything closes.
    world_.crash_after_next_move = false;
    Finish();
    bad_.clear();
    conflicts_with_.clear();
    for (size_t round = 0; round <= 2 * items_.size() && world_.closed().size() < items_.size();
         ++round) {
      for (const ItemWork& item : items_) {
        world_.Do([&](State& state) { state.Resume(item.item_id).IgnoreError(); });
        Answer(item.item_id, /*approve=*/true);
      }
      StartRun();
      Finish();
    }
    EXPECT_THAT(world_.closed(), SizeIs(items_.size()));
    for (const v1::Approval& approval : world_.state().records().approvals().all()) {
      EXPECT_NE(approval.status(), v1::APPROVAL_STATUS_PENDING);
    }
  }

 private:
  int Below(size_t limit) { return static_cast<int>(random_() % limit); }
  std::string AnyItem() { return items_[Below(items_.size())].item_id; }
  void Attend() { world_.Attend(1 + Below(6), 1 + Below(4), absl::StrCat("worker", Below(2))); }

  void StartRun() {
    std::vector<ItemWork> open = items_;
    std::erase_if(open, [&](const ItemWork& item) {
      return std::count(world_.closed().begin(), world_.closed().end(), item.item_id) > 0;
    });
    run_ = world_.StartRun(open);
  }

  void Answer(const std::string& item_id, bool approve) {
    world_.Do([&](State& state) {
      for (const TaskEntry* task : state.graph().TasksOf(item_id)) {
        for (const v1::Approval* question : state.QuestionsOf(*task)) {
          Must(state.Respond(question->id(), approve, "test", ""));
        }
      }
    });
  }

  void Finish() {
    Attend();
    world_.RunToEnd();
    EXPECT_THAT(world_.state().active_runs(), IsEmpty());
    EXPECT_THAT(world_.state().pool().leases(), IsEmpty());
  }

  void Step() {
    const auto& jobs = world_.jobs();
    const std::string job = jobs.empty() ? "" : std::next(jobs.begin(), Below(jobs.size()))->first;
    const int roll = Below(110);
    if (roll < 35) {
      world_.StepGit();
    } else if (roll < 70) {
      job.empty() ? Attend() : world_.Complete(job);
    } else if (roll < 74 && !job.empty()) {
      world_.Finish(job, v1::FAILURE_KIND_LOST).IgnoreError();
    } else if (roll < 80) {
      Attend();
    } else if (roll < 85) {
      world_.Do([&](State& state) { state.Heartbeat(job).IgnoreError(); });
      world_.Pass(Below(1200));
    } else if (roll < 88) {
      world_.Do([&](State& state) { state.Cancel(AnyItem()).IgnoreError(); });
    } else if (roll < 91) {
      world_.Do([&](State& state) { state.Retry(AnyItem(), Below(2) == 0).IgnoreError(); });
    } else if (roll < 93) {
      world_.CommitFromOutside();
    } else if (roll < 95) {
      world_.Restart();
    } else if (roll < 97) {
      world_.crash_after_next_move = true;
    } else if (roll < 98) {
      world_.Do([&](State& state) { state.StopRun(run_, "at random"); });
    } else if (roll < 100) {
      StartRun();
    } else if (roll < 106) {
      Answer(AnyItem(), Below(3) != 0);
    } else if (roll < 108) {
      world_.Do([&](State& state) { state.Interrupt(AnyItem()).IgnoreError(); });
    } else {
      world_.Do([&](State& state) { state.Resume(AnyItem()).IgnoreError(); });
    }
  }

  std::mt19937 random_;
  World world_;
  std::vector<ItemWork> items_;
  std::set<std::string> bad_;
  std::map<std::string, std::string> conflicts_with_;
  std::string run_;
};

TEST(SimulationTest, ThePromisesHoldAndEverythingFinishes) {
  for (int seed = 1; seed <= kSeeds && !HasFailure(); ++seed) {
    SCOPED_TRACE(absl::StrCat("seed ", seed));
    EXPECT_NO_THROW(Simulation(seed).Run());
  }
}

}  // namespace
}  // namespace platy
