# Holds every #include to the BUILD.bazel files, without running Bazel: the header's folder must be
# among the dependencies of the file's. Its arguments are the sources and those files.

function parent(path) { return sub(/\/[^\/]*$/, "", path) ? path : "" }

function package_of(path) {
  do path = parent(path); while (path != "" && !(path in packages))
  return path
}

function complain(text) { print text; failed = 1 }

BEGIN {
  FS = "\""
  for (i = 1; i < ARGC; ++i) exists[ARGV[i]]
}

FILENAME ~ /BUILD.bazel$/ {
  packages[parent(FILENAME)]
  if ($2 ~ /^\/\/[^:]*$/) uses[parent(FILENAME), substr($2, 3)]
  next
}

/^#include "/ && $2 in exists {
  places[++includes] = FILENAME ":" FNR
  sources[includes] = FILENAME
  headers[includes] = $2
}

END {
  for (via in packages) for (from in packages) for (to in packages) {
    if ((from, via) in uses && (via, to) in uses) uses[from, to]
  }
  for (from in packages) {
    if ((from, from) in uses) complain(from " depends on itself; see docs/architecture.md")
  }
  for (i = 1; i <= includes; ++i) {
    from = package_of(sources[i])
    to = package_of(headers[i])
    if (from != to && !((from, to) in uses)) {
      complain(places[i] ": " from " may not use " to "; see docs/architecture.md")
    }
  }
  exit failed
}
