#!/bin/sh
# Fails if a service could not be deployed against this schema. Every commit has to pass, so steps
# that land in a wrong order are caught.
set -eu

fail() {
  echo "$1" >&2
  exit 1
}

for service in services/*.conf; do
  while read -r use column; do
    grep -q "ADD COLUMN $column " migrations/* || fail "$service $use $column, which is not added yet"
    ! grep -q "DROP COLUMN $column;" migrations/* || fail "$service $use $column, which is dropped"
    [ "$use" = reads ] || continue
    grep -q "SET $column = " migrations/* || fail "$service reads $column, which is not filled yet"
    stale=$(grep -l '^writes ' services/*.conf | xargs -r grep -Lx "writes $column" || true)
    [ -z "$stale" ] || fail "$service reads $column, which $stale does not write"
  done <"$service"
done
