#!/bin/sh
# Runs the pinned agent CLI after which it was called: bin/ has a link to this for each.
# `pi` exits with status 77 if there is no Node 22 or later, which it needs; `old-pi` does not.
# What is sent to `gemini` is checked against the schema of the Agent Client Protocol on the way.
set -eu
modules=$(cd "$(dirname "$(readlink -f "$0")")/node_modules" && pwd -P)
machine=$(uname -m)
if [ "$machine" = x86_64 ]; then arch=x64; else arch=arm64; fi

case ${0##*/} in
  claude) exec "$modules/@anthropic-ai/claude-code-linux-$arch/claude" "$@" ;;
  codex) exec "$modules/@openai/codex-linux-$arch/vendor/$machine-unknown-linux-musl/bin/codex" "$@" ;;
  opencode) exec "$modules/opencode-linux-$arch/bin/opencode" "$@" ;;
  gemini) exec node "$modules/../acp_schema.js" node "$modules/@google/gemini-cli/bundle/gemini.js" "$@" ;;
  old-pi) exec node "$modules/@mariozechner/pi-coding-agent/dist/cli.js" "$@" ;;
  pi)
    for node in "$modules/.node/bin/node" node; do
      case $("$node" --version 2>/dev/null) in
        v2[2-9].* | v[3-9][0-9].*) exec "$node" "$modules/@earendil-works/pi-coding-agent/dist/bundle/cli.js" "$@" ;;
      esac
    done
    echo "Pi needs Node 22 or later" >&2
    exit 77
    ;;
esac
exit 2
