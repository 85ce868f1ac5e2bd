#include <algorithm>

#include "common/base/files.h"
#include "common/base/text.h"
#include "common/git/pack.h"
#include "common/process/background.h"
#include "coordinator/handlers/services.h"
#include "coordinator/jobs/conversations.h"
#include "coordinator/jobs/forgotten_work.h"
#include "coordinator/jobs/handlers.h"
#include "coordinator/jobs/job_builder.h"
#include "coordinator/jobs/past_leases.h"
#include "coordinator/jobs/task_logs.h"
#include "coordinator/jobs/transfers.h"
#include "coordinator/landing/work_archive.h"

namespace platy {
namespace {

constexpr size_t kMostPackBytes = size_t{1} << 30;

void Attend(Services& services, const v1::AttendRequest& request, const rpc::CallPtr& call) {
  const int64_t session = services.effects.AddSession(call);
  services.engine.Post([&](Rules& rules) { return rules.jobs.Attend(session, request); },
                       [call](const absl::Status& status) {
                         if (!status.ok()) call->Finish(status);
                       });
  call->OnClosed([&services, session] {
    services.effects.RemoveSession(session);
    services.engine.Post([&](Rules& rules) { rules.jobs.Leave(session); });
  });
}

void Heartbeat(Services& services, const v1::HeartbeatRequest& request, const rpc::CallPtr& call) {
  v1::HeartbeatResponse response;
  std::string task_to_log;
  absl::Status status = absl::UnavailableError("the coordinator is stopping");
  services.engine.Post([&](Rules& rules) {
    const LeaseEntry* entry = rules.state.pool.Find(request.lease());
    if (entry != nullptr && entry->last_heartbeat < request.sequence()) {
      // A verification of the branch itself is for no task.
      task_to_log = Or(entry->lease.task_id(), "branch");
    }
    return status = rules.jobs.Heartbeat(request, response);
  });
  if (!task_to_log.empty() && !request.log().empty()) {
    AppendToLog(services.project.layout().logs_dir(), task_to_log, request.log());
  }
  status.ok() ? call->Reply(response) : call->Finish(status);
}

absl::StatusOr<v1::Job> BeginJobFromSavedWork(Services& services,
                                              const v1::BeginJobRequest& request, rpc::Call& call) {
  RETURN_IF_ERROR(RecallForgottenWork(services, request.lease()));
  return BeginJob(services, request, call);
}

absl::Status CheckIds(const v1::Work& work) {
  return git::IsObjectId(work.commit()) && git::IsObjectId(work.base())
             ? absl::OkStatus()
             : absl::InvalidArgumentError("work must name its commits by their full ids");
}

absl::StatusOr<v1::KeepProgressResponse> KeepProgress(Services& services,
                                                      const v1::KeepProgressRequest& request,
                                                      rpc::Call&) {
  RETURN_IF_ERROR(CheckIds(request.work()));
  std::string task_id;
  v1::Work replaced;
  RETURN_IF_ERROR(services.engine.Apply([&](Rules& rules) {
    ASSIGN_OR_RETURN(replaced, rules.jobs.KeepProgress(request.lease(), request.work()));
    task_id = rules.state.attempts.Find(request.lease())->task_id();
    // The work that the attempt started from is not the attempt's to drop.
    if (replaced.commit() == rules.state.tasks.Find(task_id)->record.work().commit())
      replaced.Clear();
    return absl::OkStatus();
  }));
  if (!replaced.commit().empty() && replaced.commit() != request.work().commit()) {
    RETURN_IF_ERROR(services.archive.Drop(task_id, replaced.commit()));
    RETURN_IF_ERROR(services.project.WithRepository([&](git::Repository& repository) {
      return repository.RemoveRef(git::WorkRef(task_id, replaced.commit()));
    }));
  }
  return v1::KeepProgressResponse();
}

void FinishJob(Services& services, const v1::FinishJobRequest& request, const rpc::CallPtr& call) {
  if (const absl::Status valid = CheckIds(request.work()); request.has_work() && !valid.ok()) {
    return call->Finish(valid);
  }
  services.engine.Post([&](Rules& rules) { return rules.jobs.Finish(request); },
                       [call](const absl::Status& status) {
                         status.ok() ? call->Reply(v1::FinishJobResponse()) : call->Finish(status);
                       });
}

absl::Status FetchObjects(Services& services, const v1::FetchObjectsRequest& request,
                          rpc::Call& call) {
  std::vector<std::string> have;
  std::string shallow;
  RETURN_IF_ERROR(services.project.WithRepository([&](git::Repository& repository) {
    if (!repository.HasCommit(request.want())) {
      return absl::NotFoundError("there is no commit " + OneLine(request.want(), 40));
    }
    std::copy_if(request.have().begin(), request.have().end(), std::back_inserter(have),
                 [&](const std::string& id) { return repository.HasCommit(id); });
    shallow = ReadFile(repository.common_dir() + "shallow").value_or("");
    return absl::OkStatus();
  }));
  const git::Git git(services.project.layout().root);
  return StreamPack(git, request.want(), have, std::move(shallow), call);
}

absl::StatusOr<v1::PushWorkResponse> PushWork(Services& services, const v1::PushWorkRequest& first,
                                              rpc::Call& call) {
  const std::string& task_id = first.task_id();
  if (!git::IsObjectId(first.commit()) || task_id.empty() || task_id.size() > 100 ||
      task_id.find_first_not_of("ABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789-") != std::string::npos) {
    return absl::InvalidArgumentError("a task's id and a commit's full id are needed");
  }
  RETURN_IF_ERROR(CheckLeaseWasForTask(services.store, first.lease(), task_id));
  Upload upload(first, call, kMostPackBytes);
  const absl::Status received =
      git::ReceivePack(git::Git(services.project.layout().root), git::Trust::kCheckObjects,
                       [&] { return upload.Next(); });
  if (upload.too_large()) {
    return absl::ResourceExhaustedError("an attempt's work may take 1 GiB, compressed, at most");
  }
  RETURN_IF_ERROR(received);
  RETURN_IF_ERROR(SetWorkRef(services.project, task_id, first.commit()));
  RETURN_IF_ERROR(services.archive.Keep(task_id, first.commit()));
  return v1::PushWorkResponse();
}

}  // namespace

void AddWorkerService(Services& services, rpc::Handlers& handlers) {
  handlers.AddQuick<v1::AttendRequest>(std::bind_front(Attend, std::ref(services)));
  handlers.AddQuick<v1::HeartbeatRequest>(std::bind_front(Heartbeat, std::ref(services)));
  handlers.AddQuick<v1::FinishJobRequest>(
      [&services, checker = std::make_shared<ThreadPool>(1)](const v1::FinishJobRequest& request,
                                                             const rpc::CallPtr& call) {
        if (!request.has_work() || !IsOfJoinedWorker(request.lease())) {
          return FinishJob(services, request, call);
        }
        checker->Run([&services, request, call] {
          const absl::Status own =
              CheckLeaseWasForTask(services.store, request.lease(), request.task_id());
          own.ok() ? FinishJob(services, request, call) : call->Finish(own);
        });
      });
  Serve(services, handlers, BeginJobFromSavedWork);
  Serve(services, handlers, KeepConversation);
  Serve(services, handlers, KeepProgress);
  Serve(services, handlers, FetchObjects);
  Serve(services, handlers, PushWork);
}

}  // namespace platy
