// Tools' arguments, from JSON to a message and back. The first line of an input names a method,
// such as StartRun. Any other first line picks one by its last byte.
// Words: protos/platy/v1/*.proto
#include <algorithm>

#include "absl/strings/str_split.h"
#include "common/base/json_size.h"
#include "mcp-bridge/catalog.h"
#include "mcp-bridge/codec.h"
#include "tests/fuzz/fuzzer.h"

namespace platy::mcp {
namespace {

const rpc::Method* MethodFor(absl::string_view name) {
  static const auto* const kMethods = new std::vector<const rpc::Method*>(ToolMethods());
  for (const rpc::Method* method : *kMethods) {
    if (method->name() == name) return method;
  }
  return (*kMethods)[name.empty() ? 0 : static_cast<unsigned char>(name.back()) % kMethods->size()];
}

size_t DepthOf(const Json& value) {
  if (!value.is_structured()) return 0;
  size_t deepest = 0;
  for (const Json& part : value) deepest = std::max(deepest, DepthOf(part));
  return deepest + 1;
}

void RoundTrip(const rpc::Method* method, absl::string_view text) {
  const absl::StatusOr<Json> arguments = ParseJson(text);
  if (!arguments.ok()) return;
  // A key that is given twice can hide a deeper value.
  Require(DepthOf(*arguments) <= MeasureJson(text).depth);
  Require(DepthOf(*arguments) == MeasureJson(Dump(*arguments)).depth);

  const auto first = rpc::NewMessage(method->input_type());
  if (const absl::Status read = FromJson(*arguments, *first); !read.ok()) {
    return Require(absl::IsInvalidArgument(read) && !read.message().empty());
  }
  const auto received = rpc::NewMessage(method->input_type());
  Require(received->ParseFromString(first->SerializeAsString()));
  Require(Dump(ToJson(*received)) == Dump(ToJson(*first)));
}

}  // namespace
}  // namespace platy::mcp

void platy::Fuzz(absl::string_view input) {
  const std::pair<absl::string_view, absl::string_view> parts =
      absl::StrSplit(input, absl::MaxSplits('\n', 1));
  mcp::RoundTrip(mcp::MethodFor(parts.first), parts.second);
}
