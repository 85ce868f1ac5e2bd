"""The repositories that Bazel would otherwise download."""

_RULE_SETS = {
    "bazel_skylib": "/usr/share/bazel/tools/skylib",
    "platforms": "/usr/share/bazel/tools/platforms",
    "rules_cc": "bazel/rules_cc",
    "rules_java": "/usr/share/bazel/rules/java",
    "rules_proto": "/usr/share/bazel/rules/proto",
}

# Each is a target of @system: the pkg-config modules that it stands for.
_LIBRARIES = {
    "abseil": [
        "absl_cleanup",
        "absl_flat_hash_map",
        "absl_random_random",
        "absl_statusor",
        "absl_str_format",
    ],
    "cli11": ["CLI11"],
    "gmock": ["gmock_main"],
    "grpc": ["grpc++"],
    "httplib": ["cpp-httplib"],
    "json": ["nlohmann_json"],
    "libgit2": ["libgit2"],
    "libpq_headers": ["libpq"],
    "md4c": ["md4c"],
    "openssl": ["openssl"],
    "prometheus": ["prometheus-cpp-core"],
    "protobuf": ["protobuf"],
    "re2": ["re2"],
    "sqlite": ["sqlite3"],
    "utf8proc": ["libutf8proc"],
    "yaml": ["yaml-cpp"],
}

# Libraries that pkg-config does not name.
_MORE_LINKOPTS = {"grpc": ["-lgrpc++_reflection"]}

_TARGET = """
cc_library(
    name = "{name}",
    hdrs = glob(["{name}/**"]),
    defines = {defines},
    includes = {includes},
    linkopts = {linkopts},
    visibility = ["//visibility:public"],
)
"""

def debian_rule_sets():
    for name, path in _RULE_SETS.items():
        native.local_repository(name = name, path = path)

    # Every test depends on these, though only `bazel coverage` runs them. Debian has none.
    native.new_local_repository(
        name = "remote_coverage_tools",
        path = "bazel/rules_cc",
        build_file_content = "\n".join([
            'filegroup(name = "%s", visibility = ["//visibility:public"])' % name
            for name in ["coverage_report_generator", "lcov_merger"]
        ]),
    )

def _pkg_config(ctx, flag, modules):
    result = ctx.execute(["pkg-config", flag] + modules)
    if result.return_code != 0:
        fail(result.stderr + "Run tools/install-packages.sh build")
    return [word for word in result.stdout.strip().split(" ") if word]

def _system_libraries(ctx):
    targets = []
    for name, modules in _LIBRARIES.items():
        flags = _pkg_config(ctx, "--cflags", modules)
        includes = []
        for folder in [flag[2:] for flag in flags if flag.startswith("-I")]:
            includes.append("{}/{}".format(name, len(includes)))
            ctx.symlink(folder, includes[-1])
        linkopts = [] if name.endswith("_headers") else _pkg_config(ctx, "--libs", modules)
        targets.append(_TARGET.format(
            name = name,
            defines = [flag[2:] for flag in flags if flag.startswith("-DCPPHTTPLIB")],
            includes = includes,
            linkopts = _MORE_LINKOPTS.get(name, []) + linkopts,
        ))
    ctx.file("BUILD.bazel", "".join(targets))

system_libraries = repository_rule(
    implementation = _system_libraries,
    doc = "A cc_library for each installed library.",
    environ = ["PKG_CONFIG_PATH"],
    configure = True,
)
