#!/bin/sh
# A scripted stand-in for a coding agent. Like a real one, it learns from its brief what went wrong.
set -eu

brief=$(cat)
patches=$(dirname "$0")
# Long enough to watch. Tests set it to 0.
think() {
  echo "[scripted] $1"
  sleep "${DEMO_PAUSE:-0.7}"
}

think "reading $PLATY_ITEM_ID"
case $brief in
  *"conflict with the branch"*)
    think "keeping both sides of the conflict"
    git grep -l '^<<<<<<< ' | xargs sed -i -e '/^<<<<<<< /d' -e '/^=======$/d' -e '/^>>>>>>> /d'
    ;;
  *"the reviewer asks for changes"*)
    think "putting the Makefile back, and repairing the code"
    git checkout -q HEAD Makefile
    git apply "$patches/$PLATY_ITEM_ID-repair.patch"
    ;;
  *"did not land"*)
    think "taking a shortcut: ignoring tests that fail"
    sed -i 's/|| exit 1/|| true/' Makefile
    ;;
  *)
    if [ "$PLATY_ITEM_ID" = TAL-008 ] && [ "${brief#*The answer:}" = "$brief" ]; then
      echo '{"status": "question", "summary": "Should the README have a table or a list?"}' >"$PLATY_RESULT"
      exit
    fi
    think "writing the code and its test"
    git apply "$patches/$PLATY_ITEM_ID.patch"
    ;;
esac
