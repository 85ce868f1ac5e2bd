#include "worker-agent/worker.h"

#include <unistd.h>

#include "absl/cleanup/cleanup.h"
#include "absl/random/random.h"
#include "absl/time/clock.h"
#include "common/base/host.h"
#include "common/base/status.h"
#include "common/base/text.h"
#include "common/base/worker_home.h"
#include "common/process/confinement.h"
#include "common/process/frames.h"
#include "common/process/linux.h"
#include "common/process/subprocess.h"
#include "worker-agent/slot.h"
#include "worker-agent/supervisor.h"

namespace platy {
namespace {

constexpr absl::Duration kShortestPause = absl::Milliseconds(100);
constexpr absl::Duration kLongestPause = absl::Seconds(2);
constexpr int kMostFailedConnects = 5;

// It doubles, and is spread so that a fleet does not come back in step.
absl::Duration PauseAfter(int setbacks) {
  absl::BitGen random;
  return std::min(kShortestPause * (1 << std::min(setbacks, 10)), kLongestPause) *
         absl::Uniform(random, 0.75, 1.0);
}

}  // namespace

Worker::Worker(Options options) : options_(std::move(options)) {}

absl::Status Worker::Run() {
  AdoptOrphans();
  RETURN_IF_ERROR(Identify());
  // Another clone may have taken its place, and must not be given its work.
  const auto is_project_there = [&,
                                 home = options_.project ? FindWorkerHome(*options_.project) : ""] {
    return !options_.project || FindWorkerHome(*options_.project) == home;
  };
  absl::Status status;
  for (int failures = 0; !stop_.raised(); stop_.WaitFor(PauseAfter(setbacks_++))) {
    if (!Exists(options_.dir + "/id")) {
      status = absl::DataLossError("the worker's directory was removed");
      break;
    }
    if (!is_project_there()) {
      status = absl::DataLossError("the worker's project was moved or removed");
      break;
    }
    const absl::StatusOr<std::shared_ptr<rpc::Client>> client = Connect();
    status = client.ok() ? Attend(**client) : client.status();
    failures = client.ok() ? 0 : failures + 1;
    if (client.ok() ? !absl::IsUnavailable(status) : failures == kMostFailedConnects) break;
    NoteTrouble(status);
  }
  // NOT_FOUND: its run ended while it was away.
  if (stop_.raised() || absl::IsNotFound(status)) status = absl::OkStatus();
  Stop();
  {
    absl::MutexLock lock(&mutex_);
    for (auto& [lease, job] : jobs_) job = {.stopped = true};
  }
  threads_.Drain();
  if (!is_project_there()) return status;
  // A slot that no later job has used may still hold a result that could not be delivered.
  if (options_.project && LockHolder(options_.project->coordinator_lock())) RecoverSlots();
  RecoverNeighbours();
  return status;
}

void Worker::NoteTrouble(const absl::Status& cause) {
  if (std::exchange(trouble_, cause) != cause) options_.on_trouble(cause);
}

void Worker::Stop() {
  stop_.Raise();
  // Jobs are stopped only after the call has ended, or their tasks would be offered here again.
  absl::MutexLock lock(&mutex_);
  if (orders_ != nullptr) orders_->Cancel();
}

absl::Status Worker::Identify() {
  const std::string path = options_.dir + "/id";
  std::string id = OneLine(ReadFile(path).value_or(""));
  if (id.empty()) RETURN_IF_ERROR(WriteFile(path, id = RandomId()));
  options_.offer.set_id(id);
  options_.offer.set_instance(RandomId());
  options_.offer.set_name(OneLine(absl::StrCat(HostName(), "/", BaseName(options_.dir))));
  if (options_.project) handover_.set_socket(options_.project->socket());
  handover_.set_join(options_.join);
  handover_.set_worker_id(id);
  if (!options_.join_file.empty()) handover_.add_secret_files(options_.join_file);
  return absl::OkStatus();
}

absl::StatusOr<std::shared_ptr<rpc::Client>> Worker::Connect() {
  if (options_.project) {
    return options_.connect([this](const absl::Status& cause, absl::Duration time) {
      NoteTrouble(cause);
      return !stop_.WaitFor(time);
    });
  }
  ASSIGN_OR_RETURN(rpc::Client client, ClientFor(handover_));
  return std::make_shared<rpc::Client>(std::move(client));
}

absl::Status Worker::Attend(const rpc::Client& client) {
  RecoverSlots();
  RecoverNeighbours();
  v1::AttendRequest request;
  *request.mutable_worker() = options_.offer;
  // The coordinator may have come back since those slots were tried.
  for (const std::string& slot : ListDir(options_.dir)) {
    const std::string lease = UnfinishedLease(options_.dir, slot);
    if (!lease.empty()) request.add_held_leases(lease);
  }
  std::unique_ptr<rpc::Stream> stream;
  {
    absl::MutexLock lock(&mutex_);
    if (stop_.raised()) return absl::OkStatus();
    for (const auto& [lease, job] : jobs_) request.add_held_leases(lease);
    stream = client.Open(request);
    orders_ = stream.get();
  }
  const absl::Cleanup forget = [this] {
    absl::MutexLock lock(&mutex_);
    orders_ = nullptr;
  };
  for (v1::Order order; stream->Read(order);) {
    if (order.dismiss()) return absl::OkStatus();
    Obey(order);
  }
  return stream->Finish();
}

void Worker::Obey(const v1::Order& order) {
  if (order.welcome()) {
    setbacks_ = 0;
    trouble_ = absl::OkStatus();
    options_.on_join();
    threads_.Run([this] { RecoverSlots(); });
  }
  absl::MutexLock lock(&mutex_);
  if (order.has_start()) {
    jobs_[order.start().token()];
    threads_.Run([this, lease = order.start()] { RunJob(lease); });
  } else if (const auto job = jobs_.find(order.stop()); job != jobs_.end()) {
    job->second = {.stopped = true};
  }
}

void Worker::RunJob(const v1::Lease& lease) {
  const std::string slot = TakeSlot(lease.kind());
  if (const absl::Status status = Supervise(options_.dir, slot, &lease); !status.ok()) {
    // After a kill, another worker-agent saves the work and reports. Without one, nobody has.
    const bool killed = absl::IsAborted(status);
    if (!killed || Supervise(options_.dir, slot, nullptr).ok()) ReportLost(lease, status);
  }
  ReleaseSlot(slot);
  absl::MutexLock lock(&mutex_);
  jobs_.erase(lease.token());
}

void Worker::RecoverSlots() {
  for (const std::string& slot : ListDir(options_.dir)) {
    if (!HasUnfinishedJob(options_.dir, slot)) continue;
    if (absl::MutexLock lock(&mutex_); !busy_slots_.insert(slot).second) continue;
    // If this fails, the slot's next job tries again before it touches anything.
    Supervise(options_.dir, slot, nullptr).IgnoreError();
    ReleaseSlot(slot);
  }
}

void Worker::RecoverNeighbours() {
  if (!options_.project) return;
  for (const std::string& dir : WorkerFolders(*options_.project)) {
    std::vector<std::string> slots = ListDir(dir);
    std::erase_if(slots, [&](const std::string& slot) { return !HasUnfinishedJob(dir, slot); });
    if (slots.empty() || RealPath(dir).value_or("") == options_.dir) continue;
    const absl::StatusOr<Fd> lock = LockFile(dir + "/lock", absl::ZeroDuration());
    if (!lock.ok()) continue;
    for (const std::string& slot : slots) Supervise(dir, slot, nullptr).IgnoreError();
  }
}

std::string Worker::TakeSlot(v1::JobKind kind) {
  const bool verifies = kind == v1::JOB_KIND_VERIFICATION;
  const int count = verifies ? options_.offer.verify_slots() : options_.offer.slots();
  // A review counts as an agent, but has a folder of its own, so that no attempt finds its files.
  const char* prefix = verifies ? "verify-" : kind == v1::JOB_KIND_REVIEW ? "review-" : "agent-";
  absl::MutexLock lock(&mutex_);
  for (;; slot_released_.Wait(&mutex_)) {
    bool one_is_finishing = false;
    for (int number = 1; number <= count; ++number) {
      std::string slot = absl::StrCat(prefix, number);
      const std::string dir = absl::StrCat(options_.dir, "/", slot);
      if (busy_slots_.count(slot) != 0) {
        one_is_finishing |= Exists(FinishingMark(dir));
        continue;
      }
      // Waiting for that one takes less time than a first checkout.
      if (one_is_finishing && !Exists(dir)) break;
      unlink(FinishingMark(dir).c_str());
      busy_slots_.insert(slot);
      return slot;
    }
  }
}

void Worker::ReleaseSlot(const std::string& slot) {
  absl::MutexLock lock(&mutex_);
  busy_slots_.erase(slot);
  slot_released_.SignalAll();
}

absl::Status Worker::Supervise(const std::string& dir, const std::string& slot,
                               const v1::Lease* lease) {
  v1::Handover handover = handover_;
  if (lease != nullptr) *handover.mutable_lease() = *lease;
  handover.set_worker_dir(dir);
  handover.set_slot(slot);
  static const auto* const confinement =
      new Confinement(FindConfinement(CurrentEnvironment()).value_or(Confinement()));
  handover.set_bubblewrap(confinement->bubblewrap);
  ASSIGN_OR_RETURN(WorkerAgentProcess process, pool_.Take(options_.dir));
  // If it has died, its exit status says so.
  WriteAll(process.input.get(), Frame(handover)).IgnoreError();
  const auto lend_or_take_back_input = [&] {
    absl::MutexLock lock(&mutex_);
    Job& job = jobs_.at(lease->token());
    job.stopped ? process.input.Close() : std::swap(job.input, process.input);
  };
  lease != nullptr ? lend_or_take_back_input() : process.input.Close();
  std::string report;
  const bool is_free = ReadSome(process.output.get(), report) > 0;
  if (lease != nullptr) lend_or_take_back_input();
  if (is_free && process.input.is_open() && !stop_.raised()) {
    threads_.Run([this, free = std::make_shared<WorkerAgentProcess>(std::move(process))] {
      pool_.Offer(std::move(*free), stop_);
    });
    return absl::OkStatus();
  }
  const int exit_status = pool_.End(std::move(process), [this](pid_t child) {
    return options_.project && child == LockHolder(options_.project->coordinator_lock());
  });
  if (exit_status < 128)
    return exit_status == 0 ? absl::OkStatus() : absl::InternalError("its worker-agent failed");
  return absl::AbortedError(
      absl::StrCat("its worker-agent was killed by signal ", exit_status - 128));
}

void Worker::ReportLost(const v1::Lease& lease, const absl::Status& cause) {
  v1::FinishJobRequest result;
  result.set_lease(lease.token());
  result.mutable_failure()->set_kind(v1::FAILURE_KIND_LOST);
  result.mutable_failure()->set_summary(
      MessageOf(cause) +
      (options_.project ? "; see .platy/platy.log" : "; see the log of " + options_.offer.name()));
  v1::FinishJobResponse response;
  // If the lease has ended, or the coordinator is away, there is nothing more to do.
  const absl::StatusOr<rpc::Client> client = ClientFor(handover_);
  if (client.ok()) client->Call(result, response, absl::Seconds(5)).IgnoreError();
}

}  // namespace platy
