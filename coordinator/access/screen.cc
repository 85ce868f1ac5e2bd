#include "coordinator/access/screen.h"

#include "absl/strings/escaping.h"
#include "absl/strings/match.h"
#include "common/base/labels.h"
#include "common/base/slots.h"
#include "common/base/text.h"
#include "common/rpc/join.h"
#include "coordinator/rules/jobs/worker_pool.h"
#include "platy/v1/worker.pb.h"

namespace platy {
namespace {

constexpr size_t kWorkerHashBytes = 8;
constexpr size_t kLongestWorkerName = 120;

template <typename Request>
Request* As(rpc::Message& request) {
  return request.GetDescriptor() == Request::descriptor() ? static_cast<Request*>(&request)
                                                          : nullptr;
}

absl::Status ScreenOffer(const v1::Credential& caller, const std::string& id, v1::Worker& worker) {
  if (!worker.run_id().empty() || std::max(worker.slots(), worker.verify_slots()) > kMostSlots) {
    return absl::InvalidArgumentError(
        absl::StrCat("a worker that joins serves every run, with at most ", kMostSlots, " slots"));
  }
  worker.set_id(id);
  worker.set_credential(caller.id());
  worker.set_name(OneLine(worker.name(), kLongestWorkerName));
  return NormalizeLabels(*worker.mutable_labels());
}

}  // namespace

absl::Status ScreenRequest(const v1::Credential& caller, const std::string& worker_secret,
                           rpc::Message& request) {
  const google::protobuf::Descriptor& type = *request.GetDescriptor();
  for (const char* name : {"environment", "cwd", "worktree"}) {
    if (const auto* field = type.FindFieldByName(name)) {
      request.GetReflection()->ClearField(&request, field);
    }
  }
  if (auto* question = As<v1::WhoAmIRequest>(request)) *question->mutable_caller() = caller;
  if (caller.role() != v1::ROLE_WORKER) return absl::OkStatus();

  const std::string id =
      WorkerIdPrefix(caller.id()) +
      absl::BytesToHexString(rpc::Sha256(worker_secret).substr(0, kWorkerHashBytes));
  if (auto* attend = As<v1::AttendRequest>(request)) {
    return ScreenOffer(caller, id, *attend->mutable_worker());
  }
  const auto* lease = type.FindFieldByName("lease");
  if (lease == nullptr ||
      absl::EndsWith(request.GetReflection()->GetString(request, lease), LeaseSuffix(id))) {
    return absl::OkStatus();
  }
  return absl::PermissionDeniedError("that lease was not given to this worker");
}

}  // namespace platy
