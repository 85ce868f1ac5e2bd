#!/usr/bin/env bash
# Tries this package in the pinned Pi, on a temporary project, with a scripted model.
# Usage: feedback.sh PLATY
set -euo pipefail

platy=$(realpath "$1")
package=$(dirname "$(realpath "$0")")
pinned=$package/../../tests/node
work=$(mktemp -d)
isolated() { env -i PATH="$PATH" HOME="$work/home" TMPDIR="$work" PLATYPUS_MCP_BIN="$platy" "$@" </dev/null; }
trap 'isolated "$platy" stop --root "$work/project" >/dev/null 2>&1 || true; rm -rf "$work"' EXIT
mkdir "$work/home" "$work/project"
cd "$work/project"

pi=$pinned/bin/pi
isolated "$pi" --version >/dev/null 2>&1 || pi=$pinned/bin/old-pi
echo "Pi $(isolated "$pi" --version 2>&1), with a scripted model"

isolated git config --global user.name Example
isolated git config --global user.email example@example.com
isolated git init -q -b main
isolated git commit -q --allow-empty -m Start
isolated "$platy" init --commit >/dev/null

script='{"turns": [
  {"when": "Help me plan", "times": 1, "tool": "platypus_create_backlog_items", "input": {"items": [{"title": "Greet the user"}]}},
  {"when": "Close the item", "times": 1, "tool": "platypus_complete_backlog_item",
   "input": {"item_id": "PROJ-001", "summary": "Tried from Pi"}}]}'
# The mock writes Pi's settings, so the package is installed under it.
# shellcheck disable=SC2016  # The inner shell expands these.
isolated node "$pinned/with_mock_model.js" "$script" sh -ec '
  "$0" install "$1" >/dev/null
  for command in /platy-doctor /platy-next /platy-plan /platy-ready /platy-complete /platy; do
    printf "\n> %s\n" "$command"
    "$0" -p "$command" 2>&1
  done' "$pi" "$package" | tee "$work/said"

grep -q '^Platy: 0 ready, 0 active, 0 blocked, 1 closed' "$work/said"
printf '\nAn item was created and closed through Pi.\n'
