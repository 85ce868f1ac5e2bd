#include "common/base/enums.h"

#include "absl/strings/ascii.h"
#include "absl/strings/match.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_join.h"
#include "absl/strings/str_replace.h"
#include "common/base/text.h"
#include "platy/v1/options.pb.h"

namespace platy {

using google::protobuf::EnumDescriptor;

std::string Spell(const EnumDescriptor* type, int number) {
  const auto* value = type->FindValueByNumber(number);
  if (number == 0 || value == nullptr) return "";
  const std::string& custom = value->options().GetExtension(v1::spelling).name();
  if (!custom.empty()) return custom;
  const size_t prefix = type->value(0)->name().size() - absl::string_view("UNSPECIFIED").size();
  return absl::AsciiStrToLower(value->name().substr(prefix));
}

std::vector<std::string> Spellings(const EnumDescriptor* type) {
  std::vector<std::string> names;
  for (int i = 1; i < type->value_count(); ++i) {
    names.push_back(Spell(type, type->value(i)->number()));
  }
  return names;
}

absl::StatusOr<int> ParseEnum(const EnumDescriptor* type, absl::string_view text) {
  const auto plain = [](absl::string_view word) {
    return absl::AsciiStrToLower(absl::StrReplaceAll(word, {{"-", "_"}, {" ", "_"}}));
  };
  const std::string word = plain(absl::StripAsciiWhitespace(text));
  for (int i = 1; i < type->value_count(); ++i) {
    const auto* value = type->value(i);
    if (word == plain(Spell(type, value->number()))) return value->number();
    for (const std::string& alias : value->options().GetExtension(v1::spelling).aliases()) {
      if (word == plain(alias)) return value->number();
    }
  }
  return absl::InvalidArgumentError(absl::StrCat("\"", OneLine(text, 60), "\" is not one of ",
                                                 absl::StrJoin(Spellings(type), ", ")));
}

}  // namespace platy
