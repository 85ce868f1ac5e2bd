#ifndef PLATY_TESTS_SUPPORT_PROTO_TEXT_H_
#define PLATY_TESTS_SUPPORT_PROTO_TEXT_H_

#include <string>

#include "absl/strings/ascii.h"
#include "google/protobuf/message.h"
#include "google/protobuf/text_format.h"

namespace platy {

// On one line. Newer Protobuf makes ShortDebugString unfit for comparing, on purpose.
inline std::string ProtoText(const google::protobuf::Message& message) {
  google::protobuf::TextFormat::Printer printer;
  printer.SetSingleLineMode(true);
  std::string text;
  if (!printer.PrintToString(message, &text)) return "";
  absl::StripTrailingAsciiWhitespace(&text);
  return text;
}

}  // namespace platy

#endif  // PLATY_TESTS_SUPPORT_PROTO_TEXT_H_
