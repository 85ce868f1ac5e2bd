#include "common/rpc/api.h"

#include <cstdlib>

#include "absl/strings/str_cat.h"
#include "common/base/text.h"
#include "platy/v1/files.h"

namespace platy::rpc {
namespace {

std::vector<const Method*> MethodsIn(const google::protobuf::FileDescriptor* file) {
  std::vector<const Method*> methods;
  for (int i = 0; i < file->service_count(); ++i) {
    const auto* service = file->service(i);
    for (int j = 0; j < service->method_count(); ++j) methods.push_back(service->method(j));
  }
  return methods;
}

}  // namespace

std::vector<const Method*> AllMethods() {
  std::vector<const Method*> methods;
  for (const char* name : v1::kProtoFiles) {
    const auto* file = google::protobuf::DescriptorPool::generated_pool()->FindFileByName(name);
    for (const Method* method : MethodsIn(file)) methods.push_back(method);
  }
  return methods;
}

const Method* MethodTaking(const google::protobuf::Descriptor* request) {
  for (const Method* method : MethodsIn(request->file())) {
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
