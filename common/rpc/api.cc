#include "common/rpc/api.h"

#include <cstdlib>

#include "absl/strings/str_cat.h"
#include "common/base/text.h"
#include "platy/v1/admin.pb.h"
#include "platy/v1/backlog.pb.h"
#include "platy/v1/inspect.pb.h"
#include "platy/v1/run.pb.h"
#include "platy/v1/worker.pb.h"

namespace platy::rpc {
namespace {

std::vector<const Method*> MethodsBeside(const google::protobuf::Descriptor* type) {
  std::vector<const Method*> methods;
  for (int i = 0; i < type->file()->service_count(); ++i) {
    const auto* service = type->file()->service(i);
    for (int j = 0; j < service->method_count(); ++j) methods.push_back(service->method(j));
  }
  return methods;
}

}  // namespace

std::vector<const Method*> AllMethods() {
  std::vector<const Method*> methods;
  // One message from each file with a service. Naming it also makes the linker keep that file.
  for (const auto* type : {v1::InspectSessionRequest::descriptor(),
                           v1::StartRunRequest::descriptor(), v1::GetStatusRequest::descriptor(),
                           v1::AttendRequest::descriptor(), v1::GetInfoRequest::descriptor()}) {
    for (const Method* method : MethodsBeside(type)) methods.push_back(method);
  }
  return methods;
}

const Method* MethodTaking(const google::protobuf::Descriptor* request) {
  for (const Method* method : MethodsBeside(request)) {
    if (method->input_type() == request) return method;
  }
  std::abort();
}

std::string MethodPath(const Method* method) {
  return absl::StrCat("/", method->service()->full_name(), "/", method->name());
}

std::unique_ptr<Message> NewMessage(const google::protobuf::Descriptor* type) {
  return std::unique_ptr<Message>(
      google::protobuf::MessageFactory::generated_factory()->GetPrototype(type)->New());
}

void FillRequestId(Message& request) {
  const auto* field = request.GetDescriptor()->FindFieldByName("request_id");
  if (field != nullptr && !request.GetReflection()->HasField(request, field)) {
    request.GetReflection()->SetString(&request, field, RandomId());
  }
}

}  // namespace platy::rpc
