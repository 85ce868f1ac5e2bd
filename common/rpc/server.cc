#include "common/rpc/server.h"

#include <grpcpp/ext/proto_server_reflection_plugin.h>
#include <grpcpp/impl/codegen/proto_utils.h>
#include <grpcpp/security/server_credentials.h>
#include <grpcpp/server.h>
#include <grpcpp/server_builder.h>
#include <grpcpp/support/async_stream.h>

#include <deque>
#include <optional>
#include <thread>

#include "absl/container/flat_hash_map.h"
#include "absl/strings/strip.h"
#include "absl/synchronization/mutex.h"
#include "absl/time/clock.h"
#include "common/base/arguments.h"
#include "common/base/status.h"
#include "common/base/text.h"
#include "common/base/thread_pool.h"
#include "common/rpc/tuning.h"
#include "grpc/health/v1/health.pb.h"

// The completion queue API is used, not the callback API: in gRPC 1.51 the threads behind the
// latter nap for 100 ms after each idle second, and a call can arrive during the nap. gRPC's own
// health service would start those threads, so it is served here.

namespace platy::rpc {
namespace {

using grpc::internal::RpcMethod;
using HealthRequest = grpc::health::v1::HealthCheckRequest;
using HealthResponse = grpc::health::v1::HealthCheckResponse;
using Wire = grpc::ServerAsyncReaderWriter<grpc::ByteBuffer, grpc::ByteBuffer>;

constexpr size_t kMaxHandlerThreads = 1024;
// A status travels in a header, which clients limit to 8 kB after escaping.
constexpr size_t kMaxStatusBytes = 2400;

// What to do when an operation completes.
using Tag = std::function<void(bool ok)>;

grpc::ByteBuffer Serialize(const Message& message) {
  grpc::ByteBuffer buffer;
  bool own = false;
  grpc::SerializationTraits<Message>::Serialize(message, &buffer, &own);
  return buffer;
}

// Does for a service's descriptor what generated code would. All methods are registered as
// two-way streams, which every other kind is a case of.
class DescribedService : public grpc::Service {
 public:
  int Add(const Method* method) {
    paths_.push_back(MethodPath(method));
    AddMethod(new grpc::internal::RpcServiceMethod(paths_.back().c_str(), RpcMethod::BIDI_STREAMING,
                                                   nullptr));
    const int index = static_cast<int>(paths_.size()) - 1;
    MarkMethodRaw(index);
    return index;
  }

  using grpc::Service::RequestAsyncBidiStreaming;

 private:
  std::deque<std::string> paths_;
};

// Each pending operation holds a reference, so the call lives until the last one completes.
class GrpcCall : public Call, public std::enable_shared_from_this<GrpcCall> {
 public:
  GrpcCall() : wire_(&context_) {}

  // `on_start` is told whether a client came, or the server shut down first.
  void Await(DescribedService& service, int index, grpc::ServerCompletionQueue* queue,
             Tag on_start) {
    // gRPC returns this tag only for a call that starts.
    Tag* on_done = NewTag([this](bool) { Close(); });
    context_.AsyncNotifyWhenDone(on_done);
    service.RequestAsyncBidiStreaming(index, &context_, &wire_, queue, queue,
                                      NewTag([on_done, on_start = std::move(on_start)](bool ok) {
                                        if (!ok) delete on_done;
                                        on_start(ok);
                                      }));
  }

  // `then` is told whether a message came and was understood.
  void StartRead(Message& message, const Tag& then) {
    absl::ReleasableMutexLock lock(&mutex_);
    if (closed_) {
      lock.Release();
      return then(false);
    }
    wire_.Read(&incoming_, NewTag([this, &message, then](bool ok) {
      then(ok && grpc::SerializationTraits<Message>::Deserialize(&incoming_, &message).ok());
    }));
  }

  Claims claims() const {
    const auto header = [this](const char* name) {
      const auto found = context_.client_metadata().find(name);
      return found == context_.client_metadata().end()
                 ? std::string()
                 : std::string(found->second.data(), found->second.size());
    };
    return {std::string(absl::StripPrefix(header(kTokenHeader), kTokenScheme)),
            header(kWorkerHeader), header(kProtocolHeader)};
  }

