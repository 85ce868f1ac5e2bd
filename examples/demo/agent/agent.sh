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
  *"did not land"*)
    think "repairing what the tests found"
    git apply "$patches/$PLATY_ITEM_ID-repair.patch"
    ;;
  *)
    think "writing the code and its test"
    git apply "$patches/$PLATY_ITEM_ID.patch"
    ;;
esac
