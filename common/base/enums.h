// How the protos' enum values are spelt in files and in JSON.
#ifndef PLATY_COMMON_BASE_ENUMS_H_
#define PLATY_COMMON_BASE_ENUMS_H_

#include <string>
#include <vector>

#include "absl/status/statusor.h"
#include "google/protobuf/descriptor.h"
#include "google/protobuf/generated_enum_reflection.h"

namespace platy {

// "" for the unspecified value and for an unknown one.
std::string Spell(const google::protobuf::EnumDescriptor* type, int number);

template <typename Enum>
std::string Spell(Enum value) {
  return Spell(google::protobuf::GetEnumDescriptor<Enum>(), value);
}

std::vector<std::string> Spellings(const google::protobuf::EnumDescriptor* type);

// Accepts aliases, any letter case, and `-` or a space for `_`. The error lists the choices.
absl::StatusOr<int> ParseEnum(const google::protobuf::EnumDescriptor* type, absl::string_view text);

}  // namespace platy

#endif  // PLATY_COMMON_BASE_ENUMS_H_