  bool Read(Message& message) override {
    std::optional<bool> result;
    StartRead(message, [&](bool ok) {
      absl::MutexLock lock(&mutex_);
      result = ok;
      changed_.SignalAll();
    });
    absl::MutexLock lock(&mutex_);
    while (!result) changed_.Wait(&mutex_);
    return *result;
  }

  void Send(const Message& message) override { Enqueue(&message, std::nullopt); }
  void Reply(const Message& response) override { Enqueue(&response, grpc::Status::OK); }

  void Finish(const absl::Status& status) override {
    const bool cut = status.message().size() > kMaxStatusBytes;
    Enqueue(nullptr, grpc::Status(static_cast<grpc::StatusCode>(status.code()),
                                  CleanUtf8(status.message().substr(0, kMaxStatusBytes)) +
                                      (cut ? "..." : "")));
  }

  bool Flush() override {
    absl::MutexLock lock(&mutex_);
    while (writing_ && !closed_) changed_.Wait(&mutex_);
    return !closed_;
  }

  bool closed() override {
    absl::MutexLock lock(&mutex_);
    return closed_;
  }

  void OnClosed(std::function<void()> callback) override {
    absl::ReleasableMutexLock lock(&mutex_);
    if (!closed_) return on_closed_.push_back(std::move(callback));
    lock.Release();
    callback();
  }

 private:
  Tag* NewTag(Tag then) {
    return new Tag([self = shared_from_this(), then = std::move(then)](bool ok) { then(ok); });
  }

  void Enqueue(const Message* message, std::optional<grpc::Status> status) {
    std::optional<grpc::ByteBuffer> bytes;
    if (message != nullptr) bytes = Serialize(*message);
    absl::MutexLock lock(&mutex_);
    if (closed_ || status_) return;
    if (bytes) outgoing_.push_back(*bytes);
    status_ = std::move(status);
    if (!writing_) WriteNext();
  }

  void WriteNext() ABSL_EXCLUSIVE_LOCKS_REQUIRED(mutex_) {
    writing_ = !closed_ && (!outgoing_.empty() || status_);
    if (!writing_) return changed_.SignalAll();
    if (outgoing_.empty()) return wire_.Finish(*status_, NewTag([](bool) {}));
    const grpc::ByteBuffer bytes = outgoing_.front();
    outgoing_.pop_front();
    if (outgoing_.empty() && status_ && status_->ok()) {
      return wire_.WriteAndFinish(bytes, {}, *status_, NewTag([](bool) {}));
    }
    wire_.Write(bytes, NewTag([this](bool) {
                  absl::MutexLock lock(&mutex_);
                  WriteNext();
                }));
  }

  void Close() {
    std::vector<std::function<void()>> callbacks;
    {
      absl::MutexLock lock(&mutex_);
      closed_ = true;
      callbacks.swap(on_closed_);
      changed_.SignalAll();
    }
    for (const auto& callback : callbacks) callback();
  }

  grpc::ServerContext context_;
  Wire wire_;
  grpc::ByteBuffer incoming_;

  absl::Mutex mutex_;
  absl::CondVar changed_;
  std::deque<grpc::ByteBuffer> outgoing_ ABSL_GUARDED_BY(mutex_);
  std::optional<grpc::Status> status_ ABSL_GUARDED_BY(mutex_);
  std::vector<std::function<void()>> on_closed_ ABSL_GUARDED_BY(mutex_);
  bool writing_ ABSL_GUARDED_BY(mutex_) = false;
  bool closed_ ABSL_GUARDED_BY(mutex_) = false;
};

// Reflection is a plug-in, and would answer without passing the gate.
class WithoutPlugins : public grpc::ServerBuilderOption {
 public:
  void UpdateArguments(grpc::ChannelArguments*) override {}
  void UpdatePlugins(std::vector<std::unique_ptr<grpc::ServerBuilderPlugin>>* plugins) override {
    plugins->clear();
  }
};

class GrpcServer : public Server {
 public:
  GrpcServer(Handlers handlers, Gate gate)
      : handlers_(std::move(handlers)), gate_(std::move(gate)) {}

  absl::Status Listen(const std::string& socket_path) {
    grpc::reflection::InitProtoReflectionServerBuilderPlugin();
    grpc::ServerBuilder builder;
    if (!socket_path.empty()) {
      // gRPC removes the socket by this name, and another project may take over the usual one.
      socket_ = PinSocketPath(socket_path);
      builder.AddListeningPort("unix:" + socket_.path, grpc::InsecureServerCredentials());
    }
    return Build(builder) ? absl::OkStatus()
                          : absl::InternalError("cannot listen on " + socket_path);
  }

