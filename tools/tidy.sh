#!/usr/bin/env bash
# Runs clang-tidy on the source files, skipping those that were clean with the same content,
# headers, flags and checks. Usage: tidy.sh BUILD_DIR JOBS [FILE...]
set -euo pipefail
cd "$(dirname "$0")/.."

build=$(realpath "$1")
files=("${@:3}")
((${#files[@]} > 0)) || files=('*.cc' '*.c')
export build
export clean_dir=${XDG_CACHE_HOME:-$HOME/.cache}/platy-tidy
export flags='-I. -DPLATY_BINARY=__FILE__ -DPLATY_SOURCE_DIR=__FILE__ -Wall -Wextra -Wno-missing-field-initializers'
toolchain=$({ clang-tidy-22 --version | grep version; cat .clang-tidy; echo "$flags"; } | sha256sum)
export toolchain
mkdir -p "$clean_dir"

# The libraries' headers are parsed once, without their function bodies. That saves two thirds of
# the time, and findings in them would not be reported anyway.
precompile() {
  # shellcheck disable=SC2086  # The flags are words.
  clang++-22 -std=c++20 $flags -isystem "$build/generated" -Xclang -skip-function-bodies \
    -x c++-header "$1" -o "$build/tidy-$2.pch"
}
precompile cmake/precompiled.h base &
precompile tests/support/precompiled.h json
wait $!

# shellcheck disable=SC2086,SC2317  # The flags are words; xargs calls this.
tidy_one() {
  set -euo pipefail
  local file=$1 inputs key output language
  inputs=$(gcc -nostdinc -MM -MG -I. "$file" | tr -s ' \\\n' '\n' | tail -n +2)
  key=$({
    echo "$toolchain"
    for input in $inputs; do cat "$input" "$build/generated/$input" 2>/dev/null || true; done
  } | sha256sum)
  key=${key%% *}
  [[ ! -e $clean_dir/$key ]] || return 0
  case "$file:$inputs" in
    *.c:*) language=(-std=c11) ;;
    *nlohmann* | *gmock*) language=(-std=c++20 -include-pch "$build/tidy-json.pch") ;;
    *) language=(-std=c++20 -include-pch "$build/tidy-base.pch") ;;
  esac
  [[ $file != coordinator/http/* ]] || language+=(-DCPPHTTPLIB_OPENSSL_SUPPORT)
  [[ $file != coordinator/store/* ]] || language+=(-isystem "$(pkg-config --variable=includedir libpq)")
  if output=$(clang-tidy-22 --quiet "$file" -- "${language[@]}" $flags \
    -isystem "$build/generated" 2>&1); then
    touch "$clean_dir/$key"
    echo "clean: $file"
  else
    echo "$output"
    return 1
  fi
}
export -f tidy_one

# shellcheck disable=SC2016  # The inner shell expands it.
git ls-files -z --cached --others --exclude-standard "${files[@]}" |
  xargs -0 -n 1 -P "$2" bash -c 'tidy_one "$1"' tidy
echo "clang-tidy: no findings"
