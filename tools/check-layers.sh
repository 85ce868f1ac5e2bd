#!/usr/bin/env bash
# Holds every #include to the BUILD.bazel files, without running Bazel: the header's package must be
# visible to the file's package, and among its dependencies. Usage: check-layers.sh [TOP]
set -euo pipefail
cd "${1:-$(dirname "$0")/..}"

files() { git ls-files -z --cached --others --exclude-standard -- "$@"; }
mapfile -d '' -t builds < <(files '*BUILD.bazel')
mapfile -d '' -t sources < <(files '*.cc' '*.h' ':!examples')

awk -F '"' '
  function parent(path) { return sub(/\/[^\/]*$/, "", path) ? path : "" }
  function package_of(path) {
    do path = parent(path); while (path != "" && !(path in packages))
    return path
  }
  function may_see(from, to) {
    if ((to, "visibility:public") in labels || (to, from ":__pkg__") in labels) return 1
    for (; from != ""; from = parent(from)) if ((to, from ":__subpackages__") in labels) return 1
    return 0
  }
  function reaches(from, to,  between) {
    for (between in packages) {
      if ((from, between) in labels && (between == to || reaches(between, to))) return 1
    }
    return 0
  }
  function complain(text) { print FILENAME ":" FNR ": " text; failed = 1 }

  BEGIN { for (i = 1; i < ARGC; ++i) exists[ARGV[i]] }
  FILENAME ~ /BUILD.bazel$/ {
    packages[parent(FILENAME)]
    for (i = 2; i <= NF; i += 2) if ($i ~ /^\/\//) labels[parent(FILENAME), substr($i, 3)]
    next
  }
  /^#include "/ && $2 in exists {
    from = package_of(FILENAME)
    to = package_of($2)
    if (from == to || to == "cmake") next
    if (!may_see(from, to)) complain(from " may not use " to "; see docs/architecture.md")
    else if (!reaches(from, to)) complain("add \"//" to "\" to the deps in " from "/BUILD.bazel")
  }
  END { exit failed }
' "${builds[@]}" "${sources[@]}"
echo "layers: no findings"
