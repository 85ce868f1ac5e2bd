# Pull requests and issues, against a real Gitea on loopback and fakes of GitHub and GitLab.
.PHONY: check-forge

FORGE_TOOLS = tests/forge/node_modules
GITEA ?= $(abspath $(BUILD))/gitea/bin/gitea

check-forge: build check-tools $(FORGE_TOOLS)/.installed $(GITEA) ## Test pull requests and issues; installs Gitea with micromamba
	cd tests/forge && node_modules/.bin/eslint . && node_modules/.bin/prettier --print-width 120 --check '*.js'
	PLATY=$(BUILD)/bin/platy GITEA="$(GITEA)" node --test --test-reporter=spec --test-concurrency=2 tests/forge/*.test.js

$(abspath $(BUILD))/gitea/bin/gitea:
	@command -v micromamba >/dev/null || \
	  { echo "This needs micromamba to fetch Gitea, or the path of one in GITEA." >&2; exit 1; }
	micromamba create -y -q -p "$(abspath $(BUILD))/gitea" -c conda-forge 'gitea>=1.25'

$(FORGE_TOOLS)/.installed: tests/forge/package-lock.json
	cd tests/forge && npm ci --ignore-scripts --no-audit --no-fund
	touch $@
