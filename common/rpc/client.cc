#include "common/rpc/client.h"

#include <grpcpp/channel.h>
#include <grpcpp/client_context.h>
#include <grpcpp/create_channel.h>
#include <grpcpp/impl/client_unary_call.h>
#include <grpcpp/impl/codegen/proto_utils.h>
#include <grpcpp/security/credentials.h>
#include <grpcpp/support/sync_stream.h>

#include <atomic>

#include "absl/time/clock.h"
#include "common/rpc/tuning.h"

namespace platy::rpc {
namespace {

using grpc::internal::RpcMethod;

absl::Status FromGrpc(const grpc::Status& status, bool cancelled_here) {
  // A server that is closing may cancel a call before it can say why.
  if (status.error_code() == grpc::CANCELLED && !cancelled_here) {
    return absl::UnavailableError("the coordinator stopped");
  }
  return {static_cast<absl::StatusCode>(status.error_code()), status.error_message()};
}

// On the wire every kind of call is a two-way stream.
class GrpcStream : public Stream {
 public:
  GrpcStream(std::shared_ptr<grpc::Channel> channel, const Method* method)
      : channel_(std::move(channel)),
        path_(MethodPath(method)),
        stream_(grpc::internal::ClientReaderWriterFactory<Message, Message>::Create(
            channel_.get(), RpcMethod(path_.c_str(), RpcMethod::BIDI_STREAMING), &context_)) {}

  ~GrpcStream() override {
    if (finished_) return;
    context_.TryCancel();
    stream_->Finish();
  }

  bool Write(const Message& message) override { return stream_->Write(message); }
  bool Read(Message& message) override { return stream_->Read(&message); }
  void EndWrites() override { stream_->WritesDone(); }
  void Cancel() override {
    cancelled_ = true;
    context_.TryCancel();
  }

  absl::Status Finish() override {
    finished_ = true;
    return FromGrpc(stream_->Finish(), cancelled_);
  }

 private:
  const std::shared_ptr<grpc::Channel> channel_;
  const std::string path_;
  grpc::ClientContext context_;
  const std::unique_ptr<grpc::ClientReaderWriter<Message, Message>> stream_;
  bool finished_ = false;
  std::atomic<bool> cancelled_ = false;
};

}  // namespace

void Cancellation::Cancel() {
  absl::MutexLock lock(&mutex_);
  cancelled_ = true;
  if (context_ != nullptr) context_->TryCancel();
}

bool Cancellation::cancelled() const {
  absl::MutexLock lock(&mutex_);
  return cancelled_;
}

void Cancellation::Attach(grpc::ClientContext* context) {
  absl::MutexLock lock(&mutex_);
  context_ = context;
  if (cancelled_ && context != nullptr) context->TryCancel();
}

Client::Client(const std::string& socket_path) : socket_(ShortenSocketPath(socket_path)) {
  grpc::ChannelArguments arguments;
  arguments.SetMaxReceiveMessageSize(kMaxMessageBytes);
  arguments.SetString(GRPC_ARG_DEFAULT_AUTHORITY, "localhost");
  for (const auto& [name, value] : kChannelTuning) arguments.SetInt(name, value);
  arguments.SetInt(GRPC_ARG_ENABLE_HTTP_PROXY, 0);
  arguments.SetInt(GRPC_ARG_ENABLE_RETRIES, 0);
  // A new client must not inherit the back-off of an earlier one.
  arguments.SetInt(GRPC_ARG_USE_LOCAL_SUBCHANNEL_POOL, 1);
  arguments.SetInt(GRPC_ARG_INITIAL_RECONNECT_BACKOFF_MS, 100);
  arguments.SetInt(GRPC_ARG_MAX_RECONNECT_BACKOFF_MS, 250);
  channel_ = grpc::CreateCustomChannel("unix:" + socket_.path, grpc::InsecureChannelCredentials(),
                                       arguments);
}

Client::Client(std::shared_ptr<grpc::Channel> channel) : channel_(std::move(channel)) {}

absl::Status Client::Call(const Message& request, Message& response, absl::Duration timeout,
                          Cancellation* cancellation) const {
  const std::string path = MethodPath(MethodTaking(request.GetDescriptor()));
  grpc::ClientContext context;
  if (timeout != absl::InfiniteDuration()) {
    context.set_deadline(absl::ToChronoTime(absl::Now() + timeout));
  }
  if (cancellation != nullptr) cancellation->Attach(&context);
  const grpc::Status status = grpc::internal::BlockingUnaryCall(
      channel_.get(), RpcMethod(path.c_str(), RpcMethod::NORMAL_RPC), &context, request, &response);
  if (cancellation != nullptr) cancellation->Attach(nullptr);
  return FromGrpc(status, cancellation != nullptr && cancellation->cancelled());
}

std::unique_ptr<Stream> Client::Open(const Message& request) const {
  const Method* method = MethodTaking(request.GetDescriptor());
  auto stream = std::make_unique<GrpcStream>(channel_, method);
  if (stream->Write(request) && !method->client_streaming()) stream->EndWrites();
  return stream;
}

}  // namespace platy::rpc
