// Integer arguments of tools, bounded as their field options say.
#ifndef PLATY_COMMON_BASE_ARGUMENTS_H_
#define PLATY_COMMON_BASE_ARGUMENTS_H_

#include "google/protobuf/message.h"

namespace platy {

// Fills in the fallback of each bounded field that is unset, and clamps the others.
void ApplyBounds(google::protobuf::Message& request);

}  // namespace platy

#endif  // PLATY_COMMON_BASE_ARGUMENTS_H_
