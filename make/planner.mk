# The PDDL planner's benchmark.
.PHONY: bench-planner

bench-planner: configure ## Print the planner's coverage and quality on the problems under DIR
	@test -d "$(DIR)" || { echo "usage: make bench-planner DIR=FOLDER [ARGS='--seconds=10 --first temporal/']"; exit 2; }
	cmake --build $(BUILD) --target planner_bench
	$(BUILD)/bin/planner_bench "$(DIR)" $(ARGS)
