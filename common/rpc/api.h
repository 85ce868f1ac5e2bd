// The methods of the API, by descriptor.
#ifndef PLATY_COMMON_RPC_API_H_
#define PLATY_COMMON_RPC_API_H_

#include <memory>
#include <string>
#include <vector>

#include "google/protobuf/descriptor.h"
#include "google/protobuf/message.h"

namespace platy::rpc {

using Message = google::protobuf::Message;
using Method = google::protobuf::MethodDescriptor;

// The most that one message may hold. Packs and logs travel as streams of smaller ones.
inline constexpr int kMaxMessageBytes = 64 << 20;

// Every method of every service, in a stable order.
std::vector<const Method*> AllMethods();

// No two methods share a request type, so the type names the method.
const Method* MethodTaking(const google::protobuf::Descriptor* request);

// "/platy.v1.RunService/StartRun"
std::string MethodPath(const Method* method);

std::unique_ptr<Message> NewMessage(const google::protobuf::Descriptor* type);

// Gives the request an id if its type has the field and it is empty.
void FillRequestId(Message& request);

}  // namespace platy::rpc

#endif  // PLATY_COMMON_RPC_API_H_
