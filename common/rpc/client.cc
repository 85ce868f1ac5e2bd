#include "common/rpc/client.h"

#include <grpcpp/channel.h>
#include <grpcpp/client_context.h>
#include <grpcpp/create_channel.h>
#include <grpcpp/impl/client_unary_call.h>
#include <grpcpp/impl/codegen/proto_utils.h>
#include <grpcpp/security/credentials.h>
#include <grpcpp/support/sync_stream.h>

#include <atomic>

#include "absl/strings/ascii.h"
#include "absl/strings/escaping.h"
#include "absl/strings/match.h"
#include "absl/time/clock.h"
#include "common/base/status.h"
#include "common/base/version.h"
#include "common/rpc/tuning.h"
#include "platy/v1/fleet.pb.h"

namespace platy::rpc {
namespace {

using grpc::internal::RpcMethod;
using ChannelPtr = std::shared_ptr<grpc::Channel>;

constexpr absl::Duration kConnectPatience = absl::Seconds(5);
constexpr absl::Duration kTurnAtConnecting = absl::Milliseconds(5);
constexpr size_t kLongestToken = 256;
constexpr size_t kPemLineLength = 64;

grpc::ChannelArguments CommonArguments() {
  grpc::ChannelArguments arguments;
  arguments.SetMaxReceiveMessageSize(kMaxMessageBytes);
  for (const auto& [name, value] : kChannelTuning) arguments.SetInt(name, value);
  arguments.SetInt(GRPC_ARG_ENABLE_HTTP_PROXY, 0);
  arguments.SetInt(GRPC_ARG_ENABLE_RETRIES, 0);
  // A new client must not inherit the back-off of an earlier one.
  arguments.SetInt(GRPC_ARG_USE_LOCAL_SUBCHANNEL_POOL, 1);
  arguments.SetInt(GRPC_ARG_INITIAL_RECONNECT_BACKOFF_MS, 100);
  arguments.SetInt(GRPC_ARG_MAX_RECONNECT_BACKOFF_MS, 250);
  return arguments;
}

// gRPC aborts on a header that is not printable. No valid token is changed.
std::string FitForHeader(const std::string& token) {
  const bool fits = !token.empty() && token.size() <= kLongestToken &&
                    std::all_of(token.begin(), token.end(), absl::ascii_isgraph);
  return fits ? token : "invalid";
}

std::string AsPem(const std::string& der) {
  const std::string base64 = absl::Base64Escape(der);
  return absl::StrCat("-----BEGIN CERTIFICATE-----\n",
                      absl::StrJoin(absl::StrSplit(base64, absl::ByLength(kPemLineLength)), "\n"),
                      "\n-----END CERTIFICATE-----\n");
}

// Why a channel that has failed did. Only a call is told that.
std::string FailureOf(grpc::Channel& channel) {
  grpc::ClientContext context;
  context.set_deadline(absl::ToChronoTime(absl::Now() + absl::Milliseconds(50)));
  v1::WhoAmIResponse response;
  const std::string path = MethodPath(MethodTaking(v1::WhoAmIRequest::descriptor()));
  const std::string message =
      absl::AsciiStrToLower(grpc::internal::BlockingUnaryCall<Message, Message>(
                                &channel, RpcMethod(path.c_str(), RpcMethod::NORMAL_RPC), &context,
                                v1::WhoAmIRequest(), &response)
                                .error_message());
  constexpr std::pair<const char*, const char*> kCauses[] = {
      {"peer name", "its certificate is for another name"},
      {"hostname", "its certificate is for another name"},
      {"handshake", "its certificate is not the one that the join string trusts"},
      {"refused", "nothing listens there"},
      {"dns", "the name is unknown"},
  };
  for (const auto& [clue, cause] : kCauses) {
    if (absl::StrContains(message, clue)) return cause;
  }
  return "no answer";
}

// Calls all the addresses at once. Only the active coordinator listens, so the first to answer
// wins.
absl::StatusOr<ChannelPtr> Race(const v1::Join& join) {
  QuietenGrpc();
  grpc::ChannelArguments arguments = CommonArguments();
  for (const auto& [name, value] : kKeepAlive) arguments.SetInt(name, value);
  if (!join.server_name().empty()) arguments.SetSslTargetNameOverride(join.server_name());
  grpc::SslCredentialsOptions trust;
  for (const std::string& root : join.roots()) trust.pem_root_certs += AsPem(root);
  std::vector<ChannelPtr> channels;
  for (const std::string& address : join.addresses()) {
    channels.push_back(
        grpc::CreateCustomChannel("dns:///" + address, grpc::SslCredentials(trust), arguments));
  }
  const absl::Time deadline = absl::Now() + kConnectPatience;
  for (bool hope = true; hope && absl::Now() < deadline;) {
    hope = false;
    for (const ChannelPtr& channel : channels) {
      const grpc_connectivity_state state = channel->GetState(/*try_to_connect=*/true);
      if (state == GRPC_CHANNEL_READY) return channel;
      if (state == GRPC_CHANNEL_TRANSIENT_FAILURE) continue;
      hope = true;
      channel->WaitForStateChange(state, absl::ToChronoTime(absl::Now() + kTurnAtConnecting));
    }
  }
  std::vector<std::string> causes;
  for (const ChannelPtr& channel : channels) {
    causes.push_back(absl::StrCat(join.addresses(static_cast<int>(causes.size())), " (",
                                  FailureOf(*channel), ")"));
  }
  return absl::UnavailableError("cannot reach a coordinator at " + absl::StrJoin(causes, " or "));
}

absl::Status FromGrpc(const grpc::Status& status, bool cancelled_here) {
  // A server that is closing may cancel a call before it can say why.
  // And gRPC has no code of its own for some streams that a dying one cuts off.
  if ((status.error_code() == grpc::CANCELLED && !cancelled_here) ||
      (status.error_code() == grpc::UNKNOWN &&
       absl::StrContains(status.error_message(), "Stream removed"))) {
    return absl::UnavailableError("the coordinator stopped");
  }
  if (status.error_code() == grpc::UNIMPLEMENTED && status.error_message().empty()) {
    return absl::UnimplementedError(
        absl::StrCat("the coordinator does not know this request, so it is older than this Platy (",
                     kVersion, "); upgrade it and start it again"));
  }
  return {static_cast<absl::StatusCode>(status.error_code()), status.error_message()};
}

class FailedStream : public Stream {
 public:
  explicit FailedStream(absl::Status status) : status_(std::move(status)) {}

