# Everything comes from the system, so the build needs no network. See docs/install.md.
workspace(name = "platy")

load("//bazel:repositories.bzl", "debian_rule_sets", "system_libraries")

debian_rule_sets()

system_libraries(name = "system")