  absl::Status Listen(const TlsListener& listener) {
    QuietenGrpc();
    needs_token_ = true;
    grpc::ServerBuilder builder;
    builder.SetOption(std::make_unique<WithoutPlugins>());
    for (const auto& [name, value] : kKeepAlive) builder.AddChannelArgument(name, value);
    // Or a second coordinator could take the port too, and get half of the calls.
    builder.AddChannelArgument(GRPC_ARG_ALLOW_REUSEPORT, 0);
    grpc::SslServerCredentialsOptions tls;
    tls.pem_key_cert_pairs.push_back({listener.key, listener.chain});
    builder.AddListeningPort(listener.address, grpc::SslServerCredentials(tls), &port_);
    if (Build(builder)) return absl::OkStatus();
    return absl::FailedPreconditionError(absl::StrCat(
        "cannot listen on ", listener.address, ": the port is taken, or the host is not this one"));
  }

  bool Build(grpc::ServerBuilder& builder) {
    builder.SetMaxReceiveMessageSize(kMaxMessageBytes);
    for (const auto& [name, value] : kChannelTuning) builder.AddChannelArgument(name, value);
    for (const auto& [method, handler] : handlers_.all()) AddRoute(method, handler);
    const auto* health = HealthRequest::descriptor()->file()->service(0);
    AddRoute(health->FindMethodByName("Check"), check_health_);
    AddRoute(health->FindMethodByName("Watch"), watch_health_);
    for (auto& [descriptor, service] : services_) builder.RegisterService(&service);
    queue_ = builder.AddCompletionQueue();
    server_ = builder.BuildAndStart();
    thread_ = std::thread(&GrpcServer::Poll, this);
    if (server_ == nullptr) return false;
    for (const Route& route : routes_) Accept(route);
    return true;
  }

  ~GrpcServer() override {
    std::vector<std::shared_ptr<GrpcCall>> calls;
    {
      absl::MutexLock lock(&mutex_);
      closing_ = true;
      for (const auto& [key, call] : calls_) calls.push_back(call);
    }
    for (const auto& call : calls) call->Finish(absl::UnavailableError("the coordinator stopped"));
    calls.clear();
    if (server_) server_->Shutdown(absl::ToChronoTime(absl::Now() + absl::Milliseconds(200)));
    pool_.Drain();
    {
      // A call starts no operation after it has closed, so the queue may then shut down.
      absl::MutexLock lock(&mutex_);
      while (!calls_.empty() || accepting_ > 0) call_ended_.Wait(&mutex_);
    }
    queue_->Shutdown();
    thread_.join();
    server_.reset();
  }

  std::unique_ptr<Client> NewClient() override {
    grpc::ChannelArguments arguments;
    arguments.SetMaxReceiveMessageSize(kMaxMessageBytes);
    return std::make_unique<Client>(server_->InProcessChannel(arguments));
  }

  int port() const override { return port_; }

  absl::Duration IdleTime() override {
    absl::MutexLock lock(&mutex_);
    return calls_.empty() ? absl::Now() - last_call_ : absl::ZeroDuration();
  }

 private:
  struct Route {
    const Method* method;
    const Handlers::Handler* handler;
    DescribedService* service;
    int index;
  };

  void AddRoute(const Method* method, const Handlers::Handler& handler) {
    DescribedService& service = services_[method->service()];
    routes_.push_back({method, &handler, &service, service.Add(method)});
  }

  // All is served for as long as the server is, so a watcher hears once.
  void AnswerHealth(bool watching, const Message& request, const CallPtr& call) const {
    const std::string& name = static_cast<const HealthRequest&>(request).service();
    const bool known =
        name.empty() || std::any_of(services_.begin(), services_.end(), [&](const auto& entry) {
          return entry.first->full_name() == name;
        });
    HealthResponse response;
    response.set_status(known ? HealthResponse::SERVING : HealthResponse::SERVICE_UNKNOWN);
    if (watching) return call->Send(response);
    known ? call->Reply(response) : call->Finish(absl::NotFoundError("there is no such service"));
  }

