#include "mcp-bridge/codec.h"

#include <algorithm>
#include <cmath>
#include <limits>

#include "absl/strings/ascii.h"
#include "absl/strings/match.h"
#include "absl/strings/numbers.h"
#include "absl/time/time.h"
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

const v1::JsonStyle& StyleOf(const Field* field) {
  return field->file()->options().GetExtension(v1::json_style);
}

std::string KeyOf(const Field* field) {
  return std::string(StyleOf(field).camel_case() ? field->json_name() : field->name());
}

// The field that stands for the whole message, if there is one.
const Field* WrappedField(const Descriptor* type) {
  return type->options().GetExtension(v1::unwrap) ? type->field(0) : nullptr;
}

Json TextToJson(const std::string& text, const Field* field) {
  const v1::FieldRules& rules = RulesOf(field);
  if (rules.json()) return text.empty() ? Json() : ParseJson(text).value_or(text);
  const bool unset = text.empty() && StyleOf(field).empty_is_unset() && !rules.keep_empty() &&
                     !field->is_repeated();
  return unset ? Json() : Json(text);
}

Json TimeToJson(int64_t ms) {
  if (ms == 0) return nullptr;
  return absl::FormatTime("%Y-%m-%d %H:%M:%S", absl::FromUnixMillis(ms), absl::UTCTimeZone());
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
      return RulesOf(field).time() ? TimeToJson(PLATY_GET(Int64)) : Json(PLATY_GET(Int64));
    case Field::CPPTYPE_DOUBLE:
      return PLATY_GET(Double);
    case Field::CPPTYPE_STRING:
      return TextToJson(PLATY_GET(String), field);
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

Json FieldToJson(const Message& message, const Field* field) {
  const auto& from = *message.GetReflection();
  if (!field->is_repeated()) {
    return !field->has_presence() || from.HasField(message, field) ? ValueToJson(message, field, 0)
                                                                   : Json();
  }
  Json list = Json::array();
  for (int i = 0; i < from.FieldSize(message, field); ++i)
    list.push_back(ValueToJson(message, field, i));
  return list;
}

void AddFields(const Message& message, Json& object) {
  const Descriptor* type = message.GetDescriptor();
  const auto& from = *message.GetReflection();
  // An ordered object copies all that it holds whenever it grows.
  object.get_ref<Json::object_t&>().reserve(object.size() + type->field_count());
  for (int i = 0; i < type->field_count(); ++i) {
    const Field* field = type->field(i);
    const v1::FieldRules& rules = RulesOf(field);
    if (rules.hidden()) continue;
    if (rules.inline_()) {
      AddFields(from.GetMessage(message, field), object);
      continue;
    }
    Json value = FieldToJson(message, field);
    const bool omitted = value.is_null()
                             ? rules.omit_if_unset() || StyleOf(field).omit_unset()
                             : rules.omit_if_unset() && value.is_array() && value.empty();
    if (!omitted) object[KeyOf(field)] = std::move(value);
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
      if (RulesOf(field).json()) {
        const Json object = Unwrapped(value, "{");
        if (!object.is_object()) return Mistyped(name, "an object", value);
        PLATY_PUT(String, Dump(object));
        break;
      }
      // `gh` prints a label as an object.
      if (field->name() == "labels" && Member(value, "name").is_string())
        return ReadValue(Member(value, "name"), name, field, message);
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

// Adds the keys that it looks for to `known`.
absl::Status ReadFields(const Json& object, const std::string& prefix, Message& message,
                        std::vector<std::string>& known) {
  const Descriptor* type = message.GetDescriptor();
  for (int i = 0; i < type->field_count(); ++i) {
    const Field* field = type->field(i);
    const v1::FieldRules& rules = RulesOf(field);
    if (rules.hidden()) continue;
    if (rules.inline_()) {
      RETURN_IF_ERROR(ReadFields(object, prefix,
                                 *message.GetReflection()->MutableMessage(&message, field), known));
      continue;
    }
    const std::string key = KeyOf(field);
    known.push_back(key);
    if (!rules.alias().empty()) known.push_back(rules.alias());
    const bool aliased = !rules.alias().empty() && !object.contains(key);
    const Json& value = Member(object, aliased ? rules.alias() : key);
    if (!value.is_null() && (value != "" || rules.keep_empty())) {
      RETURN_IF_ERROR(ReadField(value, prefix + key, field, message));
    } else if (rules.required()) {
      return absl::InvalidArgumentError(prefix + key + " is required");
    }
  }
  return absl::OkStatus();
}

absl::Status ReadObject(const Json& object, const std::string& path, Message& message) {
  const Descriptor* type = message.GetDescriptor();
  if (const Field* field = WrappedField(type)) return ReadField(object, path, field, message);
  if (!object.is_object())
    return Mistyped(path.empty() ? "the arguments" : path, "an object", object);
  const std::string prefix = path.empty() ? "" : path + ".";
  std::vector<std::string> known;
  RETURN_IF_ERROR(ReadFields(object, prefix, message, known));
  if (!type->options().GetExtension(v1::strict)) return absl::OkStatus();
  for (const auto& entry : object.items()) {
    if (std::count(known.begin(), known.end(), entry.key()) > 0 ||
        type->IsReservedName(entry.key()))
      continue;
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
      return {{"type", RulesOf(field).json() ? "object" : "string"}};
    case Field::CPPTYPE_DOUBLE:
      return {{"type", "number"}};
    default:
      return {{"type", "integer"}};
  }
}

Json SchemaOfField(const Field* field) {
  Json schema = SchemaOfValue(field);
  return field->is_repeated() ? Json{{"type", "array"}, {"items", schema}} : schema;
}

void AddProperties(const Descriptor* type, Json& schema) {
  for (int i = 0; i < type->field_count(); ++i) {
    const Field* field = type->field(i);
    const v1::FieldRules& rules = RulesOf(field);
    if (rules.hidden()) continue;
    if (rules.inline_()) {
      AddProperties(field->message_type(), schema);
      continue;
    }
    Json property = SchemaOfField(field);
    std::string doc = rules.doc();
    if (rules.max() != 0) {
      absl::StrAppend(&doc, doc.empty() ? "" : " ", rules.min(), " to ", rules.max(), "; default ",
                      rules.fallback(), ".");
    }
    if (!doc.empty()) property["description"] = doc;
    schema["properties"][KeyOf(field)] = std::move(property);
    if (rules.required()) schema["required"].push_back(KeyOf(field));
  }
}

}  // namespace

Json ToJson(const Message& message) {
  if (const Field* field = WrappedField(message.GetDescriptor()))
    return FieldToJson(message, field);
  Json object = Json::object();
  AddFields(message, object);
  return object;
}

absl::Status FromJson(const Json& object, Message& message) {
  return ReadObject(object, "", message);
}

Json SchemaOf(const Descriptor* type) {
  if (const Field* field = WrappedField(type)) return SchemaOfField(field);
  Json schema = {{"type", "object"}, {"properties", Json::object()}};
  AddProperties(type, schema);
  return schema;
}

}  // namespace platy::mcp
