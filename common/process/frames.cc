#include "common/process/frames.h"

#include <unistd.h>

#include "absl/strings/numbers.h"
#include "absl/strings/str_format.h"
#include "common/base/files.h"

namespace platy {
namespace {

constexpr size_t kSizeDigits = 10;

bool ReadSize(const std::string& buffer, size_t& size) {
  return buffer.size() >= kSizeDigits && absl::SimpleAtoi(buffer.substr(0, kSizeDigits), &size);
}

}  // namespace

std::string Frame(const google::protobuf::MessageLite& message) {
  return absl::StrFormat("%0*d%s", kSizeDigits, message.ByteSizeLong(),
                         message.SerializeAsString());
}

bool TakeFrame(std::string& buffer, google::protobuf::MessageLite& message) {
  size_t size = 0;
  if (!ReadSize(buffer, size) || buffer.size() < kSizeDigits + size) return false;
  const bool parsed = message.ParseFromArray(buffer.data() + kSizeDigits, static_cast<int>(size));
  buffer.erase(0, kSizeDigits + size);
  return parsed;
}

bool ReadFrameFromStdin(google::protobuf::MessageLite& message) {
  std::string buffer;
  for (size_t size = 0; isatty(STDIN_FILENO) == 0 && ReadSome(STDIN_FILENO, buffer) > 0;) {
    if (!ReadSize(buffer, size)) return false;
    if (buffer.size() >= kSizeDigits + size) return TakeFrame(buffer, message);
  }
  return false;
}

}  // namespace platy
