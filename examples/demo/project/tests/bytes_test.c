#include "../src/bytes.h"

#include "expect.h"

int main(void) {
  EXPECT(count_bytes(""), 0);
  EXPECT(count_bytes("tally"), 5);
  return 0;
}
