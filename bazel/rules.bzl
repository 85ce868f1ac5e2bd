"""Macros that give every target the same flags and precompiled header, as cmake/ does."""

COPTS = ["-std=c++20", "-Wall", "-Wextra", "-Wno-missing-field-initializers"]

def platy_cc(rule, name, deps, copts = [], pch = "//cmake:precompiled", **attributes):
    """Declares a cc_library, cc_binary or cc_test that is compiled with the header `pch`."""
    rule(
        name = name,
        deps = deps + [pch],
        # Without -fpch-deps, Bazel would not see that the file depends on what the header holds.
        copts = COPTS + copts + ["-Winvalid-pch", "-fpch-deps", "-include", "$(PRECOMPILED_HEADER)"],
        toolchains = [pch],
        **attributes
    )

def platy_library(name, folder = "**", **attributes):
    """A library of every source in and under the package, less those of other packages."""
    platy_cc(
        native.cc_library,
        name = name,
        srcs = native.glob([folder + "/*.cc"]),
        hdrs = native.glob([folder + "/*.h"]),
        **attributes
    )

def platy_embed(name, function, folder, globs):
    """A library with "embedded/NAME.h", in which `function` maps paths under `folder` to text."""
    prefix = folder + "/" if folder else ""
    header = "include/embedded/%s.h" % name
    native.genrule(
        name = name + "_header",
        srcs = native.glob([prefix + pattern for pattern in globs]),
        outs = [header],
        cmd = "$(location //bazel:embed.sh) %s %s $(SRCS) >$@" %
              (function, (native.package_name() + "/" + folder).rstrip("/")),
        tools = ["//bazel:embed.sh"],
    )
    native.cc_library(name = name, hdrs = [header], includes = ["include"])

def platy_protos(name, srcs, listed, **attributes):
    """The messages of `srcs`, and "platy/v1/files.h", which names the files in `listed`."""
    stems = ["generated/" + src[:-len(".proto")] for src in srcs]
    sources = [stem + ".pb.cc" for stem in stems]
    headers = [stem + ".pb.h" for stem in stems]
    native.genrule(
        name = name + "_sources",
        srcs = srcs,
        outs = sources + headers,
        cmd = "protoc -I %s --cpp_out=$(RULEDIR)/generated $(SRCS)" % native.package_name(),
    )
    native.genrule(
        name = name + "_list",
        outs = ["generated/platy/v1/files.h"],
        cmd = """cat >$@ <<END
#pragma once
namespace platy::v1 {
inline constexpr const char* kProtoFiles[] = {"%s"};
}
END""" % '", "'.join(listed),
    )
    native.cc_library(
        name = name,
        srcs = sources,
        hdrs = headers + [name + "_list"],
        copts = ["-std=c++20"],
        includes = ["generated"],
        # Files are found by name at run time.
        alwayslink = True,
        **attributes
    )
