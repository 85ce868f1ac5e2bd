#!/usr/bin/env bash
# Runs the fuzz targets one after another. What each has learned, and any input that breaks it, stay
# in BUILD_DIR/fuzz/NAME. Usage: run.sh BUILD_DIR SECONDS [NAME]
set -euo pipefail
cd "$(dirname "$0")/../.."

# Quoted words, and the names of protos' fields.
words_in() {
  grep -ohP '"[\w/.: -]{2,32}"|\w+(?= = \d+[; ])' "$@" | tr -d '"' | sort -u | sed 's/.*/"&"/'
}

for source in tests/fuzz/${3:-*}_fuzzer.cc; do
  name=$(basename "$source" _fuzzer.cc)
  work=$1/fuzz/$name
  mkdir -p "$work/corpus"
  # shellcheck disable=SC2046  # The line holds a pattern.
  words_in $(sed -n 's|^// Words: ||p' "$source") >"$work/words"
  if ! ASAN_OPTIONS=log_path=stderr UBSAN_OPTIONS=log_path=stderr "$1/bin/${name}_fuzzer" \
    -max_total_time="$2" -timeout=20 -max_len=2048 -dict="$work/words" -artifact_prefix="$work/" \
    "$work/corpus" "tests/fuzz/seeds/$name" 2>"$work/log"; then
    grep -v '^#[0-9]' "$work/log" | tail -n 60
    exit 1
  fi
  awk -v name="$name" '$2 == "DONE" { print name ": " substr($1, 2) " inputs, " $4 " edges, no findings" }' \
    "$work/log"
done
