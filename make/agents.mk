# Tests of the real agent CLIs, pinned in tests/node, against a scripted model on loopback.
.PHONY: check-agents lint-mock-model

check: check-agents
lint: lint-mock-model

check-agents: configure check-tools tests/node/node_modules/.node-sought ## Run the tests that drive the real agent CLIs
	cmake --build $(BUILD)
	ctest --test-dir $(BUILD) --parallel $(JOBS) --output-on-failure --no-tests=error -R '^RealAgent'

lint-mock-model: tests/node/node_modules/.installed
	cd tests/node && npx --no-install tsc

# The newer Pi needs Node 22. Without one, its tests are skipped and the older Pi's still run.
tests/node/node_modules/.node-sought: tests/node/node_modules/.installed
	-tests/node/bin/pi --version >/dev/null 2>&1 || ! command -v micromamba >/dev/null || \
	  micromamba create -y -q -p "$(CURDIR)/tests/node/node_modules/.node" -c conda-forge 'nodejs>=22.19'
	touch $@
