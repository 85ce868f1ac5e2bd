"""Precompiled headers for GCC, which Bazel lacks. They more than halve the build's time."""

def _precompiled_header(ctx):
    header = ctx.actions.declare_file(ctx.label.name + ".h")
    source = ctx.actions.declare_file(ctx.label.name + ".cc")
    for file in [header, source]:
        ctx.actions.write(file, "".join(['#include "%s"\n' % name for name in ctx.attr.headers]))

    # Compiled as any other file is, so that it has the same flags; the "object" is the result.
    toolchain = ctx.attr._cc_toolchain[cc_common.CcToolchainInfo]
    _, outputs = cc_common.compile(
        name = ctx.label.name,
        actions = ctx.actions,
        cc_toolchain = toolchain,
        feature_configuration = cc_common.configure_features(
            ctx = ctx,
            cc_toolchain = toolchain,
            requested_features = ctx.features,
            unsupported_features = ctx.disabled_features,
        ),
        srcs = [source],
        private_hdrs = ctx.files.srcs,
        compilation_contexts = [dep[CcInfo].compilation_context for dep in ctx.attr.deps],
        user_compile_flags = ctx.attr.copts + ["-x", "c++-header"],
        disallow_nopic_outputs = True,
    )
    compiled = ctx.actions.declare_file(header.basename + ".gch")
    ctx.actions.symlink(output = compiled, target_file = outputs.pic_objects[0])
    files = depset([header, source, compiled] + ctx.files.srcs)
    return [
        DefaultInfo(files = files),
        CcInfo(compilation_context = cc_common.create_compilation_context(headers = files)),
        platform_common.TemplateVariableInfo({"PRECOMPILED_HEADER": header.path}),
    ]

precompiled_header = rule(
    implementation = _precompiled_header,
    doc = "Gives NAME.h, which includes `headers`, and NAME.h.gch beside it.",
    attrs = {
        "copts": attr.string_list(),
        "deps": attr.label_list(providers = [CcInfo]),
        "headers": attr.string_list(doc = "As they would stand in #include."),
        "srcs": attr.label_list(allow_files = [".h"], doc = "Those of them that no dep has."),
        "_cc_toolchain": attr.label(default = "@bazel_tools//tools/cpp:current_cc_toolchain"),
    },
    fragments = ["cpp"],
)
