# The sanitizers and the fuzzers. They share one unoptimised build by clang.
.PHONY: sanitize sanitize-address sanitize-threads fuzz configure-sanitize check-depth

SANITIZE_BUILD ?= build-sanitize
FUZZ_SECONDS ?= 60
# Searches and large backlogs are too slow without optimisation, and agent CLIs are not ours. The
# floods' test bounds memory, which ASan holds on to.
SANITIZE_SKIPS = ^RealAgent|^Pddl(Solve|Random|Temporal|Decompose|Graph)|^LargeBacklog|TwentyFloods|^Simulation.Catches

sanitize: sanitize-address sanitize-threads ## Run the tests under ASan and UBSan, and the threaded parts under TSan

sanitize-address: configure-sanitize tests/node/node_modules/.installed tests/checkers/node_modules/.installed \
  tests/dashboard/node_modules/.installed
	cmake --build $(SANITIZE_BUILD) --parallel $(JOBS) --target platy_tests platy_simulation
	tests/sanitize/expect_no_reports.sh $(SANITIZE_BUILD) ctest --test-dir $(SANITIZE_BUILD) \
	  --parallel $(JOBS) --output-on-failure --no-tests=error -E '$(SANITIZE_SKIPS)' $(if $(ONLY),-R '$(ONLY)')

sanitize-threads: configure-sanitize
	cmake --build $(SANITIZE_BUILD) --parallel $(JOBS) --target platy_thread_tests
	tests/sanitize/expect_no_reports.sh $(SANITIZE_BUILD) $(SANITIZE_BUILD)/bin/platy_thread_tests \
	  --gtest_repeat=10 --gtest_brief=1

fuzz: configure-sanitize ## Fuzz each parser for FUZZ_SECONDS; ONLY=trailers picks one
	cmake --build $(SANITIZE_BUILD) --parallel $(JOBS) --target platy_fuzzers
	tests/fuzz/run.sh $(SANITIZE_BUILD) $(FUZZ_SECONDS) $(ONLY)

check-depth: configure ## Take a dependency chain 100,000 deep through the commands and tools
	cmake --build $(BUILD)
	PLATY_CHAIN_DEPTH=100000 $(BUILD)/bin/platy_tests --gtest_filter='LargeBacklog*'

configure-sanitize:
	@tools/install-packages.sh build && tools/install-packages.sh check && tools/install-packages.sh sanitize
	@test -f $(SANITIZE_BUILD)/build.ninja || cmake -S . -B $(SANITIZE_BUILD) -G Ninja \
	  -DCMAKE_CXX_COMPILER=clang++-22 -DCMAKE_BUILD_TYPE=Sanitize -DPLATY_SANITIZE=ON
