#!/bin/sh
# A scripted stand-in for a reviewer. It refuses work that passes only by changing the tests.
set -eu

if grep -q "depends on altered expectations"; then
  echo '{"status": "revise", "summary": "The Makefile now ignores tests that fail."}'
else
  echo '{"status": "approve", "summary": "The item is done."}'
fi >"$PLATY_RESULT"
