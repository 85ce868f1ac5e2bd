backlog:
  id_prefix: TAL
run:
  agent: scripted
  agents:
    scripted:
      command: sh "$DEMO_AGENT_DIR/agent.sh"
  verify: [make test]
  # Two items add a row to the same table at once, and conflict.
  shared_surfaces: [src/main.c]
workflow:
  integration:
    merge_style: squash
