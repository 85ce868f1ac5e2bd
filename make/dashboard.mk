# The dashboard's page, and MCP over HTTP.
.PHONY: check-mcp lint-dashboard screenshot

DASHBOARD_TOOLS = tests/dashboard/node_modules

test: $(DASHBOARD_TOOLS)/.installed
lint: lint-dashboard

check-mcp: build check-tools $(DASHBOARD_TOOLS)/.node-sought ## Run the official MCP conformance scenarios against /mcp
	PLATY=$(BUILD)/bin/platy PATH="$(CURDIR)/$(DASHBOARD_TOOLS)/.node/bin:$$PATH" node tests/dashboard/conformance.js

screenshot: build check-tools $(DASHBOARD_TOOLS)/.installed ## Take docs/dashboard.png during a run with a scripted agent
	PLATY=$(BUILD)/bin/platy node tests/dashboard/showcase.js docs/dashboard.png
	-pngquant --force --ext .png --strip docs/dashboard.png

lint-dashboard: $(DASHBOARD_TOOLS)/.installed
	$(DASHBOARD_TOOLS)/.bin/tsc --project tests/dashboard
	$(DASHBOARD_TOOLS)/.bin/eslint --config tests/dashboard/eslint.config.js tests/dashboard coordinator/dashboard/page
	$(DASHBOARD_TOOLS)/.bin/prettier --print-width 120 --check 'tests/dashboard/*.js' 'coordinator/dashboard/page/*.js'

$(DASHBOARD_TOOLS)/.installed: tests/dashboard/package-lock.json
	cd tests/dashboard && npm ci --ignore-scripts --no-audit --no-fund
	touch $@

# The conformance suite needs Node 22.
$(DASHBOARD_TOOLS)/.node-sought: $(DASHBOARD_TOOLS)/.installed
	node -e 'process.exit(parseInt(process.versions.node) < 22 ? 1 : 0)' || \
	  micromamba create -y -q -p "$(CURDIR)/$(DASHBOARD_TOOLS)/.node" -c conda-forge 'nodejs>=22.19' || \
	  { echo "The MCP conformance suite needs Node 22 or later, or micromamba to fetch it." >&2; exit 1; }
	touch $@
