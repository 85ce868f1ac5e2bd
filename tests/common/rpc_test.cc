#include <grpcpp/client_context.h>
#include <grpcpp/create_channel.h>
#include <grpcpp/impl/codegen/proto_utils.h>
#include <grpcpp/support/sync_stream.h>

#include <atomic>
#include <thread>

#include "common/rpc/server.h"
#include "google/protobuf/empty.pb.h"
#include "platy/v1/admin.pb.h"
#include "platy/v1/inspect.pb.h"
#include "tests/support/test_project.h"

namespace platy::rpc {
namespace {

// Calls a standard service with a request given as bytes, as a client without our protos would.
std::string CallRaw(const std::string& socket, const char* path, const std::string& bytes) {
  using google::protobuf::Empty;
  using grpc::internal::RpcMethod;
  const auto channel = grpc::CreateChannel("unix:" + socket, grpc::InsecureChannelCredentials());
  grpc::ClientContext context;
  const std::unique_ptr<grpc::ClientReaderWriter<Empty, Empty>> stream(
      grpc::internal::ClientReaderWriterFactory<Empty, Empty>::Create(
          channel.get(), RpcMethod(path, RpcMethod::BIDI_STREAMING), &context));
  Empty request, response;
  EXPECT_TRUE(request.ParseFromString(bytes));
  stream->WriteLast(request, {});
  stream->Read(&response);
  EXPECT_TRUE(stream->Finish().ok());
  return response.SerializeAsString();
}

TEST(RpcTest, NoTwoMethodsShareARequestType) {
  for (const Method* method : AllMethods()) EXPECT_EQ(MethodTaking(method->input_type()), method);
}

TEST(RpcTest, TheCoordinatorOffersReflectionAndHealth) {
  const TestProject project;
  project.Configure();
  project.Ask({"status"});
  const std::string socket = project.root() + "/.platy/coordinator.sock";
  constexpr char kReflection[] = "/grpc.reflection.v1alpha.ServerReflection/ServerReflectionInfo";
  const std::string services = CallRaw(socket, kReflection, "\x3a\x01*");
  for (const Method* method : AllMethods()) {
    if (method->service()->name() == "BridgeService") continue;
    EXPECT_THAT(services, HasSubstr(method->service()->full_name()));
  }
  EXPECT_THAT(CallRaw(socket, kReflection, "\x22\x13platy.v1.RunService"),
              HasSubstr("StartRunRequest"));
  EXPECT_THAT(CallRaw(socket, kReflection, "\x22\x15grpc.health.v1.Health"),
              HasSubstr("HealthCheckRequest"));
  EXPECT_EQ(CallRaw(socket, "/grpc.health.v1.Health/Check", ""), "\x08\x01");
}

TEST(RpcTest, AHandlerLearnsThatItsClientCancelledAndAClientThatTheServerStopped) {
  std::atomic<int> waiting = 0;
  Handlers handlers;
  handlers.AddStream<v1::ListEventsRequest>([&](const v1::ListEventsRequest& request, Call& call) {
    EXPECT_EQ(request.limit(), 1000);
    ++waiting;
    WaitUntil("the call closes", [&] { return call.closed(); });
    --waiting;
    return absl::OkStatus();
  });
  const TestProject project(std::string(150, 'x') + " ?#%");
  auto server = Must(Server::Start(std::move(handlers), project.root() + "/socket"));
  const Client client(project.root() + "/socket");
  v1::ListEventsRequest request;
  request.set_limit(5000);

  auto stream = client.Open(request);
  WaitUntil("the handler runs", [&] { return waiting == 1; });
  stream->Cancel();
  EXPECT_TRUE(absl::IsCancelled(stream->Finish()));
  WaitUntil("the handler ends", [&] { return waiting == 0; });

  stream = client.Open(request);
  WaitUntil("the handler runs", [&] { return waiting == 1; });
  server = nullptr;
  EXPECT_TRUE(absl::IsUnavailable(stream->Finish()));
}

}  // namespace
}  // namespace platy::rpc
