#include "mcp-bridge/codec.h"

#include <algorithm>
#include <cmath>
#include <limits>

#include "absl/strings/ascii.h"
#include "absl/strings/match.h"
#include "absl/strings/numbers.h"
#include "common/base/enums.h"
#include "common/base/status.h"
#include "common/base/text.h"
#include "platy/v1/options.pb.h"

namespace platy::mcp {
namespace {

using google::protobuf::Descriptor;
using google::protobuf::Message;
using Field = google::protobuf::FieldDescriptor;

const v1::FieldRules& RulesOf(const Field* field) {
  return field->options().GetExtension(v1::field);
}

// Element `i` of a repeated field, or the value of a single one.
Json ValueToJson(const Message& message, const Field* field, int i) {
  const auto& from = *message.GetReflection();
#define PLATY_GET(Type)                                             \
  (field->is_repeated() ? from.GetRepeated##Type(message, field, i) \
                        : from.Get##Type(message, field))
  switch (field->cpp_type()) {
    case Field::CPPTYPE_BOOL:
      return PLATY_GET(Bool);
    case Field::CPPTYPE_INT32:
      return PLATY_GET(Int32);
    case Field::CPPTYPE_INT64:
      return PLATY_GET(Int64);
    case Field::CPPTYPE_DOUBLE:
      return PLATY_GET(Double);
    case Field::CPPTYPE_STRING:
      return PLATY_GET(String);
    case Field::CPPTYPE_MESSAGE:
      return ToJson(PLATY_GET(Message));
    case Field::CPPTYPE_ENUM:
      if (std::string name = Spell(field->enum_type(), PLATY_GET(EnumValue)); !name.empty())
        return name;
      return nullptr;
    default:
      return nullptr;
  }
#undef PLATY_GET
}

void AddFields(const Message& message, Json& object) {
  const Descriptor* type = message.GetDescriptor();
  const auto& from = *message.GetReflection();
  for (int i = 0; i < type->field_count(); ++i) {
    const Field* field = type->field(i);
    const v1::FieldRules& rules = RulesOf(field);
    if (rules.hidden()) continue;
    if (rules.inline_()) {
      AddFields(from.GetMessage(message, field), object);
    } else if (field->is_repeated()) {
      Json& list = object[field->name()] = Json::array();
      for (int j = 0; j < from.FieldSize(message, field); ++j)
        list.push_back(ValueToJson(message, field, j));
    } else if (!field->has_presence() || from.HasField(message, field)) {
      object[field->name()] = ValueToJson(message, field, 0);
    } else if (!rules.omit_if_unset()) {
      object[field->name()] = nullptr;
    }
  }
}

absl::Status Mistyped(const std::string& name, const char* wanted, const Json& value) {
  return absl::InvalidArgumentError(
      absl::StrCat(name, " must be ", wanted, ", not ", OneLine(Dump(value), 60)));
}

// A string that holds JSON of the kind that `opening` starts stands for that JSON.
Json Unwrapped(const Json& value, absl::string_view opening) {
  if (!value.is_string()) return value;
  const auto& text = value.get_ref<const std::string&>();
  if (!absl::StartsWith(absl::StripAsciiWhitespace(text), opening)) return value;
  return ParseJson(text).value_or(value);
}

absl::StatusOr<double> ReadNumber(const Json& value, const std::string& name, bool whole) {
  double number = value.is_number() ? value.get<double>() : NAN;
  if (value.is_string() && !absl::SimpleAtod(value.get<std::string>(), &number)) number = NAN;
  if (std::isfinite(number) && (!whole || number == std::floor(number))) return number;
  return Mistyped(name, whole ? "an integer" : "a number", value);
}

absl::Status ReadObject(const Json& object, const std::string& path, Message& message);

// Appends to a repeated field, or sets a single one.
absl::Status ReadValue(const Json& value, const std::string& name, const Field* field,
                       Message& message) {
  const auto& to = *message.GetReflection();
  const std::string text = value.is_string() ? value.get<std::string>() : "";
#define PLATY_PUT(Type, what) \
  (field->is_repeated() ? to.Add##Type(&message, field, what) : to.Set##Type(&message, field, what))
  switch (field->cpp_type()) {
    case Field::CPPTYPE_BOOL: {
      bool truth = value == true;
      if (!value.is_boolean() && !absl::SimpleAtob(text, &truth))
        return Mistyped(name, "true or false", value);
      PLATY_PUT(Bool, truth);
      break;
    }
    case Field::CPPTYPE_INT32: {
      ASSIGN_OR_RETURN(const double number, ReadNumber(value, name, /*whole=*/true));
      PLATY_PUT(Int32, static_cast<int32_t>(std::clamp(number, -2e9, 2e9)));
      break;
    }
    case Field::CPPTYPE_INT64: {
      ASSIGN_OR_RETURN(const double number, ReadNumber(value, name, /*whole=*/true));
      PLATY_PUT(Int64, static_cast<int64_t>(std::clamp(number, -9e18, 9e18)));
      break;
    }
    case Field::CPPTYPE_DOUBLE: {
      ASSIGN_OR_RETURN(const double number, ReadNumber(value, name, /*whole=*/false));
      PLATY_PUT(Double, number);
      break;
    }
    case Field::CPPTYPE_ENUM: {
      const absl::StatusOr<int> number =
          ParseEnum(field->enum_type(), value.is_string() ? text : Dump(value));
      RETURN_IF_ERROR(InContext(name, number.status()));
      PLATY_PUT(EnumValue, *number);
      break;
    }
    case Field::CPPTYPE_MESSAGE:
      return ReadObject(Unwrapped(value, "{"), name,
                        *(field->is_repeated() ? to.AddMessage(&message, field)
                                               : to.MutableMessage(&message, field)));
    case Field::CPPTYPE_STRING:
      if (!value.is_string()) return Mistyped(name, "a string", value);
      PLATY_PUT(String, text);
      break;
    default:
      return absl::UnimplementedError(name + " is of a type that tools do not use");
  }
#undef PLATY_PUT
  return absl::OkStatus();
}

absl::Status ReadField(const Json& value, const std::string& name, const Field* field,
                       Message& message) {
  if (!field->is_repeated()) return ReadValue(value, name, field, message);
  const Json list = Unwrapped(value, "[");
  if (list.is_string() && field->cpp_type() == Field::CPPTYPE_STRING) {
    return ReadValue(list, name, field, message);
  }
  if (!list.is_array()) return Mistyped(name, "a list", value);
  for (size_t i = 0; i < list.size(); ++i) {
    RETURN_IF_ERROR(ReadValue(list[i], absl::StrCat(name, "[", i, "]"), field, message));
  }
  return absl::OkStatus();
}

absl::Status ReadObject(const Json& object, const std::string& path, Message& message) {
  if (!object.is_object())
    return Mistyped(path.empty() ? "the arguments" : path, "an object", object);
  const Descriptor* type = message.GetDescriptor();
  const std::string prefix = path.empty() ? "" : path + ".";
  std::vector<std::string> known;
  for (int i = 0; i < type->field_count(); ++i) {
    const Field* field = type->field(i);
    if (RulesOf(field).hidden()) continue;
    known.push_back(field->name());
    const Json& value = Member(object, field->name());
    if (!value.is_null() && value != "") {
      RETURN_IF_ERROR(ReadField(value, prefix + field->name(), field, message));
    } else if (RulesOf(field).required()) {
      return absl::InvalidArgumentError(prefix + field->name() + " is required");
    }
  }
  if (!type->options().GetExtension(v1::strict)) return absl::OkStatus();
  for (const auto& entry : object.items()) {
    if (std::count(known.begin(), known.end(), entry.key()) > 0) continue;
    return absl::InvalidArgumentError(absl::StrCat(
        prefix, OneLine(entry.key(), 60), " is not a known key", Suggestion(entry.key(), known)));
  }
  return absl::OkStatus();
}

Json SchemaOfValue(const Field* field) {
  switch (field->cpp_type()) {
    case Field::CPPTYPE_MESSAGE:
      return SchemaOf(field->message_type());
    case Field::CPPTYPE_ENUM:
      return {{"type", "string"}, {"enum", Spellings(field->enum_type())}};
    case Field::CPPTYPE_BOOL:
      return {{"type", "boolean"}};
    case Field::CPPTYPE_STRING:
      return {{"type", "string"}};
    case Field::CPPTYPE_DOUBLE:
      return {{"type", "number"}};
    default:
      return {{"type", "integer"}};
  }
}

}  // namespace

Json ToJson(const Message& message) {
  Json object = Json::object();
  AddFields(message, object);
  return object;
}

absl::Status FromJson(const Json& object, Message& message) {
  return ReadObject(object, "", message);
}

Json SchemaOf(const Descriptor* type) {
  Json schema = {{"type", "object"}, {"properties", Json::object()}};
  for (int i = 0; i < type->field_count(); ++i) {
    const Field* field = type->field(i);
    const v1::FieldRules& rules = RulesOf(field);
    if (rules.hidden()) continue;
    Json property = SchemaOfValue(field);
    if (field->is_repeated()) property = {{"type", "array"}, {"items", property}};
    std::string doc = rules.doc();
    if (rules.max() != 0) {
      absl::StrAppend(&doc, doc.empty() ? "" : " ", rules.min(), " to ", rules.max(), "; default ",
                      rules.fallback(), ".");
    }
    if (!doc.empty()) property["description"] = doc;
    schema["properties"][field->name()] = std::move(property);
    if (rules.required()) schema["required"].push_back(field->name());
  }
  return schema;
}

}  // namespace platy::mcp
