#ifndef PLATY_TESTS_SUPPORT_PRECOMPILED_H_
#define PLATY_TESTS_SUPPORT_PRECOMPILED_H_

#include <gmock/gmock.h>

#include <nlohmann/json.hpp>

#include "cmake/precompiled.h"

#endif  // PLATY_TESTS_SUPPORT_PRECOMPILED_H_
