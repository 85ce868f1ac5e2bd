# The long runs behind docs/reliability.md.
.PHONY: simulate soak

SEEDS ?= 100000
KILLS ?= 500

simulate: configure ## Simulate 100,000 histories with faults; SEED=N replays and traces one
	cmake --build $(BUILD) --target platy_simulation
	$(BUILD)/bin/platy_simulation $(if $(SEED),1 $(SEED),$(SEEDS))

soak: configure ## Kill Platy's processes 500 times in real runs, and race 1,000 rounds of claims
	cmake --build $(BUILD) --target platy_tests
	PLATY_SOAK_KILLS=$(KILLS) PLATY_SOAK_ROUNDS=1000 PLATY_SOAK_SEED=$(or $(SEED),1) \
	  $(BUILD)/bin/platy_tests --gtest_filter='SoakTest.*'
