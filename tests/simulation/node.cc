#include "tests/simulation/node.h"

#include <algorithm>

namespace platy::simulation {
namespace {

std::unique_ptr<State> Restore(const Disk& disk, Now now) {
  auto state = State::Restore(absl::StrCat("e", disk.epoch()), disk.Load(), now);
  Require(state.ok(), "the store cannot be loaded: ", state.status().message());
  return *std::move(state);
}

MoveResult Blocked(v1::Obstacle obstacle, const std::vector<v1::Landing>& landings) {
  MoveResult result = {.kind = MoveResult::kBlocked, .obstacle = obstacle};
  for (const v1::Landing& landing : landings) result.blocked[landing.task_id()] = "it is blocked";
  return result;
}

absl::Status Unavailable() { return absl::UnavailableError("the connection broke"); }

}  // namespace

Node::Node(Stage& stage, Auditor& auditor, Action replace)
    : Process(stage.timeline),
      stage_(stage),
      auditor_(auditor),
      replace_(std::move(replace)),
      epoch_(stage.disk.NewEpoch()),
      steady_offset_ms_(stage.random.Below(1'000'000)),
      sequencer_(Restore(stage.disk, ReadClocks())) {
  stage_.faults.Trace(absl::StrCat("coordinator e", epoch_, " starts"));
  for (const auto& [id, planned] : stage_.scenario.tasks) {
    if (const TaskEntry* task = state().tasks.Find(id)) auditor_.NoteBefell("restart", *task);
  }
  After(0, [this] { Post([](Rules&) { return absl::OkStatus(); }); });
}

Now Node::ReadClocks() const {
  return {stage_.timeline.now_ms(), stage_.timeline.now_ms() + steady_offset_ms_};
}

void Node::NoteExpiries() {
  const int64_t now_ms = ReadClocks().steady_ms;
  if (state().pool.NextDeadline().value_or(now_ms + 1) > now_ms) return;
  for (const auto& [token, entry] : state().pool.leases()) {
    if (entry.deadline_ms > now_ms) continue;
    if (const TaskEntry* task = state().tasks.Find(entry.lease.task_id()))
      auditor_.NoteBefell("lease expiry", *task);
  }
}

void Node::Post(Sequencer::Command command, Sequencer::Done done) {
  NoteExpiries();
  const std::optional<absl::Status> answer = sequencer_.Run(ReadClocks(), command, done);
  auditor_.CheckState(state());
  if (answer && done) done(*answer);
  Pump();
}

void Node::Pump() {
  if (writing_) return;
  std::optional<Batch> batch = sequencer_.NextBatch();
  if (!batch) return SetAlarm();
  writing_ = true;
  if (batch->empty()) return After(0, [this] { Release(absl::OkStatus()); });
  After(stage_.random.Between(1, 10), [this, batch = *std::move(batch)] { Write(batch); });
}

void Node::Write(const Batch& batch) {
  Faults& faults = stage_.faults;
  if (faults.Strikes(Fault::kCrashBeforeSync)) return Crash();
  // A commit that reports a failure may have happened all the same.
  bool failed = faults.Strikes(Fault::kSyncFailed);
  if (!failed || stage_.random.OneIn(2)) {
    const bool taken = stage_.disk.Commit(batch, epoch_);
    taken ? auditor_.CheckCommit(batch) : faults.Count("commit of a deposed coordinator fenced");
    failed |= !taken;
  }
  if (faults.Strikes(Fault::kCrashAfterSync)) return Crash();
  After(stage_.random.Between(1, 10), [this, failed] {
    Release(failed ? absl::UnavailableError("the commit failed") : absl::OkStatus());
  });
}

void Node::Release(const absl::Status& status) {
  Sequencer::Released released = sequencer_.Committed(status);
  for (Effect& effect : released.effects) CarryOut(std::move(effect));
  for (const auto& [done, answer] : released.answers) done(answer);
  writing_ = false;
  if (!status.ok()) {
    After(stage_.random.Below(200), [this] { Crash(); });
  } else if (is_active() && !sequencer_.has_work() && stage_.random.OneIn(16)) {
    auditor_.CheckInDepth(state());
  }
  Pump();
}

void Node::SetAlarm() {
  const std::optional<int64_t> deadline = state().NextDeadline();
  if (!deadline || (alarm_ms_ && *alarm_ms_ <= *deadline) || !sequencer_.refusal().ok()) return;
  alarm_ms_ = deadline;
  After(std::max<int64_t>(*deadline - ReadClocks().steady_ms, 1), [this, deadline] {
    if (alarm_ms_ != deadline) return;
    alarm_ms_.reset();
    NoteExpiries();
    sequencer_.Tick(ReadClocks());
    auditor_.CheckState(state());
    Pump();
  });
}

void Node::Open(const std::shared_ptr<Stream>& stream) {
  if (!alive()) return Break(stream, Unavailable());
  const int64_t session = ++last_session_;
  sessions_[session] = stream;
  After(stage_.Latency(), [this, stream, session] {
    Post([&](Rules& rules) { return stream->open(rules, session); },
         [this, stream](const absl::Status& status) {
           if (!status.ok()) Break(stream, status);
         });
    // Its client may have given up on it long ago.
    if (stream->broken) {
      Post([&](Rules& rules) {
        stream->close(rules, session);
        return absl::OkStatus();
      });
    }
    stream->open = nullptr;
  });
}

void Node::Break(const std::shared_ptr<Stream>& stream, const absl::Status& why) {
  if (std::exchange(stream->broken, true)) return;
  stream->client->After(stage_.random.Between(20, 150), [stream, why] { stream->on_end(why); });
  const auto found = std::find_if(sessions_.begin(), sessions_.end(),
                                  [&](const auto& pair) { return pair.second == stream; });
  if (found == sessions_.end()) return;
  const int64_t session = sessions_.extract(found).key();
  if (stream->open != nullptr) return;
  After(stage_.Latency(), [this, stream, session] {
    Post([&](Rules& rules) {
      stream->close(rules, session);
      return absl::OkStatus();
    });
  });
}

void Node::BreakAnyStream() {
  if (!sessions_.empty())
    Break(std::shared_ptr(stage_.random.Among(sessions_).second), Unavailable());
}

void Node::Crash() {
  if (!alive()) return;
  Kill();
  while (!sessions_.empty()) BreakAnyStream();
  if (replace_) std::exchange(replace_, nullptr)();
}

void Node::Depose() {
  if (!replace_) return;
  const int pause_ms = stage_.random.OneIn(3) ? 0 : stage_.random.Below(3 * kLeaseMs);
  Pause(pause_ms);
  // With nothing to commit, it still finds out in the end that it has lost the lock.
  After(pause_ms + stage_.random.Between(200, kLeaseMs), [this] { Crash(); });
  std::exchange(replace_, nullptr)();
}

void Node::CarryOut(Effect effect) {
  if (is_active()) auditor_.CheckEffect(effect);
  if (const auto* send = std::get_if<SendOrder>(&effect)) {
    const auto found = sessions_.find(send->session);
    if (found == sessions_.end()) return;
    const std::shared_ptr<Stream> stream = found->second;
    const int64_t now_ms = stage_.timeline.now_ms();
    stream->last_delivery_ms = std::max(stream->last_delivery_ms, now_ms + stage_.Latency());
    stream->client->After(stream->last_delivery_ms - now_ms, [stream, order = send->order] {
      if (!stream->broken) stream->on_order(order);
    });
  } else if (const auto* drop = std::get_if<DropSession>(&effect)) {
    const auto found = sessions_.find(drop->session);
    if (found != sessions_.end()) Break(std::shared_ptr(found->second), Unavailable());
  } else if (auto* ask = std::get_if<AskForge>(&effect)) {
    WorkOnForge(std::make_shared<AskForge>(std::move(*ask)), 0);
  } else {
    git_work_.push_back(std::move(effect));
    if (git_work_.size() == 1) WorkInGit();
  }
}

void Node::WorkOnForge(const std::shared_ptr<const AskForge>& ask, size_t next) {
  After(stage_.random.Between(2, 40), [this, ask, next] {
    if (next == ask->orders.size())
      return Answer([&](QueueCommands& queue) { queue.RoundEnded(*ask); });
    const PullOrder& order = ask->orders[next];
    const TaskEntry* task = state().tasks.Find(order.landing.task_id());
    const bool is_outdated = order.step == PullOrder::kMerge && task->record.outdated();
    const PullNews news = is_outdated ? PullNews() : stage_.forge.CarryOut(order);
    if (order.step != PullOrder::kLook && stage_.faults.Strikes(Fault::kCrashAfterMove))
      return Crash();
    Answer([&](QueueCommands& queue) { queue.Heard(order, news); });
    WorkOnForge(ask, next + 1);
  });
}

void Node::WorkInGit() {
  if (git_work_.empty()) return;
  if (std::holds_alternative<MoveBranch>(git_work_.front()) &&
      stage_.faults.Strikes(Fault::kDeposedBeforeMove)) {
    Depose();
  }
  After(stage_.random.Between(2, 40), [this] {
    DoInGit(git_work_.front());
    git_work_.pop_front();
    WorkInGit();
  });
}

void Node::DoInGit(const Effect& effect) {
  if (const auto* build = std::get_if<BuildCandidate>(&effect)) {
    Answer([&](QueueCommands& queue) { queue.Built(*build, stage_.branch.Build(*build)); });
  } else if (const auto* move = std::get_if<MoveBranch>(&effect)) {
    const bool is_outdated =
        !move->is_repeat && state().queues.Of(move->landings.front().branch()).IsMoveOutdated();
    const MoveResult result = is_outdated ? MoveResult{MoveResult::kTipChanged} : Move(*move);
    if (stage_.faults.Strikes(Fault::kCrashAfterMove)) return Crash();
    Answer([&](QueueCommands& queue) { queue.Moved(*move, result); });
  } else {
    const v1::Landing& landing = std::get<ProbeLanding>(effect).landing;
    const bool has_passed = landing.obstacle() == v1::OBSTACLE_BROKEN_BRANCH
                                ? landing.parent() != stage_.branch.tip(landing.branch())
                                : stage_.faults.stopped() || stage_.random.OneIn(2);
    if (has_passed) Answer([&](QueueCommands& queue) { queue.Unblock(landing); });
  }
}

MoveResult Node::Move(const MoveBranch& order) {
  const auto move = [&stage = stage_, order](const char* late) {
    const MoveStanding standing = stage.branch.Move(order);
    if (standing != MoveStanding::kDue) return standing;
    stage.faults.Trace(absl::StrCat(order.landings.front().branch(), " moves to ",
                                    order.landings.back().candidate()));
    stage.faults.Count("branch moved");
    if (late != nullptr) stage.faults.Count(late);
    return standing;
  };
  const bool remote =
      !stage_.scenario.settings.remote().empty() && order.landings.front().branch() == kBranch;
  if (remote && stage_.faults.Strikes(Fault::kPushUnanswered)) {
    if (!stage_.random.OneIn(3)) {
      stage_.timeline.After(stage_.random.Below(kLeaseMs),
                            [move] { move("branch moved by a push that was given up"); });
    }
    return Blocked(v1::OBSTACLE_REMOTE, order.landings);
  }
  if (!remote && stage_.branch.Standing(order) == MoveStanding::kDue &&
      stage_.faults.Strikes(Fault::kCheckoutClash)) {
    return Blocked(v1::OBSTACLE_CHECKOUT, {stage_.random.Among(order.landings)});
  }
  const MoveStanding standing =
      move(is_active() ? nullptr : "branch moved late by a deposed coordinator");
  return {standing == MoveStanding::kOvertaken ? MoveResult::kTipChanged : MoveResult::kMoved};
}

void Node::Answer(absl::FunctionRef<void(QueueCommands&)> answer) {
  Post([&](Rules& rules) {
    answer(rules.queue);
    return absl::OkStatus();
  });
}

}  // namespace platy::simulation
