#include "coordinator/rules/jobs/worker_pool.h"

#include <algorithm>

#include "coordinator/rules/jobs/job_kinds.h"

namespace platy {
namespace {

constexpr int64_t kFirstRestMs = 60'000;

int SlotsOf(const v1::Worker& worker, v1::JobKind kind) {
  return FactsOf(kind).slot == v1::JOB_KIND_ATTEMPT ? worker.slots() : worker.verify_slots();
}

bool HasAll(const v1::Worker& worker, const std::vector<std::string>& labels) {
  return std::all_of(labels.begin(), labels.end(), [&](const std::string& label) {
    return std::count(worker.labels().begin(), worker.labels().end(), label) > 0;
  });
}

}  // namespace

void WorkerPool::Join(int64_t session, const v1::Worker& worker) {
  WorkerEntry& entry = workers_[worker.id()];
  entry.worker = worker;
  entry.worker.set_draining(IsDraining(worker.id()));
  entry.session = session;
  entry.unfit.clear();
  sessions_[session] = worker.id();
  Index(entry, 1);
  v1::Order welcome;
  welcome.set_welcome(true);
  Send(entry, welcome);
}

std::optional<v1::Worker> WorkerPool::Leave(int64_t session) {
  const auto found = sessions_.extract(session);
  if (found.empty()) return std::nullopt;
  WorkerEntry& entry = workers_.at(found.mapped());
  Index(entry, -1);
  entry.session.reset();
  // Moved from a temporary, it makes GCC 12 see uninitialised members.
  const Effect drop = DropSession{session};
  ledger_.Emit(drop);
  v1::Worker worker = entry.worker;
  ForgetIfIdle(worker.id());
  return worker;
}

void WorkerPool::SetDraining(const std::string& worker_id, bool draining) {
  draining_.erase(worker_id);
  if (draining) draining_.insert(worker_id);
  const auto found = workers_.find(worker_id);
  if (found == workers_.end()) return;
  Index(found->second, -1);
  found->second.worker.set_draining(draining);
  Index(found->second, 1);
}

void WorkerPool::MarkUnfit(const std::string& worker_id, const JobType& type, Unfit how_long) {
  const auto found = workers_.find(worker_id);
  if (found == workers_.end()) return;
  Rest& rest = found->second.unfit[type];
  if (how_long == Unfit::kForGood) {
    rest.until_ms = INT64_MAX;
  } else if (!IsUnfit(found->second, type)) {
    rest.length_ms = std::max(rest.length_ms * 2, kFirstRestMs);
    rest.until_ms = ledger_.now().steady_ms + rest.length_ms;
  }
}

void WorkerPool::MarkFit(const std::string& worker_id, const JobType& type) {
  const auto found = workers_.find(worker_id);
  if (found != workers_.end()) found->second.unfit.erase(type);
}

bool WorkerPool::IsUnfit(const WorkerEntry& entry, const JobType& type) const {
  const auto rest = entry.unfit.find(type);
  return rest != entry.unfit.end() && rest->second.until_ms > ledger_.now().steady_ms;
}

std::vector<v1::Worker> WorkerPool::KnownWorkers() const {
  std::vector<v1::Worker> workers;
  for (const auto& [id, entry] : workers_) workers.emplace_back(entry.worker).set_id(id);
  return workers;
}

std::vector<v1::Worker> WorkerPool::Workers() const {
  std::vector<v1::Worker> workers;
  for (const auto& [session, id] : sessions_) workers.push_back(workers_.at(id).worker);
  return workers;
}

std::optional<int64_t> WorkerPool::SessionOf(const std::string& worker_id) const {
  const auto found = workers_.find(worker_id);
  return found == workers_.end() ? std::nullopt : found->second.session;
}

std::string WorkerPool::NameOf(const std::string& worker_id) const {
  const auto found = workers_.find(worker_id);
  const bool named = found != workers_.end() && !found->second.worker.name().empty();
  return named ? found->second.worker.name() : worker_id;
}

std::vector<std::string> WorkerPool::LeasesOf(const std::string& worker_id) const {
  const auto found = workers_.find(worker_id);
  if (found == workers_.end()) return {};
  return {found->second.leases.begin(), found->second.leases.end()};
}

int WorkerPool::Capacity(const std::string& run_id, v1::JobKind kind) const {
  int capacity = 0;
  for (const Group* group : {FindGroup(run_id, kind), FindGroup("", kind)}) {
    if (group != nullptr) capacity += group->capacity;
  }
  return capacity;
}

bool WorkerPool::HasWorkerFor(const std::string& run_id, v1::JobKind kind,
                              const Needs& needs) const {
  return std::any_of(sessions_.begin(), sessions_.end(), [&](const auto& session) {
    const WorkerEntry& entry = workers_.at(session.second);
    const v1::Worker& worker = entry.worker;
    return (worker.run_id().empty() || worker.run_id() == run_id) && SlotsOf(worker, kind) > 0 &&
           !worker.draining() && HasAll(worker, needs.labels) &&
           !IsUnfit(entry, {run_id, kind, needs.agent});
  });
}

const WorkerPool::WorkerEntry* WorkerPool::Choose(const std::string& run_id, v1::JobKind kind,
                                                  const Needs& needs) const {
  for (const Group* group : {FindGroup(run_id, kind), FindGroup("", kind)}) {
    if (group == nullptr) continue;
    for (const auto& [order, id] : group->free) {
      const WorkerEntry& entry = workers_.at(id);
      const bool avoided = !entry.unfit.empty() && IsUnfit(entry, {run_id, kind, needs.agent}) &&
                           HasWorkerFor(run_id, kind, needs);
      if (!avoided && HasAll(entry.worker, needs.labels)) return &entry;
    }
  }
  return nullptr;
}

v1::Lease WorkerPool::Grant(const std::string& run_id, v1::JobKind kind, const std::string& task_id,
                            int64_t duration_ms, const Needs& needs) {
  const v1::Worker& worker = Choose(run_id, kind, needs)->worker;
  v1::Order order;
  v1::Lease& lease = *order.mutable_start();
  lease.set_token(ledger_.NewToken() +
                  (worker.credential().empty() ? "" : LeaseSuffix(worker.id())));
  lease.set_kind(kind);
  lease.set_worker_id(worker.id());
  lease.set_task_id(task_id);
  lease.set_duration_ms(duration_ms);
  Insert(lease, /*begun=*/false);
  Send(workers_.at(lease.worker_id()), order);
  return lease;
}

void WorkerPool::Restore(const v1::Lease& lease) { Insert(lease, /*begun=*/true); }

const LeaseEntry* WorkerPool::Find(const std::string& token) const {
  const auto found = leases_.find(token);
  return found == leases_.end() ? nullptr : &found->second;
}

void WorkerPool::Renew(LeaseEntry& entry) {
  deadlines_.erase({entry.deadline_ms, entry.lease.token()});
  entry.deadline_ms = ledger_.now().steady_ms + entry.lease.duration_ms();
  deadlines_.emplace(entry.deadline_ms, entry.lease.token());
}

void WorkerPool::RequestStop(const std::string& token) {
  LeaseEntry* entry = Find(token);
  if (entry == nullptr || std::exchange(entry->stop_requested, true)) return;
  v1::Order order;
  order.set_stop(token);
  Send(workers_.at(entry->lease.worker_id()), order);
}

void WorkerPool::Release(const std::string& token) {
  const auto released = leases_.extract(token);
  if (released.empty()) return;
  const v1::Lease& lease = released.mapped().lease;
  deadlines_.erase({released.mapped().deadline_ms, lease.token()});
  WorkerEntry& entry = workers_.at(lease.worker_id());
  Index(entry, -1);
  entry.leases.erase(lease.token());
  --entry.busy[FactsOf(lease.kind()).slot];
  Index(entry, 1);
  ForgetIfIdle(lease.worker_id());
}

void WorkerPool::Dismiss(const std::string& run_id) {
  v1::Order order;
  order.set_dismiss(true);
  for (const auto& [id, entry] : workers_) {
    if (entry.worker.run_id() == run_id && entry.worker.credential().empty()) Send(entry, order);
  }
}

std::optional<int64_t> WorkerPool::NextDeadline() const {
  if (deadlines_.empty()) return std::nullopt;
  return deadlines_.begin()->first;
}

const LeaseEntry* WorkerPool::Expired() const {
  if (deadlines_.empty() || deadlines_.begin()->first > ledger_.now().steady_ms) return nullptr;
  return &leases_.at(deadlines_.begin()->second);
}

const WorkerPool::Group* WorkerPool::FindGroup(const std::string& run_id, v1::JobKind kind) const {
  const auto found = groups_.find({run_id, FactsOf(kind).slot});
  return found == groups_.end() ? nullptr : &found->second;
}

void WorkerPool::Index(const WorkerEntry& entry, int sign) {
  if (!entry.session || entry.worker.draining()) return;
  for (const v1::JobKind kind : {v1::JOB_KIND_ATTEMPT, v1::JOB_KIND_VERIFICATION}) {
    const int slots = SlotsOf(entry.worker, kind);
    const auto busy = entry.busy.find(kind);
    const int free = slots - (busy == entry.busy.end() ? 0 : busy->second);
    const auto group = groups_.try_emplace({entry.worker.run_id(), kind}).first;
    group->second.capacity += sign * slots;
    if (sign < 0) group->second.free.erase({-free, entry.worker.id()});
    if (sign > 0 && free > 0) group->second.free.emplace(-free, entry.worker.id());
    if (group->second.capacity == 0) groups_.erase(group);
  }
}

void WorkerPool::Insert(const v1::Lease& lease, bool begun) {
  WorkerEntry& entry = workers_[lease.worker_id()];
  Index(entry, -1);
  entry.leases.insert(lease.token());
  ++entry.busy[FactsOf(lease.kind()).slot];
  Index(entry, 1);
  LeaseEntry& inserted = leases_[lease.token()] = {lease, ledger_.now().steady_ms, 0, begun};
  Renew(inserted);
}

void WorkerPool::Send(const WorkerEntry& entry, const v1::Order& order) {
  if (entry.session) ledger_.Emit(SendOrder{*entry.session, order});
}

void WorkerPool::ForgetIfIdle(const std::string& worker_id) {
  const auto found = workers_.find(worker_id);
  if (!found->second.session && found->second.leases.empty()) workers_.erase(found);
}

}  // namespace platy
