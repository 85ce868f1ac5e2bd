#!/bin/sh
# Has a released Platy work on a small project with a scripted agent, and keeps what it stored.
# tests/e2e/stored_data_test.cc opens the result. Run it once for each release that changes what is
# stored, and leave the older folders as they are.
#
#   make.sh PLATY FOLDER               writes sqlite.db and sqlite.bundle
#   make.sh PLATY FOLDER POSTGRES_URL  writes postgres.sql and postgres.bundle; the database is empty
set -eu

platy=$(realpath "$1")
mkdir -p "$2"
out=$(realpath "$2")
url=${3:-}

# The store names this folder, so it is the same on every machine.
base=/tmp/platy-release
mkdir "$base"
trap '"$platy" stop >/dev/null 2>&1 || true; rm -rf "$base"' EXIT
mkdir -p "$base/home" "$base/project/backlog/items" "$base/project/backlog/plans"
cd "$base/project"
export HOME="$base/home" GIT_CONFIG_NOSYSTEM=1 IS_RELEASE=1
git config --global user.name Test
git config --global user.email test@example.com
git init -q -b main

# ID, title, further front matter.
item() {
  printf -- '---\nid: %s\ntitle: %s\npriority: P1\ntype: feature\narea: core\nepic: general\n%b---\n' \
    "$1" "$2" "${3:-}" >"backlog/items/$1.md"
  printf '\n## Goal\n\n%s.\n\n## Implementation Contract\n\nAny.\n\n## Acceptance\n\n- It works.\n' \
    "$2" >>"backlog/items/$1.md"
}
item T-001 Lands
item T-002 "Fails with saved work"
item T-003 "Waits for the failure" 'depends_on: [T-002]\n'
item T-004 "Waits for review"
item T-005 "Has an approved plan" 'planning_gate: approved_task_plan\n'
item T-006 "Is blocked by the checkout"
item T-007 "Is handed out" 'execution_path: worker_handoff\nplanning_gate: none\n'
item T-008 "Is completed directly"
cat >backlog/plans/T-005.yaml <<'END'
item_id: T-005
mode: minimal
design: {summary: One step, owned_surfaces: [T-005.txt]}
tasks:
- {id: T-005-T001, title: Write it, goal: Write the file}
END
cat >agent.sh <<'END'
# A scripted agent. Each file says which Platy its agent ran under.
if [ "$PLATY_ITEM_ID" = T-002 ] && [ -n "${IS_RELEASE:-}" ]; then
  echo half > saved.txt
  exit 1
fi
echo "${IS_RELEASE:+released}${IS_TODAY:+today}" > "$PLATY_ITEM_ID.txt"
END
cat >platy.yaml <<'END'
backlog:
  id_prefix: T
workflow:
  integration:
    merge_style: merge_commit
run:
  agent: scripted
  agents:
    scripted:
      command: [sh, -e, agent.sh]
  verify: [test -e agent.sh]
  max_attempts: 1
END
git add -A
git commit -qm Start

if [ -n "$url" ]; then
  "$platy" coordinator --store "$url" >"$base/log" 2>&1 &
  until grep -q Serving "$base/log"; do sleep 0.1; done
fi

# These runs are meant to leave work undone.
run_in_part() { "$platy" run "$@" || [ $? = 1 ]; }
tool() { "$platy" tool "$1" "$2" >/dev/null; }

run_in_part T-001 T-002 T-003
echo '  land: review' >>platy.yaml
run_in_part T-004
git checkout -q platy.yaml
"$platy" approve T-005
echo mine >T-006.txt
run_in_part T-006
tool plato.create_task_graph '{"parent": {"taskId": "graph", "workspacePath": "'"$PWD"'", "prompt": "All"},
  "children": [{"taskId": "first", "prompt": "One"},
               {"taskId": "second", "prompt": "Two", "dependencyTaskIds": ["first"]}]}'
until "$platy" tool plato.get_task '{"taskId": "graph"}' | grep -q '"state": *"completed"'; do sleep 0.2; done
rm T-006.txt
tool prepare_work '{"item_id": "T-007"}'
tool complete_backlog_item '{"item_id": "T-008", "summary": "Done by hand"}'
tool record_evidence '{"source_item_id": "T-001", "kind": "note", "summary": "Seen to work"}'
tool record_finding '{"source_item_id": "T-001", "title": "Slow", "summary": "It takes a minute"}'
tool acquire_lease '{"scope": "task", "target_id": "T-003", "owner": "someone", "ttl_seconds": 1}'
"$platy" stop
wait

if [ -n "$url" ]; then
  # The comments and the lines for psql name the version of PostgreSQL, and some hold a random key.
  pg_dump --no-owner --no-privileges "$url" | grep -v -e '^--' -e '^.restrict' -e '^.unrestrict' |
    cat -s >"$out/postgres.sql"
  git bundle create -q "$out/postgres.bundle" --all
else
  test ! -s .platy/platy.db-wal
  cp .platy/platy.db "$out/sqlite.db"
  git bundle create -q "$out/sqlite.bundle" --all
fi
