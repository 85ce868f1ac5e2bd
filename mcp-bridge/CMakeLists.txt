platy_embed(GuidanceFiles guidance_files.h . guidance/*.md instructions/*.md)
platy_embed(PiFiles pi_files.h pi package.json src/*.ts commands/*.md)
platy_library(platy_bridge PCH platy_base FOLDERS bootstrap DEPS platy_rpc)

# This folder is not searched in depth, because pi/ may hold node_modules.
file(GLOB sources CONFIGURE_DEPENDS *.cc)
target_sources(platy_bridge PRIVATE ${sources})
