# The PDDL planner's benchmark and its fuzzer.
.PHONY: bench-planner fuzz-pddl

FUZZ_SECONDS ?= 60

bench-planner: configure ## Print the planner's coverage and quality on the problems under DIR
	@test -d "$(DIR)" || { echo "usage: make bench-planner DIR=FOLDER [ARGS='--seconds=10 --first temporal/']"; exit 2; }
	cmake --build $(BUILD) --target planner_bench
	$(BUILD)/bin/planner_bench "$(DIR)" $(ARGS)

fuzz-pddl: $(BUILD)/bin/pddl_fuzzer ## Fuzz the PDDL parser for FUZZ_SECONDS; needs clang and libFuzzer
	mkdir -p $(BUILD)/pddl-corpus
	cd examples/pddl/project && { cat domain.pddl; printf '\f'; cat problem.pddl; printf '\f(add-column full_name)'; } \
	  >"$(abspath $(BUILD))/pddl-corpus/example"
	$< -max_total_time=$(FUZZ_SECONDS) -artifact_prefix=$(BUILD)/ $(BUILD)/pddl-corpus tests/fuzz/pddl-seeds

$(BUILD)/bin/pddl_fuzzer: tests/fuzz/pddl_fuzzer.cc coordinator/planner/plan.cc $(wildcard coordinator/planner/language/*)
	mkdir -p $(@D)
	clang++ -std=c++20 -O1 -gline-tables-only -I. -fsanitize=fuzzer,address,undefined -fno-sanitize-recover=all \
	  $(filter %.cc,$^) $$(pkg-config --libs absl_statusor absl_str_format) -o $@
