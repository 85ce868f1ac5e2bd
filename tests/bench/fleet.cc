#include "tests/bench/fleet.h"

#include <grpcpp/alarm.h>
#include <grpcpp/create_channel.h>
#include <grpcpp/generic/generic_stub.h>
#include <grpcpp/impl/codegen/proto_utils.h>

#include <deque>
#include <stdexcept>

#include "absl/time/clock.h"
#include "common/base/text.h"
#include "common/rpc/api.h"
#include "common/rpc/tuning.h"
#include "platy/v1/worker.pb.h"

namespace platy::bench {
namespace {

using rpc::Message;

std::string MethodPathOf(const Message& request) {
  return rpc::MethodPath(rpc::MethodTaking(request.GetDescriptor()));
}

std::shared_ptr<grpc::Channel> Connect(const std::string& socket) {
  grpc::ChannelArguments arguments;
  for (const auto& [name, value] : rpc::kChannelTuning) arguments.SetInt(name, value);
  arguments.SetInt(GRPC_ARG_USE_LOCAL_SUBCHANNEL_POOL, 1);
  arguments.SetInt(GRPC_ARG_ENABLE_RETRIES, 0);
  return grpc::CreateCustomChannel("unix:" + socket, grpc::InsecureChannelCredentials(), arguments);
}

// Has one operation pending at a time, whose tag is the worker itself.
class Worker {
 public:
  Worker(const std::string& socket, int number, absl::Duration hold, grpc::CompletionQueue& queue)
      : stub_(Connect(socket)), hold_(hold), queue_(queue) {
    attend_.mutable_worker()->set_id(absl::StrCat("worker-", number));
    attend_.mutable_worker()->set_slots(1);
    orders_ = stub_.PrepareCall(&attending_, MethodPathOf(attend_), &queue_);
    orders_->StartCall(Then(&Worker::Attend));
  }

  // Starts finishing tasks after `delay`, and until `end`.
  void Go(absl::Duration delay, absl::Time end) {
    end_ = end;
    Wait(delay, &Worker::Finish);
  }

  // Returns whether another operation is pending.
  bool Step() {
    (this->*std::exchange(next_, nullptr))();
    return next_ != nullptr;
  }

  const std::vector<double>& latencies() const { return latencies_; }

 private:
  using Next = void (Worker::*)();

  void* Then(Next next) {
    next_ = next;
    return this;
  }

  void Wait(absl::Duration time, Next next) {
    alarm_.Set(&queue_, absl::ToChronoTime(absl::Now() + time), Then(next));
  }

  void Call(const Message& request, Message& response, Next next) {
    if (!status_.ok()) throw std::runtime_error(status_.error_message());
    call_.reset();
    calling_.emplace();
    call_ = stub_.PrepareUnaryCall(&*calling_, MethodPathOf(request), request, &queue_);
    call_->StartCall();
    call_->Finish(&response, &status_, Then(next));
  }

  void Attend() { orders_->WriteLast(attend_, {}, Then(&Worker::AwaitFirstTask)); }

  void AwaitFirstTask() {
    if (!order_.has_start()) orders_->Read(&order_, Then(&Worker::AwaitFirstTask));
  }

  void Finish() {
    v1::FinishJobRequest result;
    result.set_request_id(RandomId());
    result.set_lease(order_.start().token());
    // With no change to show, the coordinator would soon take the agent for broken.
    result.mutable_failure()->set_kind(v1::FAILURE_KIND_CHECK);
    result.mutable_failure()->set_summary("its own check failed");
    sent_ = absl::Now();
    if (sent_ < end_) Call(result, finished_, &Worker::AwaitTask);
  }

  void AwaitTask() { orders_->Read(&order_, Then(&Worker::Hold)); }

  void Hold() {
    if (absl::Now() >= end_) return;
    latencies_.push_back(absl::ToDoubleSeconds(absl::Now() - sent_));
    hold_ == absl::ZeroDuration() ? Finish() : Wait(hold_ / 2, &Worker::Beat);
  }

  void Beat() {
    v1::HeartbeatRequest heartbeat;
    heartbeat.set_lease(order_.start().token());
    Call(heartbeat, renewed_, &Worker::HoldOn);
  }

  void HoldOn() { Wait(hold_ / 2, &Worker::Finish); }

  grpc::TemplatedGenericStub<Message, Message> stub_;
  const absl::Duration hold_;
  grpc::CompletionQueue& queue_;
  Next next_ = nullptr;
  absl::Time sent_, end_;
  std::vector<double> latencies_;

  v1::AttendRequest attend_;
  v1::Order order_;
  v1::FinishJobResponse finished_;
  v1::HeartbeatResponse renewed_;
  grpc::Status status_;
  grpc::Alarm alarm_;
  grpc::ClientContext attending_;
  std::unique_ptr<grpc::ClientAsyncReaderWriter<Message, Message>> orders_;
  std::optional<grpc::ClientContext> calling_;
  std::unique_ptr<grpc::ClientAsyncResponseReader<Message>> call_;
};

void RunUntilIdle(grpc::CompletionQueue& queue, int busy) {
  while (busy > 0) {
    void* tag = nullptr;
    bool ok = false;
    if (!queue.Next(&tag, &ok) || !ok) throw std::runtime_error("the coordinator ended a call");
    if (!static_cast<Worker*>(tag)->Step()) --busy;
  }
}

}  // namespace

std::vector<double> RunFleet(const std::string& socket, const Load& load,
                             absl::FunctionRef<void()> on_start) {
  grpc::CompletionQueue queue;
  std::deque<Worker> workers;
  for (int i = 0; i < load.workers; ++i) {
    workers.emplace_back(socket, i, load.hold, queue);
    RunUntilIdle(queue, 1);
  }
  on_start();
  const absl::Time end = absl::Now() + load.duration;
  for (int i = 0; i < load.workers; ++i) workers[i].Go(load.hold * i / load.workers, end);
  RunUntilIdle(queue, load.workers);
  std::vector<double> latencies;
  for (const Worker& worker : workers)
    latencies.insert(latencies.end(), worker.latencies().begin(), worker.latencies().end());
  return latencies;
}

}  // namespace platy::bench
