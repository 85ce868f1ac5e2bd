#include "worker-agent/step.h"

#include <fcntl.h>
#include <poll.h>
#include <unistd.h>

#include <algorithm>
#include <chrono>

#include "absl/strings/str_split.h"
#include "common/base/status.h"
#include "common/process/linux.h"

namespace platy {
namespace {

constexpr absl::Duration kGraceAfterLastEvent = absl::Seconds(5);
constexpr absl::Duration kWindDown = absl::Seconds(3);
constexpr absl::Duration kLookInterval = absl::Milliseconds(50);
constexpr size_t kLongestTextLine = 64 << 10;
constexpr size_t kLongestEventLine = 16 << 20;
// Enough to empty a pipe of the largest size, without following a process that still writes to it.
constexpr int kFinalReads = 17;

// Cuts what comes from a pipe at line ends.
class LineReader {
 public:
  LineReader(Fd pipe, const char* line_ends, size_t longest,
             std::function<void(absl::string_view)> sink)
      : pipe_(std::move(pipe)), line_ends_(line_ends), longest_(longest), sink_(std::move(sink)) {
    fcntl(pipe_.get(), F_SETFL, O_NONBLOCK);
  }

  int fd() const { return pipe_.get(); }
  Fd Release() { return std::move(pipe_); }

  // Returns whether anything came.
  bool Read() {
    const size_t known = buffer_.size();
    const ssize_t size = ReadSome(pipe_.get(), buffer_);
    if (size == 0) pipe_.Close();
    if (size <= 0) return false;
    const size_t end = absl::string_view(buffer_).substr(known).find_last_of(line_ends_);
    if (end != std::string::npos) {
      Pass(known + end + 1);
    } else if (buffer_.size() > longest_) {
      Pass(buffer_.size());
    }
    return true;
  }

  void Finish() {
    for (int i = 0; i < kFinalReads && Read(); ++i) continue;
    if (buffer_.empty()) return;
    buffer_.push_back('\n');
    Pass(buffer_.size());
  }

 private:
  void Pass(size_t size) {
    sink_(absl::string_view(buffer_).substr(0, size));
    buffer_.erase(0, size);
  }

  Fd pipe_;
  const char* const line_ends_;
  const size_t longest_;
  const std::function<void(absl::string_view)> sink_;
  std::string buffer_;
};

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

// Writes what the pipe takes now. A command that has closed its stdin gets nothing more.
void Feed(Fd& pipe, std::string& input, bool is_last) {
  if (pipe.is_open() && !input.empty()) {
    const ssize_t size = write(pipe.get(), input.data(), input.size());
    if (size > 0) input.erase(0, size);
    if (size < 0 && errno != EAGAIN && errno != EINTR) pipe.Close();
  }
  if (is_last && input.empty()) pipe.Close();
  if (!pipe.is_open()) input.clear();
}

absl::StatusOr<Pipe> OpenInput(const Step& step) {
  Pipe input;
  if (!step.input_path.empty()) {
    ASSIGN_OR_RETURN(input.read, OpenFile(step.input_path, O_RDONLY));
  } else if (step.dialogue != nullptr) {
    ASSIGN_OR_RETURN(input, MakePipe());
    fcntl(input.write.get(), F_SETFL, O_NONBLOCK);
  }
  return input;
}

}  // namespace

absl::Time TimeAwake() {
  return absl::UnixEpoch() + absl::FromChrono(std::chrono::steady_clock::now().time_since_epoch());
}

absl::StatusOr<StepEnd> RunStep(const Step& step, const Latch& stop) {
  if (stop.raised()) return StepEnd{StepEnd::kStopped};
  ASSIGN_OR_RETURN(Pipe input_pipe, OpenInput(step));
  ASSIGN_OR_RETURN(Pipe text_pipe, MakePipe());
  ASSIGN_OR_RETURN(Pipe event_pipe, MakePipe());
  ASSIGN_OR_RETURN(const Fd file,
                   step.output_path.empty()
                       ? Fd()
                       : OpenFile(step.output_path, O_WRONLY | O_CREAT | O_EXCL, 0600));
  const Fd& out = file.is_open()             ? file
                  : step.dialogue != nullptr ? event_pipe.write
                                             : text_pipe.write;
  ASSIGN_OR_RETURN(const pid_t pid,
                   Spawn(step.command, {input_pipe.read.get(), out.get(), text_pipe.write.get()}));
  for (Fd* theirs : {&input_pipe.read, &text_pipe.write, &event_pipe.write}) theirs->Close();
  const Fd exit_fd = OpenExitFd(pid);

  LineReader text(std::move(text_pipe.read), "\r\n", kLongestTextLine, step.on_text);
  LineReader events(
      std::move(event_pipe.read), "\n", kLongestEventLine, [&](absl::string_view lines) {
        for (const absl::string_view line : absl::StrSplit(lines, '\n', absl::SkipEmpty())) {
          step.dialogue->OnLine(line);
        }
      });
  // Without a descriptor for the exit, it has to be looked for.
  const absl::Duration longest_wait =
      exit_fd.is_open() && step.dialogue == nullptr ? absl::Hours(1) : kLookInterval;

  std::vector<int> to_drain = step.to_drain;
  std::string input;
  StepTimer clock(step);
  StepEnd end;
  while (true) {
    const auto phase =
        step.dialogue != nullptr ? step.dialogue->Exchange(input) : Dialogue::Phase::kWorking;
    Feed(input_pipe.write, input, /*is_last=*/phase == Dialogue::Phase::kConcluded);
    if (HasExited(pid)) {
      end.exit_status = WaitForExit(pid);
      break;
    }
    if (clock.IsOver(phase, stop.raised())) break;

    std::vector<pollfd> fds;
    for (const int fd : {text.fd(), events.fd(), exit_fd.get(),
                         clock.cause() == StepEnd::kExited ? stop.fd() : -1})
      fds.push_back({fd, POLLIN, 0});
    for (const int fd : to_drain) fds.push_back({fd, POLLIN, 0});
    if (!input.empty()) fds.push_back({input_pipe.write.get(), POLLOUT, 0});
    const absl::Duration wait = std::min(clock.next() - TimeAwake(), longest_wait);
    poll(fds.data(), fds.size(),
         static_cast<int>(std::max<int64_t>(absl::ToInt64Milliseconds(wait) + 1, 0)));
    std::erase_if(to_drain, [](int fd) {
      std::string dropped;
      return ReadSome(fd, dropped) == 0;
    });
    if (fds[0].revents != 0 && text.Read()) clock.Heard();
    if (fds[1].revents != 0 && events.Read()) clock.Heard();
  }
  events.Finish();
  text.Finish();
  if (step.dialogue != nullptr) step.dialogue->Exchange(input);
  end.cause = clock.cause();
  end.waited = clock.waited();
  end.leftover_output = text.Release();
  return end;
}

}  // namespace platy
