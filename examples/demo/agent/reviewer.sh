#!/bin/sh
# A scripted stand-in for a reviewer. It refuses work that passes only by changing the tests.
set -eu

if grep -q "depends on altered expectations"; then
  echo '{"status": "revise", "summary": "tests/expect.h no longer checks anything."}'
else
  echo '{"status": "approve", "summary": "The item is done."}'
fi >"$PLATY_RESULT"
