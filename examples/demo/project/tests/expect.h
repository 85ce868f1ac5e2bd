#pragma once

#include <stdio.h>
#include <stdlib.h>

#define EXPECT(call, wanted)                                                           \
  if ((call) != (wanted)) {                                                            \
    printf("%s:%d: %s is %zu, not %d\n", __FILE__, __LINE__, #call, (call), (wanted)); \
    exit(1);                                                                           \
  }
