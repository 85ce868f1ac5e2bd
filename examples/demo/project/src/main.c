#include <stdio.h>

#include "bytes.h"

static const struct {
  const char* name;
  size_t (*count)(const char* text);
} kMeasures[] = {
    {"bytes", count_bytes},
};

int main(void) {
  static char text[1 << 20];
  if (fread(text, 1, sizeof text, stdin) == sizeof text) {
    fputs("tally: the text must be under 1 MB\n", stderr);
    return 1;
  }
  for (size_t i = 0; i < sizeof kMeasures / sizeof kMeasures[0]; ++i) {
    printf("%s %zu\n", kMeasures[i].name, kMeasures[i].count(text));
  }
  return 0;
}
