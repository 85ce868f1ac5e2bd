# The packages, and the other builds: with Bazel, and against the newest libraries.
.PHONY: package check-package check-bazel check-latest lint-shells

LATEST ?= build-latest

check: check-package
lint: lint-shells

package: build ## Make a .deb and a tarball in build/packages
	@tools/install-packages.sh package
	rm -rf $(BUILD)/packages
	cpack --config $(BUILD)/CPackConfig.cmake

check-package: package ## Run the main job from each package, outside the checkout
	tools/check-package.sh $(BUILD)/packages

check-bazel: check-tools ## Build and test with Debian's Bazel
	@for set in build bazel; do tools/install-packages.sh $$set || exit; done
	bazel build //:platy
	bazel test //...

# NDEBUG is as in the libraries, whose headers depend on it.
check-latest: ## Build and test against conda-forge's gRPC, Protobuf, abseil and libgit2; needs micromamba
	@tools/install-packages.sh build
	test -d $(LATEST)/libraries || micromamba create -y -q -p "$(abspath $(LATEST))/libraries" \
	  -c conda-forge libabseil libgit2 libgrpc libprotobuf
	cmake -S . -B $(LATEST) -G Ninja -DPLATY_WERROR=ON -DCMAKE_BUILD_TYPE=Unoptimised \
	  -DCMAKE_CXX_FLAGS=-DNDEBUG -DCMAKE_PREFIX_PATH="$(abspath $(LATEST))/libraries"
	$(MAKE) test BUILD=$(LATEST)

lint-shells: check-tools
	shellcheck --shell=bash cli/shells/platy.bash
	zsh -n cli/shells/platy.zsh
	fish --no-execute cli/shells/platy.fish
