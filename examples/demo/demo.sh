#!/usr/bin/env bash
# Works the example backlog in a temporary folder. Usage: demo.sh PLATY [scripted|claude]
set -euo pipefail

here=$(cd "$(dirname "$0")" && pwd)
platy=$(realpath "$1")
agent=${2:-scripted}

project=$(mktemp -d -t platy-demo-XXXXXX)
cp -R "$here/project/." "$project"
cd "$project"
if [[ $agent == scripted ]]; then
  cp -R "$here/agent" .
else
  sed -i "s/reviewer: .*/reviewer: $agent/" platy.yaml
fi
git init -q -b main
git config user.name "Platy demo"
git config user.email demo@example.com
git config commit.gpgsign false
git add -A
git commit -q -m "Count bytes, and plan the rest"
trap '"$platy" --root "$project" stop >/dev/null' EXIT

echo "The example, a word counter in C with a backlog of 8 items, is in $project"
if [[ $agent == scripted ]]; then
  echo "The agent and the reviewer are SCRIPTED: they follow prepared steps, and no model is involved."
  echo "The worktrees, builds, tests, conflicts and commits are real."
fi
echo

status=0
"$platy" --root "$project" run --agent "$agent" || status=$?
if [[ $agent == scripted ]]; then
  printf '\n$ platy say TAL-008 "A table"\n'
  "$platy" --root "$project" say TAL-008 "A table"
  printf '\n$ platy run\n'
  status=0
  "$platy" --root "$project" run || status=$?
fi

echo
git --no-pager log --format='%C(yellow)%h%Creset %s%n%w(0,8,8)%(trailers:key=Platypus-Closes,key=Platypus-Verification,separator=%x2C )'
echo "To look around: cd $project && $platy why TAL-003"
exit "$status"
