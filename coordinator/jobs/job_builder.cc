#include "coordinator/jobs/job_builder.h"

#include <unistd.h>

#include <filesystem>

#include "common/base/files.h"
#include "common/base/text.h"
#include "common/git/command.h"
#include "coordinator/forge/stacked_commits.h"
#include "coordinator/jobs/brief.h"
#include "coordinator/jobs/clone_facts.h"
#include "coordinator/jobs/conversations.h"
#include "coordinator/landing/candidate.h"
#include "coordinator/rules/jobs/job_commands.h"
#include "coordinator/rules/jobs/tool_limits.h"

namespace platy {
namespace {

constexpr size_t kMostCopiedBytes = 32 << 20;
// Of the change that a reviewer's brief shows.
constexpr size_t kLongestPatch = 256 << 10;
constexpr int kDeepestCopiedFolder = 32;

// Where a link leads, from its own folder. Empty if `path` is no link, or leads out of the project.
std::string LinkWithin(const std::string& root, const std::string& path) {
  const std::filesystem::path link = root + "/" + path;
  std::error_code error;
  const std::filesystem::path target = std::filesystem::read_symlink(link, error);
  const std::filesystem::path reached = (link.parent_path() / target).lexically_normal();
  if (error || !IsWithin(reached.string(), root)) return "";
  return target.is_absolute() ? reached.lexically_relative(link.parent_path()) : target;
}

// Adds a file, or all under a folder. One that is missing was warned of when the run started.
absl::Status AddCopiedFiles(const std::string& root, const std::string& path, int depth,
                            size_t& room, v1::Job& job) {
  const std::string full = root + "/" + path;
  // A path that run.copy names itself is followed.
  if (const std::string link = depth > 0 ? LinkWithin(root, path) : ""; !link.empty()) {
    v1::CopiedFile& file = *job.add_files();
    file.set_path(CleanUtf8(path));
    file.set_link(link);
    return absl::OkStatus();
  }
  if (IsDir(full) && depth < kDeepestCopiedFolder) {
    for (const std::string& name : ListDir(full)) {
      RETURN_IF_ERROR(AddCopiedFiles(root, path + "/" + name, depth + 1, room, job));
    }
    return absl::OkStatus();
  }
  absl::StatusOr<std::string> content = ReadFile(full, room);
  if (absl::IsNotFound(content.status())) return absl::OkStatus();
  RETURN_IF_ERROR(InContext("run.copy may hold 32 MB in all", content.status()));
  room -= content->size();
  v1::CopiedFile& file = *job.add_files();
  file.set_path(CleanUtf8(path));
  file.set_content(*std::move(content));
  file.set_executable(access(full.c_str(), X_OK) == 0);
  return absl::OkStatus();
}

absl::Status DescribeAttempt(Services& services, const JobOrder& order, v1::Job& job) {
  const v1::Task& task = order.task;
  std::optional<std::string> foundation = "";
  if (!order.under.empty()) {
    ASSIGN_OR_RETURN(foundation, forge::FoundationOf(services.project, task.spec(), order.settings,
                                                     order.under, order.author, order.author));
  }
  if (!foundation) {
    RETURN_IF_ERROR(
        services.engine.Apply([&](Rules& rules) { rules.jobs.WaitForMerge(task.lease()); }));
    return absl::AbortedError("the pull requests that it builds on conflict");
  }
  const auto prepare = [&](git::Repository& repository) {
    return PrepareStart(repository, order.settings, task.work(), order.author, *foundation);
  };
  ASSIGN_OR_RETURN(const StartingPoint point, services.project.WithRepository(prepare));
  job.set_head(point.head);
  job.set_start(point.start);
  job.set_base(point.head);
  job.set_brief(ComposeBrief(order, point));
  job.set_guidance_count(task.guidance_size());
  job.set_despite_setup(task.setup_failed() ||
                        (task.has_work() && task.failure().kind() == v1::FAILURE_KIND_SETUP));
  *job.mutable_surfaces() = task.spec().surfaces();
  *job.mutable_limits() = LimitsOf(task.spec());
  job.set_may_change_nothing(MayChangeNothing(task.spec()));
  if (task.has_conversation())
    *job.mutable_conversation() = LoadConversation(services, task.spec().id());
  *job.mutable_checks() = task.spec().checks();
  return absl::OkStatus();
}

absl::Status DescribeReview(Project& project, const JobOrder& order, v1::Job& job) {
  v1::Work work = order.landing.work();
  std::string patch;
  if (order.landing.already_done()) {
    ASSIGN_OR_RETURN(
        *work.mutable_base(), project.WithRepository([&](const git::Repository& repository) {
          return LandingTip(repository, order.settings.remote(), order.settings.branch());
        }));
    work.set_commit(work.base());
  } else {
    const auto collect = [&](absl::string_view piece) {
      absl::StrAppend(&patch, piece);
      return patch.size() <= kLongestPatch;
    };
    const auto done =
        git::Git(project.layout().root)
            .Run({"diff-tree", "-p", "-M", work.base(), work.commit()}, {.on_output = collect});
    if (patch.size() <= kLongestPatch) RETURN_IF_ERROR(done.status());
  }
  job.set_head(work.commit());
  job.set_start(work.commit());
  job.set_base(work.base());
  // The work has passed with its set-up, so a failure now is the machine's, and reading still
  // works.
  job.set_despite_setup(true);
  job.set_brief(
      ComposeReviewBrief(order, Head(patch, kLongestPatch), patch.size() > kLongestPatch));
  return absl::OkStatus();
}

}  // namespace

absl::StatusOr<v1::Job> BeginJob(Services& services, const v1::BeginJobRequest& request,
                                 rpc::Call&) {
  ASSIGN_OR_RETURN(const JobOrder order, services.engine.Apply([&](Rules& rules) {
    return rules.jobs.Begin(request.lease());
  }));
  v1::Job job;
  job.set_item_id(order.task.spec().item_id());
  job.set_attempt(order.task.attempts());
  *job.mutable_settings() = order.settings;
  *job.mutable_author() = order.author;
  ASSIGN_OR_RETURN(*job.mutable_clone(), DescribeClone(services.project, order.settings));
  size_t room = kMostCopiedBytes;
  for (const std::string& path : order.settings.copy()) {
    RETURN_IF_ERROR(AddCopiedFiles(services.project.layout().root, path, 0, room, job));
  }
  *job.mutable_allowance() = order.allowance;
  switch (order.kind) {
    case v1::JOB_KIND_ATTEMPT:
      RETURN_IF_ERROR(DescribeAttempt(services, order, job));
      break;
    case v1::JOB_KIND_REVIEW:
      RETURN_IF_ERROR(DescribeReview(services.project, order, job));
      break;
    default:
      job.set_head(order.commit);
      job.set_start(order.commit);
      job.set_base(order.base);
      *job.mutable_checks() = order.settings.verify();
  }
  return job;
}

}  // namespace platy
