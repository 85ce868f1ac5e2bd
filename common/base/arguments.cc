#include "common/base/arguments.h"

#include <algorithm>

#include "platy/v1/options.pb.h"

namespace platy {

void ApplyBounds(google::protobuf::Message& request) {
  const auto* type = request.GetDescriptor();
  const auto* reflection = request.GetReflection();
  for (int i = 0; i < type->field_count(); ++i) {
    const auto* field = type->field(i);
    const v1::FieldRules& rules = field->options().GetExtension(v1::field);
    if (rules.max() == 0) continue;
    const int value = reflection->HasField(request, field) ? reflection->GetInt32(request, field)
                                                           : rules.fallback();
    reflection->SetInt32(&request, field, std::clamp(value, rules.min(), rules.max()));
  }
}

}  // namespace platy
