#include "worker-agent/step.h"

#include <fcntl.h>
#include <unistd.h>

#include <algorithm>
#include <chrono>

#include "absl/strings/str_split.h"
#include "common/base/status.h"
#include "common/process/child.h"
#include "common/process/linux.h"

namespace platy {
namespace {

constexpr absl::Duration kGraceAfterLastEvent = absl::Seconds(5);
constexpr absl::Duration kWindDown = absl::Seconds(3);
constexpr absl::Duration kLookInterval = absl::Milliseconds(50);
constexpr size_t kLongestTextLine = 64 << 10;
constexpr size_t kLongestEventLine = 16 << 20;

// Passes on what comes from a pipe, cut at line ends.
Child::Sink InLines(const char* line_ends, size_t longest,
                    const std::function<void(absl::string_view)>& take) {
  return [=, searched = size_t{0}](std::string& pending) mutable {
    const size_t end = absl::string_view(pending).substr(searched).find_last_of(line_ends);
    const size_t size = end != std::string::npos   ? searched + end + 1
                        : pending.size() > longest ? pending.size()
                                                   : 0;
    if (size > 0) take(absl::string_view(pending).substr(0, size));
    searched = pending.erase(0, size).size();
  };
}

void EndLastLine(Child::Outlet& outlet) {
  if (!outlet.pending.empty()) outlet.sink(outlet.pending += '\n');
}

// Decides when a step is over.
class StepTimer {
 public:
  explicit StepTimer(const Step& step) : step_(step) { Heard(); }

  void Heard() { stalls_at_ = TimeAwake() + step_.longest_silence; }
  absl::Duration waited() const { return waited_; }
  absl::Time next() const {
    return ends_at_ != absl::InfiniteFuture() ? ends_at_
                                              : std::min(step_.deadline + waited_, stalls_at_);
  }
  StepEnd::Cause cause() const { return cause_; }

  // For a command that has not exited.
  bool IsOver(Dialogue::Phase phase, bool stop_raised) {
    const absl::Time now = TimeAwake();
    const absl::Duration passed = now - std::exchange(last_look_, now);
    if (std::exchange(phase_, phase) == Dialogue::Phase::kWaiting) {
      waited_ += passed;
      Heard();
    }
    const bool concluded = phase == Dialogue::Phase::kConcluded;
    if (cause_ != StepEnd::kExited) return now >= ends_at_;
    ends_at_ = concluded ? std::min(ends_at_, now + kGraceAfterLastEvent) : absl::InfiniteFuture();
    if (stop_raised || phase == Dialogue::Phase::kMustEnd) {
      cause_ = StepEnd::kStopped;
    } else if (concluded || now < next()) {
      return now >= ends_at_;
    } else {
      cause_ = now >= step_.deadline + waited_ ? StepEnd::kTimedOut : StepEnd::kStalled;
    }
    ends_at_ = now + kWindDown;
    return concluded || step_.dialogue == nullptr || !step_.dialogue->WindDown();
  }

 private:
  const Step& step_;
  Dialogue::Phase phase_ = Dialogue::Phase::kWorking;
  StepEnd::Cause cause_ = StepEnd::kExited;
  absl::Time last_look_ = TimeAwake();
  absl::Time stalls_at_;
  absl::Time ends_at_ = absl::InfiniteFuture();
  absl::Duration waited_;
};

absl::StatusOr<Child> Start(const Step& step) {
  Child::Wiring wiring = {.merged = step.dialogue == nullptr};
  Fd input, output;
  if (!step.input_path.empty()) {
    ASSIGN_OR_RETURN(input, OpenFile(step.input_path, O_RDONLY));
  }
  if (!step.output_path.empty()) {
    ASSIGN_OR_RETURN(output, OpenFile(step.output_path, O_WRONLY | O_CREAT | O_EXCL, 0600));
    wiring.out = output.get();
  }
  if (input.is_open() || step.dialogue == nullptr) wiring.in = input.get();
  ASSIGN_OR_RETURN(Child child, Child::Start(step.command, wiring));
  child.err.sink = InLines("\r\n", kLongestTextLine, step.on_text);
  child.out.sink = InLines("\n", kLongestEventLine, [&step](absl::string_view lines) {
    for (const absl::string_view line : absl::StrSplit(lines, '\n', absl::SkipEmpty()))
      step.dialogue->OnLine(line);
  });
  return child;
}

}  // namespace

absl::Time TimeAwake() {
  return absl::UnixEpoch() + absl::FromChrono(std::chrono::steady_clock::now().time_since_epoch());
}

absl::StatusOr<StepEnd> RunStep(const Step& step, const Latch& stop) {
  if (stop.raised()) return StepEnd{StepEnd::kStopped};
  ASSIGN_OR_RETURN(Child child, Start(step));
  const Fd exit_fd = OpenExitFd(child.pid());
  // Without a descriptor for the exit, it has to be looked for.
  const absl::Duration longest_wait =
      exit_fd.is_open() && step.dialogue == nullptr ? absl::Hours(1) : kLookInterval;

  std::vector<int> to_drain = step.to_drain;
  StepTimer clock(step);
  StepEnd end;
  while (true) {
    const auto phase =
        step.dialogue != nullptr ? step.dialogue->Exchange(child.input) : Dialogue::Phase::kWorking;
    if (phase == Dialogue::Phase::kConcluded && child.input.empty()) child.CloseInput();
    if (HasExited(child.pid())) {
      end.exit_status = WaitForExit(child.pid());
      break;
    }
    if (clock.IsOver(phase, stop.raised())) break;
    std::vector<int> wake_fds = to_drain;
    wake_fds.insert(wake_fds.end(),
                    {exit_fd.get(), clock.cause() == StepEnd::kExited ? stop.fd() : -1});
    if (child.Pump(std::min(clock.next() - TimeAwake(), longest_wait), wake_fds)) clock.Heard();
    std::erase_if(to_drain, [](int fd) {
      std::string dropped;
      return ReadSome(fd, dropped) == 0;
    });
  }
  child.Drain();
  EndLastLine(child.out);
  EndLastLine(child.err);
  if (step.dialogue != nullptr) step.dialogue->Exchange(child.input);
  end.cause = clock.cause();
  end.waited = clock.waited();
  end.leftover_output = std::move(child.err.pipe);
  return end;
}

}  // namespace platy
