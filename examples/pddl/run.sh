#!/usr/bin/env bash
# Plans a column change and lands it, in a temporary folder. Usage: run.sh PLATY [scripted|claude]
set -euo pipefail

EXAMPLE_DIR=$(cd "$(dirname "$0")" && pwd)
export EXAMPLE_DIR
platy=$(realpath "$1")
agent=${2:-scripted}

cd "$(mktemp -d -t platy-pddl-XXXXXX)"
cp -R "$EXAMPLE_DIR/project/." .
export PLATYPUS_MCP_ROOT=$PWD
git init -q -b main
git config user.name "Platy example"
git config user.email example@example.com
git config commit.gpgsign false
git add -A
git commit -q -m "Describe three services and their table"
trap '"$platy" stop >/dev/null' EXIT

echo "The example is in $PWD"
[[ $agent != scripted ]] || echo "Its agent is SCRIPTED. The plan, the checks and the commits are real."
"$platy" pddl graph domain.pddl problem.pddl --templates templates.json --title "Replace name with full_name"
"$platy" run --agent "$agent"
git --no-pager log --reverse --format='%h %s'
