# CMake compiles several files of a library as one, where a name in one file's unnamed namespace is
# seen by the others. This fails if another of those files has that name too, or if it may use a
# header's name that the private one would hide or overload. Its arguments are sources and headers.
FNR == 1 {
  is_private = 0
  split(FILENAME, part, "/")
  library = part[1]
  if (library ~ /^(common|coordinator)$/ || part[2] ~ /^(bench|simulation|support)$/)
    library = library "/" part[2]
  if (FILENAME ~ /^tests\/bench\/planner\//) library = FILENAME
  library_of[FILENAME] = library
}
/^namespace platy[a-z0-9_:]* \{$/ { space = $2 "::" }
/^namespace \{$/ { is_private = 1; next }
/^\}  \/\/ namespace$/ { is_private = 0 }

function clash(place, name, other) {
  print place ": " name " is also a name in " other "; rename one, or share it"
  failed = 1
}

# clang-format starts each declaration, and nothing else, in the first column. An alias may be
# repeated, and the compiler refuses one that differs.
(is_private || FILENAME ~ /\.h$/) && /^[A-Za-z\[]/ &&
    !/^(template|TEST|INSTANTIATE|static_assert|using |namespace )/ {
  name = $0
  while (gsub(/<[^<>]*>/, "", name)) {}
  sub(/\[\[[a-z_]*\]\]/, "", name)
  sub(/ *([({=;[]| : ).*/, "", name)
  sub(/.*[ *&]/, "", name)
  if (name == "" || name ~ /::|^operator/) next
  if (!is_private) {
    declared_in[FILENAME, name] = space
  } else if (!((library, name) in file_of)) {
    file_of[library, name] = FILENAME
    line_of[library, name] = FNR
    space_of[library, name] = space
  } else if (file_of[library, name] != FILENAME) {
    clash(FILENAME ":" FNR, name, file_of[library, name])
  }
}

/^#include "/ {
  split($0, quoted, "\"")
  includes[FILENAME] = includes[FILENAME] " " quoted[2]
}

function reach(library, file,    count, headers, i) {
  if ((library, file) in reaches) return
  reaches[library, file]
  count = split(includes[file], headers, " ")
  for (i = 1; i <= count; ++i) reach(library, headers[i])
}

END {
  for (file in library_of) {
    libraries[library_of[file]]
    reach(library_of[file], file)
  }
  for (declaration in declared_in) {
    split(declaration, part, SUBSEP)
    for (library in libraries) {
      key = library SUBSEP part[2]
      if (key in file_of && (library, part[1]) in reaches &&
          index(space_of[key], declared_in[declaration]) == 1)
        clash(file_of[key] ":" line_of[key], part[2], part[1])
    }
  }
  exit failed
}
