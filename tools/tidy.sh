#!/usr/bin/env bash
# Runs clang-tidy on every source file, skipping those that were clean with the same content,
# headers, flags and checks. Usage: tidy.sh BUILD_DIR JOBS [FILE...]
set -euo pipefail
cd "$(dirname "$0")/.."

build=$(realpath "$1")
files=("${@:3}")
((${#files[@]} > 0)) || files=('*.cc' '*.c')
export clean_dir=${XDG_CACHE_HOME:-$HOME/.cache}/platy-tidy
export includes="-I. -isystem $build/generated"
export flags='-DPLATY_BINARY="" -DPLATY_SOURCE_DIR="" -Wall -Wextra -Wno-missing-field-initializers'
toolchain=$({ clang-tidy-22 --version | grep version; cat .clang-tidy; echo "$flags"; } | sha256sum)
export toolchain
mkdir -p "$clean_dir"

# shellcheck disable=SC2086,SC2317  # The flags are words; xargs calls this.
tidy_one() {
  set -euo pipefail
  local file=$1 standard=-std=c++20 key output
  [[ $file != *.c ]] || standard=-std=c11
  # The preprocessed text stands for the file and all that it includes; comments hold NOLINT.
  key=$({ echo "$toolchain"; cat "$file"; gcc $standard $includes -E -P "$file"; } | sha256sum)
  key=${key%% *}
  [[ ! -e $clean_dir/$key ]] || return 0
  if output=$(clang-tidy-22 --quiet "$file" -- $standard $includes $flags 2>&1); then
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
