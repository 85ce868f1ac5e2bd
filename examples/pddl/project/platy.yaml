backlog:
  id_prefix: COL
run:
  agent: scripted
  agents:
    scripted:
      command: sh "$EXAMPLE_DIR/agent.sh"
  verify: [sh check.sh]
