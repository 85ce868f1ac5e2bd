#include "bytes.h"

#include <string.h>

size_t count_bytes(const char* text) { return strlen(text); }
