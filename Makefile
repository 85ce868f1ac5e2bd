# The everyday commands. CMake does the building; `make help` lists them.
BUILD ?= build
AGENT ?= scripted
JOBS ?= $(shell nproc)
SOURCES = $(shell git ls-files --cached --others --exclude-standard '*.cc' '*.h' '*.c' '*.proto')

.PHONY: build demo check test lint bench format install clean help configure check-tools
.NOTPARALLEL:

build: configure ## Build build/bin/platy, installing the packages that it needs
	cmake --build $(BUILD) --target platy

demo: build ## Work an example backlog with a scripted agent; AGENT=claude uses Claude Code
	examples/demo/demo.sh $(BUILD)/bin/platy $(AGENT)

check: test lint ## Run the tests and the linters

test: configure check-tools tests/node/node_modules/.installed ## Run the tests; ONLY=regex picks some
	cmake --build $(BUILD)
	ctest --test-dir $(BUILD) --parallel $(JOBS) --output-on-failure --no-tests=error \
	  -E '^RealAgent' $(if $(ONLY),-R '$(ONLY)')

lint: configure check-tools tests/node/node_modules/.installed ## Run clang-format, clang-tidy, ShellCheck and ESLint
	@clang-format --dry-run -Werror $(SOURCES)
	shellcheck .ci/run $(shell git ls-files --cached --others --exclude-standard '*.sh')
	cd tests/node && npx --no-install eslint .
	cmake --build $(BUILD)
	tools/tidy.sh $(BUILD) $(JOBS)

bench: configure check-tools ## Measure Platy against its baselines; ONLY=chain picks one
	cd tests/bench && npm install --no-package-lock --no-audit --no-fund
	cmake --build $(BUILD) --target platy_bench
	$(BUILD)/bin/platy_bench $(ONLY)

format: check-tools ## Format the C++ and the protos
	@clang-format -i $(SOURCES)

install: build ## Install under PREFIX; the default is /usr/local
	cmake --install $(BUILD) $(if $(PREFIX),--prefix $(PREFIX))

clean: ## Remove what was built
	rm -rf $(BUILD)

help: ## List these commands
	@sed -n 's/^\([a-z-]*\):.*## \(.*\)/\1|\2/p' $(MAKEFILE_LIST) | awk -F'|' '{printf "make %-14s %s\n", $$1, $$2}'

include $(wildcard make/*.mk)

configure:
	@tools/install-packages.sh build
	@test -f $(BUILD)/build.ninja || cmake -S . -B $(BUILD) -G Ninja -DPLATY_WERROR=ON

check-tools:
	@tools/install-packages.sh check

# The lock file lacks OpenCode's binaries for other systems, which `npm ci` would refuse.
tests/node/node_modules/.installed: tests/node/package-lock.json
	cd tests/node && npm install --no-save --ignore-scripts --no-audit --no-fund
	touch $@
