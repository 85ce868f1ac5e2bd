backlog:
  id_prefix: TAL
run:
  agent: scripted
  reviewer: scripted-reviewer
  agents:
    scripted:
      command: sh agent/agent.sh
    scripted-reviewer:
      command: sh agent/reviewer.sh
  verify: [make test]
  # Two items add a row to the same table at once, and conflict.
  shared_surfaces: [src/main.c]
