# The checkers that the tests of validate_code run for real.
.PHONY: lint-checkers

test: tests/checkers/node_modules/.installed
lint: lint-checkers

lint-checkers: tests/checkers/node_modules/.installed
	cd tests/checkers && npx --no-install eslint . && npx --no-install tsc

tests/checkers/node_modules/.installed: tests/checkers/package-lock.json
	cd tests/checkers && npm ci --ignore-scripts --no-audit --no-fund
	touch $@
