#pragma once

#include <stddef.h>

// The size of the text.
size_t count_bytes(const char* text);
