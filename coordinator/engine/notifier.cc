#include "coordinator/engine/notifier.h"

#include <unistd.h>

#include <nlohmann/json.hpp>
#include <thread>

#include "absl/algorithm/container.h"
#include "absl/strings/match.h"
#include "common/base/status.h"
#include "common/base/text.h"
#include "common/git/command.h"
#include "common/process/bounded_command.h"
#include "coordinator/backlog/config.h"

namespace platy {
namespace {

constexpr absl::Duration kLongestCommand = absl::Seconds(60);
constexpr absl::Duration kPatienceAtExit = absl::Seconds(3);
constexpr int kMostWaiting = 1000;
constexpr size_t kOutputBytes = 2000;
// With it an event fits in a pipe, so writing it never blocks.
constexpr size_t kSummaryBytes = 4000;

constexpr absl::string_view kTold[] = {"task_failed",    "task_held",     "landing_blocked",
                                       "tool_requested", "task_reopened", "branch_broken",
                                       "agent_stopped",  "run_ended"};

void Complain(const std::string& command, const std::string& what) {
  WriteAll(STDERR_FILENO,
           absl::StrCat("platy: run.notify `", OneLine(command, 60), "` ", what, "\n"))
      .IgnoreError();
}

absl::StatusOr<BoundedOutput> RunWithInput(const Command& command, const std::string& input,
                                           int cancel_fd) {
  ASSIGN_OR_RETURN(Pipe pipe, MakePipe());
  RETURN_IF_ERROR(WriteAll(pipe.write.get(), input));
  pipe.write.Close();
  return RunBounded(command, {.timeout = kLongestCommand,
                              .max_bytes = kOutputBytes,
                              .cancel_fd = cancel_fd,
                              .keep_end = true,
                              .input_fd = pipe.read.get()});
}

}  // namespace

Notifier::~Notifier() {
  Latch done;
  const std::jthread impatient([&] {
    if (!done.WaitFor(kPatienceAtExit)) cancel_.Raise();
  });
  distributor_.Drain();
  listeners_.clear();
  done.Raise();
}

bool Notifier::IsWorthTelling(const v1::Event& event) {
  return absl::c_linear_search(kTold, event.type());
}

void Notifier::NoteCaller(Environment env) {
  if (env.empty()) return;
  distributor_.Run([this, given = std::make_shared<Environment>(std::move(env))] { env_ = given; });
}

void Notifier::Tell(const v1::Event& event) {
  nlohmann::ordered_json json = {{"sequence", event.sequence()},
                                 {"time", event.time()},
                                 {"type", event.type()},
                                 {"project", CleanUtf8(root_)}};
  if (event.has_run_id()) json["run_id"] = event.run_id();
  if (event.has_item_id()) json["item_id"] = event.item_id();
  if (event.has_task_id()) json["task_id"] = event.task_id();
  json["summary"] = Head(event.summary(), kSummaryBytes);
  distributor_.Run([this, line = json.dump() + "\n"] { Distribute(line); });
}

void Notifier::Distribute(const std::string& json) {
  const Config config = LoadConfig(root_);
  for (const std::string& command : config.notify) {
    Listener& listener = listeners_[command];
    if (listener.waiting >= kMostWaiting) continue;
    if (++listener.waiting == kMostWaiting) Complain(command, "is too slow, and misses events");
    listener.thread.Run([this, &listener, command, env = env_, json] {
      if (!cancel_.raised()) Run(command, *env, json);
      --listener.waiting;
    });
  }
}

void Notifier::Run(const std::string& command, const Environment& env, const std::string& json) {
  const absl::StatusOr<BoundedOutput> output =
      RunWithInput({{"/bin/sh", "-c", command}, root_, git::EnvironmentOutsideRepository(env)},
                   json, cancel_.fd());
  if (!output.ok()) {
    Complain(command, "could not be started: " + MessageOf(output.status()));
  } else if (output->cut_short) {
    Complain(command, "took too long, and was ended");
  } else if (output->exit_status != 0) {
    Complain(command,
             absl::StrCat("failed with status ", output->exit_status, ": ", OneLine(output->err)));
  }
}

}  // namespace platy
