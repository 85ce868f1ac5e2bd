// The only file that is compiled with the checkout's paths, so that ccache can share the others.
#include <filesystem>
#include <string>

namespace platy {

// Bazel gives relative paths into a tree of links, so these are followed.
extern const std::string kBinary = std::filesystem::weakly_canonical(PLATY_BINARY);
extern const std::string kSourceDir =
    std::filesystem::weakly_canonical(std::string(PLATY_SOURCE_DIR) + "/README.md").parent_path();

}  // namespace platy
