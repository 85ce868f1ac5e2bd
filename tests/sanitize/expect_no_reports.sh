#!/usr/bin/env bash
# Runs a command, and fails if it does or if any process wrote a sanitizer's report meanwhile.
# Usage: expect_no_reports.sh BUILD_DIR COMMAND...
set -uo pipefail
shopt -s nullglob

rm -f "${1:?}"/reports/*
"${@:2}"
status=$?
reports=("$1"/reports/*)
((${#reports[@]} == 0)) && exit "$status"
cat "${reports[@]}"
echo "${#reports[@]} sanitizer reports, in $1/reports"
exit 1