  bool Write(const Message&) override { return false; }
  bool Read(Message&) override { return false; }
  void EndWrites() override {}
  void Cancel() override {}
  absl::Status Finish() override { return status_; }

 private:
  const absl::Status status_;
};

// On the wire every kind of call is a two-way stream.
class GrpcStream : public Stream {
 public:
  GrpcStream(ChannelPtr channel, const Method* method, std::unique_ptr<grpc::ClientContext> context)
      : channel_(std::move(channel)),
        path_(MethodPath(method)),
        context_(std::move(context)),
        stream_(grpc::internal::ClientReaderWriterFactory<Message, Message>::Create(
            channel_.get(), RpcMethod(path_.c_str(), RpcMethod::BIDI_STREAMING), context_.get())) {}

  ~GrpcStream() override {
    if (finished_) return;
    context_->TryCancel();
    stream_->Finish();
  }

  bool Write(const Message& message) override { return stream_->Write(message); }
  bool Read(Message& message) override { return stream_->Read(&message); }
  void EndWrites() override { stream_->WritesDone(); }
  void Cancel() override {
    cancelled_ = true;
    context_->TryCancel();
  }

  absl::Status Finish() override {
    finished_ = true;
    return FromGrpc(stream_->Finish(), cancelled_);
  }

 private:
  const ChannelPtr channel_;
  const std::string path_;
  const std::unique_ptr<grpc::ClientContext> context_;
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

void Cancellation::Abort() {
  absl::MutexLock lock(&mutex_);
  aborted_ = true;
  if (context_ != nullptr) context_->TryCancel();
}

bool Cancellation::cancelled() const {
  absl::MutexLock lock(&mutex_);
  return cancelled_;
}

void Cancellation::Attach(grpc::ClientContext* context) {
  absl::MutexLock lock(&mutex_);
  context_ = context;
  if ((cancelled_ || aborted_) && context != nullptr) context->TryCancel();
}

class Client::Route {
 public:
  explicit Route(ChannelPtr channel, ShortPath socket = {})
      : socket_(std::move(socket)), channel_(std::move(channel)) {}
  explicit Route(const v1::Join& join) : join_(join) {}

