# The reference of the tools, and the package for the Pi coding agent.
.PHONY: docs pi-feedback lint-pi

lint: lint-pi

docs: build ## Generate docs/tools.md from the protos
	$(BUILD)/bin/platy tool --markdown > docs/tools.md

pi-feedback: build check-tools tests/node/node_modules/.installed ## Try the Pi package in real Pi, on a temporary project and a scripted model
	mcp-bridge/pi/feedback.sh $(BUILD)/bin/platy

# Pi's own types come from the copy that tests/node pins.
lint-pi: mcp-bridge/pi/node_modules/.installed tests/node/node_modules/.installed
	cd mcp-bridge/pi && npx --no-install tsc && npx --no-install eslint src

mcp-bridge/pi/node_modules/.installed: mcp-bridge/pi/package-lock.json
	cd mcp-bridge/pi && npm ci --ignore-scripts --no-audit --no-fund
	touch $@