  void Poll() {
    void* tag = nullptr;
    for (bool ok = false; queue_->Next(&tag, &ok);) {
      (*std::unique_ptr<Tag>(static_cast<Tag*>(tag)))(ok);
    }
  }

  void Accept(const Route& route) {
    absl::MutexLock lock(&mutex_);
    if (closing_) return;
    ++accepting_;
    auto call = std::make_shared<GrpcCall>();
    call->Await(*route.service, route.index, queue_.get(), [this, &route, call](bool ok) {
      if (ok) {
        Accept(route);
        Serve(route, call);
      }
      absl::MutexLock inner(&mutex_);
      --accepting_;
      call_ended_.SignalAll();
    });
  }

  bool IsHealth(const Route& route) const {
    return route.handler == &check_health_ || route.handler == &watch_health_;
  }

  absl::StatusOr<Screen> Admit(const Route& route, const std::shared_ptr<GrpcCall>& call) const {
    if (!gate_ || IsHealth(route)) return Screen();
    const Claims claims = call->claims();
    return claims.token.empty() && !needs_token_ ? Screen() : gate_(claims, route.method, call);
  }

  void Serve(const Route& route, const std::shared_ptr<GrpcCall>& call) {
    {
      absl::MutexLock lock(&mutex_);
      calls_[call.get()] = call;
    }
    call->OnClosed([this, key = call.get()] {
      absl::MutexLock lock(&mutex_);
      calls_.erase(key);
      last_call_ = absl::Now();
      call_ended_.SignalAll();
    });
    if (needs_token_ && IsHealth(route)) {
      // Nothing of a stranger's is read, and no call of theirs stays open.
      if (route.handler == &check_health_) return AnswerHealth(false, HealthRequest(), call);
      return call->Finish(absl::UnimplementedError("here, only Check is served"));
    }
    absl::StatusOr<Screen> screen = Admit(route, call);
    if (!screen.ok()) return call->Finish(screen.status());
    const std::shared_ptr<Message> request = NewMessage(route.method->input_type());
    call->StartRead(*request, [this, &route, call, request, screen = *std::move(screen)](bool ok) {
      if (!ok) return call->Finish(absl::InvalidArgumentError("the request cannot be parsed"));
      if (const absl::Status passed = screen ? screen(*request) : absl::OkStatus(); !passed.ok()) {
        return call->Finish(passed);
      }
      if (!route.handler->blocks) return route.handler->run(*request, call);
      pool_.Run([&route, call, request] {
        ApplyBounds(*request);
        route.handler->run(*request, call);
      });
    });
  }

  const Handlers handlers_;
  const Gate gate_;
  bool needs_token_ = false;
  int port_ = 0;
  const Handlers::Handler check_health_ = {std::bind_front(&GrpcServer::AnswerHealth, this, false)};
  const Handlers::Handler watch_health_ = {std::bind_front(&GrpcServer::AnswerHealth, this, true)};
  ShortPath socket_;
  std::map<const google::protobuf::ServiceDescriptor*, DescribedService> services_;
  std::vector<Route> routes_;
  std::unique_ptr<grpc::ServerCompletionQueue> queue_;
  std::unique_ptr<grpc::Server> server_;
  ThreadPool pool_{kMaxHandlerThreads};
  std::thread thread_;

  absl::Mutex mutex_;
  absl::CondVar call_ended_;
  absl::flat_hash_map<GrpcCall*, std::shared_ptr<GrpcCall>> calls_ ABSL_GUARDED_BY(mutex_);
  int accepting_ ABSL_GUARDED_BY(mutex_) = 0;
  absl::Time last_call_ ABSL_GUARDED_BY(mutex_) = absl::Now();
  bool closing_ ABSL_GUARDED_BY(mutex_) = false;
};

}  // namespace

absl::StatusOr<std::unique_ptr<Server>> Server::Start(Handlers handlers,
                                                      const std::string& socket_path, Gate gate) {
  auto server = std::make_unique<GrpcServer>(std::move(handlers), std::move(gate));
  RETURN_IF_ERROR(server->Listen(socket_path));
  return server;
}

absl::StatusOr<std::unique_ptr<Server>> Server::StartTls(Handlers handlers,
                                                         const TlsListener& listener, Gate gate) {
  auto server = std::make_unique<GrpcServer>(std::move(handlers), std::move(gate));
  RETURN_IF_ERROR(server->Listen(listener));
  return server;
}

}  // namespace platy::rpc
