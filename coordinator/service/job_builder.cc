#include "coordinator/service/job_builder.h"

#include <unistd.h>

#include "common/base/files.h"
#include "common/base/text.h"
#include "coordinator/landing/candidate.h"
#include "coordinator/service/brief.h"
#include "coordinator/service/clone_facts.h"
#include "coordinator/service/conversations.h"
#include "coordinator/state/tool_limits.h"

namespace platy {
namespace {

constexpr size_t kMostCopiedBytes = 32 << 20;
constexpr int kDeepestCopiedFolder = 32;

// Adds a file, or all under a folder. One that is missing was warned of when the run started.
absl::Status AddCopiedFiles(const std::string& root, const std::string& path, int depth,
                            size_t& room, v1::Job& job) {
  const std::string full = root + "/" + path;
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

}  // namespace

absl::StatusOr<v1::Job> BeginJob(Services& services, const v1::BeginJobRequest& request,
                                 rpc::Call&) {
  JobOrder order;
  RETURN_IF_ERROR(services.engine.Execute([&](State& state) {
    ASSIGN_OR_RETURN(order, state.BeginJob(request.lease()));
    return absl::OkStatus();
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
  if (order.kind == v1::JOB_KIND_VERIFICATION) {
    job.set_head(order.commit);
    job.set_start(order.commit);
    job.set_base(order.base);
    *job.mutable_checks() = order.settings.verify();
    return job;
  }
  const auto prepare = [&](git::Repository& repository) {
    return PrepareStart(repository, order.settings, order.task.work(), order.author);
  };
  ASSIGN_OR_RETURN(const StartingPoint point, services.project.WithRepository(prepare));
  job.set_head(point.head);
  job.set_start(point.start);
  job.set_base(point.head);
  *job.mutable_surfaces() = order.task.spec().surfaces();
  job.set_despite_setup(order.task.setup_failed() || order.task.has_work());
  job.set_brief(ComposeBrief(order.task, order.settings, point.conflicts, order.dependencies));
  job.set_guidance_count(order.task.guidance_size());
  *job.mutable_allowance() = order.allowance;
  *job.mutable_limits() = LimitsOf(order.task.spec());
  job.set_may_change_nothing(MayChangeNothing(order.task.spec()));
  if (order.task.has_conversation()) {
    *job.mutable_conversation() = LoadConversation(services, order.task.spec().id());
  }
  *job.mutable_checks() = order.task.spec().checks();
  return job;
}

}  // namespace platy
