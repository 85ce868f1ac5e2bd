# The long runs behind docs/reliability.md.
.PHONY: simulate soak

SEEDS ?= 100000
KILLS ?= 500

simulate: configure ## Simulate 100,000 histories with faults; SEED=N replays and traces one
	cmake --build $(BUILD) --target platy_simulation
	$(BUILD)/bin/platy_simulation $(if $(SEED),1 $(SEED),$(SEEDS))
