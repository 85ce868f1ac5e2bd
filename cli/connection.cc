#include "cli/connection.h"

#include <unistd.h>

#include "absl/strings/match.h"
#include "absl/time/clock.h"
#include "cli/joined.h"
#include "common/base/files.h"
#include "common/base/text.h"
#include "common/process/background.h"
#include "common/process/linux.h"
#include "common/process/subprocess.h"
#include "coordinator/app/coordinator.h"
#include "coordinator/store/stores.h"
#include "platy/v1/admin.pb.h"

namespace platy::cli {
namespace {

constexpr absl::Duration kAnswerPatience = absl::Seconds(20);
constexpr absl::Duration kReturnPatience = absl::Minutes(2);
constexpr absl::Duration kReturnPause = absl::Milliseconds(250);
constexpr int kMostTries = 4;
constexpr std::string_view kHandoffWorktrees = "/.platy/worktrees/";

struct Reached {
  // Null if no coordinator is there.
  std::shared_ptr<rpc::Client> client;
  v1::GetInfoResponse info;
};

absl::StatusOr<Reached> Reach(const Layout& layout) {
  const std::optional<pid_t> holder = LockHolder(layout.coordinator_lock());
  if (!holder) return Reached();
  Reached reached = {std::make_shared<rpc::Client>(layout.socket())};
  const absl::Status status =
      reached.client->Call(v1::GetInfoRequest(), reached.info, kAnswerPatience);
  if (absl::IsDeadlineExceeded(status)) {
    return absl::DeadlineExceededError(absl::StrCat("the coordinator, process ", *holder,
                                                    ", does not answer; end it with `platy stop`"));
  }
  return status.ok() ? reached : Reached();
}

bool IsCurrent(const Reached& reached) {
  return reached.client != nullptr &&
         (!reached.info.on_demand() || reached.info.build_time() >= OwnBuildTime());
}

// The next coordinator waits for this one's lock.
void AskToHandOver(const Reached& reached) {
  v1::ShutdownRequest request;
  request.set_hand_over(true);
  v1::ShutdownResponse response;
  if (reached.client != nullptr)
    reached.client->Call(request, response, kAnswerPatience).IgnoreError();
}

void FillEnvironment(rpc::Message& request) {
  const auto* field = request.GetDescriptor()->FindFieldByName("environment");
  if (field == nullptr) return;
  request.GetReflection()->ClearField(&request, field);
  for (const auto& [name, value] : CurrentEnvironment()) {
    request.GetReflection()->AddString(&request, field, absl::StrCat(name, "=", value));
  }
}

// Code is checked against the worktree that its author is in.
void FillWorktree(const Layout& layout, rpc::Message& request) {
  const auto* field = request.GetDescriptor()->FindFieldByName("worktree");
  if (field == nullptr || request.GetReflection()->HasField(request, field)) return;
  const std::string worktree = HandoffWorktreeAround(".");
  if (absl::StartsWith(worktree, layout.state_dir() + "/"))
    request.GetReflection()->SetString(&request, field, worktree);
}

// In a project, a variable that holds a worker's string, or none at all, is of no concern.
bool GoesElsewhere(const Layout& layout) {
  if (!HasJoin() || !layout.IsProject()) return HasJoin();
  const absl::StatusOr<v1::Join> join = GivenJoin();
  if (join.ok()) return join->role() != v1::ROLE_WORKER;
  return !absl::IsNotFound(join.status()) || !JoinFile().empty();
}

absl::StatusOr<std::shared_ptr<rpc::Client>> ReachJoined() {
  ASSIGN_OR_RETURN(const v1::Join join, GivenJoin());
  auto client = std::make_shared<rpc::Client>(join);
  v1::GetInfoResponse info;
  const absl::Status status = client->Call(v1::GetInfoRequest(), info, kAnswerPatience);
  if (absl::IsDeadlineExceeded(status))
    return absl::UnavailableError("the coordinator does not answer");
  RETURN_IF_ERROR(status);
  return client;
}

// Whatever is at the old path now is another project.
absl::Status RefuseIfMoved(const FolderIdentity& folder) {
  if (folder.IsStillThere()) return absl::OkStatus();
  return absl::FailedPreconditionError(
      absl::StrCat("the project's folder, ", OneLine(folder.path()),
                   ", was moved or replaced; start Platy again in the folder that you mean"));
}

rpc::Pause SayingOnce() {
  return [said = false](const absl::Status& cause, absl::Duration time) mutable {
    if (!std::exchange(said, true)) {
      WriteAll(STDERR_FILENO,
               absl::StrCat("platy: waiting up to ", absl::FormatDuration(kReturnPatience),
                            " for the coordinator: ", cause.message(), "\n"))
          .IgnoreError();
    }
    absl::SleepFor(time);
    return true;
  };
}

}  // namespace

Connection::Connection(const Layout& layout) : Connection(layout, GoesElsewhere(layout)) {}

absl::Status TakeOverFromOnDemand(const Layout& layout) {
  ASSIGN_OR_RETURN(const Reached reached, Reach(layout));
  if (reached.client != nullptr && !reached.info.on_demand()) {
    return absl::AlreadyExistsError(absl::StrCat("this project has a coordinator already, process ",
                                                 reached.info.pid(), "; end it with `platy stop`"));
  }
  AskToHandOver(reached);
  return absl::OkStatus();
}

std::string HandoffWorktreeAround(const std::string& folder) {
  const std::string path = RealPath(folder).value_or("");
  const size_t mark = path.rfind(kHandoffWorktrees);
  return mark == path.npos ? "" : path.substr(0, path.find('/', mark + kHandoffWorktrees.size()));
}

absl::StatusOr<Layout> FindProject(const std::string& root) {
  const std::string named = root.empty() ? GetEnv("PLATYPUS_MCP_ROOT") : root;
  if (!named.empty() && !IsDir(named)) {
    return absl::InvalidArgumentError("the project's root, " + OneLine(named) +
                                      ", is not a folder");
  }
  ASSIGN_OR_RETURN(const std::string start, RealPath(named.empty() ? "." : named));
  std::string top = start;
  while (named.empty() && top != "/" && !Exists(top + "/.git")) top = DirName(top);
  if (top == HandoffWorktreeAround(top)) return Layout{top.substr(0, top.rfind(kHandoffWorktrees))};
  return Layout{top == "/" ? start : top};
}

absl::StatusOr<std::shared_ptr<rpc::Client>> Connection::Reconnect(const rpc::Pause& pause) {
  {
    absl::MutexLock lock(&mutex_);
    client_ = nullptr;
  }
  return Client(pause);
}

absl::Status Connection::Call(rpc::Message& request, rpc::Message& response,
                              rpc::Cancellation* cancellation) {
  rpc::FillRequestId(request);
  if (!remote_) {
    FillEnvironment(request);
    FillWorktree(layout_, request);
  }
  absl::Status status;
  for (int tries = 0; tries < kMostTries; ++tries) {
    ASSIGN_OR_RETURN(const std::shared_ptr<rpc::Client> client,
                     tries == 0 ? Client() : Reconnect());
    status = client->Call(request, response, absl::InfiniteDuration(), cancellation);
    if (!absl::IsUnavailable(status)) return status;
  }
  return InContext(absl::StrCat("the coordinator keeps going away; see ",
                                remote_ ? "its log" : ".platy/platy.log"),
                   status);
}

absl::StatusOr<std::shared_ptr<rpc::Client>> Connection::Client(const rpc::Pause& pause) {
  absl::MutexLock lock(&mutex_);
  if (!remote_) RETURN_IF_ERROR(RefuseIfMoved(folder_));
  if (client_ != nullptr) return client_;
  if (!remote_ && !layout_.IsProject()) {
    ASSIGN_OR_RETURN(const std::shared_ptr<Coordinator> coordinator,
                     Coordinator::Start(layout_, {.mode = Coordinator::Mode::kEphemeral}));
    // The client keeps its coordinator alive.
    return std::shared_ptr<rpc::Client>(coordinator->NewClient().release(),
                                        [coordinator](rpc::Client* client) { delete client; });
  }
  const absl::Time deadline = absl::Now() + kReturnPatience;
  absl::StatusOr<std::shared_ptr<rpc::Client>> found = Find();
  const rpc::Pause wait = pause ? pause : SayingOnce();
  while (has_answered_ && absl::IsUnavailable(found.status()) && absl::Now() < deadline &&
         wait(found.status(), kReturnPause)) {
    found = Find();
  }
  RETURN_IF_ERROR(found.status());
  has_answered_ = true;
  return client_ = *found;
}

absl::StatusOr<std::shared_ptr<rpc::Client>> Connection::Find() {
  if (remote_) return ReachJoined();
  RETURN_IF_ERROR(RefuseIfMoved(folder_));
  const absl::Status elsewhere = RefuseIfServedFromElsewhere(layout_);
  if (elsewhere.ok()) return FindOrStart();
  ASSIGN_OR_RETURN(const Reached reached, Reach(layout_));
  if (reached.client != nullptr) return reached.client;
  if (!LockHolder(layout_.coordinator_lock())) return absl::UnavailableError(elsewhere.message());
  return absl::UnavailableError(
      "the coordinator here is standing by; use the active one's machine, or a join string with "
      "all their addresses in PLATY_JOIN");
}

absl::StatusOr<std::shared_ptr<rpc::Client>> Connection::FindOrStart() {
  ASSIGN_OR_RETURN(Reached reached, Reach(layout_));
  if (IsCurrent(reached)) return reached.client;

  // Commands take turns from here, so that only one starts a coordinator.
  RETURN_IF_ERROR(layout_.CreateStateDir());
  ASSIGN_OR_RETURN(const Fd turn, LockFile(layout_.start_lock(), absl::InfiniteDuration()));
  ASSIGN_OR_RETURN(reached, Reach(layout_));
  if (IsCurrent(reached)) return reached.client;
  AskToHandOver(reached);
  RETURN_IF_ERROR(StartCoordinator());
  return std::make_shared<rpc::Client>(layout_.socket());
}

absl::Status Connection::StartCoordinator() {
  ASSIGN_OR_RETURN(Pipe report, MakePipe());
  RETURN_IF_ERROR(StartInBackground(layout_, {.argv = {"coordinator", "--on-demand"}},
                                    {.out = report.write.get()}));
  report.write.Close();
  std::string text;
  while (ReadSome(report.read.get(), text) > 0) continue;
  return DecodeStartReport(text);
}

}  // namespace platy::cli
