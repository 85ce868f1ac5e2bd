#include "worker-agent/step.h"

#include <fcntl.h>
#include <poll.h>
#include <sys/wait.h>

#include <algorithm>

#include "absl/strings/str_split.h"
#include "absl/time/clock.h"
#include "common/base/status.h"
#include "common/process/linux.h"

namespace platy {
namespace {

constexpr absl::Duration kGraceAfterLastEvent = absl::Seconds(5);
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

bool HasExited(pid_t pid) {
  siginfo_t info{};
  return waitid(P_PID, pid, &info, WEXITED | WNOHANG | WNOWAIT) != 0 || info.si_pid != 0;
}

}  // namespace

absl::StatusOr<StepEnd> RunStep(const Step& step, const Latch& stop) {
  if (stop.raised()) return StepEnd{StepEnd::kStopped};
  ASSIGN_OR_RETURN(const Fd input,
                   step.input_path.empty() ? Fd() : OpenFile(step.input_path, O_RDONLY));
  ASSIGN_OR_RETURN(Pipe text_pipe, MakePipe());
  ASSIGN_OR_RETURN(Pipe event_pipe, MakePipe());
  const int out = step.on_event ? event_pipe.write.get() : text_pipe.write.get();
  ASSIGN_OR_RETURN(const pid_t pid, Spawn(step.command, {input.get(), out, text_pipe.write.get()}));
  text_pipe.write.Close();
  event_pipe.write.Close();
  const Fd exit_fd = OpenExitFd(pid);

  absl::Time concluded_by = absl::InfiniteFuture();
  LineReader text(std::move(text_pipe.read), "\r\n", kLongestTextLine, step.on_text);
  LineReader events(
      std::move(event_pipe.read), "\n", kLongestEventLine, [&](absl::string_view lines) {
        for (const absl::string_view line : absl::StrSplit(lines, '\n', absl::SkipEmpty())) {
          if (step.on_event(line))
            concluded_by = std::min(concluded_by, absl::Now() + kGraceAfterLastEvent);
        }
      });

  std::vector<int> to_drain = step.to_drain;
  std::optional<StepEnd> end;
  for (absl::Time stalls_at = absl::Now() + step.longest_silence; !end;) {
    // Without a descriptor for the exit, it has to be looked for.
    const absl::Duration wait =
        std::min(std::min({step.deadline, stalls_at, concluded_by}) - absl::Now(),
                 exit_fd.is_open() ? absl::Hours(1) : absl::Milliseconds(20));
    std::vector<pollfd> fds;
    for (const int fd : {text.fd(), events.fd(), exit_fd.get(), stop.fd()})
      fds.push_back({fd, POLLIN, 0});
    for (const int fd : to_drain) fds.push_back({fd, POLLIN, 0});
    poll(fds.data(), fds.size(),
         static_cast<int>(std::max<int64_t>(absl::ToInt64Milliseconds(wait) + 1, 0)));
    std::erase_if(to_drain, [](int fd) {
      std::string dropped;
      return ReadSome(fd, dropped) == 0;
    });
    const bool got_text = fds[0].revents != 0 && text.Read();
    const bool got_events = fds[1].revents != 0 && events.Read();
    const absl::Time now = absl::Now();
    if (got_text || got_events) stalls_at = now + step.longest_silence;
    if (HasExited(pid)) {
      end = StepEnd{StepEnd::kExited, WaitForExit(pid)};
    } else if (stop.raised()) {
      end = StepEnd{StepEnd::kStopped};
    } else if (now >= std::min({step.deadline, stalls_at, concluded_by})) {
      end = StepEnd{concluded_by != absl::InfiniteFuture() ? StepEnd::kExited
                    : now >= step.deadline                 ? StepEnd::kTimedOut
                                                           : StepEnd::kStalled};
    }
  }
  events.Finish();
  text.Finish();
  end->leftover_output = text.Release();
  return *std::move(end);
}

}  // namespace platy