  absl::StatusOr<ChannelPtr> Get() {
    absl::MutexLock lock(&mutex_);
    if (!join_ || (channel_ && channel_->GetState(false) == GRPC_CHANNEL_READY)) return channel_;
    ASSIGN_OR_RETURN(channel_, Race(*join_));
    return channel_;
  }

  // The next call looks for the active coordinator afresh.
  void Doubt(const ChannelPtr& channel) {
    absl::MutexLock lock(&mutex_);
    if (join_ && channel_ == channel) channel_ = nullptr;
  }

 private:
  const ShortPath socket_;
  const std::optional<v1::Join> join_;
  absl::Mutex mutex_;
  ChannelPtr channel_ ABSL_GUARDED_BY(mutex_);
};

Client::Client(const std::string& socket_path) {
  ShortPath socket = ShortenSocketPath(socket_path);
  grpc::ChannelArguments arguments = CommonArguments();
  arguments.SetString(GRPC_ARG_DEFAULT_AUTHORITY, "localhost");
  ChannelPtr channel = grpc::CreateCustomChannel("unix:" + socket.path,
                                                 grpc::InsecureChannelCredentials(), arguments);
  route_ = std::make_shared<Route>(std::move(channel), std::move(socket));
}

Client::Client(std::shared_ptr<grpc::Channel> channel)
    : route_(std::make_shared<Route>(std::move(channel))) {}

Client::Client(const v1::Join& join, std::string worker_id)
    : route_(std::make_shared<Route>(join)),
      token_(join.token().empty() ? "" : FitForHeader(join.token())),
      worker_id_(std::move(worker_id)) {}

Client Client::WithToken(const std::string& token) const {
  Client copy = *this;
  copy.token_ = FitForHeader(token);
  return copy;
}

void Client::Introduce(grpc::ClientContext& context) const {
  if (token_.empty()) return;
  context.AddMetadata(kTokenHeader, kTokenScheme + token_);
  context.AddMetadata(kProtocolHeader, kProtocol);
  if (!worker_id_.empty()) context.AddMetadata(kWorkerHeader, worker_id_);
}

absl::Status Client::Call(const Message& request, Message& response, absl::Duration timeout,
                          Cancellation* cancellation) const {
  ASSIGN_OR_RETURN(const ChannelPtr channel, route_->Get());
  const std::string path = MethodPath(MethodTaking(request.GetDescriptor()));
  grpc::ClientContext context;
  Introduce(context);
  if (timeout != absl::InfiniteDuration()) {
    context.set_deadline(absl::ToChronoTime(absl::Now() + timeout));
  }
  if (cancellation != nullptr) cancellation->Attach(&context);
  const grpc::Status status = grpc::internal::BlockingUnaryCall(
      channel.get(), RpcMethod(path.c_str(), RpcMethod::NORMAL_RPC), &context, request, &response);
  if (cancellation != nullptr) cancellation->Attach(nullptr);
  if (status.error_code() == grpc::DEADLINE_EXCEEDED) route_->Doubt(channel);
  return FromGrpc(status, cancellation != nullptr && cancellation->cancelled());
}

std::unique_ptr<Stream> Client::Open(const Message& request) const {
  absl::StatusOr<ChannelPtr> channel = route_->Get();
  if (!channel.ok()) return std::make_unique<FailedStream>(channel.status());
  const Method* method = MethodTaking(request.GetDescriptor());
  auto context = std::make_unique<grpc::ClientContext>();
  Introduce(*context);
  auto stream = std::make_unique<GrpcStream>(*std::move(channel), method, std::move(context));
  if (stream->Write(request) && !method->client_streaming()) stream->EndWrites();
  return stream;
}

}  // namespace platy::rpc
