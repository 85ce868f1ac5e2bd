#!/bin/sh
# A scripted stand-in for a coding agent. It carries out the step that its brief's title names.
set -eu

migrate() {
  echo "$1" >"migrations/$(($(find migrations -name '*.sql' | wc -l) + 1)).sql"
}

sed -n 's/^## Your task: [^ ]* //p' | while read -r action first second third; do
  echo "[scripted] $action $first $second $third"
  case $action in
    add-column) migrate "ALTER TABLE users ADD COLUMN $first TEXT;" ;;
    backfill) migrate "UPDATE users SET $first = $second;" ;;
    drop-column) migrate "ALTER TABLE users DROP COLUMN $first;" ;;
    write-both) echo "writes $second" >>"services/$first.conf" ;;
    switch-reads) sed -i "s/^reads $third\$/reads $second/" "services/$first.conf" ;;
    stop-writing) sed -i "/^writes $second\$/d" "services/$first.conf" ;;
  esac
done
